/* Dense BLAS through CBLAS: the module that env/accelerator/blas_module.c opens. */
#include "cpu/blas/cblas.h"
#include "env/backend.h"

#include <complex.h>

/* CBLAS takes a real number by value, and a complex one by address. */
#define BY_VALUE(type, number) ((type)(number).re)
#define BY_ADDRESS(type, number) (&(type){(type)__builtin_complex((number).re, (number).im)})

#define RUN(letter, type, PASS)                                                                    \
  switch (call->routine) {                                                                         \
  case DENSE_GEMM:                                                                                 \
    cblas_##letter##gemm(CBLAS_COLUMN_MAJOR, transpose_a, transpose_b, call->m, call->n, call->k,  \
                         PASS(type, call->alpha), a.data, a.stride, b.data, b.stride,              \
                         PASS(type, call->beta), c.data, c.stride);                                \
    break;                                                                                         \
  case DENSE_GEMV:                                                                                 \
    cblas_##letter##gemv(CBLAS_COLUMN_MAJOR, transpose_a, call->m, call->n,                        \
                         PASS(type, call->alpha), a.data, a.stride, b.data, b.stride,              \
                         PASS(type, call->beta), c.data, c.stride);                                \
    break;                                                                                         \
  default:                                                                                         \
    (call->routine == DENSE_TRMM ? cblas_##letter##trmm : cblas_##letter##trsm)(                   \
        CBLAS_COLUMN_MAJOR, side, triangle, transpose_a, diagonal, call->m, call->n,               \
        PASS(type, call->alpha), a.data, a.stride, b.data, b.stride);                              \
  }

void cpu_dense(struct backend_stream *stream, const struct dense_call *call) {
  (void)stream;
  static const enum cblas_transpose transposes[] = {CBLAS_NO_TRANSPOSE, CBLAS_TRANSPOSE,
                                                    CBLAS_CONJUGATE_TRANSPOSE};
  enum cblas_transpose transpose_a = transposes[call->transpose_a];
  enum cblas_transpose transpose_b = transposes[call->transpose_b];
  enum cblas_side side = call->side == SPARGO_LEFT ? CBLAS_LEFT : CBLAS_RIGHT;
  enum cblas_triangle triangle = call->triangle == SPARGO_UPPER ? CBLAS_UPPER : CBLAS_LOWER;
  enum cblas_diagonal diagonal =
      call->diagonal == SPARGO_UNIT_DIAGONAL ? CBLAS_UNIT_DIAGONAL : CBLAS_STORED_DIAGONAL;
  struct dense_array a = call->a, b = call->b, c = call->c;
  switch (call->type) {
  case SPARGO_REAL32: RUN(s, float, BY_VALUE) break;
  case SPARGO_REAL64: RUN(d, double, BY_VALUE) break;
  case SPARGO_COMPLEX64: RUN(c, float complex, BY_ADDRESS) break;
  default: RUN(z, double complex, BY_ADDRESS)
  }
}

SPARGO_API __typeof__(cpu_dense) spargo_module_dense __attribute__((alias("cpu_dense")));
