/* A solver's solves, column by column. */
#include "base/krylov/solver.h"

#include "base/krylov/null_space.h"
#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <stdio.h>

static const char *const advice[STOP_RESTART] = {
    [STOP_CONVERGED] = "",
    [STOP_LIMIT] = "Raise max_iterations, or try another method or preconditioner.",
    [STOP_BREAKDOWN] = "The method met a zero divisor. Try another; the matrix may be singular.",
    [STOP_STAGNATION] = "The residual stopped falling. Try a larger rtol, more precision, a larger "
                        "restart for gmres, or another preconditioner.",
    [STOP_DIVERGENCE] = "The residual grew without bound. Try method=gmres.",
    [STOP_NON_FINITE] = "Look for a NaN or an infinity in the matrix, b and the guess.",
    [STOP_INDEFINITE] = "cg needs a definite matrix, and cg and minres a definite preconditioner. "
                        "Try method=gmres.",
    [STOP_INCONSISTENT] = "Part of b lies in the left null space, where no x can match it. Mend b, "
                          "or drop that part with inconsistent=project.",
    [STOP_INTERRUPTED] = "To go on, solve again with this x as the guess."};

struct column {
  struct result result;
  spargo_report report;
};

static struct goal goal_of(const spargo_solver *solver) {
  const struct settings *settings = &solver->settings;
  double usual_rtol = type_is_single(solver->op.type) ? 1e-5 : 1e-8;
  return (struct goal){settings->rtol == AUTOMATIC ? usual_rtol : settings->rtol,
                       settings->atol,
                       settings->max_iterations,
                       settings->guess == GUESS_GIVEN,
                       settings->scaled_test,
                       .null_space = solver->null_space};
}

/* Leaves the guess, or zero, and measures it. */
static spargo_status give_up(spargo_solver *solver, struct goal goal, enum stop reason,
                             const void *b, void *x, struct result *result) {
  goal.max_iterations = 0;
  TRY(krylov_solve(solver->krylov, &goal, b, x, result));
  if (result->reason == STOP_LIMIT) result->reason = (int)reason;
  return SPARGO_SUCCESS;
}

/* As an operator, a solver must give its best whatever b is. */
static spargo_status solve_consistent(spargo_solver *solver, struct goal goal, const void *b,
                                      void *x, struct result *result) {
  const struct null_space *null_space = solver->null_space;
  if (!null_space) return solver_solve_column(solver, &goal, b, x, result);
  double whole, unreachable;
  TRY(null_space_split(solver->krylov, null_space, b, &whole, &unreachable));
  if (goal.inner || solver->settings.inconsistent == INCONSISTENT_PROJECT)
    b = null_space->projected;
  else if (unreachable > 0)
    goal.inconsistency = unreachable / fmax(goal.rtol * whole, goal.atol);
  if (goal.inconsistency >= 1) return give_up(solver, goal, STOP_INCONSISTENT, b, x, result);
  return solver_solve_column(solver, &goal, b, x, result);
}

/* Inside another solve, whose stop flag must not empty this one's work. */
spargo_status solver_apply(void *owner, const void *b, void *x) {
  spargo_solver *solver = owner;
  spargo_context *context = context_of(solver);
  struct goal goal = goal_of(solver);
  goal.has_guess = false;
  goal.inner = true;
  const int *skip = context->skip;
  context->skip = NULL;
  /* A function of the caller's may have changed its settings since the outer solve began. */
  spargo_status status = solver->krylov ? SPARGO_SUCCESS : solver_prepare(solver);
  if (!status) status = solve_consistent(solver, goal, b, x, &solver->result);
  context->skip = skip;
  return status;
}

void solver_rest(void *owner) {
  const spargo_solver *solver = owner;
  const spargo_operator *parts[] = {solver->system, solver->given_preconditioner};
  for (int i = 0; i < LENGTH_OF(parts); i++)
    if (parts[i] && parts[i]->calls->rest) parts[i]->calls->rest(parts[i]->owner);
}

/* The larger, or a NaN. */
static double worse(double a, double b) { return a > b || a != a ? a : b; }

static struct result worse_result(struct result a, struct result b) {
  return (struct result){a.converged && b.converged,
                         a.converged || b.reason == STOP_INTERRUPTED ? b.reason : a.reason,
                         MAXIMUM(a.iterations, b.iterations),
                         worse(a.relative_residual, b.relative_residual),
                         worse(a.scaled_residual, b.scaled_residual),
                         worse(a.condition, b.condition)};
}

#define KEY(name, member, kind, ...)                                                               \
  { .key = (name), .type = (kind), .offset = offsetof(struct result, member), __VA_ARGS__ }

static const struct field column_fields[] = {
    KEY("converged", converged, FIELD_FLAG, .help = "The column's true residual passed."),
    KEY("reason", reason, FIELD_CHOICE, .choices = STOP_CHOICES, .help = "Why its solve stopped."),
    KEY("iterations", iterations, FIELD_INTEGER, .help = "Its iterations."),
    KEY("relative_residual", relative_residual, FIELD_REAL, .help = "Its |b - A x| / |b|."),
    KEY("scaled_residual", scaled_residual, FIELD_REAL, .help = "The same, with scaled rows."),
    {.key = NULL}};

static spargo_status start_columns(spargo_solver *solver, const spargo_vector *b,
                                   const spargo_vector *x) {
  const spargo_operator *op = &solver->op;
  TRY(vector_check_pair(b, "b", op->columns, x, "x", op->rows, op->type));
  arena_free(arena_of(solver), solver->columns);
  solver->columns = NULL;
  return HOST_ARRAY(arena_of(solver), solver->columns, b->columns);
}

static spargo_status solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x) {
  spargo_context *context = context_of(solver);
  TRY(ranks_agree(context, start_columns(solver, b, x)));
  TRY(ranks_agree(context, solver_prepare(solver)));
  PHASE(context, "solve", 0);
  double start = seconds_now();
  struct goal goal = goal_of(solver);
  struct result worst = {.converged = true};
  solver->asked_to_stop = false;
  goal.monitor = solver->monitor;
  goal.monitor.asked = &solver->asked_to_stop;
  for (int i = 0; i < b->columns; i++) {
    struct result *result = &solver->columns[i].result;
    void *column = vector_column(b, i), *answer = vector_column(x, i);
    goal.monitor.column = i;
    if (worst.reason == STOP_INTERRUPTED)
      TRY(give_up(solver, goal, STOP_INTERRUPTED, column, answer, result));
    else
      TRY(solve_consistent(solver, goal, column, answer, result));
    solver->columns[i].report = (spargo_report){column_fields, result, 0};
    worst = worse_result(worst, *result);
  }
  TRY(context_wait(context));
  solver->result = worst;
  solver->column_count = b->columns;
  solver->solve_seconds = seconds_now() - start;
  if (worst.converged || worst.reason == STOP_INTERRUPTED || !*solver->advice)
    snprintf(solver->advice, sizeof solver->advice, "%s", advice[worst.reason]);
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  solver->result = (struct result){.converged = false};
  solver->column_count = 0;
  *solver->advice = 0;
  spargo_status status = ranks_agree(context_of(solver), solve(solver, b, x));
  solver_rest(solver);
  if (status || solver->result.converged) return status;
  char reason[SPARGO_TEXT_SIZE];
  choice_to_text(STOP_CHOICES, solver->result.reason, reason);
  return FAIL(SPARGO_NOT_CONVERGED,
              "not converged (%s) after %" PRId64 " iterations, at a relative residual of %.3g. %s",
              reason, solver->result.iterations, solver->result.relative_residual, solver->advice);
}

spargo_status spargo_solver_set_monitor(spargo_solver *solver, spargo_monitor_function function,
                                        void *user) {
  REQUIRE_GIVEN(solver);
  solver->monitor = (struct monitor){.function = function, user};
  return SPARGO_SUCCESS;
}

const spargo_report *spargo_solver_column_report(const spargo_solver *solver, int column) {
  return solver && column >= 0 && column < solver->column_count ? &solver->columns[column].report
                                                                : NULL;
}
