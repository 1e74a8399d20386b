/* Small dense matrices, on the host, through its BLAS and LAPACK. Whatever the system's type they
 * are complex, in double precision. */
#ifndef SPARGO_BASE_DENSE_SMALL_H
#define SPARGO_BASE_DENSE_SMALL_H

#include "env/context.h"

#include <complex.h>

/* Column after column. */
struct small {
  double complex *entries;
  int rows, columns, stride;
};

static inline struct small small_over(double complex *entries, int rows, int columns) {
  return (struct small){entries, rows, columns, MAXIMUM(rows, 1)};
}

static inline double complex *small_at(struct small a, int row, int column) {
  return a.entries + (int64_t)column * a.stride + row;
}

static inline struct small small_part(struct small a, int row, int column, int rows, int columns) {
  return (struct small){small_at(a, row, column), rows, columns, a.stride};
}

void small_copy(struct small source, struct small target);
bool small_is_finite(struct small a);
/* Makes a square matrix Hermitian, from its lower triangle. */
void small_mirror(struct small a);

/* c = alpha op(a) op(b) + beta c */
struct small_product {
  struct small a, b, c;
  bool adjoint_a, adjoint_b;
  double alpha, beta;
};
void small_multiply(struct small_product product);

/* Orthonormalises the columns, and leaves out those that depend on earlier ones. */
void small_orthonormalize(struct small *a);

/* LAPACK's routine and its workspace. */
struct small_eigensolver {
  void *routine;
  bool is_complex; /* or else imaginary parts are ignored, and the eigenvectors are real */
  double *a, *b, *work, *real_work;
  int64_t *integer_work;
};

/* Local. Fails where there is no BLAS or no LAPACK, so it precedes any other call here. */
spargo_status small_eigensolver_create(struct arena *arena, bool is_complex, int largest_order,
                                       struct small_eigensolver *solver);
/* Solves a v = value b v, from the lower triangles. A null b is the identity. The values ascend,
 * and the b-orthonormal vectors replace a. Returns false if b is not positive definite. */
bool small_eigenpairs(const struct small_eigensolver *solver, struct small a, const struct small *b,
                      double *values);

#endif
