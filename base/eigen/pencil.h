/* The pencil (A, B): its products with blocks, its sizes, and the checks that it is Hermitian and
 * definite. */
#ifndef SPARGO_BASE_EIGEN_PENCIL_H
#define SPARGO_BASE_EIGEN_PENCIL_H

#include "base/dense/tall.h"
#include "base/eigen/eigen.h"

struct pencil {
  spargo_operator *a, *b; /* b may be null */
  struct eigen_result *result;
  /* In backend memory. D holds the sums of the magnitudes in A's rows, so that rounding x leaves a
   * residual of about epsilon |D x|. */
  void *inverse_sizes;   /* 1 / D */
  void *magnitudes;      /* a by-product of precise products */
  void *b_diagonal;      /* null unless B is a matrix */
  double a_size, b_size; /* of an ordinary row */
  bool is_precise;       /* a matrix A multiplies with compensated sums */
};

enum { PENCIL_WORK_COLUMNS = 5 };

/* Collective. Takes the first three members as given, and fills in the rest. */
spargo_status pencil_examine(struct arena *arena, struct pencil *pencil, struct tall work);

/* Collective. Whether a brief search finds no x for which sign x^H A x is negative. A must be a
 * matrix. */
spargo_status pencil_seems_semidefinite(const struct pencil *pencil, double sign, struct tall work,
                                        bool *seems);

/* y = op x, as one request. Adds the columns to the count. */
spargo_status apply_to_block(spargo_operator *op, struct tall x, struct tall y, int64_t *count);

/* The same for A, or for a shifted A. */
spargo_status pencil_apply(const struct pencil *pencil, spargo_operator *op, struct tall x,
                           struct tall y);

static inline spargo_status pencil_apply_a(const struct pencil *pencil, struct tall x,
                                           struct tall y) {
  return pencil_apply(pencil, pencil->a, x, y);
}

/* With no B it copies, unless y is x. */
spargo_status pencil_apply_b(const struct pencil *pencil, struct tall x, struct tall y);

/* y = x / diag(B). They may be the same. */
void pencil_divide(const struct pencil *pencil, struct tall x, struct tall y);

spargo_status refuse_indefinite_mass(void);
spargo_status refuse_not_finite(void);

#endif
