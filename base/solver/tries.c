/* Solves columns with one rung of the ladder after another, and says what became of each. */
#include "base/solver/solver.h"

#include "env/communication.h"
#include "env/plain_locale.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A try that has others after it gets half of the iterations that are left, or this many. */
enum { AMPLE_ITERATIONS = 2000 };
enum { LONGEST_NOTE = 100 }; /* of one try; the latest notes make room for it */

#define APPEND(text, ...) snprintf((text) + strlen(text), sizeof(text) - strlen(text), __VA_ARGS__)

bool solver_chooses(const spargo_solver *solver) {
  return !solver_named_kind(solver, METHOD_SLOT) ||
         (!solver_named_kind(solver, PRECOND_SLOT) && !solver->given_preconditioner);
}

void solver_start_notes(spargo_solver *solver) {
  *solver->tried = 0;
  if (solver_chooses(solver)) ladder_explain(&solver->ladder, solver->tried);
  solver->settled_length = strlen(solver->tried);
}

/* A try that converged is noted only until the next one. */
static void describe_try(spargo_solver *solver, const char *outcome) {
  if (!solver_chooses(solver)) return;
  PLAIN_LOCALE;
  const struct settings_tree *chosen = &solver->chosen;
  const char *precond =
      solver->given_preconditioner ? "operator" : settings_tree_value(chosen, "precond");
  char *tried = solver->tried;
  tried[solver->settled_length] = 0;
  if (solver->settled_length > sizeof solver->tried - LONGEST_NOTE) {
    char *end = tried + sizeof solver->tried - LONGEST_NOTE;
    while (strncmp(end, ". ", 2) != 0 || end[-1] == '.') end--;
    snprintf(end, LONGEST_NOTE, ". ...");
    solver->settled_length = strlen(tried);
  }
  APPEND(solver->tried, " %s", solver->method->name);
  if (solver->method == &gmres_kind)
    APPEND(solver->tried, "(%s)", settings_tree_value(chosen, "restart"));
  APPEND(solver->tried, "+");
  if (!strcmp(precond, "schwarz")) {
    APPEND(solver->tried, "schwarz(%s)/", settings_tree_value(chosen, "precond.overlap"));
    precond = settings_tree_value(chosen, "precond.local");
  }
  APPEND(solver->tried, "%s", precond);
  if (!strcmp(precond, "ilut"))
    APPEND(solver->tried, "(%.0e)", strtod(settings_tree_value(chosen, "precond.drop"), NULL));
  if (!strcmp(precond, "amg") &&
      !strcmp(settings_tree_value(chosen, "precond.coarsening"), "aggregation"))
    APPEND(solver->tried, "(unsmoothed)");
  if (solver->needs_precision && has_levels(kind_find(SLOT_PART, precond)))
    APPEND(solver->tried, "(double)");
  if (solver->root && solver->root->traits & PART_CUT_SHORT)
    APPEND(solver->tried, ", cut short by its budget");
  APPEND(solver->tried, ": %s.", outcome);
}

void solver_note_try(spargo_solver *solver, const char *outcome) {
  describe_try(solver, outcome);
  solver->settled_length = strlen(solver->tried);
}

static void describe_result(spargo_solver *solver, const struct result *result) {
  char outcome[SPARGO_TEXT_SIZE];
  choice_to_text(STOP_CHOICES, result->reason, outcome);
  if (!result->converged && result->iterations_left) snprintf(outcome, sizeof outcome, "too slow");
  if (!result->converged) APPEND(outcome, " at %.0e", result->accuracy.residual[PLAIN]);
  APPEND(outcome, " after %" PRId64, result->iterations);
  describe_try(solver, outcome);
}

/* Nothing else would mend bad input, or a residual that is only rounding. */
static bool ends_all_tries(const struct goal *goal, const struct result *result) {
  return result->converged || result->reason == STOP_INTERRUPTED ||
         result->reason == STOP_INCONSISTENT || !isfinite(result->accuracy.residual[PLAIN]) ||
         is_below_floor(goal, result);
}

static bool is_final(const spargo_solver *solver, const struct goal *goal,
                     const struct result *result) {
  return ends_all_tries(goal, result) ||
         (result->reason == STOP_ROUNDING && ladder_is_strongest(&solver->ladder, solver->rung));
}

static void continue_from(const struct result *first, struct goal *goal) {
  goal->continues = true;
  memcpy(goal->tolerances.of_guess, first->of_guess, sizeof first->of_guess);
}

static void fit_to_set_up(const spargo_solver *solver, struct tolerances *tolerances) {
  const struct part *root = solver->root;
  const spargo_matrix *system = solver->system->matrix;
  bool is_current =
      root && system && matrix_of(root) == system && root->assemblies == system->assemblies;
  tolerances->sees_contrast = is_current && root->sees_contrast;
  if (is_current && root->contrast) tolerances->contrast = root->contrast;
  tolerances->levels_epsilon =
      type_epsilon(root && root->traits & PART_LOWER_PRECISION ? SPARGO_REAL32 : solver->op.type);
}

static spargo_status solve_as_set_up(spargo_solver *solver, struct krylov *block, int count,
                                     const struct task *tasks) {
  struct task fitted[BLOCK_COLUMNS];
  for (int k = 0; k < count; k++) {
    fitted[k] = tasks[k];
    fit_to_set_up(solver, &fitted[k].goal.tolerances);
  }
  TRY(krylov_solve(block, count, fitted));
  for (const struct task *task = tasks; task < tasks + count; task++) {
    if (!task->result->converged || task->goal.inner) continue;
    history_note_convergence(solver, task->result);
    ladder_note_solve(&solver->ladder, solver->rung, task->result->iterations);
  }
  return SPARGO_SUCCESS;
}

/* Levels in single precision that a high contrast has defeated are set up again in double. */
static spargo_status go_on_in_double(spargo_solver *solver, struct task try) {
  struct goal *goal = &try.goal;
  int64_t first = try.result->iterations;
  if (!goal->yields_to_error || ends_all_tries(goal, try.result) || first >= goal->max_iterations)
    return SPARGO_SUCCESS;
  TRY(solver_widen(solver));
  continue_from(try.result, goal);
  goal->has_guess = true;
  goal->yields_to_error = false;
  goal->spent += first;
  goal->max_iterations -= first;
  TRY(solve_as_set_up(solver, solver->krylov, 1, &try));
  try.result->iterations += first;
  return SPARGO_SUCCESS;
}

/* A residual may stall at first, so no try is judged before half of the iterations expected of it.
 */
static struct pace pace_of(const spargo_solver *solver) {
  const double fewest = 8, most = 1e15;
  double budget = ladder_budget(&solver->ladder, solver->rung);
  if (!isfinite(budget)) return (struct pace){.budget = 0};
  struct cost cost = ladder_cost(&solver->ladder, solver->rung);
  budget = fmin(fmax(budget, fewest), most);
  double first_check = fmax(fmax(budget / 4, fmin(cost.iterations, budget) / 2), fewest);
  return (struct pace){.budget = (int64_t)budget, .next_check = (int64_t)first_check};
}

/* What the rung in use gets of a task, after so many iterations. */
static struct task plan_try(const spargo_solver *solver, struct task task, bool patient,
                            int64_t spent) {
  struct goal *goal = &task.goal;
  int64_t left = goal->max_iterations - spent;
  goal->spent = spent;
  goal->patience = patient ? 0 : ladder_patience(&solver->ladder, solver->rung);
  goal->max_iterations = goal->patience ? MINIMUM(left, MAXIMUM(left / 2, AMPLE_ITERATIONS)) : left;
  if (!patient) goal->pace = pace_of(solver);
  goal->yields_to_error = solver_may_widen(solver);
  /* A coupled system usually takes three times multigrid's iterations. */
  goal->slow_iterations = goal->yields_to_error && solver->root->contrast ? 150 : 50;
  return task;
}

/* Leaves the iterations of all tries in the result. */
static spargo_status end_try(spargo_solver *solver, const struct task *try) {
  TRY(go_on_in_double(solver, *try));
  describe_result(solver, try->result);
  try->result->iterations += try->goal.spent;
  return SPARGO_SUCCESS;
}

static spargo_status try_once(spargo_solver *solver, struct task task, bool patient,
                              int64_t spent) {
  struct task try = plan_try(solver, task, patient, spent);
  TRY(solve_as_set_up(solver, solver->krylov, 1, &try));
  return end_try(solver, &try);
}

/* The try that has come nearest. */
struct best {
  void *x;
  struct result result;
  int rung;
};

/* After the first try has failed. When the ladder ends, the best try goes on with no deadline. */
static spargo_status try_fallbacks(spargo_solver *solver, struct goal goal, const void *b, void *x,
                                   struct result *result) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  const struct situation *situation = &solver->ladder.situation;
  int64_t spent = result->iterations, rows = solver->op.rows->local_size;
  int64_t bytes = rows * type_size(solver->op.type);
  double rtol = goal.tolerances.rtol;
  struct best best = {.result = *result, .rung = solver->rung};
  TRY(ranks_agree(context, BACKEND_VALUES(&scratch, best.x, rows, solver->op.type)));
  context_copy(context, best.x, x, bytes);
  continue_from(result, &goal);
  for (bool last = false; !last && !is_final(solver, &goal, result);) {
    solver->settled_length = strlen(solver->tried);
    ladder_note_failure(&solver->ladder, solver->rung, result->reason, result->iterations_left);
    goal.tolerances.singular = situation->singular;
    int next = ladder_cheapest(&solver->ladder, NO_RUNG);
    last = next == NO_RUNG;
    if (spent >= goal.max_iterations) break;
    solver->exhausted = last;
    if (last && best.result.reason != STOP_STAGNATION && best.result.reason != STOP_LIMIT) break;
    if (last) next = best.rung;
    /* The x of a poor try may hold a huge null vector, which no later try would remove. */
    const struct accuracy *start = &best.result.accuracy;
    goal.has_guess = last || (start->residual[PLAIN] < 1e-3 && start->floor[SCALED] <= rtol);
    context_copy(context, x, best.x, bytes);
    if (next != solver->rung) TRY(solver_climb(solver, next, "auto moved on"));
    TRY(try_once(solver, (struct task){goal, b, x, result}, last, spent));
    spent = result->iterations;
    solver->exhausted = last && !is_final(solver, &goal, result);
    if (result->converged || is_below_floor(&goal, result)) return SPARGO_SUCCESS;
    if (!is_no_worse(&result->accuracy, start, rtol)) continue;
    best = (struct best){best.x, *result, solver->rung};
    context_copy(context, best.x, x, bytes);
  }
  if (goal.keeps_last) return SPARGO_SUCCESS;
  context_copy(context, x, best.x, bytes);
  result->accuracy = best.result.accuracy;
  result->error_estimate = best.result.error_estimate;
  if (result->reason == STOP_INTERRUPTED) return SPARGO_SUCCESS;
  if (situation->singular)
    result->reason = STOP_SINGULAR;
  else if (best.result.reason == STOP_ROUNDING)
    result->reason = STOP_ROUNDING;
  return SPARGO_SUCCESS;
}

static bool has_one_try(const spargo_solver *solver) {
  return !solver_chooses(solver) || ladder_cheapest(&solver->ladder, solver->rung) == NO_RUNG;
}

static spargo_status climb_ladder(spargo_solver *solver, const struct task *task,
                                  bool was_only_try) {
  if (was_only_try || is_final(solver, &task->goal, task->result) ||
      task->result->iterations >= task->goal.max_iterations)
    return SPARGO_SUCCESS;
  return try_fallbacks(solver, task->goal, task->b, task->x, task->result);
}

/* A set-up that was made for other values gets a few times the iterations that it used to need. */
static struct task plan_first_try(const spargo_solver *solver, struct task task) {
  struct goal *goal = &task.goal;
  if (!history_is_stale(solver)) return plan_try(solver, task, has_one_try(solver), goal->spent);
  int64_t most = MINIMUM(goal->spent + history_patience(solver, goal), goal->max_iterations);
  goal->keeps_last &= most == goal->max_iterations;
  goal->max_iterations = most;
  return plan_try(solver, task, true, goal->spent);
}

/* Then the solver starts over, and goes on from the best x so far. */
static spargo_status replace_stale(spargo_solver *solver, struct task task) {
  int64_t spent = task.result->iterations;
  if (ends_all_tries(&task.goal, task.result) || spent >= task.goal.max_iterations)
    return SPARGO_SUCCESS;
  solver->history.complaint = "the refreshed set-up did not converge in its usual iterations";
  TRY(solver_start_over(solver));
  continue_from(task.result, &task.goal);
  task.goal.has_guess = true;
  task.goal.identity_rows = solver->identity_rows;
  bool is_only_try = has_one_try(solver);
  TRY(try_once(solver, task, is_only_try, spent));
  return climb_ladder(solver, &task, is_only_try);
}

static spargo_status follow_first_try(spargo_solver *solver, const struct task *task,
                                      const struct task *try) {
  const struct goal *goal = &task->goal;
  const struct result *result = task->result;
  struct history *history = &solver->history;
  bool was_stale = history_is_stale(solver), was_only_try = has_one_try(solver);
  TRY(end_try(solver, try));
  TRY(was_stale ? replace_stale(solver, *task) : climb_ladder(solver, task, was_only_try));
  history->last_solve_failed =
      !result->converged && result->reason != STOP_INTERRUPTED && !is_below_floor(goal, result);
  /* The tries that this b has used up may be just right for the next. */
  if (solver->exhausted || (!ends_all_tries(goal, result) && result->reason != STOP_LIMIT &&
                            solver->rung != history->first_rung))
    history->complaint = "the last solve failed";
  return SPARGO_SUCCESS;
}

/* It goes on from its x, unless that may hold a huge null vector. */
static void leave_for_later(struct task *task) {
  struct goal *goal = &task->goal;
  const struct accuracy *x = &task->result->accuracy;
  continue_from(task->result, goal);
  goal->spent += task->result->iterations;
  goal->has_guess |= x->residual[PLAIN] < 1 && x->floor[SCALED] <= goal->tolerances.rtol;
}

static bool may_try_again(const struct task *task) {
  return !ends_all_tries(&task->goal, task->result) &&
         task->goal.spent + task->result->iterations < task->goal.max_iterations;
}

/* A solver that serves as a preconditioner may not allocate, so it stays where it is. */
spargo_status solver_solve_block(spargo_solver *solver, struct krylov *block, int count,
                                 struct task *tasks, bool *is_left) {
  struct task tries[BLOCK_COLUMNS] = {{.b = NULL}};
  if (tasks->goal.inner) return solve_as_set_up(solver, block, count, tasks);
  for (int k = 0; k < count; k++) tries[k] = plan_first_try(solver, tasks[k]);
  TRY(solve_as_set_up(solver, block, count, tries));
  /* Those that need nothing more come first, while the set-up is still the one that they had. */
  bool must_wait = false;
  for (int k = 0; k < count; k++) {
    is_left[k] = may_try_again(&tasks[k]);
    must_wait |= tasks[k].result->reason == STOP_INTERRUPTED;
    if (!is_left[k]) TRY(follow_first_try(solver, &tasks[k], &tries[k]));
  }
  for (int k = 0; k < count; k++) {
    int64_t setups = solver->setups, rung = solver->rung;
    if (is_left[k] && must_wait) {
      leave_for_later(&tasks[k]);
    } else if (is_left[k]) {
      is_left[k] = false;
      TRY(follow_first_try(solver, &tasks[k], &tries[k]));
      must_wait = solver->setups != setups || solver->rung != rung ||
                  tasks[k].result->reason == STOP_INTERRUPTED;
    }
  }
  return SPARGO_SUCCESS;
}
