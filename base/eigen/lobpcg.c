/* LOBPCG (Knyazev, 2001), in the robust form of Duersch, Shao, Yang and Gu, "A robust and efficient
 * implementation of LOBPCG", 2018:
 *
 *   W = T (A X - B X L),  then X, L and P from the Rayleigh-Ritz step on [X P W].
 *
 * X has a few guard vectors beyond the wanted ones. A column that has passed stays in X, but gets
 * no W and no P (soft locking). The images of X follow it by recurrence, so a round of iterations
 * only estimates the residuals. Convergence is decided between rounds, from new products. */
#include "base/eigen/search.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

/* The iterations with no progress that end a round, and the rounds with none that end the solve. */
enum { PATIENCE = 30, INVERTED_PATIENCE = 8, MOST_FUTILE_ROUNDS = 3 };
enum { FLOOR_IN_EPSILONS = 8 };
/* The round of settling that is worth a new set-up, and the last. */
enum { SLOW_SETTLING = 3, MOST_SETTLING = 8 };
enum { OF_RESIDUAL, OF_BX, OF_DX, OF_X, NORM_KINDS };

/* The least so far of two measures. */
struct records {
  double excess;    /* the sum of the logarithms by which residuals are too large */
  double distances; /* the sum of the values' distances to the target */
};

/* Of the further rounds for eigenvalues that the floor could hide. */
struct settling {
  int rounds;
  int64_t until; /* the iteration up to which they get directions, though they pass */
  double sum;    /* of those values, after the last round */
};

struct lobpcg {
  struct search search;
  struct eigen_result *result;
  const spargo_solver *solver;
  int count, width; /* the wanted pairs, and those with the guards */
  double rtol;
  double margin; /* below 1: an estimated residual must pass by this factor */
  bool is_monitored;
  struct eigenpair *pairs;
  double *norms[NORM_KINDS];
  int *active;
  struct records estimated, measured;
  struct settling settling;
};

static void release(struct lobpcg *lobpcg) { search_release(&lobpcg->search); }

static double value_of(const struct search *search, int j) {
  return search->is_inverted ? search->inverse.pole + 1 / search->values[j] : search->values[j];
}

static bool is_settling(const struct lobpcg *lobpcg) {
  return lobpcg->result->iterations < lobpcg->settling.until;
}

/* The floor allows for the rounding of x, and of the Rayleigh-Ritz step among the wanted pairs. */
static void judge_pair(const struct lobpcg *lobpcg, int j, double largest_value) {
  const struct search *search = &lobpcg->search;
  struct eigenpair *pair = &lobpcg->pairs[j];
  double *const *norms = lobpcg->norms, ritz = search->values[j];
  pair->value = value_of(search, j);
  /* Under shift and invert, that which C x will have. */
  pair->residual = search->is_inverted ? norms[OF_RESIDUAL][j] / norms[OF_X][j] / ritz / ritz
                                       : norms[OF_RESIDUAL][j] / norms[OF_BX][j];
  double size = norms[OF_DX][j] / norms[OF_BX][j], rtol = lobpcg->rtol;
  pair->floor = FLOOR_IN_EPSILONS * search->ritz.epsilon * (size + largest_value);
  double allowed = fmax(rtol * fabs(pair->value), fmax(pair->floor, lobpcg->solver->settings.atol));
  /* A guard only keeps its eigenvector away from the wanted ones, for which half the digits do. */
  pair->is_locked =
      pair->residual <= allowed * (j < lobpcg->count ? lobpcg->margin : 1 / sqrt(rtol));
  pair->is_hidden = pair->floor > fmax(0.03 * fabs(pair->value), lobpcg->solver->settings.atol);
  if (pair->is_hidden && is_settling(lobpcg)) pair->is_locked = false;
  /* Rayleigh quotients cannot tell apart the vectors of a null space that is wider than X, so
   * theirs may never reach the floor. They are improved only while other pairs are. */
  if (fabs(pair->value) <= pair->floor) allowed = fmax(allowed, rtol * size);
  pair->relative_residual = rtol * (pair->residual / allowed);
  pair->converged = pair->residual <= allowed;
}

/* Of X's first columns, from their images. Leaves the residuals in the spare block, less the
 * reactions of the constraints. */
static spargo_status find_residuals(const struct lobpcg *lobpcg, int count) {
  const struct search *search = &lobpcg->search;
  struct tall x = tall_part(search->s, 0, count), bx = tall_part(search->bs, 0, count);
  struct tall scaled = search->is_inverted ? x : bx, r = tall_part(search->spare, 0, count);
  tall_copy(tall_part(search->as, 0, count), r);
  for (int j = 0; j < count; j++)
    tall_add(-search->values[j], tall_part(scaled, j, 1), tall_part(r, j, 1));
  if (!search->is_inverted) TRY(tall_project(search->by, search->y, r));
  const struct norms norms[] = {
      {.block = r, .results = lobpcg->norms[OF_RESIDUAL]},
      {.block = bx, .results = lobpcg->norms[OF_BX]},
      {.block = x, .results = lobpcg->norms[OF_DX], .divisors = search->pencil.inverse_sizes},
      {.block = x, .results = lobpcg->norms[OF_X]}};
  TRY(tall_norms(search->is_inverted ? NORM_KINDS : OF_X, norms));
  struct eigen_result *result = lobpcg->result;
  double largest_value = 0;
  for (int j = 0; j < lobpcg->count; j++)
    largest_value = fmax(largest_value, fabs(value_of(search, j)));
  result->relative_residual = 0;
  result->converged_pairs = 0;
  for (int j = 0; j < count; j++) {
    if (!isfinite(lobpcg->norms[OF_RESIDUAL][j])) return refuse_not_finite();
    judge_pair(lobpcg, j, largest_value);
    if (j >= lobpcg->count) continue;
    result->relative_residual = fmax(result->relative_residual, lobpcg->pairs[j].relative_residual);
    result->converged_pairs += lobpcg->pairs[j].converged;
  }
  return SPARGO_SUCCESS;
}

/* Residuals may rise for a long time while the values still move. */
static bool breaks_record(const struct lobpcg *lobpcg, struct records *records) {
  const double notable = 0.1;
  double excess = 0, distances = 0, rounding = 0;
  for (const struct eigenpair *pair = lobpcg->pairs; pair < lobpcg->pairs + lobpcg->count; pair++) {
    excess += log(fmax(pair->relative_residual / (lobpcg->margin * lobpcg->rtol), 1));
    distances += target_distance(lobpcg->search.inverse.target, pair->value);
    rounding += pair->floor;
  }
  bool is_smaller = excess < records->excess - notable;
  bool is_nearer = distances < records->distances - rounding;
  if (is_smaller) records->excess = excess;
  if (is_nearer) records->distances = distances;
  return is_smaller || is_nearer;
}

/* Sets the reason if the solve must end here. */
static spargo_status check_limits(const struct lobpcg *lobpcg, bool tells_monitor) {
  const struct monitor *monitor = &lobpcg->solver->monitor;
  struct eigen_result *result = lobpcg->result;
  spargo_context *context = lobpcg->search.space.context;
  int stops = false;
  if (tells_monitor && monitor->function) {
    struct suspended suspended = context_suspend(context);
    stops = monitor->function(monitor->user, 0, result->iterations, result->relative_residual) != 0;
    context_resume(context, suspended);
  }
  if (lobpcg->is_monitored) TRY(ranks_reduce(context, &stops, 1, MPI_INT, MPI_MAX));
  if (result->iterations >= lobpcg->solver->settings.max_iterations) result->reason = STOP_LIMIT;
  if (stops) result->reason = STOP_INTERRUPTED;
  return SPARGO_SUCCESS;
}

/* Lists the columns that get a direction, and moves their residuals to the front. They get a length
 * near 1, since a preconditioner may work in single precision. */
static int gather_active(const struct lobpcg *lobpcg) {
  const struct search *search = &lobpcg->search;
  int count = 0;
  if (lobpcg->result->relative_residual <= lobpcg->margin * lobpcg->rtol && !is_settling(lobpcg))
    return 0;
  for (int j = 0; j < search->width && count < search_room(search); j++) {
    if (lobpcg->pairs[j].is_locked) continue;
    MAP(search->space.context, scale, search->space.type, search->space.rows,
        .vectors = {tall_column(search->spare, count), tall_column(search->spare, j)},
        .constants = {{ldexp(1, -exponent_of(lobpcg->norms[OF_RESIDUAL][j])), 0}});
    lobpcg->active[count++] = j;
  }
  return count;
}

/* A new pole changes C, so X then starts again. */
static spargo_status follow_shift(struct lobpcg *lobpcg) {
  struct search *search = &lobpcg->search;
  for (;;) {
    double largest = search->largest_on_constraints, least = INFINITY;
    for (int j = 0; j < search->width; j++) {
      largest = fmax(largest, fabs(search->values[j]));
      if (j < lobpcg->count) least = fmin(least, fabs(search->values[j]));
    }
    bool has_moved;
    TRY(inverse_keep_clear(&search->inverse, largest, least, &has_moved));
    if (!has_moved || search->inverse.is_interrupted) return SPARGO_SUCCESS;
    TRY(search_constrain_inverse(search));
    TRY(search_start(search, search->width, search->width));
    lobpcg->estimated = (struct records){INFINITY, INFINITY};
  }
}

static spargo_status iterate(struct lobpcg *lobpcg, int count) {
  struct search *search = &lobpcg->search;
  struct tall r = tall_part(search->spare, 0, count), w = tall_part(search->s, search->size, count);
  if (search->is_inverted)
    tall_copy(r, w);
  else
    TRY(inverse_apply(&search->inverse, r, w));
  lobpcg->result->iterations++;
  return search_advance(search, count, lobpcg->active);
}

/* Until the estimates pass or stall, or there is a reason to stop. */
static spargo_status run_round(struct lobpcg *lobpcg) {
  struct search *search = &lobpcg->search;
  struct eigen_result *result = lobpcg->result;
  int patience = search->is_inverted ? INVERTED_PATIENCE : PATIENCE;
  for (int steps = 0, idle = 0;; steps++) {
    if (search->is_inverted) TRY(follow_shift(lobpcg));
    if (search->inverse.is_interrupted) break;
    TRY(find_residuals(lobpcg, search->width));
    TRY(check_limits(lobpcg, steps || !result->iterations));
    idle = breaks_record(lobpcg, &lobpcg->estimated) || is_settling(lobpcg) ? 0 : idle + 1;
    int count = gather_active(lobpcg);
    if (result->reason || !count || idle > patience) return SPARGO_SUCCESS;
    if (!search->is_inverted)
      TRY(inverse_follow_end(&search->inverse, search->values, search->width, lobpcg->active[0]));
    if (search->inverse.is_interrupted) break;
    TRY(iterate(lobpcg, count));
  }
  result->reason = STOP_INTERRUPTED;
  return SPARGO_SUCCESS;
}

/* The wanted pairs' true residuals. Under shift and invert, C X has far smaller ones than X, so the
 * pairs are the pencil's Ritz pairs in that. */
static spargo_status measure(struct lobpcg *lobpcg) {
  struct search *search = &lobpcg->search;
  int count = lobpcg->count;
  if (search->is_inverted) {
    search->is_inverted = false;
    tall_copy(tall_part(search->as, 0, count), search->s);
    TRY(search_start(search, count, count));
  } else if (search->pencil.is_precise) {
    TRY(search_start(search, search->width, search->width)); /* for values free of W's rounding */
  }
  struct tall x = tall_part(search->s, 0, count);
  TRY(pencil_apply_a(&search->pencil, x, tall_part(search->as, 0, count)));
  TRY(pencil_apply_b(&search->pencil, x, tall_part(search->bs, 0, count)));
  return find_residuals(lobpcg, count);
}

/* Follows a round after which all residuals pass. One on its floor shows nothing of a value below
 * that. So such values must also have stopped moving, with products that are exact to their own
 * last digits, or have reached zero. If not, it plans a round of half the iterations so far. */
static bool has_settled(struct lobpcg *lobpcg) {
  enum { LEAST_STEPS = 4 };
  const double notable = 1e-3;
  struct settling *settling = &lobpcg->settling;
  struct eigen_result *result = lobpcg->result;
  double side = lobpcg->search.inverse.target.which == SPARGO_EIGEN_HIGHEST ? -1 : 1;
  double sum = 0, floors = 0, largest = 0;
  for (const struct eigenpair *pair = lobpcg->pairs; pair < lobpcg->pairs + lobpcg->count; pair++) {
    largest = fmax(largest, fabs(pair->value));
    if (pair->is_hidden) sum += side * pair->value, floors += pair->floor;
  }
  if (floors == 0) return true;
  /* The rounding of A's entries spreads a wide null space into values that fall for ever. */
  double zero = floors * (settling->rounds > MOST_SETTLING ? 1e-3 : 1e-7);
  /* A value is off by at most floor^2 over the gap to those that are not wanted. */
  if (settling->rounds && (sum <= zero || floors <= notable * largest)) return true;
  if (settling->rounds > 1 && !result->reason && sum > (1 - notable) * settling->sum) return true;

  lobpcg->search.pencil.is_precise = true;
  if (settling->rounds)
    settling->until = result->iterations + MAXIMUM(result->iterations / 2, LEAST_STEPS);
  settling->sum = sum;
  if (settling->rounds++ > MOST_SETTLING && !result->reason) result->reason = STOP_ROUNDING;
  for (struct eigenpair *pair = lobpcg->pairs; pair < lobpcg->pairs + lobpcg->count; pair++)
    if (pair->is_hidden) pair->converged = false, result->converged_pairs--;
  return false;
}

/* S starts with `given` columns of a guess. */
static spargo_status run_rounds(struct lobpcg *lobpcg, int given) {
  struct search *search = &lobpcg->search;
  struct eigen_result *result = lobpcg->result;
  for (int futile = 0; !result->reason; given = search->width) {
    if (lobpcg->settling.rounds == SLOW_SETTLING) TRY(inverse_come_close(&search->inverse));
    search->is_inverted =
        search->inverse.target.which == SPARGO_EIGEN_NEAREST && search->inverse.solver;
    if (search->is_inverted) TRY(search_constrain_inverse(search));
    TRY(search_start(search, given, lobpcg->width));
    TRY(run_round(lobpcg));
    TRY(measure(lobpcg));
    bool passes = result->converged_pairs == lobpcg->count;
    result->is_unsettled = passes && !has_settled(lobpcg);
    result->converged = passes && !result->is_unsettled;
    futile = breaks_record(lobpcg, &lobpcg->measured) || passes ? 0 : futile + 1;
    if (futile >= MOST_FUTILE_ROUNDS && !result->reason) result->reason = STOP_STAGNATION;
    if (result->converged) result->reason = STOP_CONVERGED;
    lobpcg->margin = fmax(lobpcg->margin / 2, 0.05);
    lobpcg->estimated = (struct records){INFINITY, INFINITY};
    search->refines = true;
  }
  return SPARGO_SUCCESS;
}

/* Eigenvalues near a shift have neighbours on both sides. */
static int width_for(const spargo_eigensolver *eigensolver, int count) {
  int64_t most = eigensolver->solver->op.rows->global_size -
                 (eigensolver->constraints ? eigensolver->constraints->columns : 0);
  int64_t guards = MAXIMUM(2, DIVIDE_UP((int64_t)count, 4));
  if (eigensolver->target.which == SPARGO_EIGEN_NEAREST) guards *= 2;
  return (int)MINIMUM(MINIMUM(count + guards, most), INT32_MAX / 4);
}

static spargo_status allocate(struct arena *arena, struct lobpcg *lobpcg) {
  TRY(HOST_ARRAY(arena, lobpcg->pairs, lobpcg->width));
  TRY(HOST_ARRAY(arena, lobpcg->active, lobpcg->width));
  for (int kind = 0; kind < NORM_KINDS; kind++)
    TRY(HOST_ARRAY(arena, lobpcg->norms[kind], lobpcg->width));
  return ranks_reduce(arena->context, &lobpcg->is_monitored, 1, MPI_C_BOOL, MPI_LOR);
}

spargo_status lobpcg_solve(spargo_eigensolver *eigensolver, spargo_vector *vectors) {
  spargo_context *context = context_of(eigensolver);
  spargo_solver *solver = eigensolver->solver;
  struct eigen_result *result = &eigensolver->result;
  PHASE(context, "eigenpairs", 0);
  SCRATCH(scratch, context);
  double start = seconds_now();
  struct lobpcg lobpcg __attribute__((cleanup(release))) = {
      .result = result,
      .solver = solver,
      .count = vectors->columns,
      .width = width_for(eigensolver, vectors->columns),
      .rtol = fmax(solver_rtol(solver), type_epsilon(vectors->type)),
      .margin = 0.8,
      .is_monitored = solver->monitor.function,
      .estimated = {INFINITY, INFINITY},
      .measured = {INFINITY, INFINITY}};
  result->block_columns = lobpcg.width;
  solver->monitor.column = 0;
  TRY(allocate(&scratch, &lobpcg));
  TRY(search_create(&scratch, eigensolver, lobpcg.width, &lobpcg.search));
  bool has_guess = solver->settings.guess == GUESS_GIVEN;
  if (has_guess) tall_from_vector(vectors, lobpcg.search.s);
  TRY(run_rounds(&lobpcg, has_guess ? lobpcg.count : 0));
  tall_to_vector(tall_part(lobpcg.search.s, 0, lobpcg.count), vectors);
  for (int j = 0; j < lobpcg.count; j++) eigensolver->pairs[j] = lobpcg.pairs[j];
  TRY(context_wait(context));
  result->solve_seconds = seconds_now() - start - result->setup_seconds;
  return SPARGO_SUCCESS;
}
