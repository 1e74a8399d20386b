/* A column's solve is rounds of a method, each from the true residual, until the stopping rule ends
 * them. The columns of a block run their rounds together, and are judged apart. */
#ifndef SPARGO_BASE_DRIVER_H
#define SPARGO_BASE_DRIVER_H

#include "base/krylov/krylov.h"
#include "base/krylov/stopping.h"

#include <math.h>

struct goal {
  struct tolerances tolerances; /* with atol as it was given */
  int64_t max_iterations;
  bool has_guess;
  bool keeps_last; /* a failure leaves the last x, and not the best */
  bool inner;      /* it serves as a preconditioner, so it tests little and allocates nothing */
  bool yields_to_error;    /* it stagnates at once where the residual has hidden a large error */
  int64_t slow_iterations; /* past which it so yields, however small the shortfall */
  int64_t patience; /* if set, so many iterations must halve the residual, or the solve stagnates */
  int64_t spent;    /* iterations of earlier tries, which the monitor counts too */
  bool continues;   /* an earlier try, whose `tolerances.of_guess` holds */
  struct monitor monitor;
  struct pace pace; /* with its budget and its first check */
  /* May be null. The inverse of the diagonal in identity rows, and 0 in the others. */
  void *identity_rows;
  const struct null_space *null_space;
  const void *row_sizes; /* each row's largest entry; null if A is no matrix */
};

struct result {
  bool converged;
  int reason; /* enum stop */
  int64_t iterations;
  int64_t together; /* the columns of its block */
  struct accuracy accuracy;
  double first_residual;  /* relative, of the guess or of zero */
  double iterations_left; /* as the pace predicted, if it gave the solve up; else 0 */
  double error_estimate, condition;
  double of_guess[NORMS]; /* as the tolerances had it */
};

static inline struct result unmeasured(enum stop reason) {
  return (struct result){.reason = (int)reason,
                         .accuracy = {.residual = {NAN, NAN}, .floor = {NAN, NAN}},
                         .error_estimate = NAN};
}

/* It stopped since a named rtol is below what rounding allows. */
static inline bool is_below_floor(const struct goal *goal, const struct result *result) {
  return result->reason == STOP_ROUNDING && !goal->tolerances.automatic &&
         result->accuracy.residual[PLAIN] > goal->tolerances.rtol;
}

struct task {
  struct goal goal;
  const void *b;
  void *x;
  struct result *result;
};

/* Collective. Takes up to the method's columns, whose goals share a null space. */
spargo_status krylov_solve(struct krylov *krylov, int count, const struct task *tasks);

/* The rest is for the driver and its measurements. */

struct iterate {
  struct krylov *krylov; /* a view */
  const void *b, *row_sizes;
  void *x;
  void *low;       /* if given, the answer is x + low, in twice the precision */
  bool has_floors; /* or else only the residual is measured, by a plain product */
  double b_norms[NORMS], x_norm;
  double preconditioned_b; /* |M b|, or 0 until it is needed */
  int exponent;            /* the method's residual is the true one over 2^exponent */
  double gain;            /* the largest |e| / |scaled A e| of the corrections that were measured */
  double change;          /* the last one's norm */
  bool change_is_null;    /* A maps it to zero, to working precision */
  bool is_preconditioned; /* the method's correction holds M times its residual */
  struct accuracy accuracy;
};

/* All of these are collective. */

/* Fills in the norms of b and, if there is a guess, of x. */
spargo_status measure_start(struct iterate *iterate, bool has_guess);
/* Fills in the accuracy but for the error, and leaves the next round's residual in the method.
 * `x_is_zero` spares the product. */
spargo_status measure_residual(struct iterate *iterate, bool x_is_zero);
/* Follows measure_residual, and leaves the method's residual as it is. An error of at most `enough`
 * costs one application of M, and a larger one two. */
spargo_status measure_error(struct iterate *iterate, double enough);
/* Follows a round. Fills in `gain` and the change. */
spargo_status measure_correction(struct iterate *iterate);

#endif
