/* The least |A x - b|^2 + damping^2 |x|^2. As in a square solve, only recomputed residuals are
 * believed, and each round of LSMR restarts from them. With S the inverse sizes of the columns, x
 * passes if r is small, or if S A^H r is small beside r: x then solves a nearby problem exactly
 * (Stewart, 1977). The error of x grows with the square of the condition number, so the default
 * tolerance is far tighter than a square solve's. */
#include "base/solver/solver.h"

#include "base/algebra/strip.h"
#include "base/krylov/lsmr.h"
#include "common/composite/kernels.h"
#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Columns whose sizes lie within this factor gain too little from a scaling. */
static const double EVEN_SIZES = 4;
/* A round aims so much lower than the test, since the recurrences drift. */
static const double MARGIN = 4;
enum { MOST_STALLS = 3 };
/* Both lie above the singular value that rounding gives a null vector. The second is the target of
 * the rounds that confirm an x on the rounding floor. */
static const double DOUBLE_RTOL = 1e-12, CONFIRMING_EPSILONS = 16;

struct fit {
  spargo_solver *solver;
  struct scaled_system scaled; /* for the tests, whichever system the rounds take */
  bool are_sizes_even;
  double largest_size;
  const void *b;
  void *x, *correction, *spare;
  struct stacked r;
  double b_norm, rtol;

  struct result *result;
  struct least_squares_norms norms;
  double stacked_norm, scaled_normal, scaled_x, system_norm;
  double scaled_change; /* of x, in the last round */
  double normal_target; /* of the round in hand, as a share of |B| |r| */
  double unit;          /* a power of two, by which that round's r is divided */
  bool is_interrupted;
};

#define FIT_MAP(fit, name, layout, ...)                                                            \
  MAP(context_of((fit)->solver), name, (fit)->solver->op.type,                                     \
      (fit)->solver->system->layout->local_size, __VA_ARGS__)

static spargo_status norm_over(const struct fit *fit, const spargo_layout *layout, const void *v,
                               double *norm) {
  return norm_of_entries(context_of(fit->solver), fit->solver->op.type, layout->local_size,
                         (void *)v, norm);
}

/* With each entry times its column's size. */
static spargo_status scaled_norm(const struct fit *fit, void *v, double *norm) {
  spargo_scalar *sums = sums_on_host(context_of(fit->solver));
  FIT_MAP(fit, norm_2_divided, columns, .vectors = {v, fit->scaled.scales}, .sums = sums,
          .sum_count = NORM_2_SUMS);
  TRY(sums_collect(context_of(fit->solver), NORM_2_SUMS, ADD));
  *norm = norm_from_sums(sums);
  return SPARGO_SUCCESS;
}

/* A column's size is its 1-norm, which cannot overflow as its square might, plus the damping. */
static spargo_status size_columns(struct fit *fit, double damping) {
  spargo_context *context = context_of(fit->solver);
  spargo_matrix *adjoint;
  spargo_type type = fit->solver->op.type;
  int64_t width = fit->scaled.op->columns->local_size;
  void *scales = fit->scaled.scales;
  double inverse_smallest;
  TRY(matrix_or_adjoint(fit->scaled.op->matrix, true, &adjoint));
  LAUNCH(context, reduce_rows, type, width, blocks_of(adjoint), ADD, .magnitudes = true,
         .results = scales);
  FIT_MAP(fit, axpby, columns, .vectors = {scales, NULL}, .constants = {{damping, 0}, {1, 0}});
  TRY(largest_entry(context, type, width, scales, &fit->largest_size));
  FIT_MAP(fit, invert_nonzero, columns, .vectors = {scales, scales});
  TRY(largest_entry(context, type, width, scales, &inverse_smallest));
  fit->are_sizes_even = !(fit->largest_size * inverse_smallest > EVEN_SIZES);
  return SPARGO_SUCCESS;
}

static spargo_status find_scales(struct arena *arena, struct fit *fit) {
  const spargo_operator *op = fit->scaled.op;
  fit->are_sizes_even = true;
  if (!op->matrix) return SPARGO_SUCCESS;
  TRY(ranks_agree(arena->context,
                  BACKEND_VALUES(arena, fit->scaled.scales, op->columns->local_size, op->type)));
  return size_columns(fit, fit->scaled.damping);
}

/* A first lower bound on the scaled system's norm, from a step of the power method. */
static spargo_status probe_norm(struct fit *fit) {
  spargo_operator *op = fit->scaled.op;
  spargo_context *context = context_of(fit->solver);
  struct stacked image = {fit->r.upper, NULL};
  double length;
  LAUNCH(context, scramble, .type = op->type, .count = op->columns->local_size,
         .vector = fit->spare, .seed = context->rank);
  FIT_MAP(fit, multiply, columns, .vectors = {fit->spare, fit->spare, fit->scaled.scales});
  TRY(operator_apply(op, op->type, (struct request){.x = fit->spare, .y = image.upper}));
  TRY(norm_over(fit, op->rows, image.upper, &length));
  if (!isnormal(length)) return SPARGO_SUCCESS;
  FIT_MAP(fit, scale, rows, .vectors = {image.upper, image.upper}, .constants = {{1 / length, 0}});
  TRY(scaled_system_apply_adjoint(&fit->scaled, image, 0, fit->correction, fit->spare));
  return norm_over(fit, op->columns, fit->correction, &fit->system_norm);
}

/* Leaves the residual in r, divided by `unit`. */
static spargo_status measure(struct fit *fit) {
  spargo_operator *op = fit->scaled.op;
  struct scaled_system plain = {.op = op, .damping = fit->scaled.damping};
  double lower = 0;
  TRY(operator_apply(op, op->type, (struct request){.x = fit->x, .y = fit->r.upper}));
  FIT_MAP(fit, axpby, rows, .vectors = {fit->r.upper, (void *)fit->b},
          .constants = {{1, 0}, {-1, 0}});
  TRY(norm_over(fit, op->rows, fit->r.upper, &fit->norms.residual));
  if (fit->r.lower) {
    FIT_MAP(fit, scale, columns, .vectors = {fit->r.lower, fit->x},
            .constants = {{-plain.damping, 0}});
    TRY(norm_over(fit, op->columns, fit->r.lower, &lower));
  }
  fit->stacked_norm = hypot(fit->norms.residual, lower);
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
  return SPARGO_SUCCESS;
}

static double residual_target(const struct fit *fit) {
  return fmax(fit->rtol * fit->b_norm, fit->solver->settings.atol);
}

/* What rounding leaves in the residual. */
static double floor_of(const struct fit *fit) {
  return type_epsilon(fit->solver->op.type) * (fit->system_norm * fit->scaled_x + fit->b_norm);
}

/* By what factor the better of the two tests fails. */
static double shortfall_of(const struct fit *fit, double floor) {
  if (fit->stacked_norm == 0 || fit->scaled_normal == 0) return 0;
  return fmin(fit->stacked_norm / residual_target(fit),
              fit->scaled_normal / (fit->system_norm * (fit->rtol * fit->stacked_norm + floor)));
}

static double shortfall_on_floor(const struct fit *fit) {
  const double slack = 8; /* for the sums of long rows */
  return shortfall_of(fit, slack * floor_of(fit));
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
};

static spargo_status judge_round(void *user, struct lsmr_progress progress, bool *stops) {
  const struct round *round = user;
  struct fit *fit = round->fit;
  fit->result->iterations++;
  if (round->is_as_tested) fit->system_norm = fmax(fit->system_norm, progress.norm);
  TRY(tell(fit, fit->unit * progress.residual));
  double floor = type_epsilon(fit->solver->op.type) * fit->stacked_norm / fit->unit;
  *stops = must_stop(fit) || MARGIN * fit->unit * progress.residual <= residual_target(fit) ||
           progress.normal_residual <=
               progress.norm * (fit->normal_target * progress.residual + floor / MARGIN);
  return SPARGO_SUCCESS;
}

/* The rounding of a heavy row can hide a large error in what the others decide. So x passes on the
 * floor only once a further round has left it in place. */
static enum stop verdict_of(const struct fit *fit, int stalls) {
  bool is_automatic = fit->solver->settings.rtol == AUTOMATIC;
  if (!isfinite(fit->stacked_norm + fit->scaled_normal + fit->scaled_x)) return STOP_NON_FINITE;
  if (shortfall_of(fit, 0) <= 1) return STOP_CONVERGED;
  bool is_on_floor = shortfall_on_floor(fit) <= 1;
  if (is_on_floor && is_automatic && fit->scaled_change <= sqrt(fit->rtol) * fit->scaled_x)
    return STOP_CONVERGED;
  if (is_on_floor && !is_automatic && stalls) return STOP_ROUNDING;
  if (must_stop(fit)) return fit->is_interrupted ? STOP_INTERRUPTED : STOP_LIMIT;
  return stalls < MOST_STALLS ? STOP_NOT_YET : STOP_STAGNATION;
}

static spargo_status run_rounds(struct fit *fit, bool scales) {
  struct scaled_system system = fit->scaled;
  struct round round = {fit, scales || !system.scales};
  if (!scales) system.scales = NULL;
  double best = INFINITY;
  fit->scaled_change = INFINITY;
  fit->normal_target = fit->rtol / MARGIN;
  TRY(measure(fit));
  if (!fit->result->iterations) TRY(tell(fit, fit->stacked_norm));
  for (int stalls = 0; !(fit->result->reason = (int)verdict_of(fit, stalls));) {
    TRY(ranks_agree(context_of(fit->solver),
                    lsmr(&system, fit->r, fit->correction, judge_round, &round)));
    FIT_MAP(fit, multiply, columns, .vectors = {fit->correction, fit->correction, system.scales});
    FIT_MAP(fit, correct, columns, .vectors = {fit->x, fit->correction},
            .constants = {{fit->unit, 0}});
    TRY(scaled_norm(fit, fit->correction, &fit->scaled_change));
    fit->scaled_change *= fit->unit;
    TRY(measure(fit));
    double shortfall = shortfall_of(fit, 0);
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

struct membership {
  const struct fit *fit;
  double target, residual;
  int64_t iterations;
};

static spargo_status judge_membership(void *user, struct lsmr_progress progress, bool *stops) {
  struct membership *test = user;
  test->residual = progress.residual;
  *stops = progress.residual <= test->target || --test->iterations <= 0 ||
           progress.normal_residual <= test->fit->rtol * progress.norm * progress.residual;
  return SPARGO_SUCCESS;
}

/* Whether the columns are independent, so that no scaling of them changes x. If they are, S A^H z
 * can match a random vector. That takes about as many iterations as the solve did. */
static spargo_status find_if_unique(struct fit *fit, int64_t most_iterations, bool *is_unique) {
  spargo_context *context = context_of(fit->solver);
  struct scaled_system system = {fit->scaled.op, .scales = fit->scaled.scales, .adjoint = true};
  const spargo_layout *columns = system.op->columns;
  struct membership test = {fit, .iterations = most_iterations};
  LAUNCH(context, scramble, .type = system.op->type, .count = columns->local_size,
         .vector = fit->spare, .seed = context->rank);
  /* Unknowns that no equation has stay zero in any case. */
  FIT_MAP(fit, invert_nonzero, columns, .vectors = {fit->correction, system.scales});
  FIT_MAP(fit, multiply, columns, .vectors = {fit->correction, fit->correction, system.scales});
  FIT_MAP(fit, multiply, columns, .vectors = {fit->spare, fit->spare, fit->correction});
  TRY(norm_over(fit, columns, fit->spare, &test.residual));
  /* A null vector has about one entry's share of the random one, and seldom under a thousandth. */
  test.target = 1e-3 * test.residual / sqrt((double)columns->global_size);
  TRY(ranks_agree(context, lsmr(&system, (struct stacked){fit->spare, NULL}, fit->r.upper,
                                judge_membership, &test)));
  *is_unique = test.residual <= test.target;
  return SPARGO_SUCCESS;
}

/* Where x is not unique, only LSMR without a scaling finds the one nearest to the start. */
static spargo_status find_if_scaling(struct fit *fit, bool *scales) {
  const struct part_kind *named = solver_named_kind(fit->solver, PRECOND_SLOT);
  const spargo_operator *op = fit->scaled.op;
  bool is_asked_for = named && !strcmp(named->name, "jacobi");
  *scales = is_asked_for ? fit->scaled.scales != NULL
                         : !fit->are_sizes_even && !(named && !strcmp(named->name, "none"));
  if (!*scales || is_asked_for) return SPARGO_SUCCESS;
  /* A damping makes x unique, but the tests let a null vector of A pass in x up to a share of
   * rtol condition^2. */
  double damping = fit->scaled.damping;
  double condition = damping > 0 ? fit->largest_size / damping : INFINITY;
  if (condition * condition <= 1 / sqrt(fit->rtol)) return SPARGO_SUCCESS;
  *scales = op->rows->global_size >= op->columns->global_size;
  if (!*scales) return SPARGO_SUCCESS;
  /* The damped problem may be far easier than this question, and needs no scaling then. */
  int64_t most = fit->solver->settings.max_iterations;
  if (condition < (double)most) most = (int64_t)condition;
  if (damping > 0) TRY(size_columns(fit, 0));
  TRY(find_if_unique(fit, most, scales));
  return damping > 0 ? size_columns(fit, damping) : SPARGO_SUCCESS;
}

static spargo_status solve_column(struct fit *fit, bool scales, bool has_guess) {
  struct result *result = fit->result;
  *result = (struct result){.error_estimate = NAN};
  TRY(norm_over(fit, fit->scaled.op->rows, fit->b, &fit->b_norm));
  if (!has_guess) FIT_MAP(fit, fill, columns, .vectors = {fit->x});
  TRY(run_rounds(fit, scales));
  result->converged = result->reason == STOP_CONVERGED;
  for (int norm = 0; norm < NORMS && fit->b_norm != 0; norm++) {
    result->accuracy.residual[norm] = fit->norms.residual / fit->b_norm;
    result->accuracy.floor[norm] = floor_of(fit) / fit->b_norm;
  }
  return SPARGO_SUCCESS;
}

static bool is_read(const spargo_solver *solver, const struct setting *entry) {
  if (!strcmp(entry->key, "precond")) return !strcmp(entry->value, solver->precond_name);
  return choice_find("rtol|atol|max_iterations|guess|name", entry->key) >= 0;
}

static void list_unused_settings(spargo_solver *solver) {
  const struct settings_tree *asked = &solver->asked;
  *solver->unused_settings = '\0';
  for (const struct setting *entry = asked->entries; entry < asked->entries + asked->count; entry++)
    if (!is_read(solver, entry) && !setting_is_default(entry))
      append_word(solver->unused_settings, entry->key, NULL);
}

static void describe(spargo_solver *solver, bool scales) {
  static const char *const advice[STOP_RESTART] = {
      [STOP_LIMIT] = "Raise max_iterations, name a looser rtol, or damp the problem.",
      [STOP_STAGNATION] = "The problem is too ill-conditioned for this precision. Damp it.",
      [STOP_ROUNDING] = "The tolerance is below what rounding allows. Leave rtol at auto.",
      [STOP_NON_FINITE] = "Look for a NaN or an infinity in the matrix, b and the guess.",
      [STOP_INTERRUPTED] = "To go on, solve again with this x as the guess."};
  const char *text = advice[solver->result.reason];
  snprintf(solver->advice, sizeof solver->advice, "%s", text ? text : "");
  snprintf(solver->precond_name, sizeof solver->precond_name, scales ? "jacobi" : "none");
  list_unused_settings(solver);
}

spargo_status least_squares_prepare(spargo_solver *solver) {
  REQUIRE(!solver->hints && !solver->null_space && !solver->given_matrix &&
              !solver->given_preconditioner,
          "a least-squares solver takes no hint, null space or preconditioner");
  return operator_prepare(solver->system, solver->op.type, true);
}

spargo_status least_squares_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                  bool has_guess) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  spargo_operator *op = solver->system;
  struct fit fit = {solver, {.op = op, .damping = solver->damping}, .rtol = solver_rtol(solver)};
  if (solver->settings.rtol == AUTOMATIC && !type_is_single(op->type)) fit.rtol = DOUBLE_RTOL;
  double start = seconds_now();
  bool scales;
  TRY(least_squares_prepare(solver));
  PHASE(context, "solve", 0);
  int64_t width = op->columns->local_size;
  TRY(BACKEND_VALUES(&scratch, fit.correction, width, op->type));
  TRY(BACKEND_VALUES(&scratch, fit.spare, width, op->type));
  if (solver->damping > 0) TRY(BACKEND_VALUES(&scratch, fit.r.lower, width, op->type));
  TRY(BACKEND_VALUES(&scratch, fit.r.upper, op->rows->local_size, op->type));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  TRY(find_scales(&scratch, &fit));
  TRY(probe_norm(&fit));
  TRY(find_if_scaling(&fit, &scales));
  solver->result = (struct result){.converged = true};
  solver->norms = (struct least_squares_norms){.residual = 0};
  for (int k = 0; k < b->columns; k++) {
    solver->monitor.column = k;
    fit.b = vector_column(b, k), fit.x = vector_column(x, k);
    fit.result = &solver->columns[k].result;
    TRY(solve_column(&fit, scales, has_guess));
    solver_take_worse(&solver->result, fit.result);
    solver->norms.residual = hypot(solver->norms.residual, fit.norms.residual);
    solver->norms.normal_residual = hypot(solver->norms.normal_residual, fit.norms.normal_residual);
  }
  solver->column_count = b->columns;
  solver->solve_seconds = seconds_now() - start;
  describe(solver, scales);
  return context_wait(context);
}

const struct field least_squares_fields[] = {
    SOLVER_KEY("converged", result.converged, FIELD_FLAG,
               .help = "The recomputed residuals passed."),
    SOLVER_KEY("reason", result.reason, FIELD_CHOICE, .choices = STOP_CHOICES,
               .help = "Why the solve stopped."),
    SOLVER_KEY("iterations", result.iterations, FIELD_INTEGER, .help = "Iterations of LSMR."),
    SOLVER_KEY("residual_norm", norms.residual, FIELD_REAL,
               .help = "|r|, where r = b - A x, over all columns."),
    SOLVER_KEY("normal_residual_norm", norms.normal_residual, FIELD_REAL,
               .help = "|A^H r - damping^2 x|, over all columns."),
    SOLVER_KEY("relative_residual", result.accuracy.residual[PLAIN], FIELD_REAL,
               .help = "|r| / |b|, of the worst column."),
    SOLVER_KEY("precond", precond_name, FIELD_TEXT,
               .help = "jacobi if A's columns were scaled, or none."),
    SOLVER_KEY("unused_settings", unused_settings, FIELD_TEXT,
               .help = "The keys that were given, and that least squares does not read."),
    SOLVER_KEY("solve_seconds", solve_seconds, FIELD_REAL,
               .help = "The last solve's time on this rank."),
    SOLVER_KEY("advice", advice, FIELD_TEXT, .help = "What to try if the solve did not converge."),
    {.key = NULL}};
