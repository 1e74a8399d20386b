/* The kernels of the Krylov methods. Their scalar recurrences, or decisions, run on the backend as
 * steps with an index for each column, so that the host need not wait for a dot product. */
#ifndef SPARGO_COMMON_KRYLOV_KERNELS_H
#define SPARGO_COMMON_KRYLOV_KERNELS_H

#include "common/krylov/maps.h"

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
  STOP_ROUNDING,
  STOP_SINGULAR,
  STOP_APPLIED, /* the preconditioner, once and with no test */
  STOP_RESTART
};
#define STOP_CHOICES                                                                               \
  "none|converged|limit|breakdown|stagnation|divergence|non-finite|indefinite|inconsistent|"       \
  "interrupted|rounding|singular|applied"

/* The coefficients that maps take. MINRES alone uses more than the first three. */
enum { ALPHA, BETA, OMEGA, INVERSE_PIVOT, SINE_SQUARED, INVERSE_NORM, COEFFICIENTS };

/* CG keeps p . A p in the last sum, out of the way of the others. */
enum { CURVATURE = 3, SUMS };

/* What the host learns of an iteration. The state holds the latest few, in a ring. */
enum { TRACES = 16 };
struct trace {
  double square, alpha, beta;
};

/* The last Lanczos norms, and the Givens rotations of the tridiagonal matrix's QR factorisation. */
struct minres {
  double sign; /* of the preconditioner */
  double diagonal, norm, old_norm;
  double cosine, sine, above, far_above, side;
};

/* The scalars of one run of a method, which starts from a residual whose norm is near 1. */
struct krylov_state {
  int stop;     /* once set, all later kernels return at once */
  int one_pass; /* skips GMRES's reorthogonalisation */
  bool started; /* the initial residual has been tested */
  int64_t iterations, limit;
  double target; /* for the residual's square */
  spargo_scalar sums[SUMS];
  spargo_scalar coefficients[COEFFICIENTS];
  spargo_scalar rho;
  double curvature;
  /* The test for stagnation: |r|^2 must reach `mark` within `patience` iterations, if that is set.
   */
  int64_t patience, marked_at;
  double mark;
  double loss; /* a bound on how far GMRES's basis is from orthogonal */
  struct minres minres;
  struct trace traces[TRACES];
};

/* A method's small dense problem, for `size` steps. Each array has size + 1 entries, or as many
 * rows. The names are GMRES's; the decisions of others say what they keep there. */
struct hessenberg {
  int64_t size;
  spargo_scalar *projections[2]; /* of the two passes of orthogonalisation */
  spargo_scalar *cosines, *sines, *right_side, *triangle;
};

/* Bounds of the preconditioned matrix's spectrum. */
struct interval {
  double lowest, highest;
};

enum decision {
  HALT,
  CG_EARLY_STOP,
  CG_DIRECTION,
  FLEXIBLE_CG_DIRECTION,
  PIPELINED_CG_DIRECTION,
  MINRES_LANCZOS,
  MINRES_ROTATE,
  MINRES_JUDGE,
  BICG_STEP_LENGTH,
  BICG_DIRECTION,
  BICGSTAB_SMOOTHING,
  BICGSTAB_DIRECTION,
  BICGSTABL_SMOOTHING,
  GMRES_COUNT_PASSES,
  GMRES_ROTATE,
  GMRES_SOLVE,
  GCR_PROJECT,
  GCR_STEP_LENGTH,
  GCR_JUDGE,
  CHEBYSHEV_DIRECTION
};

struct decide_arguments {
  STEP_FIELDS;
  enum decision decision;
  struct krylov_state *state;
  struct hessenberg hessenberg;
  struct interval interval;
};

#define KRYLOV_KERNELS(X)                                                                          \
  X(STEP, decide)                                                                                  \
  KRYLOV_MAPS(X)

#define MODULE krylov
DECLARE_KERNELS(KRYLOV_KERNELS)
#undef MODULE

#endif
