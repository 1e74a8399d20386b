/* A least-squares solve over the columns of b, and its report. */
#include "base/solver/fit.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The error of x grows with the square of the condition number, so this is far tighter than a
 * square solve's. It lies above the singular value that rounding gives a null vector. */
static const double DOUBLE_RTOL = 1e-12;

static spargo_status set_length(const struct fit *fit, void *v, double length) {
  double norm;
  TRY(norm_over(fit, fit->scaled.op->columns, v, &norm));
  if (norm > 0) FIT_MAP(fit, scale, columns, .vectors = {v, v}, .constants = {{1 / norm, 0}});
  FIT_MAP(fit, scale, columns, .vectors = {v, v}, .constants = {{length, 0}});
  return SPARGO_SUCCESS;
}

/* A random step that every row sees alike, and that the rounds could take back, though x is not
 * unique: S^2 A^H D z, where D scales the rows. */
static spargo_status make_detour(const struct fit *fit, double length, void *step) {
  spargo_operator *op = fit->scaled.op;
  spargo_context *context = context_of(fit->solver);
  LAUNCH(context, scramble, .type = op->type, .count = op->rows->local_size, .vector = fit->r.upper,
         .seed = context->rank);
  FIT_MAP(fit, multiply, rows, .vectors = {fit->r.upper, fit->r.upper, fit->row_scales});
  TRY(operator_apply(op, op->type,
                     (struct request){.x = fit->r.upper, .y = step, .adjoint = true}));
  for (int power = 0; fit->uses_scales && power < 2; power++) {
    TRY(set_length(fit, step, 1));
    FIT_MAP(fit, multiply, columns, .vectors = {step, step, fit->scaled.scales});
  }
  return set_length(fit, step, length);
}

/* Heavy rows, or their rounding, can hide the others from any test of a residual. So x stands only
 * if the rounds come back to it from elsewhere. */
static spargo_status confirm_from_elsewhere(struct fit *fit) {
  const spargo_layout *columns = fit->scaled.op->columns;
  SCRATCH(scratch, context_of(fit->solver));
  struct fit again = *fit;
  double length, distance = INFINITY;
  TRY(norm_over(fit, columns, fit->x, &length));
  if (length == 0) return SPARGO_SUCCESS;
  length *= fmax(fit->reference / (fit->system_norm * fit->scaled_x), 1);
  TRY(ranks_agree(context_of(fit->solver),
                  BACKEND_VALUES(&scratch, again.x, columns->local_size, fit->scaled.op->type)));
  /* A hidden direction is a small share of the step, so that is as long as rounding allows. */
  TRY(make_detour(fit, length * 0.1 / sqrt(fit->rtol), again.x));
  FIT_MAP(fit, correct, columns, .vectors = {again.x, fit->x}, .constants = {{1, 0}});
  /* A second try is stricter, since the first may have stopped as far off as it is allowed. */
  for (int tries = 0; tries < 2 && !(distance <= MOST_FIT_ERROR * length); tries++) {
    TRY(fit_run_rounds(&again));
    FIT_MAP(fit, scale, columns, .vectors = {fit->spare, again.x}, .constants = {{1, 0}});
    FIT_MAP(fit, correct, columns, .vectors = {fit->spare, fit->x}, .constants = {{-1, 0}});
    TRY(norm_over(fit, columns, fit->spare, &distance));
    again.most_error /= 1e3;
  }
  fit->is_interrupted = again.is_interrupted;
  int *reason = &fit->result->reason;
  if (distance <= MOST_FIT_ERROR * length)
    *reason = STOP_CONVERGED;
  else if (*reason != STOP_LIMIT && *reason != STOP_INTERRUPTED)
    *reason = STOP_SINGULAR;
  return SPARGO_SUCCESS;
}

static spargo_status solve_column(struct fit *fit, bool has_guess) {
  struct result *result = fit->result;
  *result = (struct result){.error_estimate = NAN};
  TRY(norm_over(fit, fit->scaled.op->rows, fit->b, &fit->b_norm));
  fit->reference = fit->b_norm;
  fit->condition = 1;
  if (!has_guess) FIT_MAP(fit, fill, columns, .vectors = {fit->x});
  TRY(fit_run_rounds(fit));
  if (result->reason == STOP_CONVERGED && fit->row_scales &&
      fit->stacked_norm > fit->solver->settings.atol)
    TRY(confirm_from_elsewhere(fit));
  result->converged = result->reason == STOP_CONVERGED;
  for (int norm = 0; norm < NORMS && fit->b_norm != 0; norm++) {
    result->accuracy.residual[norm] = fit->norms.residual / fit->b_norm;
    result->accuracy.floor[norm] = fit->floor / fit->b_norm;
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

static void describe(const struct fit *fit) {
  spargo_solver *solver = fit->solver;
  static const char *const advice[STOP_RESTART] = {
      [STOP_LIMIT] = "Raise max_iterations, name a looser rtol, or damp the problem.",
      [STOP_STAGNATION] = "The problem is too ill-conditioned for this precision. Damp it.",
      [STOP_ROUNDING] = "The tolerance is below what rounding allows. Leave rtol at auto.",
      [STOP_SINGULAR] = "Heavy rows hide the others in this precision. Lower their weights, or "
                        "eliminate the constraints that they stand for.",
      [STOP_NON_FINITE] = "Look for a NaN or an infinity in the matrix, b and the guess.",
      [STOP_INTERRUPTED] = "To go on, solve again with this x as the guess."};
  const char *text = advice[solver->result.reason];
  if (solver->result.reason == STOP_STAGNATION && !fit->uses_scales && !fit->are_sizes_even)
    text = "The columns differ too much in size for this precision. If any best fit will do, set "
           "precond=jacobi.";
  snprintf(solver->advice, sizeof solver->advice, "%s", text ? text : "");
  snprintf(solver->precond_name, sizeof solver->precond_name, fit->uses_scales ? "jacobi" : "none");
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
  struct fit fit = {solver,
                    {.op = op, .damping = solver->damping},
                    .rtol = solver_rtol(solver),
                    .most_error = MOST_FIT_ERROR};
  if (solver->settings.rtol == AUTOMATIC && !type_is_single(op->type)) fit.rtol = DOUBLE_RTOL;
  double start = seconds_now();
  TRY(least_squares_prepare(solver));
  PHASE(context, "solve", 0);
  int64_t width = op->columns->local_size;
  TRY(BACKEND_VALUES(&scratch, fit.correction, width, op->type));
  TRY(BACKEND_VALUES(&scratch, fit.spare, width, op->type));
  if (solver->damping > 0) TRY(BACKEND_VALUES(&scratch, fit.r.lower, width, op->type));
  TRY(BACKEND_VALUES(&scratch, fit.r.upper, op->rows->local_size, op->type));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  TRY(fit_examine(&scratch, &fit));
  solver->result = (struct result){.converged = true};
  solver->norms = (struct least_squares_norms){.residual = 0};
  for (int k = 0; k < b->columns; k++) {
    solver->monitor.column = k;
    fit.b = vector_column(b, k), fit.x = vector_column(x, k);
    fit.result = &solver->columns[k].result;
    TRY(solve_column(&fit, has_guess));
    solver_take_worse(&solver->result, fit.result);
    solver->norms.residual = hypot(solver->norms.residual, fit.norms.residual);
    solver->norms.normal_residual = hypot(solver->norms.normal_residual, fit.norms.normal_residual);
  }
  solver->column_count = b->columns;
  solver->solve_seconds = seconds_now() - start;
  describe(&fit);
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
