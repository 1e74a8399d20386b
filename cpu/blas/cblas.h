/* The CBLAS routines that Spargo calls, with integers of 64 bits. The loader may bind them to a
 * program's own BLAS, of either width. An integer that is passed by value fills a whole register or
 * stack slot, so a BLAS with 32-bit integers reads the same number. */
#ifndef SPARGO_CPU_BLAS_CBLAS_H
#define SPARGO_CPU_BLAS_CBLAS_H

#include <stdint.h>

_Static_assert(sizeof(void *) == sizeof(int64_t), "arguments must be passed in slots of 64 bits");

enum cblas_order { CBLAS_COLUMN_MAJOR = 102 };
enum cblas_transpose { CBLAS_NO_TRANSPOSE = 111, CBLAS_TRANSPOSE, CBLAS_CONJUGATE_TRANSPOSE };
enum cblas_triangle { CBLAS_UPPER = 121, CBLAS_LOWER };
enum cblas_diagonal { CBLAS_STORED_DIAGONAL = 131, CBLAS_UNIT_DIAGONAL };
enum cblas_side { CBLAS_LEFT = 141, CBLAS_RIGHT };

#define CBLAS_ROUTINES(letter, number)                                                             \
  void cblas_##letter##gemm(enum cblas_order, enum cblas_transpose, enum cblas_transpose,          \
                            int64_t m, int64_t n, int64_t k, number alpha, const void *a,          \
                            int64_t lda, const void *b, int64_t ldb, number beta, void *c,         \
                            int64_t ldc);                                                          \
  void cblas_##letter##gemv(enum cblas_order, enum cblas_transpose, int64_t m, int64_t n,          \
                            number alpha, const void *a, int64_t lda, const void *x, int64_t incx, \
                            number beta, void *y, int64_t incy);                                   \
  typedef void cblas_##letter##_triangular(enum cblas_order, enum cblas_side, enum cblas_triangle, \
                                           enum cblas_transpose, enum cblas_diagonal, int64_t m,   \
                                           int64_t n, number alpha, const void *a, int64_t lda,    \
                                           void *b, int64_t ldb);                                  \
  cblas_##letter##_triangular cblas_##letter##trmm, cblas_##letter##trsm

CBLAS_ROUTINES(s, float);
CBLAS_ROUTINES(d, double);
CBLAS_ROUTINES(c, const void *);
CBLAS_ROUTINES(z, const void *);

#endif
