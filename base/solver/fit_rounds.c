/* As in a square solve, only recomputed residuals are believed, and each round of LSMR restarts
 * from them. With S the inverse sizes of the columns, x passes if r is small, or if S A^H r is
 * small beside r: x then solves a nearby problem exactly (Stewart, 1977). */
#include "base/solver/fit.h"

#include "env/communication.h"

#include <math.h>

/* A round aims so much lower than the test, since the recurrences drift. */
static const double MARGIN = 4;
enum { MOST_STALLS = 3, LEAST_PATIENCE = 20 };
/* The target of the rounds that confirm an x on the rounding floor. It lies above the singular
 * value that rounding gives a null vector. */
static const double CONFIRMING_EPSILONS = 16;
static const double UNSCALED_RTOL = 1e-8;

/* With each entry times its column's size. */
static spargo_status scaled_norm(const struct fit *fit, void *v, double *norm) {
  spargo_scalar *sums = sums_on_host(context_of(fit->solver));
  FIT_MAP(fit, norm_2_divided, columns, .vectors = {v, fit->scaled.scales}, .sums = sums,
          .sum_count = NORM_2_SUMS);
  TRY(sums_collect(context_of(fit->solver), NORM_2_SUMS, ADD));
  *norm = norm_from_sums(sums);
  return SPARGO_SUCCESS;
}

/* Leaves the residual in r, divided by `unit`. */
static spargo_status measure(struct fit *fit) {
  spargo_operator *op = fit->scaled.op;
  struct scaled_system plain = {.op = op, .damping = fit->scaled.damping};
  double lower = 0;
  TRY(operator_apply(op, op->type, (struct request){.x = fit->x, .y = fit->r.upper}));
  TRY(norm_over(fit, op->rows, fit->r.upper, &fit->image_norm));
  FIT_MAP(fit, axpby, rows, .vectors = {fit->r.upper, (void *)fit->b},
          .constants = {{1, 0}, {-1, 0}});
  TRY(norm_over(fit, op->rows, fit->r.upper, &fit->norms.residual));
  if (fit->r.lower) {
    FIT_MAP(fit, scale, columns, .vectors = {fit->r.lower, fit->x},
            .constants = {{-plain.damping, 0}});
    TRY(norm_over(fit, op->columns, fit->r.lower, &lower));
  }
  fit->stacked_norm = hypot(fit->norms.residual, lower);
  fit->image_norm = hypot(fit->image_norm, lower);
  fit->unit = ldexp(1, exponent_of(fit->stacked_norm));
  FIT_MAP(fit, scale, rows, .vectors = {fit->r.upper, fit->r.upper},
          .constants = {{1 / fit->unit, 0}});
  if (fit->r.lower)
    FIT_MAP(fit, scale, columns, .vectors = {fit->r.lower, fit->r.lower},
            .constants = {{1 / fit->unit, 0}});

  TRY(scaled_system_apply_adjoint(&plain, fit->r, 0, fit->correction, fit->spare));
  TRY(norm_over(fit, op->columns, fit->correction, &fit->norms.normal_residual));
  FIT_MAP(fit, multiply, columns, .vectors = {fit->spare, fit->correction, fit->scaled.scales});
  TRY(norm_over(fit, op->columns, fit->spare, &fit->scaled_normal));
  fit->norms.normal_residual *= fit->unit;
  fit->scaled_normal *= fit->unit;
  TRY(scaled_norm(fit, fit->x, &fit->scaled_x));
  /* Each quotient is a lower bound on the scaled system's norm. */
  if (fit->stacked_norm > 0)
    fit->system_norm = fmax(fit->system_norm, fit->scaled_normal / fit->stacked_norm);
  fit->floor = type_epsilon(op->type) * (fit->system_norm * fit->scaled_x + fit->b_norm);
  return SPARGO_SUCCESS;
}

static double residual_target(const struct fit *fit) {
  return fmax(fit->rtol * fit->reference, fit->solver->settings.atol);
}

/* By what factor the better of the two tests fails. */
static double shortfall_of(const struct fit *fit, double floor) {
  if (fit->stacked_norm == 0 || fit->scaled_normal == 0) return 0;
  return fmin(fit->stacked_norm / residual_target(fit),
              fit->scaled_normal / (fit->system_norm * (fit->rtol * fit->stacked_norm + floor)));
}

static double shortfall_on_floor(const struct fit *fit) {
  const double slack = 8; /* for the sums of long rows */
  return shortfall_of(fit, slack * fit->floor);
}

static double condition_of(const struct fit *fit) {
  return fmax(fit->condition, fit->system_norm * fit->scaled_x / fit->image_norm);
}

/* By what factor an error of x, in the units of r, is too large. An x near zero is measured against
 * b. */
static double excess_of(const struct fit *fit, double error) {
  const double caution = 10; /* since the condition number is known only from below */
  return caution * error / fmax(fit->system_norm * fit->scaled_x, fit->reference) / fit->most_error;
}

/* It goes with the condition number, and with its square where r is large. */
static double error_left(const struct fit *fit, struct least_squares_norms norms) {
  double condition = condition_of(fit);
  return condition * fmin(norms.residual, condition * norms.normal_residual);
}

/* The recurrences know nothing of rounding, which shows in how far a further round moves x. */
static double error_shortfall_of(const struct fit *fit) {
  const struct solver_settings *settings = &fit->solver->settings;
  if (settings->rtol != AUTOMATIC || fit->stacked_norm <= settings->atol || fit->image_norm == 0)
    return 0;
  double condition = condition_of(fit), epsilon = type_epsilon(fit->solver->op.type);
  struct least_squares_norms recomputed = {fit->stacked_norm,
                                           fit->scaled_normal / fit->system_norm};
  double left = fmin(error_left(fit, fit->reached), error_left(fit, recomputed));
  double rounding = condition * fmin(condition * epsilon, 1) * fit->stacked_norm;
  return excess_of(fit, fmax(left, fmin(rounding, fit->system_norm * fit->scaled_change)));
}

static spargo_status tell(struct fit *fit, double residual) {
  const struct monitor *monitor = &fit->solver->monitor;
  spargo_context *context = context_of(fit->solver);
  if (monitor->function) {
    volatile double relative = fit->b_norm > 0 ? residual / fit->b_norm : 0;
    struct suspended suspended = context_suspend(context);
    fit->is_interrupted |=
        monitor->function(monitor->user, monitor->column, fit->result->iterations, relative) != 0;
    context_resume(context, suspended);
  }
  return ranks_reduce(context, &fit->is_interrupted, 1, MPI_C_BOOL, MPI_LOR);
}

static bool must_stop(const struct fit *fit) {
  return fit->is_interrupted || fit->result->iterations >= fit->solver->settings.max_iterations;
}

struct round {
  struct fit *fit;
  bool is_as_tested;
  int64_t digits_until; /* the iteration up to which it goes on for want of digits in x */
};

static spargo_status judge_round(void *user, struct lsmr_progress progress, bool *stops) {
  const struct round *round = user;
  struct fit *fit = round->fit;
  fit->result->iterations++;
  if (round->is_as_tested) fit->system_norm = fmax(fit->system_norm, progress.norm);
  TRY(tell(fit, fit->unit * progress.residual));
  fit->condition = fmax(fit->condition, progress.norm * progress.gain);
  fit->reached.residual = fit->unit * progress.residual;
  fit->reached.normal_residual = fit->unit * progress.normal_residual / progress.norm;
  double floor = type_epsilon(fit->solver->op.type) * fit->stacked_norm / fit->unit;
  *stops = MARGIN * fit->reached.residual <= residual_target(fit) ||
           progress.normal_residual <=
               progress.norm * (fit->normal_target * progress.residual + floor / MARGIN);
  if (fit->result->iterations < round->digits_until)
    *stops &= MARGIN * excess_of(fit, error_left(fit, fit->reached)) <= 1;
  *stops |= must_stop(fit);
  return SPARGO_SUCCESS;
}

/* The rounding of a heavy row can hide a large error in what the others decide. So x passes on the
 * floor only once a further round has left it in place. */
static enum stop verdict_of(const struct fit *fit, int stalls) {
  bool is_automatic = fit->solver->settings.rtol == AUTOMATIC;
  if (!isfinite(fit->stacked_norm + fit->scaled_normal + fit->scaled_x)) return STOP_NON_FINITE;
  bool has_digits = error_shortfall_of(fit) <= 1;
  if (has_digits && shortfall_of(fit, 0) <= 1) return STOP_CONVERGED;
  bool is_on_floor = has_digits && shortfall_on_floor(fit) <= 1;
  /* Rounds that may not scale uneven columns stall above the floor. */
  bool is_near = has_digits && stalls && !fit->uses_scales && !fit->are_sizes_even &&
                 fit->scaled_normal <= UNSCALED_RTOL * fit->system_norm * fit->stacked_norm;
  if ((is_on_floor || is_near) && is_automatic &&
      fit->scaled_change <= sqrt(fit->rtol) * fit->scaled_x)
    return STOP_CONVERGED;
  if (is_on_floor && !is_automatic && stalls) return STOP_ROUNDING;
  if (must_stop(fit)) return fit->is_interrupted ? STOP_INTERRUPTED : STOP_LIMIT;
  return stalls < MOST_STALLS ? STOP_NOT_YET : STOP_STAGNATION;
}

spargo_status fit_run_rounds(struct fit *fit) {
  struct scaled_system system = fit->scaled;
  struct round round = {fit, .is_as_tested = fit->uses_scales || !system.scales};
  if (!fit->uses_scales) system.scales = NULL;
  double best = INFINITY;
  fit->scaled_change = fit->reached.residual = fit->reached.normal_residual = INFINITY;
  fit->normal_target = fit->rtol / MARGIN;
  TRY(measure(fit));
  if (fit->reference == 0) fit->reference = fit->stacked_norm;
  if (!fit->result->iterations) TRY(tell(fit, fit->stacked_norm));
  for (int stalls = 0; !(fit->result->reason = (int)verdict_of(fit, stalls));) {
    round.digits_until =
        error_shortfall_of(fit) > 1 ? 2 * fit->result->iterations + LEAST_PATIENCE : 0;
    TRY(ranks_agree(context_of(fit->solver),
                    lsmr(&system, fit->r, fit->correction, judge_round, &round)));
    FIT_MAP(fit, multiply, columns, .vectors = {fit->correction, fit->correction, system.scales});
    FIT_MAP(fit, correct, columns, .vectors = {fit->x, fit->correction},
            .constants = {{fit->unit, 0}});
    TRY(scaled_norm(fit, fit->correction, &fit->scaled_change));
    fit->scaled_change *= fit->unit;
    TRY(measure(fit));
    double shortfall = fmax(shortfall_of(fit, 0), error_shortfall_of(fit));
    stalls = shortfall < best / 2 ? 0 : stalls + 1;
    best = fmin(best, shortfall);
    if (fit->solver->settings.rtol == AUTOMATIC) shortfall = shortfall_on_floor(fit);
    if (shortfall > 1)
      fit->normal_target /= MARGIN * fmin(shortfall, 1e3);
    else
      fit->normal_target =
          fmin(fit->normal_target, CONFIRMING_EPSILONS * type_epsilon(system.op->type));
  }
  return SPARGO_SUCCESS;
}
