/* Dense BLAS on backend memory, queued on a stream: cuBLAS on a GPU, CBLAS on the CPU. Arguments
 * and their meaning are those of BLAS. Matrices are column-major, and the arrays of one call share
 * a scalar type. Sizes, leading dimensions and increments are below 2^31. */
#ifndef SPARGO_BLAS_H
#define SPARGO_BLAS_H

#include "stream.h"

typedef enum { SPARGO_LEFT = 0, SPARGO_RIGHT = 1 } spargo_side;
typedef enum { SPARGO_UPPER = 0, SPARGO_LOWER = 1 } spargo_triangle;
typedef enum { SPARGO_STORED_DIAGONAL = 0, SPARGO_UNIT_DIAGONAL = 1 } spargo_diagonal;

/* C = alpha op(A) op(B) + beta C, where C is m by n and op(A) is m by k. */
SPARGO_API spargo_status spargo_blas_gemm(spargo_stream *stream, spargo_transpose transpose_a,
                                          spargo_transpose transpose_b, int64_t m, int64_t n,
                                          int64_t k, spargo_scalar alpha, spargo_array a,
                                          int64_t lda, spargo_array b, int64_t ldb,
                                          spargo_scalar beta, spargo_array c, int64_t ldc);

/* y = alpha op(A) x + beta y, where A is m by n. A negative increment runs backwards. */
SPARGO_API spargo_status spargo_blas_gemv(spargo_stream *stream, spargo_transpose transpose,
                                          int64_t m, int64_t n, spargo_scalar alpha, spargo_array a,
                                          int64_t lda, spargo_array x, int64_t incx,
                                          spargo_scalar beta, spargo_array y, int64_t incy);

/* B = alpha op(A) B, or alpha B op(A) on the right, where B is m by n and A is triangular. */
SPARGO_API spargo_status spargo_blas_trmm(spargo_stream *stream, spargo_side side,
                                          spargo_triangle triangle, spargo_transpose transpose,
                                          spargo_diagonal diagonal, int64_t m, int64_t n,
                                          spargo_scalar alpha, spargo_array a, int64_t lda,
                                          spargo_array b, int64_t ldb);

/* The same with the inverse of op(A). */
SPARGO_API spargo_status spargo_blas_trsm(spargo_stream *stream, spargo_side side,
                                          spargo_triangle triangle, spargo_transpose transpose,
                                          spargo_diagonal diagonal, int64_t m, int64_t n,
                                          spargo_scalar alpha, spargo_array a, int64_t lda,
                                          spargo_array b, int64_t ldb);

#endif
