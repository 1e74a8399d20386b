/* Allocations and copies, with no MPI. Usage: layer_memory SETTINGS */
#include "expect.h"

enum { BYTES = 1 << 20, KINDS = 4 };

static spargo_context *context;
static spargo_stream *stream;
static char pattern[BYTES], wanted[BYTES], found[BYTES];

static void start_copy(char *target, const char *source) {
  memset(wanted, 0, BYTES);
  SUCCEEDS(spargo_memory_copy(context, target, wanted, BYTES));
  SUCCEEDS(spargo_memory_copy(context, (char *)source, pattern, BYTES));
}

static void expect_wanted(const char *target, bool queued) {
  if (queued) SUCCEEDS(spargo_stream_synchronize(stream));
  SUCCEEDS(spargo_memory_copy(context, found, target, BYTES));
  EXPECT(!memcmp(found, wanted, BYTES));
}

/* From odd addresses inside the allocations. */
static void copy_between(char *target, const char *source, bool queued) {
  enum { LENGTH = BYTES - 1001, WIDTH = 301, RUNS = 997, TARGET_PITCH = 400, SOURCE_PITCH = 1013 };
  start_copy(target, source);
  SUCCEEDS(queued ? spargo_memory_copy_async(stream, target + 3, source + 1001, LENGTH)
                  : spargo_memory_copy(context, target + 3, source + 1001, LENGTH));
  memcpy(wanted + 3, pattern + 1001, LENGTH);
  expect_wanted(target, queued);

  start_copy(target, source);
  SUCCEEDS(queued ? spargo_memory_copy_2d_async(stream, target + 5, TARGET_PITCH, source + 7,
                                                SOURCE_PITCH, WIDTH, RUNS)
                  : spargo_memory_copy_2d(context, target + 5, TARGET_PITCH, source + 7,
                                          SOURCE_PITCH, WIDTH, RUNS));
  for (int run = 0; run < RUNS; run++)
    memcpy(wanted + 5 + run * TARGET_PITCH, pattern + 7 + run * SOURCE_PITCH, WIDTH);
  expect_wanted(target, queued);
}

static void set_within(char *target, bool queued) {
  SUCCEEDS(spargo_memory_copy(context, target, pattern, BYTES));
  SUCCEEDS(queued ? spargo_memory_set_async(stream, target + 1, 0xa5, BYTES - 4)
                  : spargo_memory_set(context, target + 1, 0xa5, BYTES - 4));
  memcpy(wanted, pattern, BYTES);
  memset(wanted + 1, 0xa5, BYTES - 4);
  expect_wanted(target, queued);
}

static void every_direction(void) {
  /* Backend, pinned, registered and pageable memory, twice each. */
  char *memory[2][KINDS];
  void *mapped[2];
  for (int side = 0; side < 2; side++) {
    memory[side][0] = backend_memory(context, BYTES);
    memory[side][1] = pinned_memory(context, BYTES);
    for (int kind = 2; kind < KINDS; kind++) memory[side][kind] = aligned_alloc(1 << 16, BYTES);
    SUCCEEDS(spargo_memory_register(context, memory[side][2], BYTES, &mapped[side]));
  }
  for (int queued = 0; queued < 2; queued++) {
    for (int to = 0; to < KINDS; to++)
      for (int from = 0; from < KINDS; from++) copy_between(memory[0][to], memory[1][from], queued);
    set_within(memory[0][0], queued);
    set_within(memory[0][1], queued);
    set_within(mapped[0], queued);
    EXPECT(!memcmp(memory[0][2], wanted, BYTES));
  }
  REFUSED(spargo_memory_register(context, memory[0][2] + 8, 8, NULL), "already");
  REFUSED(spargo_memory_register(context, memory[0][1], 8, NULL), "already");
  REFUSED(spargo_memory_free(context, memory[0][2]), "not the start");
  REFUSED(spargo_memory_unregister(context, memory[0][1]), "not the start");
  for (int side = 0; side < 2; side++) {
    SUCCEEDS(spargo_memory_free(context, memory[side][0]));
    SUCCEEDS(spargo_memory_free(context, memory[side][1]));
    SUCCEEDS(spargo_memory_unregister(context, memory[side][2]));
    REFUSED(spargo_memory_unregister(context, memory[side][2]), "not the start");
    for (int kind = 2; kind < KINDS; kind++) free(memory[side][kind]);
  }
}

static void accounts(void) {
  int64_t live = reported(context, "live_bytes"), host = reported(context, "host_bytes");
  SUCCEEDS(spargo_context_reset_peak(context));
  char *small = backend_memory(context, 100), *large = backend_memory(context, 8 * BYTES);
  char *empty = backend_memory(context, 0), *pinned = pinned_memory(context, BYTES);
  EXPECT(empty && empty != small && (uintptr_t)large % 64 == 0);
  EXPECT(reported(context, "live_bytes") == live + 100 + 8 * BYTES);
  EXPECT(reported(context, "host_bytes") >= host + BYTES);
  char *all[] = {large, small, empty, pinned, NULL};
  for (int i = 0; i < 5; i++) SUCCEEDS(spargo_memory_free(context, all[i]));
  SUCCEEDS(spargo_memory_trim(context));
  EXPECT(reported(context, "live_bytes") == live && reported(context, "host_bytes") == host);
  EXPECT(reported(context, "peak_bytes") == live + 100 + 8 * BYTES);
  REFUSED(spargo_memory_free(context, large), "not the start");

  void *pointer;
  FAILS(spargo_memory_allocate(context, INT64_C(1) << 50, &pointer), SPARGO_OUT_OF_MEMORY,
        "1125899906842624 bytes");
  for (int failing = 1; failing <= 2; failing++) {
    SUCCEEDS(spargo_context_configure(context,
                                      failing == 1 ? "fail_allocation=1" : "fail_allocation=2"));
    FAILS(spargo_memory_allocate_pinned(context, 8, &pointer), SPARGO_OUT_OF_MEMORY, "allocate");
  }
  EXPECT(!pointer && reported(context, "live_bytes") == live);
  EXPECT(reported(context, "host_bytes") == host);
}

static void bad_sizes(void) {
  char *data = backend_memory(context, 100);
  void *pointer;
  SUCCEEDS(spargo_memory_copy(context, NULL, NULL, 0));
  SUCCEEDS(spargo_memory_copy_2d(context, NULL, 8, NULL, 8, 8, 0));
  SUCCEEDS(spargo_memory_set(context, NULL, 0, 0));
  REFUSED(spargo_memory_allocate(context, -1, &pointer), "negative");
  REFUSED(spargo_memory_allocate(context, 1, NULL), "`pointer` is null");
  REFUSED(spargo_memory_allocate_pinned(NULL, 1, &pointer), "`context` is null");
  REFUSED(spargo_memory_register(context, found, 0, NULL), "positive");
  REFUSED(spargo_memory_register(context, NULL, 8, NULL), "`pointer` is null");
  REFUSED(spargo_memory_free(context, data + 1), "not the start");
  REFUSED(spargo_memory_trim(NULL), "`context` is null");
  REFUSED(spargo_memory_set(context, data, 0, -1), "cannot be -1");
  REFUSED(spargo_memory_set(context, data + 1, 0, 100), "ends after 99");
  REFUSED(spargo_memory_copy(context, NULL, data, 1), "`target` is null");
  REFUSED(spargo_memory_copy(context, found, data + 50, 51), "`source` needs 51 bytes");
  REFUSED(spargo_memory_copy_async(stream, data + 9, data, 10), "overlap");
  REFUSED(spargo_memory_copy_2d(context, data, 4, found, 5, 5, 2), "pitch of `target`");
  REFUSED(spargo_memory_copy_2d(context, data, 20, found, 5, 5, 6), "needs 105 bytes");
  REFUSED(spargo_memory_copy_2d(context, data, INT64_MAX, found, 5, 5, 3), "overflows");
  if (!on_cpu(context)) REFUSED(spargo_memory_set(context, found, 0, 8), "host memory");
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  context = serial_context(arguments[1]);
  SUCCEEDS(spargo_stream_create(context, 0, &stream));
  for (int i = 0; i < BYTES; i++) pattern[i] = (char)(1 + i % 251);
  every_direction();
  accounts();
  bad_sizes();
  /* What is left, allocated or registered, ends with the context. */
  for (int round = 0; round < 2; round++) {
    SUCCEEDS(spargo_memory_register(context, found, BYTES, NULL));
    SUCCEEDS(spargo_stream_destroy(&stream));
    SUCCEEDS(spargo_context_destroy(&context));
    if (round == 0) context = serial_context(arguments[1]);
  }
  puts("passed");
}
