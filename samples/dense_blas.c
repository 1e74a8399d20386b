/* Dense BLAS on the GPU, or on the CPU where there is none. With a triangular L it forms A = L L^T
 * and b = A x, and gets x back by two triangular solves. An argument gives settings. */
#include <math.h>
#include <spargo.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 200 };

static void check(spargo_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", spargo_last_error());
  exit(1);
}

/* The memory ends with the context. */
static spargo_array new_array(spargo_context *context, const double *values, int64_t count) {
  void *data;
  int64_t bytes = count * (int64_t)sizeof(double);
  check(spargo_memory_allocate(context, bytes, &data));
  if (values) check(spargo_memory_copy(context, data, values, bytes));
  return spargo_device_array(data, SPARGO_REAL64);
}

int main(int argc, char **argv) {
  spargo_context *context;
  spargo_stream *stream;
  check(spargo_context_create_serial(argc > 1 ? argv[1] : "", &context));
  check(spargo_context_get_stream(context, &stream));

  static double factor[N * N], exact[N], found[N];
  for (int j = 0; j < N; j++) {
    exact[j] = sin(j);
    for (int i = j; i < N; i++) factor[i + j * N] = i == j ? 2 : 1.0 / (1 + i + j);
  }
  spargo_array l = new_array(context, factor, N * N), a = new_array(context, NULL, N * N);
  spargo_array x = new_array(context, exact, N), b = new_array(context, NULL, N);

  spargo_scalar one = spargo_real(1), zero = spargo_real(0);
  check(spargo_blas_gemm(stream, SPARGO_NO_TRANSPOSE, SPARGO_TRANSPOSE, N, N, N, one, l, N, l, N,
                         zero, a, N));
  check(spargo_blas_gemv(stream, SPARGO_NO_TRANSPOSE, N, N, one, a, N, x, 1, zero, b, 1));
  check(spargo_blas_trsm(stream, SPARGO_LEFT, SPARGO_LOWER, SPARGO_NO_TRANSPOSE,
                         SPARGO_STORED_DIAGONAL, N, 1, one, l, N, b, N));
  check(spargo_blas_trsm(stream, SPARGO_LEFT, SPARGO_LOWER, SPARGO_TRANSPOSE,
                         SPARGO_STORED_DIAGONAL, N, 1, one, l, N, b, N));
  check(spargo_memory_copy(context, found, b.data, sizeof found)); /* waits for the stream */

  double error = 0;
  for (int i = 0; i < N; i++) error = hypot(error, found[i] - exact[i]);
  printf("error %.1e\n", error);
  check(spargo_context_destroy(&context));
  return error < 1e-10 ? 0 : 1;
}
