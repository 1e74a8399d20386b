/* The stopping rule: arithmetic on the host, on what the driver has measured at the end of a round.
 * docs/solvers.md states it for users. */
#ifndef SPARGO_BASE_STOPPING_H
#define SPARGO_BASE_STOPPING_H

#include "common/krylov/kernels.h"

/* The 2-norm, and the same with each row divided by its largest entry. */
enum { PLAIN, SCALED, NORMS };

/* What is known of one x. Norms are relative to b's. */
struct accuracy {
  double residual[NORMS];
  double floor[NORMS]; /* eps |A| |x| */
  /* The residual that a round can remove: of x with its low word, and outside the left null space.
   */
  double reducible[NORMS];
  double peak_floor;    /* the smaller of the two floors in the maximum norm; 0 if far below 1 */
  double resolution;    /* the share of the floor down to which `reducible` means something */
  double error;         /* |M r| / |x|, once `has_error` */
  double carried_error; /* the scaled residual times the largest gain of a round, over |x| */
  double ritz_error;    /* `error` over the lowest Ritz value of M A; 0 if there is none */
  bool has_error;
};

struct tolerances {
  double rtol, atol; /* the second over |b| too */
  double epsilon;
  bool automatic;  /* rtol=auto */
  bool plain_only; /* scaled_test=no */
  bool singular;   /* as an earlier try has found, so that only a null vector raises the floor */
  double inconsistency;   /* the share of the tolerance that no x can remove; below 1 */
  double contrast;        /* the matrix's */
  bool sees_contrast;     /* the preconditioner shows the errors that the contrast hides */
  double levels_epsilon;  /* but more faintly, the more it rounds */
  double of_guess[NORMS]; /* what the guess's residual must fall to; infinite if nothing */
};

/* Asks this guess's residual to fall by a fixed factor, unless that is only rounding. */
void demand_progress(struct tolerances *tolerances, const struct accuracy *guess);

static inline bool is_at_floor(const struct accuracy *x) {
  return x->residual[PLAIN] <= x->floor[PLAIN] && x->residual[SCALED] <= x->floor[SCALED];
}

/* x is so large that A maps it to zero, to working precision. */
bool is_null_vector(const struct tolerances *tolerances, const struct accuracy *x);

/* A named rtol is far below the floor. */
bool is_out_of_reach(const struct tolerances *tolerances, const struct accuracy *x);
/* x's residuals are within the tolerance, or at their floors. */
bool is_within_rounding(const struct tolerances *tolerances, const struct accuracy *x);

/* These give the factor by which the residual must still fall: at most 1 where the tests pass.
 * `improved` says that x has been through a round. */
double residual_shortfall(const struct tolerances *tolerances, const struct accuracy *x,
                          bool improved);
double error_shortfall(const struct tolerances *tolerances, const struct accuracy *x);

/* x itself passes, with no low word and no projection, as far as it is asked to. */
bool meets_tolerance(const struct tolerances *tolerances, const struct accuracy *x);

/* For an x that rounds could not improve. In a singular system M r may be mostly a null vector,
 * which is no error, so the estimate may give way to the strictest test of the residual. */
bool passes_at_a_standstill(const struct tolerances *tolerances, const struct accuracy *x);

/* Whether `a` is at least as good an answer as `b`. */
bool is_no_worse(const struct accuracy *a, const struct accuracy *b, double tolerance);

#endif
