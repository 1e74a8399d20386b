/* Dense BLAS through CBLAS. */
#include "env/backend.h"

#include <cblas.h>
#include <complex.h>

/* CBLAS takes a real number by value, and a complex one by address. */
#define BY_VALUE(type, number) ((type)(number).re)
#define BY_ADDRESS(type, number) (&(type){(type)__builtin_complex((number).re, (number).im)})

#define RUN(letter, type, PASS)                                                                    \
  switch (call->routine) {                                                                         \
  case DENSE_GEMM:                                                                                 \
    cblas_##letter##gemm(CblasColMajor, transpose_a, transpose_b, call->m, call->n, call->k,       \
                         PASS(type, call->alpha), a.data, a.stride, b.data, b.stride,              \
                         PASS(type, call->beta), c.data, c.stride);                                \
    break;                                                                                         \
  case DENSE_GEMV:                                                                                 \
    cblas_##letter##gemv(CblasColMajor, transpose_a, call->m, call->n, PASS(type, call->alpha),    \
                         a.data, a.stride, b.data, b.stride, PASS(type, call->beta), c.data,       \
                         c.stride);                                                                \
    break;                                                                                         \
  default:                                                                                         \
    (call->routine == DENSE_TRMM ? cblas_##letter##trmm : cblas_##letter##trsm)(                   \
        CblasColMajor, side, triangle, transpose_a, diagonal, call->m, call->n,                    \
        PASS(type, call->alpha), a.data, a.stride, b.data, b.stride);                              \
  }

void cpu_dense(struct backend_stream *stream, const struct dense_call *call) {
  (void)stream;
  static const CBLAS_TRANSPOSE transposes[] = {CblasNoTrans, CblasTrans, CblasConjTrans};
  CBLAS_TRANSPOSE transpose_a = transposes[call->transpose_a];
  CBLAS_TRANSPOSE transpose_b = transposes[call->transpose_b];
  CBLAS_SIDE side = call->side == SPARGO_LEFT ? CblasLeft : CblasRight;
  CBLAS_UPLO triangle = call->triangle == SPARGO_UPPER ? CblasUpper : CblasLower;
  CBLAS_DIAG diagonal = call->diagonal == SPARGO_UNIT_DIAGONAL ? CblasUnit : CblasNonUnit;
  struct dense_array a = call->a, b = call->b, c = call->c;
  switch (call->type) {
  case SPARGO_REAL32: RUN(s, float, BY_VALUE) break;
  case SPARGO_REAL64: RUN(d, double, BY_VALUE) break;
  case SPARGO_COMPLEX64: RUN(c, float complex, BY_ADDRESS) break;
  default: RUN(z, double complex, BY_ADDRESS)
  }
}
