/* Dense BLAS through cuBLAS. */
#include "cuda/plugin.h"

#define REAL(type, number) (&(type){(type)(number).re})
#define COMPLEX(type, number) (&(type){.x = (number).re, .y = (number).im})

/* cuBLAS's trmm writes a third matrix. Giving B again makes it work in place. */
#define RUN(letter, type, PASS)                                                                    \
  switch (call->routine) {                                                                         \
  case DENSE_GEMM:                                                                                 \
    return cublas.cublas##letter##gemm(handle, transpose_a, transpose_b, call->m, call->n,         \
                                       call->k, PASS(type, call->alpha), a.data, a.stride, b.data, \
                                       b.stride, PASS(type, call->beta), c.data, c.stride);        \
  case DENSE_GEMV:                                                                                 \
    return cublas.cublas##letter##gemv(handle, transpose_a, call->m, call->n,                      \
                                       PASS(type, call->alpha), a.data, a.stride, b.data,          \
                                       b.stride, PASS(type, call->beta), c.data, c.stride);        \
  case DENSE_TRMM:                                                                                 \
    return cublas.cublas##letter##trmm(handle, side, triangle, transpose_a, diagonal, call->m,     \
                                       call->n, PASS(type, call->alpha), a.data, a.stride, b.data, \
                                       b.stride, b.data, b.stride);                                \
  default:                                                                                         \
    return cublas.cublas##letter##trsm(handle, side, triangle, transpose_a, diagonal, call->m,     \
                                       call->n, PASS(type, call->alpha), a.data, a.stride, b.data, \
                                       b.stride);                                                  \
  }

static cublasStatus_t run(cublasHandle_t handle, const struct dense_call *call) {
  static const cublasOperation_t transposes[] = {CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C};
  cublasOperation_t transpose_a = transposes[call->transpose_a];
  cublasOperation_t transpose_b = transposes[call->transpose_b];
  cublasSideMode_t side = call->side == SPARGO_LEFT ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT;
  cublasFillMode_t triangle =
      call->triangle == SPARGO_UPPER ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
  cublasDiagType_t diagonal =
      call->diagonal == SPARGO_UNIT_DIAGONAL ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
  struct dense_array a = call->a, b = call->b, c = call->c;
  switch (call->type) {
  case SPARGO_REAL32: RUN(S, float, REAL)
  case SPARGO_REAL64: RUN(D, double, REAL)
  case SPARGO_COMPLEX64: RUN(C, cuComplex, COMPLEX)
  default: RUN(Z, cuDoubleComplex, COMPLEX)
  }
}

void cuda_dense(struct backend_stream *stream, const struct dense_call *call) {
  cublasHandle_t handle = cuda_blas_handle(stream);
  if (handle) stream_note(stream, cuda_blas_outcome(run(handle, call)));
}
