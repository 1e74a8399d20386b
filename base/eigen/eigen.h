/* The public eigensolver, and what a solve reports. */
#ifndef SPARGO_BASE_EIGEN_H
#define SPARGO_BASE_EIGEN_H

#include "base/solver/solver.h"
#include "spargo/eigen.h"

struct eigen_target {
  spargo_eigen_target which;
  double shift;
};

/* The wanted eigenvalues are those for which this is least. */
static inline double target_distance(struct eigen_target target, double value) {
  if (target.which == SPARGO_EIGEN_NEAREST) return __builtin_fabs(value - target.shift);
  return target.which == SPARGO_EIGEN_HIGHEST ? -value : value;
}

struct eigenpair {
  double value, residual, floor; /* all three in the units of an eigenvalue */
  double relative_residual;      /* at most rtol, if it passes */
  bool converged;
  bool is_locked; /* it needs no further direction */
  bool is_hidden; /* its floor says too little of its value */
  spargo_report report;
};

struct eigen_result {
  bool converged, is_unsettled; /* the second if all that fails is a value below its floor */
  int reason;                   /* enum stop */
  int64_t iterations, converged_pairs, block_columns;
  int64_t products, mass_products, precond_applications, setups;
  double relative_residual, shift, setup_seconds, solve_seconds;
  char precond[WORD_SIZE];
};

struct spargo_eigensolver {
  struct object object;
  spargo_solver *solver;
  spargo_operator *mass;      /* may be null */
  spargo_vector *constraints; /* may be null */
  struct eigen_target target;

  struct eigen_result result;
  struct eigenpair *pairs;
  int pair_count; /* 0 unless the last solve gave any */
  spargo_report report;
};

/* Collective. Fills in the result, the vectors, and a pair for each of them. That they have not
 * converged is no failure. */
spargo_status lobpcg_solve(spargo_eigensolver *eigensolver, spargo_vector *vectors);

#endif
