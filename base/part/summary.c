/* What a report shows of a part. */
#include "base/part/relaxation.h"

#include <stdio.h>

#define KEY(name, kind, text) FIELD_OF(struct part_summary, name, #name, kind, .help = (text))

static const struct field fields[] = {
    KEY(path, FIELD_TEXT, "The key that names its kind, and starts the keys of its own settings."),
    KEY(kind, FIELD_TEXT, "Its algorithm."),
    KEY(level, FIELD_INTEGER, "The level of multigrid that it works on. Else 0."),
    KEY(rows, FIELD_INTEGER,
        "The rows of its system: over all ranks, or of this rank's subdomain."),
    KEY(entries, FIELD_INTEGER, "That system's stored entries. 0 if it is no matrix."),
    KEY(bytes, FIELD_INTEGER, "The backend memory that it and its children hold on this rank."),
    KEY(setup_seconds, FIELD_REAL, "Its last set-up's time on this rank, with its children's."),
    KEY(apply_seconds, FIELD_REAL, "With profile=yes, the time of all its applications. Else 0."),
    KEY(settings, FIELD_TEXT, "The settings that it read."),
    {.key = NULL}};

void part_summary_bind(struct part_summary *summary) {
  summary->report = (spargo_report){.fields = fields, .values = summary};
}

void part_summarize(const char *path, const struct part_kind *kind, const struct readings *readings,
                    const struct system *system, struct part_summary *summary) {
  snprintf(summary->path, sizeof summary->path, "%s", path);
  snprintf(summary->kind, sizeof summary->kind, "%s", kind->name);
  readings_to_text(readings, summary->settings);
  summary->level = system->level;
  summary->rows = system->op->rows->global_size;
  summary->entries = system->op->matrix ? system->op->matrix->summary.entries : 0;
  part_summary_bind(summary);
}

static bool is_timed(const spargo_context *context) {
  return context->settings.profile && !context->only_queues;
}

double part_start_timing(const struct part *part) {
  spargo_context *context = context_of(part);
  if (!is_timed(context)) return 0;
  context->backend->stream->synchronize(context->stream);
  return seconds_now();
}

void part_end_timing(struct part *part, double start) {
  if (start) part->summary.apply_seconds += part_start_timing(part) - start;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void part_forget_times(struct part *part) {
  part->summary.apply_seconds = 0;
  for (struct part *child = part->first_child; child; child = child->next_sibling)
    part_forget_times(child);
}
