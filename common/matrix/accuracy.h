/* The steps behind the stopping rule. Each takes one row of a rank's two blocks. */
#ifndef SPARGO_COMMON_MATRIX_ACCURACY_H
#define SPARGO_COMMON_MATRIX_ACCURACY_H

#include "common/csr.h"
#include "common/kernels.h"

#include <float.h>

/* Each of these is raised to the bits of a positive double, which are in the order of the numbers.
 */
enum {
  STRONGEST_COUPLING,
  INVERSE_WEAKEST_COUPLING,
  LARGEST_ROW_SUM, /* relative to the sum of the row's magnitudes */
  COUPLING_FINDINGS
};

/* A coupling is an entry off the diagonal. Rows whose diagonal is twice the sum of theirs are left
 * out, and so is a weak coupling that two strong ones bypass. */
struct survey_couplings_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  void *row_sizes; /* gets the magnitude of each row's largest entry */
  int64_t *findings;
};

/* r = b - A x, summed in twice the precision, and magnitudes = |A| |x|. A null b is zero. */
struct compensated_residual_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  const void *b, *x, *ghosts;
  void *r, *magnitudes;
};

/* sums[i] = 1 / (|a_i1| + ... + |a_in|), with the diagonal's sign, over both blocks of a rank. */
struct add_magnitudes_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  const void *diagonal_inverse;
  bool relative; /* instead, the sum itself over the diagonal's magnitude */
  void *sums;
};

#define ACCURACY_STEPS(X)                                                                          \
  X(STEP, survey_couplings)                                                                        \
  X(STEP, compensated_residual)                                                                    \
  X(STEP, add_magnitudes)

#endif
