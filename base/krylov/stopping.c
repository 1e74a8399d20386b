#include "base/krylov/stopping.h"

#include "base/matrix/accuracy.h"

#include <float.h>
#include <math.h>

/* Rows of ordinary sizes part the scaled residual and the error from the plain residual by a small
 * factor, which is not worth a restart. */
static const double SLACK = 4;
/* A bound on the error may be this far above the tolerance, as any condition number puts it. */
static const double ORDINARY_CONDITION = 100;
/* Levels in single precision show errors at so much more contrast than the residual does. */
static const double SINGLE_LEVELS_REACH = 100;
/* Each time step loses the inverse of this from its source. */
static const double GUESS_REDUCTION = 300;
static const double MEANINGLESS_FLOOR = 0.25;
/* The residual of a correctly rounded x is about an eighth of the floor. */
static const double LEAST_SHARE_OF_FLOOR = 1.0 / 32;

static double tolerance_of(const struct tolerances *tolerances) {
  return fmax(tolerances->rtol, tolerances->atol);
}

/* A NaN passes nothing, and a zero everything. */
static double excess(double value, double bound) {
  return value == 0 ? 0 : isnan(value) ? INFINITY : value / bound;
}

static double excess_contrast(const struct tolerances *tolerances) {
  return fmin(tolerances->contrast, 1 / tolerances->epsilon) /
         harmless_contrast(tolerances->epsilon);
}

void demand_progress(struct tolerances *tolerances, const struct accuracy *guess) {
  /* In single precision a source that matters can be below the floor of the whole vector. */
  double negligible = guess->floor[SCALED] * 4 * DBL_EPSILON / tolerances->epsilon;
  if (guess->reducible[SCALED] <= negligible) return;
  for (int norm = 0; norm < NORMS; norm++)
    tolerances->of_guess[norm] = fmax(guess->reducible[norm] / GUESS_REDUCTION, tolerances->atol);
}

bool is_null_vector(const struct tolerances *tolerances, const struct accuracy *x) {
  double floor = fmin(x->floor[PLAIN], x->floor[SCALED]);
  if (tolerances->singular && is_at_floor(x) && floor > tolerance_of(tolerances)) return true;
  return fmax(floor, x->peak_floor) >= MEANINGLESS_FLOOR &&
         x->residual[PLAIN] <= x->floor[PLAIN] + 1;
}

bool is_out_of_reach(const struct tolerances *tolerances, const struct accuracy *x) {
  return !tolerances->automatic &&
         tolerance_of(tolerances) < LEAST_SHARE_OF_FLOOR * x->floor[PLAIN];
}

bool is_within_rounding(const struct tolerances *tolerances, const struct accuracy *x) {
  double tolerance = tolerance_of(tolerances);
  return x->residual[PLAIN] <= tolerance + x->floor[PLAIN] &&
         (tolerances->plain_only || x->residual[SCALED] <= SLACK * tolerance + x->floor[SCALED]);
}

static double target_of(const struct tolerances *tolerances, int norm) {
  if (norm == PLAIN)
    return tolerance_of(tolerances) *
           sqrt(1 - tolerances->inconsistency * tolerances->inconsistency);
  /* A scaling of the rows hides part of the contrast, so of a high one no more counts as harmless
   * than in single precision. */
  double over = excess_contrast(tolerances);
  double leeway = harmless_contrast(tolerances->epsilon) / harmless_contrast(FLT_EPSILON);
  double hidden = tolerances->sees_contrast ? 1 : over * fmin(over, leeway);
  return SLACK * fmax(tolerances->rtol / fmax(hidden, 1), tolerances->atol);
}

double residual_shortfall(const struct tolerances *tolerances, const struct accuracy *x,
                          bool improved) {
  double shortfall = 0;
  for (int norm = 0; norm < (tolerances->plain_only ? 1 : NORMS); norm++) {
    double floor = x->floor[norm], demand = fmax(tolerances->of_guess[norm], improved ? floor : 0);
    double resolved = floor * (is_out_of_reach(tolerances, x) ? 0.25 : x->resolution);
    double bound = fmax(fmin(target_of(tolerances, norm), demand), resolved);
    shortfall = fmax(shortfall, excess(x->reducible[norm], bound));
  }
  return shortfall;
}

double error_shortfall(const struct tolerances *tolerances, const struct accuracy *x) {
  if (tolerances->plain_only) return 0;
  double tolerance = fmax(tolerance_of(tolerances), tolerances->epsilon);
  /* Multigrid takes an eigenvalue below its own rounding to be that large. */
  double hidden = !tolerances->sees_contrast ? 1
                                             : excess_contrast(tolerances) / SINGLE_LEVELS_REACH *
                                                   tolerances->levels_epsilon / FLT_EPSILON;
  double bound =
      fmax(fmax(tolerances->rtol, tolerances->epsilon) / fmax(hidden, 1), tolerances->atol);
  double carried = tolerances->sees_contrast ? 0 : x->carried_error;
  double shortfall =
      fmax(excess(x->error, SLACK * bound), excess(carried, ORDINARY_CONDITION * tolerance));
  /* This bound is for the worst case, so it need only show that x has some digits. */
  return fmax(shortfall, excess(x->ritz_error, sqrt(tolerance)));
}

bool meets_tolerance(const struct tolerances *tolerances, const struct accuracy *x) {
  return x->residual[PLAIN] <=
         tolerance_of(tolerances) + (tolerances->automatic ? x->floor[PLAIN] : 0);
}

bool passes_at_a_standstill(const struct tolerances *tolerances, const struct accuracy *x) {
  struct tolerances relaxed = *tolerances;
  relaxed.of_guess[PLAIN] = relaxed.of_guess[SCALED] = INFINITY;
  relaxed.sees_contrast &= error_shortfall(tolerances, x) <= 1;
  bool error_is_harmless =
      is_at_floor(x) || fmax(x->error, x->carried_error) <= sqrt(tolerance_of(tolerances));
  return (tolerances->plain_only || error_is_harmless) && !is_null_vector(tolerances, x) &&
         residual_shortfall(&relaxed, x, true) <= 1 && meets_tolerance(tolerances, x);
}

/* A residual says no more than its floor. One that is at a floor that only huge rows raise says
 * nothing, and the scaled floor speaks instead. */
static double doubt(const struct accuracy *x, int norm) {
  double floor = fmin(x->floor[norm], x->floor[SCALED]);
  if (!isfinite(x->residual[norm])) return INFINITY;
  return is_at_floor(x) ? floor : fmax(x->residual[norm], floor);
}

bool is_no_worse(const struct accuracy *a, const struct accuracy *b, double tolerance) {
  int norm = fmax(doubt(a, PLAIN), doubt(b, PLAIN)) <= tolerance ? SCALED : PLAIN;
  return doubt(a, norm) <= doubt(b, norm);
}
