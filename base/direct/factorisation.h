/* One factorisation in a module, on one rank or on all, with Spargo's errors. */
#ifndef SPARGO_BASE_DIRECT_FACTORISATION_H
#define SPARGO_BASE_DIRECT_FACTORISATION_H

#include "base/direct/module.h"
#include "base/part/part.h"

struct direct_factors {
  const struct part *part;
  bool is_distributed;
  const struct direct_module *module;
  struct factorisation *state; /* null on a rank that takes no part */
  struct direct_prediction prediction;
};

/* These three are collective if the factors are distributed. Only the first starts with an
 * agreement, and after it the caller releases the factors, even on a failure. */
spargo_status direct_factors_analyse(struct part *part, struct direct_problem problem,
                                     bool is_distributed, struct direct_factors *factors);
spargo_status direct_factors_compute(const struct direct_factors *factors, double most_growth,
                                     int64_t *null_pivots);
struct outcome direct_factors_solve(const struct direct_factors *factors, bool transposed,
                                    int columns, double *x);

/* Local. Leaves them as zeros, which it accepts. */
void direct_factors_release(struct direct_factors *factors);

/* The error for a matrix that is singular. */
spargo_status direct_refuse_singular(const struct part *part);

#endif
