/* Solves a column with one rung of the ladder after another, and says what became of each. */
#include "base/krylov/solver.h"

#include "env/communication.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A try that has others after it gets half of the iterations that are left, or this many. */
enum { AMPLE_ITERATIONS = 2000 };
enum { LONGEST_NOTE = 100 }; /* of one try; the oldest notes make room for it */

#define APPEND(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

bool solver_chooses(const spargo_solver *solver) {
  return solver->settings.method == METHOD_AUTO ||
         (solver->settings.precond == PRECOND_AUTO && !solver->given_preconditioner);
}

void solver_start_notes(spargo_solver *solver) {
  *solver->tried = 0;
  if (solver_chooses(solver)) APPEND(solver->tried, "%s.", ladder_reason(&solver->situation));
  solver->settled_length = strlen(solver->tried);
}

/* A try that converged is noted only until the next one. */
static void describe_try(spargo_solver *solver, const char *outcome) {
  struct settings chosen = ladder_settings(&solver->situation, solver->rung);
  char method[SPARGO_TEXT_SIZE], precond[SPARGO_TEXT_SIZE];
  bool schwarz = chosen.precond == PRECOND_SCHWARZ;
  int kind = schwarz ? PRECOND_JACOBI + chosen.precond_local : chosen.precond;
  choice_to_text(METHOD_CHOICES, chosen.method, method);
  choice_to_text(REPORTED_PRECOND_CHOICES, kind, precond);
  char *tried = solver->tried;
  tried[solver->settled_length] = 0;
  if (solver->settled_length > sizeof solver->tried - LONGEST_NOTE) {
    const char *rest = strchr(tried + LONGEST_NOTE, '.');
    memmove(tried + 2, rest, strlen(rest) + 1);
    tried[0] = tried[1] = '.';
    solver->settled_length = strlen(tried);
  }
  APPEND(solver->tried, " %s", method);
  if (chosen.method == METHOD_GMRES) APPEND(solver->tried, "(%" PRId64 ")", chosen.restart);
  APPEND(solver->tried, "+");
  if (schwarz && chosen.precond_overlap == ALL_LAYERS)
    APPEND(solver->tried, "schwarz(all)/");
  else if (schwarz)
    APPEND(solver->tried, "schwarz(%" PRId64 ")/", chosen.precond_overlap);
  APPEND(solver->tried, "%s", precond);
  if (kind == PRECOND_ILUT) APPEND(solver->tried, "(%.0e)", chosen.precond_drop);
  APPEND(solver->tried, ": %s.", outcome);
}

void solver_note_try(spargo_solver *solver, const char *outcome) {
  describe_try(solver, outcome);
  solver->settled_length = strlen(solver->tried);
}

static void describe_result(spargo_solver *solver, const struct result *result) {
  char outcome[SPARGO_TEXT_SIZE];
  choice_to_text(STOP_CHOICES, result->reason, outcome);
  if (!result->converged) APPEND(outcome, " at %.0e", result->relative_residual);
  APPEND(outcome, " after %" PRId64, result->iterations);
  describe_try(solver, outcome);
}

static double distance(const struct result *result) {
  return fmax(result->relative_residual, result->scaled_residual);
}

/* Nothing else would mend bad input, or a residual that is only rounding. */
static bool is_final(const spargo_solver *solver, const struct result *result) {
  double rounding = 100 * (type_is_single(solver->op.type) ? FLT_EPSILON : DBL_EPSILON);
  return result->converged || result->reason == STOP_INTERRUPTED ||
         result->reason == STOP_INCONSISTENT || !isfinite(result->relative_residual) ||
         distance(result) <= rounding;
}

/* The try that has come nearest. */
struct best {
  void *x;
  struct result result;
  int rung;
};

static spargo_status try_once(spargo_solver *solver, const struct goal *goal, bool patient,
                              const void *b, void *x, int64_t *spent, struct result *result) {
  struct goal limited = *goal;
  int64_t left = goal->max_iterations - *spent;
  limited.spent = *spent;
  limited.max_iterations = patient ? left : MINIMUM(left, MAXIMUM(left / 2, AMPLE_ITERATIONS));
  limited.patience = patient ? 0 : ladder_patience(&solver->situation, solver->rung);
  TRY(krylov_solve(solver->krylov, &limited, b, x, result));
  describe_result(solver, result);
  result->iterations = *spent += result->iterations;
  return SPARGO_SUCCESS;
}

static void advise(spargo_solver *solver) {
  snprintf(solver->advice, sizeof solver->advice,
           "Nothing that auto tried converged; `tried` lists them. The matrix may be singular, "
           "with b outside its range. If not, raise precond.memory and max_iterations, ask for a "
           "larger rtol, or name precond=ilut with a small precond.drop and a large "
           "precond.fill_limit.");
}

/* After the first try has failed. When the ladder ends, the best try goes on with no deadline. */
static spargo_status go_on(spargo_solver *solver, struct goal goal, const void *b, void *x,
                           struct result *result) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  int64_t spent = result->iterations, rows = solver->op.rows->local_size;
  int64_t bytes = rows * type_size(solver->op.type);
  struct best best = {.result = {.relative_residual = INFINITY}};
  TRY(ranks_agree(context, BACKEND_VALUES(&scratch, best.x, rows, solver->op.type)));
  while (!is_final(solver, result)) {
    solver->settled_length = strlen(solver->tried);
    if (distance(result) <= distance(&best.result)) {
      best = (struct best){best.x, *result, solver->rung};
      context_copy(context, best.x, x, bytes);
    }
    solver->situation.indefinite |= result->reason == STOP_INDEFINITE;
    int next = ladder_next(&solver->situation, solver->rung + 1);
    bool last = next == NO_RUNG || spent >= goal.max_iterations;
    /* An x from a poor try may be huge, and its rounding would spoil the next. */
    goal.has_guess = distance(&best.result) < (last ? 1 : 1e-3);
    context_copy(context, x, best.x, bytes);
    if (last) {
      if (best.rung != solver->rung) TRY(solver_climb(solver, best.rung));
      TRY(try_once(solver, &goal, true, b, x, &spent, result));
      solver->exhausted = !result->converged;
      if (!result->converged && !(distance(result) <= distance(&best.result))) {
        context_copy(context, x, best.x, bytes);
        result->relative_residual = best.result.relative_residual;
        result->scaled_residual = best.result.scaled_residual;
      }
      if (next == NO_RUNG && !is_final(solver, result)) advise(solver);
      break;
    }
    TRY(solver_climb(solver, next));
    TRY(try_once(solver, &goal, false, b, x, &spent, result));
  }
  return SPARGO_SUCCESS;
}

/* An inner solve may not allocate, so it stays where it is. */
spargo_status solver_solve_column(spargo_solver *solver, const struct goal *goal, const void *b,
                                  void *x, struct result *result) {
  if (goal->inner || !solver_chooses(solver))
    return krylov_solve(solver->krylov, goal, b, x, result);
  int64_t spent = 0;
  bool only = ladder_next(&solver->situation, solver->rung + 1) == NO_RUNG;
  TRY(try_once(solver, goal, only, b, x, &spent, result));
  if (only || is_final(solver, result) || spent >= goal->max_iterations) return SPARGO_SUCCESS;
  return go_on(solver, *goal, b, x, result);
}
