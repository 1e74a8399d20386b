/* The solve's contract. Only the true residual is believed, and each round restarts from it. */
#include "base/krylov/null_space.h"
#include "base/matrix/matrix.h"

#include <math.h>

/* A solve stagnates after this many rounds in a row that gain less than a thousandth. */
enum { MOST_STALLS = 5 };
static const double PROGRESS = 0.999;

enum { LARGEST_EXPONENT = 1000 }; /* of the residual's scale, whose inverse must be finite too */

struct norms {
  double plain, scaled; /* the second with each row divided by its largest entry */
};

struct progress {
  struct norms b, residual;
  double tolerance; /* rtol, or what atol amounts to */
  bool strict;      /* the scaled test failed once, so it must now reach the tolerance itself */
  double tightening, best;
  int stalls;
  int exponent;             /* of the last round's scale */
  struct interval spectrum; /* the sizes of the extreme Ritz values of all rounds */
};

static spargo_status measure(struct krylov *krylov, const void *vector, struct norms *norms) {
  spargo_scalar *sums = sums_on_host(context_of(krylov));
  KRYLOV_MAP(krylov, norm_2, .vectors = {(void *)vector}, .sums = sums, .sum_count = 3);
  if (krylov->row_sizes)
    KRYLOV_MAP(krylov, norm_2_divided, .vectors = {(void *)vector, krylov->row_sizes},
               .sums = sums + 3, .sum_count = 3);
  TRY(sums_collect(context_of(krylov), krylov->row_sizes ? 6 : 3, ADD));
  *norms = (struct norms){norm_from_sums(sums), norm_from_sums(sums + (krylov->row_sizes ? 3 : 0))};
  return SPARGO_SUCCESS;
}

static double ratio(double above, double below) { return above == 0 ? 0 : above / below; }

static spargo_status subtract_product(struct krylov *krylov, const void *b, const void *x) {
  void *r = krylov->vectors[RESIDUAL];
  if (krylov->system->matrix)
    return matrix_product(krylov->system->matrix,
                          (struct product){x, r, b, {-1, 0}, {1, 0}, .columns = 1});
  TRY(krylov_multiply(krylov, x, r, NULL));
  KRYLOV_MAP(krylov, axpby, .vectors = {r, (void *)b}, .constants = {{1, 0}, {-1, 0}});
  return SPARGO_SUCCESS;
}

/* A null x stands for zero. */
static spargo_status find_residual(struct krylov *krylov, const void *b, const void *x,
                                   struct progress *progress, struct result *result) {
  if (x) {
    TRY(subtract_product(krylov, b, x));
    TRY(measure(krylov, krylov->vectors[RESIDUAL], &progress->residual));
  } else {
    krylov_copy(krylov, krylov->vectors[RESIDUAL], b);
    progress->residual = progress->b;
  }
  result->relative_residual = ratio(progress->residual.plain, progress->b.plain);
  result->scaled_residual = ratio(progress->residual.scaled, progress->b.scaled);
  return SPARGO_SUCCESS;
}

/* The residual that must reach the tolerance. */
static double distance(const struct progress *progress, const struct result *result) {
  return fmax(result->relative_residual, progress->strict ? result->scaled_residual : 0);
}

static bool passes(const struct goal *goal, struct progress *progress,
                   const struct result *result) {
  if (!(result->relative_residual <= progress->tolerance)) return false;
  double allowed =
      progress->strict ? progress->tolerance : fmax(sqrt(progress->tolerance), progress->tolerance);
  if (!goal->scaled_test || result->scaled_residual <= allowed) return true;
  if (!progress->strict) progress->best = INFINITY;
  progress->strict = true;
  return false;
}

/* Why to stop, given how the last round ended. */
static enum stop verdict(const struct goal *goal, struct progress *progress,
                         const struct result *result, const struct krylov_state *round) {
  if (!isfinite(progress->residual.plain)) return STOP_NON_FINITE;
  if (passes(goal, progress, result)) return STOP_CONVERGED;
  if (round->stop == STOP_NON_FINITE || round->stop == STOP_DIVERGENCE ||
      round->stop == STOP_INDEFINITE || round->stop == STOP_STAGNATION ||
      round->stop == STOP_INTERRUPTED || (round->stop == STOP_BREAKDOWN && !round->iterations))
    return round->stop;
  if (result->iterations >= goal->max_iterations) return STOP_LIMIT;
  double now = distance(progress, result);
  progress->stalls = now < PROGRESS * progress->best ? 0 : progress->stalls + 1;
  progress->best = fmin(progress->best, now);
  if (progress->stalls < MOST_STALLS) return STOP_NOT_YET;
  return round->stop == STOP_BREAKDOWN ? STOP_BREAKDOWN : STOP_STAGNATION;
}

/* By how much the next round should shrink the residual. A method sees only the plain norm, where
 * the rounding of huge rows hides the rest. So while the scaled test fails, each round that met its
 * target asks for more. */
static double next_reduction(struct progress *progress, const struct result *result,
                             enum stop last_stop) {
  double wanted = progress->tolerance / distance(progress, result);
  if (!progress->strict) return wanted;
  if (last_stop == STOP_CONVERGED) progress->tightening *= wanted;
  return fmin(wanted, progress->tightening);
}

/* x += 2^exponent e, unless that is not finite. */
static spargo_status correct(struct krylov *krylov, int exponent, void *x,
                             struct krylov_state *round) {
  spargo_context *context = context_of(krylov);
  void *e = krylov->vectors[CORRECTION];
  KRYLOV_MAP(krylov, correct, .vectors = {e, x}, .constants = {{ldexp(1, exponent), 0}},
             .sums = sums_on_host(context), .sum_count = 1);
  TRY(sums_collect(context, 1, ADD));
  spargo_scalar check = *sums_on_host(context);
  if (check.re != 0 || check.im != 0)
    round->stop = STOP_NON_FINITE;
  else
    krylov_copy(krylov, x, e);
  return SPARGO_SUCCESS;
}

/* Widens the bounds on the spectrum by what a round has found. */
static void estimate_condition(const struct krylov *krylov, int64_t iterations,
                               struct interval *spectrum, struct result *result) {
  struct interval found = ritz_interval(krylov->traces, iterations);
  spectrum->lowest = fmin(spectrum->lowest, fabs(found.lowest));
  spectrum->highest = fmax(spectrum->highest, fabs(found.highest));
  result->condition = spectrum->highest / spectrum->lowest;
}

/* Turns the last round's end into the next one's start. Patience runs on across a restart. */
static void begin_round(const struct goal *goal, struct progress *progress,
                        const struct result *result, struct krylov_state *round) {
  double norm = progress->residual.plain;
  int exponent = MAXIMUM(-LARGEST_EXPONENT, MINIMUM(ilogb(norm), LARGEST_EXPONENT));
  double target = ldexp(norm, -exponent) * next_reduction(progress, result, round->stop);
  bool restarted = round->stop == STOP_RESTART;
  *round = (struct krylov_state){
      .limit = goal->max_iterations - result->iterations,
      .target = target * target * (1 - goal->inconsistency * goal->inconsistency),
      .patience = goal->patience,
      .marked_at = restarted ? round->marked_at - round->iterations : 0,
      .mark = restarted ? ldexp(round->mark, 2 * (progress->exponent - exponent)) : INFINITY};
  progress->exponent = exponent;
}

/* The residual is scaled by a power of two, which is exact and keeps every square in range. */
static spargo_status improve(struct krylov *krylov, int exponent, void *x,
                             struct krylov_state *round) {
  const struct null_space *null_space = krylov->null_space;
  void *r = krylov->vectors[RESIDUAL];
  KRYLOV_MAP(krylov, scale, .vectors = {r, r}, .constants = {{ldexp(1, -exponent), 0}});
  if (null_space) TRY(basis_remove(krylov, &null_space->left, r));
  TRY(krylov_round(krylov, round));
  if (round->stop == STOP_DIVERGENCE || round->stop == STOP_NON_FINITE) return SPARGO_SUCCESS;
  if (null_space) TRY(basis_remove(krylov, &null_space->right, krylov->vectors[CORRECTION]));
  return correct(krylov, exponent, x, round);
}

spargo_status krylov_solve(struct krylov *krylov, const struct goal *goal, const void *b, void *x,
                           struct result *result) {
  struct progress progress = {.tightening = 1, .best = INFINITY, .spectrum = {INFINITY, 0}};
  struct norms guess = {0, 0};
  TRY(krylov_refresh(krylov, goal->null_space));
  krylov->watch = (struct watch){.monitor = goal->monitor};
  TRY(measure(krylov, b, &progress.b));
  if (goal->has_guess && progress.b.plain != 0) TRY(measure(krylov, x, &guess));
  bool finite = isfinite(progress.b.plain) && isfinite(guess.plain);
  if (!finite || guess.plain == 0) krylov_zero(krylov, x);
  *result = (struct result){.reason = STOP_NON_FINITE, .relative_residual = NAN, NAN};
  if (!finite) return SPARGO_SUCCESS;

  progress.tolerance = fmax(goal->rtol, ratio(goal->atol, progress.b.plain));
  struct krylov_state round = {.stop = STOP_NOT_YET};
  for (;;) {
    /* Where no round follows, only a product can show that A is not finite. */
    bool is_b = !round.stop && guess.plain == 0 && progress.b.plain != 0 &&
                progress.tolerance < 1 && goal->max_iterations;
    TRY(find_residual(krylov, b, is_b ? NULL : x, &progress, result));
    if (!round.stop && !goal->spent) krylov_tell(krylov, 0, result->relative_residual);
    result->reason = (int)verdict(goal, &progress, result, &round);
    result->converged = result->reason == STOP_CONVERGED;
    if (result->reason) return SPARGO_SUCCESS;
    begin_round(goal, &progress, result, &round);
    krylov->watch.earlier = goal->spent + result->iterations;
    krylov->watch.scale = ldexp(1, progress.exponent) / progress.b.plain;
    TRY(improve(krylov, progress.exponent, x, &round));
    result->iterations += round.iterations;
    if (krylov->traces && round.iterations && !goal->inner)
      estimate_condition(krylov, round.iterations, &progress.spectrum, result);
  }
}
