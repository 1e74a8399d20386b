/* The scalar decisions of the Krylov methods. They run on the backend, as steps of one index, so
 * that the host need not wait for a dot product. */
#ifndef SPARGO_COMMON_KRYLOV_H
#define SPARGO_COMMON_KRYLOV_H

#include "common/arrays.h"

#define KRYLOV_STEPS(X) X(decide)

enum stop {
  STOP_NOT_YET,
  STOP_CONVERGED,
  STOP_LIMIT,
  STOP_BREAKDOWN,
  STOP_STAGNATION,
  STOP_DIVERGENCE,
  STOP_NON_FINITE,
  STOP_INDEFINITE,
  STOP_INCONSISTENT,
  STOP_INTERRUPTED,
  STOP_RESTART
};
#define STOP_CHOICES "none|converged|limit|breakdown|stagnation|divergence|non-finite|indefinite|inconsistent|interrupted"

enum { ALPHA, BETA, OMEGA, COEFFICIENTS };

/* One round of a method, from a residual whose norm is near 1. */
struct krylov_state {
  int stop; /* once set, it empties all later work */
  int64_t iterations, limit;
  double target; /* for the residual's square */
  spargo_scalar sums[2];
  spargo_scalar coefficients[COEFFICIENTS];
  spargo_scalar rho;
  double curvature;
};

/* GMRES's small problem, for `size` steps. Each array has size + 1 entries, or as many columns. */
struct hessenberg {
  int64_t size;
  spargo_scalar *projections[2]; /* of the two passes of orthogonalisation */
  spargo_scalar *cosines, *sines, *right_side, *triangle;
};

enum decision {
  CG_STEP_LENGTH,
  CG_DIRECTION,
  BICGSTAB_STEP_LENGTH,
  BICGSTAB_SMOOTHING,
  BICGSTAB_DIRECTION,
  GMRES_ROTATE,
  GMRES_SOLVE
};

struct decide_arguments {
  STEP_FIELDS;
  enum decision decision;
  bool starting; /* the residual is the round's first, and no iteration has ended */
  struct krylov_state *state;
  struct hessenberg hessenberg;
};

#endif
