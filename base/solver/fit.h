/* A least-squares solve in hand: the least |A x - b|^2 + damping^2 |x|^2. */
#ifndef SPARGO_BASE_SOLVER_FIT_H
#define SPARGO_BASE_SOLVER_FIT_H

#include "base/krylov/lsmr.h"
#include "base/solver/solver.h"

/* With rtol=auto, x does not pass while it may be off by this share. */
static const double MOST_FIT_ERROR = 1e-2;

struct fit {
  spargo_solver *solver;
  struct scaled_system scaled; /* for the tests, whichever system the rounds take */
  bool are_sizes_even, uses_scales;
  double largest_size;
  void *row_scales; /* the inverse sizes of the rows, if some may hide others; else null */
  const void *b;
  void *x, *correction, *spare;
  struct stacked r;
  double b_norm, rtol, most_error;
  double reference; /* |b| or, if that is zero, the residual of the guess */

  struct result *result;
  struct least_squares_norms norms;
  double stacked_norm, scaled_normal, scaled_x, system_norm, image_norm;
  double condition; /* a lower bound, from the rounds so far */
  /* By the last round's recurrences, with the second over |B|. */
  struct least_squares_norms reached;
  double floor;         /* what rounding leaves in the residual */
  double scaled_change; /* of x, in the last round */
  double normal_target; /* of the round in hand, as a share of |B| |r| */
  double unit;          /* a power of two, by which that round's r is divided */
  bool is_interrupted;
};

#define FIT_MAP(fit, name, layout, ...)                                                            \
  MAP(context_of((fit)->solver), name, (fit)->solver->op.type,                                     \
      (fit)->solver->system->layout->local_size, __VA_ARGS__)

/* All of these are collective. */

static inline spargo_status norm_over(const struct fit *fit, const spargo_layout *layout,
                                      const void *v, double *norm) {
  return norm_of_entries(context_of(fit->solver), fit->solver->op.type, layout->local_size,
                         (void *)v, norm);
}

/* Finds the sizes of A's columns and rows, and whether the rounds scale the columns. */
spargo_status fit_examine(struct arena *arena, struct fit *fit);

/* Improves x until there is a reason to stop, which goes into the result. */
spargo_status fit_run_rounds(struct fit *fit);

#endif
