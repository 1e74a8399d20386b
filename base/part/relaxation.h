/* Stationary iterations, x += t M (b - A x), and the bound on the spectrum that their steps need.
 * Smoothers and the Chebyshev polynomial are both made of these. */
#ifndef SPARGO_BASE_RELAXATION_H
#define SPARGO_BASE_RELAXATION_H

#include "base/part/part.h"

/* One step for each of the lengths t, where M is `inverse` and A its matrix. `change` is a spare
 * vector, where relaxation_needs_vector. */
spargo_status relax(struct part *inverse, int64_t steps, const double *lengths, void *change,
                    const struct relaxation *relaxation);

/* A step is then a single product. */
static inline bool relaxation_is_fused(const struct part *inverse) {
  return inverse->op.is_identity && inverse->system.unit_diagonal;
}

static inline bool relaxation_needs_vector(const struct part *inverse) {
  return !relaxation_is_fused(inverse) && !inverse->kind->apply_scaled;
}

/* The sweeps of a part whose slot has some. */
spargo_status part_smooth(struct part *smoother, const struct relaxation *relaxation);

/* Collective. A little above the largest eigenvalue of M A, where M is `inverse` and A its matrix.
 */
spargo_status spectral_bound(struct part *inverse, double *bound);
/* Collective. The same for a matrix with a unit diagonal, which keeps the bound until it has new
 * values. */
spargo_status spectral_bound_of_matrix(spargo_matrix *matrix, double *bound);

/* y = alpha A x + beta z + gamma x, where z may be null. */
struct multiply_add {
  double alpha, beta, gamma;
  const void *x, *z;
  void *y;
  int columns; /* as in a relaxation */
  const int *skip;
};
spargo_status multiply_add(spargo_matrix *a, struct multiply_add terms);

/* The rest is for part.c. */

/* Collective. Gets a part ready for part_smooth. */
spargo_status smoother_set_up(struct part *smoother);

/* Under profile=yes, these add to the part's `apply_seconds`. */
double part_start_timing(const struct part *part);
void part_end_timing(struct part *part, double start);

#endif
