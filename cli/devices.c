/* spargo devices: a row for each rank. */
#include "command.h"

#include <stdlib.h>
#include <string.h>

/* The table for people has the first few; JSON has them all. */
enum { TABLE_KEYS = 10 };
static const char *const keys[] = {"rank",
                                   "host",
                                   "backend",
                                   "device",
                                   "name",
                                   "warp_size",
                                   "peak_bandwidth_gb_s",
                                   "threads",
                                   "solves_on",
                                   "shared_with",
                                   "uuid",
                                   "compute_capability",
                                   "multiprocessors",
                                   "threads_per_multiprocessor",
                                   "registers_per_block",
                                   "memory_clock_khz",
                                   "memory_bus_bits",
                                   "unified_addressing"};
enum { KEYS = sizeof keys / sizeof *keys };

struct row {
  struct text values[KEYS];
  int64_t free_bytes, total_bytes;
  double peak_gb_s, copy_gb_s;
};

/* Reads and writes both count. The ranks measure at once, as they would work. */
static double measure_copies(spargo_context *context) {
  enum { BYTES = 256 << 20, COPIES = 8 };
  void *source, *target;
  spargo_stream *stream;
  spargo_event *start, *end;
  check(spargo_memory_allocate(context, BYTES, &source));
  check(spargo_memory_allocate(context, BYTES, &target));
  check(spargo_context_get_stream(context, &stream));
  check(spargo_event_create(context, &start));
  check(spargo_event_create(context, &end));
  check(spargo_memory_set(context, source, 1, BYTES));
  check(spargo_memory_copy(context, target, source, BYTES));

  spargo_status status = spargo_event_record(start, stream);
  for (int i = 0; i < COPIES && !status; i++)
    status = spargo_memory_copy_async(stream, target, source, BYTES);
  check(status ? status : spargo_event_record(end, stream));
  double seconds;
  check(spargo_event_get_elapsed(start, end, &seconds));

  check(spargo_event_destroy(&start));
  check(spargo_event_destroy(&end));
  check(spargo_memory_free(context, source));
  check(spargo_memory_free(context, target));
  return 2e-9 * BYTES * COPIES / seconds;
}

static spargo_kind kind_of(const spargo_report *report, const char *key) {
  const char *name;
  spargo_kind kind;
  for (int i = 0; !spargo_report_describe_key(report, i, &name, &kind, NULL); i++)
    if (!strcmp(name, key)) return kind;
  return SPARGO_KIND_TEXT;
}

static void add_row(struct command *command, const struct row *row) {
  struct results *results = &command->results;
  begin_item(results);
  for (int i = 0; i < (command->json ? KEYS : TABLE_KEYS); i++) {
    const char *key = keys[i], *text = row->values[i].text;
    switch (kind_of(spargo_context_report(command->context), key)) {
    case SPARGO_KIND_FLAG: add_flag(results, key, !strcmp(text, "yes")); break;
    case SPARGO_KIND_INTEGER: add_integer(results, key, strtol(text, NULL, 10)); break;
    case SPARGO_KIND_REAL: add_real(results, key, strtod(text, NULL)); break;
    default: (strcmp(key, "shared_with") ? add_text : add_integers)(results, key, text);
    }
  }
  if (command->json) {
    add_integer(results, "free_bytes", row->free_bytes);
    add_integer(results, "total_bytes", row->total_bytes);
  }
  if (command->measure) add_real(results, "copy_gb_s", row->copy_gb_s);
  if (command->measure && row->peak_gb_s > 0)
    add_real(results, "share_of_peak", row->copy_gb_s / row->peak_gb_s);
}

void run_devices(struct command *command) {
  const spargo_report *report = spargo_context_report(command->context);
  struct row ours = {.peak_gb_s = real_at(report, "peak_bandwidth_gb_s")};
  for (int i = 0; i < KEYS; i++) ours.values[i] = text_at(report, keys[i]);
  check(spargo_device_get_memory(command->context, &ours.free_bytes, &ours.total_bytes));
  if (command->measure) ours.copy_gb_s = measure_copies(command->context);

  int count = command->rank == 0 ? command->ranks : 0;
  struct row *rows = allocate(count, sizeof *rows);
  MPI_Gather(&ours, sizeof ours, MPI_BYTE, rows, sizeof ours, MPI_BYTE, 0, MPI_COMM_WORLD);
  add_from_report(&command->results, report, "backend_reason");
  add_from_report(&command->results, report, "halo_transport");
  add_from_report(&command->results, report, "halo_transport_reason");
  begin_list(&command->results, "ranks");
  for (int rank = 0; rank < count; rank++) add_row(command, &rows[rank]);
  end_list(&command->results);
  free(rows);
}
