/* Times dgemm through Spargo and straight through cuBLAS, on one stream and the same matrices.
 * Usage: dgemm [SIDE], 4096 by default. */
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <spargo.h>
#include <vector>

static void check(spargo_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", spargo_last_error());
  exit(1);
}

static void check(cublasStatus_t status) {
  if (!status) return;
  fprintf(stderr, "%s\n", cublasGetStatusString(status));
  exit(1);
}

static spargo_array random_matrix(spargo_context *context, int side) {
  std::vector<double> values((size_t)side * side);
  for (double &value : values) value = drand48() - 0.5;
  int64_t bytes = (int64_t)(values.size() * sizeof(double));
  void *data;
  check(spargo_memory_allocate(context, bytes, &data));
  check(spargo_memory_copy(context, data, values.data(), bytes));
  return spargo_device_array(data, SPARGO_REAL64);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 4096;
  if (n < 1) {
    fprintf(stderr, "Usage: dgemm [SIDE]\n");
    return 2;
  }
  spargo_context *context;
  spargo_stream *stream;
  spargo_event *start, *end;
  void *native;
  check(spargo_context_create_serial("backend=cuda", &context));
  check(spargo_device_make_current(context));
  check(spargo_context_get_stream(context, &stream));
  check(spargo_stream_get_native(stream, SPARGO_NATIVE_STREAM, &native));
  check(spargo_event_create(context, &start));
  check(spargo_event_create(context, &end));
  cublasHandle_t handle;
  check(cublasCreate(&handle));
  check(cublasSetStream(handle, (cudaStream_t)native));
  spargo_array a = random_matrix(context, n), b = random_matrix(context, n),
               c = random_matrix(context, n);

  /* The two take turns, so that they meet the same clocks and temperature. */
  const int rounds = 21;
  const double one = 1, zero = 0;
  std::vector<double> times[2];
  for (int round = 0; round < 2 * rounds; round++) {
    check(spargo_event_record(start, stream));
    if (round % 2)
      check(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, (double *)a.data, n,
                        (double *)b.data, n, &zero, (double *)c.data, n));
    else
      check(spargo_blas_gemm(stream, SPARGO_NO_TRANSPOSE, SPARGO_NO_TRANSPOSE, n, n, n,
                             spargo_real(one), a, n, b, n, spargo_real(zero), c, n));
    check(spargo_event_record(end, stream));
    check(spargo_event_get_elapsed(start, end, &times[round % 2].emplace_back()));
  }

  const char *names[] = {"spargo", "cublas"};
  for (int way = 0; way < 2; way++) {
    std::sort(times[way].begin(), times[way].end());
    double median = times[way][rounds / 2];
    printf("%s  %.4f ms  %.2f TFLOP/s\n", names[way], 1e3 * median, 2e-12 * n * n * n / median);
  }
  printf("ratio   %.4f\n", times[0][rounds / 2] / times[1][rounds / 2]);

  check(cublasDestroy(handle));
  check(spargo_event_destroy(&start));
  check(spargo_event_destroy(&end));
  check(spargo_context_destroy(&context));
}
