/* The steps behind the stopping rule, and other measures of rows. Each takes one row of a rank's
 * local and remote blocks. */
#ifndef SPARGO_COMMON_MATRIX_ACCURACY_H
#define SPARGO_COMMON_MATRIX_ACCURACY_H

#include "common/csr.h"
#include "common/kernels.h"

#include <float.h>

/* Atomic maxima over the bit patterns of positive doubles, which sort as the numbers do. */
enum {
  STRONGEST_COUPLING,
  INVERSE_WEAKEST_COUPLING,
  LARGEST_ROW_SUM,  /* relative to the sum of the row's magnitudes */
  ANY_NOT_POSITIVE, /* 1 if there is such a diagonal entry */
  ANY_NOT_NEGATIVE,
  /* These two are 1 if there is such a row, among those whose couplings count. */
  ANY_OTHER_DIAGONAL, /* than 1 in size */
  ANY_LOPSIDED_ROW,   /* with that diagonal, next to no sum, and a coupling unlike its mirror */
  COUPLING_FINDINGS
};

/* Shares of a row's strongest coupling. */
#define WEAK_COUPLING 1e-3
#define CANCELLED_COUPLING 1e-13
enum { SHORT_ROW_LENGTH = 7 };

/* A coupling is an entry off the diagonal. Rows whose diagonal is twice the sum of theirs are left
 * out, and so is a weak coupling that two strong ones bypass. */
struct survey_couplings_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  void *row_sizes; /* gets the magnitude of each row's largest entry */
  int64_t *findings;
};

/* r = b - A x by compensated summation, and magnitudes = |A| |x|. A null b is zero. */
struct compensated_residual_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  const void *b, *x, *ghosts;
  void *r, *magnitudes;
};

/* The l1-Jacobi scaling: sums[i] = 1 / (|a_i1| + ... + |a_in|), with the diagonal's sign. */
struct add_magnitudes_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  const void *diagonal_inverse;
  void *sums;
};

#define ACCURACY_STEPS(X)                                                                          \
  X(STEP, survey_couplings)                                                                        \
  X(STEP, sketch_rows)                                                                             \
  X(STEP, compensated_residual)                                                                    \
  X(STEP, add_magnitudes)

/* A row's signature is the sum of its magnitudes with hashed signs, over their plain sum. It
 * changes with the proportions of the row, and not with its scale. Stores the signatures of a
 * sample of the rows; or, given `moved`, counts those that differ from the stored ones by more than
 * `tolerance`.
 */
struct sketch_rows_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  int64_t spacing;
  double *signatures, tolerance;
  int64_t *moved;
};

#endif
