/* The CPU's tables of kernels, and its scan and sort. */
#include "common/layout/kernels.h"
#include "cpu/typed.h"
#include "env/backend.h"

#include <string.h>

void cpu_scan(struct backend_stream *stream, const struct scan_arguments *a) {
  (void)stream; /* one thread keeps up with memory */
  for (int64_t i = 0, sum = 0; i < a->count; i++) {
    int64_t number = a->numbers[i];
    a->numbers[i] = sum;
    sum += number;
  }
}

enum { DIGIT_BITS = 10, DIGITS = 1 << DIGIT_BITS };

static int64_t scratch_bytes(int64_t count) {
  return (int64_t)sizeof(int64_t) * DIGITS * piece_count(count);
}

/* One pass of a radix sort, from the arrays into the spare ones. */
static void sort_by_digit(struct backend_stream *stream, const struct sort_arguments *a,
                          int shift) {
  int pieces = MINIMUM(piece_count(a->count), stream->width);
  int64_t mask = ((int64_t)1 << MINIMUM(DIGIT_BITS, a->bits - shift)) - 1;
  int64_t(*places)[DIGITS] = memset(a->scratch, 0, sizeof *places * (size_t)pieces);
  PARALLEL_FOR(pieces)
  for (int piece = 0; piece < pieces; piece++) {
    int64_t end = piece_start(a->count, pieces, piece + 1);
    for (int64_t i = piece_start(a->count, pieces, piece); i < end; i++)
      places[piece][a->keys[i] >> shift & mask]++;
  }
  for (int64_t digit = 0, start = 0; digit < DIGITS; digit++)
    for (int piece = 0; piece < pieces; piece++) {
      int64_t count = places[piece][digit];
      places[piece][digit] = start;
      start += count;
    }
  PARALLEL_FOR(pieces)
  for (int piece = 0; piece < pieces; piece++) {
    int64_t end = piece_start(a->count, pieces, piece + 1);
    for (int64_t i = piece_start(a->count, pieces, piece); i < end; i++) {
      int64_t place = places[piece][a->keys[i] >> shift & mask]++;
      a->spare_keys[place] = a->keys[i];
      if (a->payload) a->spare_payload[place] = a->payload[i];
    }
  }
}

void cpu_sort(struct backend_stream *stream, const struct sort_arguments *a) {
  struct sort_arguments back = *a;
  back.keys = a->spare_keys;
  back.spare_keys = a->keys;
  back.payload = a->spare_payload;
  back.spare_payload = a->payload;
  int passes = DIVIDE_UP(a->bits, DIGIT_BITS);
  for (int pass = 0; pass < passes; pass++)
    sort_by_digit(stream, pass % 2 ? &back : a, pass * DIGIT_BITS);
  if (passes % 2 == 0) return;
  memcpy(a->keys, a->spare_keys, sizeof *a->keys * (size_t)a->count);
  if (a->payload) memcpy(a->payload, a->spare_payload, sizeof *a->payload * (size_t)a->count);
}

static struct cost_model cost_model(struct backend_stream *stream) {
  (void)stream;
  return (struct cost_model){
      .launch_bytes = 4096, .bytes_per_second = 3e10, .entry_seconds = 1.5e-9};
}

#define DECLARE(module) extern const struct module##_kernels cpu_##module##_kernels;
MODULES(DECLARE)

#define LIST(module) .module = &cpu_##module##_kernels,
const struct kernels cpu_kernels = {
    .scratch_bytes = scratch_bytes, .cost_model = cost_model, MODULES(LIST)};
