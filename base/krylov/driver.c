/* Only the true residual is believed, and each round restarts from it. Where the rounding of x
 * would hide the residual that is asked for, the rounds are iterative refinement of an x in two
 * words (Demmel and others, "Error bounds from extra-precise iterative refinement", 2006). */
#include "base/krylov/driver.h"

#include "base/krylov/null_space.h"
#include "env/communication.h"

#include <math.h>

/* A solve stagnates after this many rounds in a row that gain less than a thousandth, or less than
 * half where the method claimed to have converged. */
enum { MOST_STALLS = 5 };
static const double PROGRESS = 0.999, CLAIMED_PROGRESS = 0.5;
/* A round after one that fell short aims this much further, so that there are few restarts. */
static const double MARGIN = 2;
/* The estimate of the error alone may ask for as many iterations again, and this many more. */
enum { SPARE_ITERATIONS = 50 };
static const double LARGE_SHORTFALL = 100; /* which a few iterations would not make up */

struct solve {
  struct iterate iterate;
  const struct goal *goal;
  struct tolerances tolerances;
  struct arena *scratch;
  struct result *result;
  struct krylov_state round; /* the last */
  int rounds, last_exponent;

  double shortfall;  /* the factor by which the residual must still fall */
  double tightening; /* how much further than that a round must go, as earlier ones have shown */
  int stalls;
  bool has_ended, x_is_best;
  bool aims_lower;  /* since x's own rounding took it over a named rtol */
  int64_t deadline; /* in iterations, once only the estimate of the error fails */
  double lowest[NORMS];

  void *best_x; /* null stands for zero */
  struct accuracy best;
  struct interval spectrum; /* the sizes of the extreme Ritz values of all rounds */
};

static double tolerance_of(const struct solve *solve) {
  return fmax(solve->tolerances.rtol, solve->tolerances.atol);
}

static spargo_status allocate_vector(struct solve *solve, void **vector) {
  struct krylov *krylov = solve->iterate.krylov;
  return ranks_agree(context_of(krylov),
                     BACKEND_VALUES(solve->scratch, *vector, krylov->count, krylov->type));
}

static bool is_failure(enum stop stop) {
  return stop == STOP_BREAKDOWN || stop == STOP_STAGNATION || stop == STOP_DIVERGENCE ||
         stop == STOP_INDEFINITE || stop == STOP_SINGULAR;
}

/* x is huge, and its last change was a null vector. Refinement might even converge, but to what
 * the rounding of A's entries has made of a singular system. */
static bool drifts(const struct solve *solve) {
  const struct iterate *iterate = &solve->iterate;
  const double *floor = iterate->accuracy.floor;
  return iterate->change_is_null && fmin(floor[PLAIN], floor[SCALED]) > tolerance_of(solve);
}

/* Sets the shortfall, and gives the reason to stop that x's accuracy is by itself, if any. */
static spargo_status test(struct solve *solve, enum stop *stop) {
  const struct tolerances *tolerances = &solve->tolerances;
  struct accuracy *x = &solve->iterate.accuracy;
  /* An operator's residual cannot be refined. Its floor stands once a round has left x in place. */
  if (!solve->iterate.krylov->system->matrix && solve->round.stop == STOP_CONVERGED &&
      solve->iterate.change <= sqrt(tolerance_of(solve)) * solve->iterate.x_norm)
    x->resolution = 1;
  *stop = STOP_NOT_YET;
  solve->shortfall = residual_shortfall(tolerances, x, solve->rounds || solve->goal->spent);
  if (!isfinite(x->residual[PLAIN])) {
    *stop = STOP_NON_FINITE;
  } else if (is_null_vector(tolerances, x) || drifts(solve)) {
    *stop = STOP_SINGULAR;
  } else if (!meets_tolerance(tolerances, x) && is_out_of_reach(tolerances, x)) {
    if (is_within_rounding(tolerances, x)) *stop = STOP_ROUNDING;
  } else if (solve->shortfall <= 1 && !meets_tolerance(tolerances, x)) {
    if (solve->aims_lower && is_within_rounding(tolerances, x)) *stop = STOP_ROUNDING;
    solve->aims_lower = true;
    solve->shortfall = MARGIN;
  } else if (solve->shortfall <= 1) {
    if (!tolerances->plain_only) TRY(measure_error(&solve->iterate, tolerance_of(solve)));
    const struct krylov *krylov = solve->iterate.krylov;
    if (krylov->preconditioner || krylov->diagonal)
      x->ritz_error = x->error / solve->spectrum.lowest;
    solve->shortfall = error_shortfall(tolerances, x);
    if (solve->shortfall <= 1)
      *stop = STOP_CONVERGED;
    else if (solve->goal->yields_to_error && solve->rounds &&
             (solve->shortfall > LARGE_SHORTFALL ||
              solve->result->iterations > solve->goal->slow_iterations))
      *stop = STOP_STAGNATION;
    if (!solve->deadline && solve->rounds)
      solve->deadline = 2 * solve->result->iterations + SPARE_ITERATIONS;
  }
  return SPARGO_SUCCESS;
}

/* Why to stop though x does not pass, given how the last round ended. */
static enum stop reason_to_give_up(struct solve *solve) {
  enum stop last = solve->round.stop;
  if (last == STOP_NON_FINITE || last == STOP_DIVERGENCE || last == STOP_INDEFINITE ||
      last == STOP_STAGNATION || last == STOP_INTERRUPTED ||
      (last == STOP_BREAKDOWN && !solve->round.iterations))
    return last;
  if (solve->result->iterations >= solve->goal->max_iterations) return STOP_LIMIT;
  if (solve->deadline && solve->result->iterations >= solve->deadline) return STOP_STAGNATION;
  solve->stalls++;
  for (int norm = 0; norm < NORMS; norm++) {
    double now = solve->iterate.accuracy.reducible[norm];
    if (now < (last == STOP_CONVERGED ? CLAIMED_PROGRESS : PROGRESS) * solve->lowest[norm])
      solve->stalls = 0;
    solve->lowest[norm] = fmin(solve->lowest[norm], now);
  }
  if (solve->stalls < MOST_STALLS && solve->iterate.accuracy.reducible[PLAIN] > 0)
    return STOP_NOT_YET;
  return last == STOP_BREAKDOWN ? STOP_BREAKDOWN : STOP_STAGNATION;
}

/* By how much the next round should shrink the residual. A method sees only the plain norm, where
 * huge rows hide the rest. So each round that met its target and still fell short asks for more. */
static double next_reduction(struct solve *solve) {
  if (solve->round.stop == STOP_CONVERGED)
    solve->tightening *= solve->tightening == 1 ? MARGIN : fmin(MARGIN * solve->shortfall, 1e3);
  return fmax(1 / (solve->shortfall * solve->tightening), solve->tolerances.epsilon);
}

/* Turns the last round's end into the next one's start. Patience runs on across a restart. */
static void bound_round(struct solve *solve, double reduction) {
  const struct iterate *iterate = &solve->iterate;
  const struct goal *goal = solve->goal;
  struct krylov_state *round = &solve->round;
  double scale = ldexp(1, iterate->exponent) / iterate->b_norms[PLAIN];
  double target = iterate->accuracy.reducible[PLAIN] / scale * reduction;
  int64_t done = solve->result->iterations;
  bool restarted = round->stop == STOP_RESTART;
  *round = (struct krylov_state){
      .limit = MINIMUM(goal->max_iterations, solve->deadline ? solve->deadline : INT64_MAX) - done,
      .target = target * target,
      .patience = goal->patience,
      .marked_at = restarted ? round->marked_at - round->iterations : 0,
      .mark = restarted ? ldexp(round->mark, 2 * (solve->last_exponent - iterate->exponent))
                        : INFINITY};
  solve->last_exponent = iterate->exponent;
  iterate->krylov->round = *round;
  iterate->krylov->watch.earlier = goal->spent + done;
  iterate->krylov->watch.scale = scale;
}

/* Gives x a low word, if its rounding could hide what the next round aims at. */
static spargo_status widen(struct solve *solve, double reduction) {
  struct iterate *iterate = &solve->iterate;
  const struct accuracy *x = &iterate->accuracy;
  if (iterate->low || !iterate->krylov->system->matrix ||
      (x->reducible[PLAIN] * reduction >= x->floor[PLAIN] &&
       x->reducible[SCALED] * reduction >= x->floor[SCALED]))
    return SPARGO_SUCCESS;
  TRY(allocate_vector(solve, &iterate->low));
  krylov_zero(iterate->krylov, iterate->low);
  return SPARGO_SUCCESS;
}

static void note_if_best(struct solve *solve) {
  solve->x_is_best =
      !solve->rounds || is_no_worse(&solve->iterate.accuracy, &solve->best, tolerance_of(solve));
  if (solve->x_is_best) solve->best = solve->iterate.accuracy;
}

static spargo_status save_if_best(struct solve *solve) {
  if (!solve->x_is_best || solve->goal->inner || (!solve->best_x && solve->iterate.x_norm == 0))
    return SPARGO_SUCCESS;
  if (!solve->best_x) TRY(allocate_vector(solve, &solve->best_x));
  krylov_copy(solve->iterate.krylov, solve->best_x, solve->iterate.x);
  return SPARGO_SUCCESS;
}

/* Widens the bounds on the spectrum by what a round has found. */
static void estimate_condition(struct solve *solve) {
  struct interval *spectrum = &solve->spectrum;
  struct interval found = ritz_interval(solve->iterate.krylov->traces, solve->round.iterations);
  spectrum->lowest = fmin(spectrum->lowest, fabs(found.lowest));
  spectrum->highest = fmax(spectrum->highest, fabs(found.highest));
  solve->result->condition = spectrum->highest / spectrum->lowest;
}

static void add_correction(const struct iterate *iterate) {
  struct krylov *krylov = iterate->krylov;
  void *e = krylov->vectors[CORRECTION];
  spargo_scalar scale = {ldexp(1, iterate->exponent), 0};
  if (iterate->low)
    KRYLOV_MAP(krylov, correct_two_words, .vectors = {iterate->x, iterate->low, e},
               .constants = {scale});
  else
    KRYLOV_MAP(krylov, correct, .vectors = {iterate->x, e}, .constants = {scale});
}

/* With no residual in the identity rows, no direction has an entry there. So the method never meets
 * their columns, which are all that keeps the matrix from being Hermitian. */
static spargo_status solve_identity_rows(const struct solve *solve) {
  struct krylov *krylov = solve->iterate.krylov;
  void *e = krylov->vectors[CORRECTION], *r = krylov->vectors[RESIDUAL];
  KRYLOV_MAP(krylov, multiply, .vectors = {e, r, solve->goal->identity_rows});
  add_correction(&solve->iterate);
  return matrix_product(
      krylov->system->matrix,
      (struct product){.x = e, .y = r, .z = r, .alpha = {-1, 0}, .beta = {1, 0}, .columns = 1});
}

static spargo_status begin_round(struct solve *solve) {
  double reduction = next_reduction(solve);
  TRY(save_if_best(solve));
  TRY(widen(solve, reduction));
  bound_round(solve, reduction);
  if (!solve->goal->identity_rows || !solve->iterate.krylov->method->needs_hermitian)
    return SPARGO_SUCCESS;
  return solve_identity_rows(solve);
}

/* The round's correction goes into x. */
static spargo_status end_round(struct solve *solve) {
  struct iterate *iterate = &solve->iterate;
  struct krylov *krylov = iterate->krylov;
  void *e = krylov->vectors[CORRECTION];
  bool inner = solve->goal->inner, from_zero = iterate->x_norm == 0;
  solve->round = krylov->round;
  solve->rounds++;
  solve->result->iterations += solve->round.iterations;
  if (krylov->traces && solve->round.iterations && !inner) estimate_condition(solve);
  if (solve->round.stop == STOP_DIVERGENCE || solve->round.stop == STOP_NON_FINITE)
    return SPARGO_SUCCESS;
  if (krylov->null_space) TRY(basis_remove(krylov, &krylov->null_space->right, e));
  iterate->change = INFINITY;
  iterate->change_is_null = false;
  if (!inner && !from_zero && (iterate->low || !solve->tolerances.sees_contrast))
    TRY(measure_correction(iterate));
  add_correction(iterate);
  return SPARGO_SUCCESS;
}

static spargo_status restore_best(struct solve *solve) {
  struct iterate *iterate = &solve->iterate;
  if (solve->best_x)
    krylov_copy(iterate->krylov, iterate->x, solve->best_x);
  else
    krylov_zero(iterate->krylov, iterate->x);
  iterate->low = NULL;
  return measure_residual(iterate, false);
}

/* Leaves the best x, and decides what it was that stopped the rounds. */
static spargo_status conclude(struct solve *solve, enum stop stop) {
  struct iterate *iterate = &solve->iterate;
  const struct accuracy *x = &iterate->accuracy;
  const struct goal *goal = solve->goal;
  bool keeps_x = stop == STOP_CONVERGED || stop == STOP_ROUNDING ||
                 ((goal->keeps_last || goal->inner) && isfinite(x->residual[PLAIN]));
  if (!keeps_x && !solve->x_is_best) TRY(restore_best(solve));
  if (!solve->tolerances.plain_only && !x->has_error && isfinite(x->residual[PLAIN]))
    TRY(measure_error(iterate, 1));
  if (is_failure(stop) && !goal->inner && !goal->yields_to_error) {
    solve->tolerances.singular |= stop == STOP_SINGULAR;
    if (passes_at_a_standstill(&solve->tolerances, x))
      stop = STOP_CONVERGED;
    else if (stop != STOP_SINGULAR && is_at_floor(x))
      stop = STOP_ROUNDING;
  }
  struct result *result = solve->result;
  solve->has_ended = true;
  result->reason = (int)stop;
  result->converged = stop == STOP_CONVERGED;
  result->accuracy = *x;
  result->iterations_left = iterate->krylov->watch.pace.iterations_left;
  result->error_estimate = x->has_error ? fmax(x->error, x->carried_error) : NAN;
  for (int norm = 0; norm < NORMS; norm++)
    result->of_guess[norm] = solve->tolerances.of_guess[norm];
  return SPARGO_SUCCESS;
}

static spargo_status measure_guess(struct solve *solve) {
  struct iterate *iterate = &solve->iterate;
  const struct goal *goal = solve->goal;
  struct tolerances *tolerances = &solve->tolerances;
  bool is_guess =
      iterate->x_norm != 0 && !goal->continues && tolerances->automatic && !tolerances->plain_only;
  /* Where no round follows, only a product can show that A is not finite. */
  bool is_zero = iterate->x_norm == 0 && iterate->b_norms[PLAIN] != 0 && tolerance_of(solve) < 1 &&
                 goal->max_iterations;
  TRY(measure_residual(iterate, is_zero));
  solve->result->first_residual = iterate->accuracy.residual[PLAIN];
  if (is_guess) demand_progress(tolerances, &iterate->accuracy);
  struct pace *pace = &iterate->krylov->watch.pace;
  pace->target = tolerance_of(solve);
  pace_note(pace, 0, iterate->accuracy.residual[PLAIN]);
  if (!goal->spent) krylov_tell(iterate->krylov, 0, iterate->accuracy.residual[PLAIN]);
  return SPARGO_SUCCESS;
}

static spargo_status start(struct krylov *view, const struct task *task, struct arena *scratch,
                           struct solve *solve) {
  const struct goal *goal = &task->goal;
  *solve = (struct solve){.iterate = {.krylov = view,
                                      .b = task->b,
                                      .row_sizes = goal->row_sizes,
                                      .x = task->x,
                                      .has_floors = !goal->inner},
                          .goal = goal,
                          .tolerances = goal->tolerances,
                          .scratch = scratch,
                          .result = task->result,
                          .tightening = 1,
                          .lowest = {INFINITY, INFINITY},
                          .spectrum = {INFINITY, 0}};
  struct iterate *iterate = &solve->iterate;
  view->watch =
      (struct watch){.monitor = goal->monitor, .pace = goal->pace, .before_solve = goal->spent};
  TRY(measure_start(iterate, goal->has_guess));
  double b_norm = iterate->b_norms[PLAIN];
  if (b_norm == 0) iterate->x_norm = 0;
  if (iterate->x_norm == 0 || !isfinite(iterate->x_norm)) krylov_zero(view, task->x);
  *task->result = unmeasured(STOP_NON_FINITE);
  solve->has_ended = !isfinite(b_norm) || !isfinite(iterate->x_norm);
  if (solve->has_ended) return SPARGO_SUCCESS;
  if (solve->tolerances.atol > 0) solve->tolerances.atol /= b_norm;
  return measure_guess(solve);
}

static bool needs_error(const struct solve *solve) {
  const struct accuracy *x = &solve->iterate.accuracy;
  return !solve->has_ended && !solve->tolerances.plain_only && x->reducible[PLAIN] > 0 &&
         residual_shortfall(&solve->tolerances, x, solve->rounds || solve->goal->spent) <= 1;
}

/* The estimate of an error costs an application of M, which the columns can share. */
static spargo_status precondition_residuals(struct krylov *krylov, int count,
                                            struct solve *solves) {
  int needed = 0;
  for (int k = 0; k < count; k++) needed += needs_error(&solves[k]);
  if (needed < 2 || !krylov->preconditioner) return SPARGO_SUCCESS;
  for (int k = 0; k < count; k++)
    if (needs_error(&solves[k])) krylov->views[k].round.stop = STOP_NOT_YET;
  krylov_load(krylov);
  spargo_status status =
      krylov_invert(krylov, krylov->vectors[RESIDUAL], krylov->vectors[CORRECTION]);
  krylov_unload(krylov);
  for (int k = 0; k < count; k++) {
    solves[k].iterate.is_preconditioned = !krylov->views[k].round.stop;
    krylov->views[k].round.stop = STOP_CONVERGED;
  }
  /* The next round writes the pinned states again. */
  return status ? status : ranks_agree(context_of(krylov), context_wait(context_of(krylov)));
}

/* Ends the solve, or else gets its next round ready. */
static spargo_status judge(struct solve *solve) {
  enum stop stop;
  TRY(test(solve, &stop));
  note_if_best(solve);
  if (!stop) stop = reason_to_give_up(solve);
  return stop ? conclude(solve, stop) : begin_round(solve);
}

spargo_status krylov_solve(struct krylov *krylov, int count, const struct task *tasks) {
  SCRATCH(scratch, context_of(krylov));
  struct solve solves[BLOCK_COLUMNS];
  TRY(krylov_refresh(krylov, count, tasks->goal.null_space));
  for (int k = 0; k < count; k++) {
    TRY(start(&krylov->views[k], &tasks[k], &scratch, &solves[k]));
    tasks[k].result->together = count;
  }
  for (;;) {
    bool goes_on = false;
    TRY(precondition_residuals(krylov, count, solves));
    for (struct solve *solve = solves; solve < solves + count; solve++) {
      if (!solve->has_ended) TRY(judge(solve));
      goes_on |= !solve->has_ended;
    }
    if (!goes_on) return SPARGO_SUCCESS;
    TRY(krylov_round(krylov));
    for (struct solve *solve = solves; solve < solves + count; solve++) {
      if (solve->has_ended) continue;
      TRY(end_round(solve));
      TRY(measure_residual(&solve->iterate, false));
    }
  }
}
