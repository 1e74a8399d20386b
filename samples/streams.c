/* Adds up the squares of a series of matrices. One stream copies the next matrix to the device
 * while another multiplies the last, and events keep them apart. An argument gives settings. */
#include <spargo.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 512, ENTRIES = N * N, BYTES = ENTRIES * sizeof(double), MATRICES = 8 };

static void check(spargo_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", spargo_last_error());
  exit(1);
}

int main(int argc, char **argv) {
  spargo_context *context;
  spargo_stream *copier, *multiplier;
  check(spargo_context_create_serial(argc > 1 ? argv[1] : "", &context));
  check(spargo_stream_create(context, 0, &copier));
  check(spargo_stream_create(context, 1, &multiplier));

  /* Only copies from pinned memory overlap other work. Matrix k has k + 1 in every entry. */
  void *pinned, *sum, *buffers[2];
  check(spargo_memory_allocate_pinned(context, (int64_t)MATRICES * BYTES, &pinned));
  double(*matrices)[ENTRIES] = pinned;
  for (int k = 0; k < MATRICES; k++)
    for (int i = 0; i < ENTRIES; i++) matrices[k][i] = k + 1;

  spargo_event *filled[2], *used[2];
  check(spargo_memory_allocate(context, BYTES, &sum));
  for (int turn = 0; turn < 2; turn++) {
    check(spargo_memory_allocate(context, BYTES, &buffers[turn]));
    check(spargo_event_create(context, &filled[turn]));
    check(spargo_event_create(context, &used[turn]));
  }

  for (int k = 0; k < MATRICES; k++) {
    int turn = k % 2;
    check(spargo_stream_wait_event(copier, used[turn]));
    check(spargo_memory_copy_async(copier, buffers[turn], matrices[k], BYTES));
    check(spargo_event_record(filled[turn], copier));

    spargo_array a = spargo_device_array(buffers[turn], SPARGO_REAL64);
    check(spargo_stream_wait_event(multiplier, filled[turn]));
    check(spargo_blas_gemm(multiplier, SPARGO_NO_TRANSPOSE, SPARGO_NO_TRANSPOSE, N, N, N,
                           spargo_real(1), a, N, a, N, spargo_real(k > 0),
                           spargo_device_array(sum, SPARGO_REAL64), N));
    check(spargo_event_record(used[turn], multiplier));
  }
  check(spargo_memory_copy_async(multiplier, matrices[0], sum, BYTES));
  check(spargo_stream_synchronize(multiplier));

  int expected = N * MATRICES * (MATRICES + 1) * (2 * MATRICES + 1) / 6, wrong = 0;
  for (int i = 0; i < ENTRIES; i++) wrong += matrices[0][i] != expected;
  printf("%d of %d entries are %d\n", ENTRIES - wrong, ENTRIES, expected);

  for (int turn = 0; turn < 2; turn++) {
    check(spargo_event_destroy(&filled[turn]));
    check(spargo_event_destroy(&used[turn]));
  }
  check(spargo_stream_destroy(&copier));
  check(spargo_stream_destroy(&multiplier));
  check(spargo_context_destroy(&context)); /* frees the memory too */
  return wrong != 0;
}
