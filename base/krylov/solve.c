/* A solver's solves, column by column. */
#include "base/krylov/solver.h"

#include "env/communication.h"
#include "env/profile.h"

#include <stdio.h>

static const char *const advice[STOP_RESTART] = {
    [STOP_CONVERGED] = "",
    [STOP_LIMIT] = "Raise max_iterations, or try another method or preconditioner.",
    [STOP_BREAKDOWN] = "The method met a zero divisor. Try another; the matrix may be singular.",
    [STOP_STAGNATION] = "The residual stopped falling. Try a larger rtol, more precision, a larger "
                        "restart for gmres, or another preconditioner.",
    [STOP_DIVERGENCE] = "The residual grew without bound. Try method=gmres.",
    [STOP_NON_FINITE] = "Look for a NaN or an infinity in the matrix, b and the guess.",
    [STOP_INDEFINITE] = "cg needs a definite matrix and preconditioner. Try method=gmres."};

static struct goal goal_of(const spargo_solver *solver) {
  const struct settings *settings = &solver->settings;
  double usual_rtol = type_is_single(solver->op.type) ? 1e-5 : 1e-8;
  return (struct goal){settings->rtol == AUTOMATIC ? usual_rtol : settings->rtol, settings->atol,
                       settings->max_iterations, settings->guess == GUESS_GIVEN,
.scaled_test = settings->scaled_test};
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
  spargo_status status = solver_solve_column(solver, &goal, b, x, &solver->result);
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
  return (struct result){a.converged && b.converged, a.converged ? b.reason : a.reason,
                         MAXIMUM(a.iterations, b.iterations),
                         worse(a.relative_residual, b.relative_residual),
                         worse(a.scaled_residual, b.scaled_residual), worse(a.condition, b.condition)};
}

static spargo_status solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x) {
  spargo_context *context = context_of(solver);
  const spargo_operator *op = &solver->op;
  TRY(ranks_agree(context, vector_check_pair(b, "b", op->columns, x, "x", op->rows, op->type)));
  TRY(solver_prepare(solver));
  PHASE(context, "solve", 0);
  double start = seconds_now();
  struct goal goal = goal_of(solver);
  struct result worst = {.converged = true}, result;
  for (int column = 0; column < b->columns; column++) {
    TRY(solver_solve_column(solver, &goal, vector_column(b, column), vector_column(x, column),
                     &result));
    worst = worse_result(worst, result);
  }
  TRY(context_wait(context));
  solver->result = worst;
  solver->solve_seconds = seconds_now() - start;
  if (worst.converged || !*solver->advice)
    snprintf(solver->advice, sizeof solver->advice, "%s", advice[worst.reason]);
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  solver->result = (struct result){.converged = false};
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
