/* The time of each phase on this rank, and its least and most over the ranks. */
#include "env/profile.h"

#include "env/communication.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PHASES = 96, PHASE_NAME_SIZE = 40 };

struct tally {
  char name[PHASE_NAME_SIZE];
  int64_t calls, bytes;
  double seconds;
};

struct summary {
  spargo_report report;
  char phase[PHASE_NAME_SIZE];
  int64_t calls;
  double least_seconds, most_seconds, least_gb_s, most_gb_s;
};

#define KEY(name, kind, text) FIELD_OF(struct summary, name, #name, kind, .help = (text))

static const struct field summary_fields[] = {
    KEY(phase, FIELD_TEXT, "The phase's name. Its time includes the phases inside it."),
    KEY(calls, FIELD_INTEGER, "The most times that a rank ran it."),
    KEY(least_seconds, FIELD_REAL, "The least time that a rank spent in it."),
    KEY(most_seconds, FIELD_REAL, "The most time that a rank spent in it."),
    KEY(least_gb_s, FIELD_REAL, "The lowest rate of a rank's memory traffic; 0 if unknown."),
    KEY(most_gb_s, FIELD_REAL, "The highest rate of a rank's memory traffic; 0 if unknown."),
    {.key = NULL}};

struct tallies {
  struct tally of[MOST_PHASES]; /* in the order of first use; the rest have no name */
};

struct profile {
  struct tallies tallies;
  struct summary summaries[MOST_PHASES];
  int summary_count;
};

spargo_status profile_create(spargo_context *context) {
  return HOST_ARRAY(&context->arena, context->profile, 1);
}

/* Phases beyond the table's size are not timed. */
static struct tally *tally_of(struct tallies *tallies, const char *name) {
  for (struct tally *tally = tallies->of; tally < tallies->of + MOST_PHASES; tally++) {
    if (!*tally->name) snprintf(tally->name, sizeof tally->name, "%s", name);
    if (!strncmp(tally->name, name, sizeof tally->name - 1)) return tally;
  }
  return NULL;
}

static double seconds_when_idle(spargo_context *context) {
  ENTER(context);
  context->backend->stream->synchronize(context->stream);
  return seconds_now();
}

struct phase phase_begin(spargo_context *context, const char *name, int64_t bytes) {
  struct phase phase = {.context = context, .bytes = bytes};
  if (context->settings.profile && !context->only_queues) {
    phase.tally = tally_of(&context->profile->tallies, name);
    phase.start = seconds_when_idle(context);
  }
  if (context->mark) context->mark->push(name);
  return phase;
}

void phase_end(struct phase *phase) {
  if (phase->tally) {
    phase->tally->seconds += seconds_when_idle(phase->context) - phase->start;
    phase->tally->bytes += phase->bytes;
    phase->tally->calls++;
  }
  if (phase->context->mark) phase->context->mark->pop();
}

/* A rank that never ran the phase spent no time in it. */
static void summarize(struct tallies *of_ranks, int64_t ranks, const char *name,
                      struct summary *summary) {
  *summary = (struct summary){.report = {.fields = summary_fields, .values = summary},
                              .least_seconds = INFINITY,
                              .least_gb_s = INFINITY};
  memcpy(summary->phase, name, sizeof summary->phase);
  for (int64_t rank = 0; rank < ranks; rank++) {
    const struct tally *found = tally_of(&of_ranks[rank], name);
    struct tally tally = found ? *found : (struct tally){.calls = 0};
    double gb_s = tally.seconds > 0 ? 1e-9 * (double)tally.bytes / tally.seconds : 0;
    summary->calls = MAXIMUM(summary->calls, tally.calls);
    summary->least_seconds = fmin(summary->least_seconds, tally.seconds);
    summary->most_seconds = fmax(summary->most_seconds, tally.seconds);
    summary->least_gb_s = fmin(summary->least_gb_s, gb_s);
    summary->most_gb_s = fmax(summary->most_gb_s, gb_s);
  }
}

static spargo_status collect(spargo_context *context, int *count) {
  REQUIRE(count, "the output for the count of phases is null");
  SCRATCH(scratch, context);
  struct profile *profile = context->profile;
  struct tallies *of_ranks, seen = {.of = {{.calls = 0}}};
  TRY(HOST_ARRAY(&scratch, of_ranks, context->ranks));
  TRY(ranks_gather(context, &profile->tallies, sizeof *of_ranks, of_ranks));
  for (int64_t rank = 0; rank < context->ranks; rank++)
    for (int i = 0; i < MOST_PHASES; i++)
      if (of_ranks[rank].of[i].calls) tally_of(&seen, of_ranks[rank].of[i].name);
  for (*count = 0; *count < MOST_PHASES && *seen.of[*count].name; ++*count)
    summarize(of_ranks, context->ranks, seen.of[*count].name, &profile->summaries[*count]);
  profile->summary_count = *count;
  return SPARGO_SUCCESS;
}

spargo_status spargo_profile_collect(spargo_context *context, int *count) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  return ranks_agree(context, collect(context, count));
}

spargo_status spargo_profile_get_phase(spargo_context *context, int index,
                                       const spargo_report **phase) {
  REQUIRE_GIVEN(context);
  REQUIRE_GIVEN(phase);
  REQUIRE(index >= 0 && index < context->profile->summary_count,
          "there is no phase number %d: the last spargo_profile_collect found %d", index,
          context->profile->summary_count);
  *phase = &context->profile->summaries[index].report;
  return SPARGO_SUCCESS;
}

spargo_status spargo_profile_reset(spargo_context *context) {
  REQUIRE_GIVEN(context);
  /* The names stay, since a callback may reset from inside a phase. */
  struct tally *tallies = context->profile->tallies.of;
  for (struct tally *tally = tallies; tally < tallies + MOST_PHASES; tally++) {
    tally->calls = tally->bytes = 0;
    tally->seconds = 0;
  }
  return SPARGO_SUCCESS;
}
