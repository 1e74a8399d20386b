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
  LARGEST_ROW_SUM,      /* relative to the sum of the row's magnitudes */
  INVERSE_FAINTEST_SUM, /* of a row with a faint one, and no neighbour whose sum is firm */
  ANY_NOT_POSITIVE,     /* 1 if there is such a diagonal entry */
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
enum { LARGEST_GROUP = 4 }; /* of unknowns whose couplings are seen to cancel */

/* A coupling is an entry off the diagonal. Rows whose diagonal is twice the sum of theirs are left
 * out, and so is a weak coupling that two strong ones bypass. */
struct survey_couplings_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  void *row_sizes;       /* gets the magnitude of each row's largest entry */
  double rounding, firm; /* a row's relative sum is faint between these */
  int64_t *findings;
};

/* A region is a connected component of the local block. Its rows form a tree, in which a parent
 * comes after its children. Its hold is the largest relative sum of its rows, or the hold of a
 * ghost that it is coupled to, and is kept at its root. A tree that has `enough` hold
 * joins no other, since whatever joins it is held too. */
struct regions {
  struct csr local, remote;
  int64_t *parents, *holds; /* the second as bit patterns */
  double enough;
};

/* Gives each row its own hold, and its last neighbour for a parent. */
struct seed_regions_arguments {
  STEP_FIELDS;
  struct regions regions;
};

/* Raises `changed` unless the trees were complete. */
struct join_regions_arguments {
  STEP_FIELDS;
  struct regions regions;
  int64_t *changed;
};

/* Takes the holds to the roots. Raises `changed` if a ghost has strengthened any. */
struct hold_regions_arguments {
  STEP_FIELDS;
  struct regions regions;
  int64_t *changed;
  const void *ghosts; /* null at first */
};

/* Gives each row its region's hold, and finds the inverse of the weakest that is above rounding and
 * not enough. */
struct spread_holds_arguments {
  STEP_FIELDS;
  struct regions regions;
  void *spread;
  double rounding;
  int64_t *inverse_weakest;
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
  X(STEP, seed_regions)                                                                            \
  X(STEP, join_regions)                                                                            \
  X(STEP, hold_regions)                                                                            \
  X(STEP, spread_holds)                                                                            \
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
