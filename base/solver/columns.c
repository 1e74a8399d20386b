/* Solves for a call's columns, a block at a time. */
#include "base/solver/solver.h"

#include "base/krylov/null_space.h"
#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <string.h>

static struct goal goal_of(const spargo_solver *solver) {
  const struct solver_settings *settings = &solver->settings;
  bool automatic = settings->rtol == AUTOMATIC;
  return (struct goal){.tolerances = {.rtol = solver_rtol(solver),
                                      .atol = settings->atol,
                                      .epsilon = type_epsilon(solver->op.type),
                                      .automatic = automatic,
                                      .plain_only = !settings->scaled_test,
                                      .contrast = solver->couplings.contrast,
                                      .of_guess = {INFINITY, INFINITY}},
                       .max_iterations = settings->max_iterations,
                       .keeps_last = settings->on_failure == ON_FAILURE_LAST,
                       .null_space = solver->null_space ? solver->null_space : solver->constants,
                       .row_sizes = solver->row_sizes,
                       .identity_rows = solver->identity_rows};
}

/* Leaves the guess, or zero, and measures it. */
static spargo_status give_up(spargo_solver *solver, struct task task, enum stop reason) {
  struct result *result = task.result;
  task.goal.max_iterations = 0;
  task.goal.tolerances.inconsistency = 0;
  if (reason == STOP_INCONSISTENT) task.goal.null_space = NULL;
  TRY(krylov_solve(solver->krylov, 1, &task));
  result->iterations = task.goal.spent;
  if (result->reason == STOP_NON_FINITE || (result->converged && reason == STOP_INTERRUPTED))
    return SPARGO_SUCCESS;
  result->reason = (int)reason;
  result->converged = false;
  return SPARGO_SUCCESS;
}

/* Ends a task whose b no x can match, or has it solve for the part that one can. As a
 * preconditioner, a solver must give its best whatever b is. */
static spargo_status check_consistency(spargo_solver *solver, struct task *task, bool *has_ended) {
  const struct goal *goal = &task->goal;
  struct tolerances *tolerances = &task->goal.tolerances;
  *has_ended = false;
  if (!goal->null_space) return SPARGO_SUCCESS;
  double whole, unreachable;
  TRY(null_space_split(solver->krylov, goal->null_space, task->b, &whole, &unreachable));
  if (goal->inner || solver->settings.inconsistent == INCONSISTENT_PROJECT) {
    task->b = goal->null_space->projected;
    /* What projecting leaves of a b that is all unreachable is rounding. */
    tolerances->atol = fmax(tolerances->atol, tolerances->epsilon * unreachable / 4);
  } else if (unreachable > 0) {
    tolerances->inconsistency = unreachable / fmax(tolerances->rtol * whole, tolerances->atol);
    /* A named rtol may be below the rounding of b. That is for the floor to say. */
    if (tolerances->inconsistency >= 1 && unreachable <= tolerances->epsilon * whole)
      tolerances->inconsistency = 0;
  }
  *has_ended = tolerances->inconsistency >= 1;
  return *has_ended ? give_up(solver, *task, STOP_INCONSISTENT) : SPARGO_SUCCESS;
}

spargo_status solver_solve_request(spargo_solver *solver, bool inner,
                                   const struct request *request) {
  struct task task = {goal_of(solver), request->x, request->y, &solver->result};
  struct goal goal = task.goal;
  bool has_ended;
  if (inner) {
    task.goal.inner = task.goal.tolerances.plain_only = true;
    task.goal.null_space = solver->null_space;
  }
  TRY(check_consistency(solver, &task, &has_ended));
  if (!has_ended) TRY(solver_solve_block(solver, solver->krylov, 1, &task, &(bool){false}));
  if (!inner) solver_advise(solver, &goal, &solver->result);
  return SPARGO_SUCCESS;
}

/* The larger, or a NaN. */
static double worse(double a, double b) { return a > b || a != a ? a : b; }

/* The reason is that of the first column that failed, unless the solve was interrupted. */
static bool decides_reason(const struct result *worst, const struct result *column) {
  return worst->converged || column->reason == STOP_INTERRUPTED;
}

void solver_take_worse(struct result *worst, const struct result *column) {
  if (decides_reason(worst, column)) worst->reason = column->reason;
  worst->converged &= column->converged;
  worst->iterations = MAXIMUM(worst->iterations, column->iterations);
  worst->together = MAXIMUM(worst->together, column->together);
  for (int norm = 0; norm < NORMS; norm++) {
    struct accuracy *x = &worst->accuracy;
    x->residual[norm] = worse(x->residual[norm], column->accuracy.residual[norm]);
    x->floor[norm] = worse(x->floor[norm], column->accuracy.floor[norm]);
  }
  worst->error_estimate = worse(worst->error_estimate, column->error_estimate);
  worst->condition = worse(worst->condition, column->condition);
}

/* Before a block, with `more` to solve in this call. */
static spargo_status reconsider(spargo_solver *solver, int more) {
  if (solver->history.complaint) return solver_start_over(solver);
  int better = solver->settings.reuse == REUSE_KEEP
                   ? NO_RUNG
                   : ladder_better_for_many(&solver->ladder, solver->rung, more);
  if (better == NO_RUNG) return SPARGO_SUCCESS;
  solver->ladder.rungs[better].regret = ladder_cost(&solver->ladder, better).setup;
  solver->settled_length = strlen(solver->tried);
  return solver_climb(solver, better, "many solves repay a dearer set-up");
}

/* The columns of a call that are under way, and those that have ended. */
struct work {
  struct goal goal;
  const spargo_vector *b;
  spargo_vector *x;
  int next, count;
  struct task tasks[BLOCK_COLUMNS];
  bool is_interrupted;
  int advised; /* the column whose result `advice` is for */
};

static void take_column(spargo_solver *solver, struct work *work) {
  int column = work->next++;
  struct task *task = &work->tasks[work->count++];
  *task = (struct task){work->goal, vector_column(work->b, column), vector_column(work->x, column),
                        &solver->columns[column].result};
  task->goal.monitor.column = column;
}

/* The advice depends on the set-up, so it is written while that is the column's own. It is for the
 * column that decides the reason of all. */
static void end_column(spargo_solver *solver, struct work *work, const struct task *task) {
  const struct result *advised = &solver->columns[MAXIMUM(work->advised, 0)].result;
  int column = task->goal.monitor.column;
  bool is_interrupted = task->result->reason == STOP_INTERRUPTED;
  if (work->advised < 0 || decides_reason(advised, task->result) ||
      (!work->is_interrupted && !task->result->converged && column < work->advised)) {
    solver_advise(solver, &work->goal, task->result);
    work->advised = column;
  }
  work->is_interrupted |= is_interrupted;
}

/* The first solve shows whether a cheap set-up will do for the rest. */
static int columns_wanted(const spargo_solver *solver, int left) {
  if (solver->settings.reuse != REUSE_KEEP && ladder_is_on_trial(&solver->ladder, solver->rung))
    return 1;
  int blocks = DIVIDE_UP(left, (int)solver->settings.columns_together);
  return DIVIDE_UP(left, blocks);
}

static spargo_status solve_block(spargo_solver *solver, struct work *work) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  int left = work->count + work->b->columns - work->next, count = 0, places[BLOCK_COLUMNS];
  solver->monitor.column = work->count ? work->tasks->goal.monitor.column : work->next;
  TRY(reconsider(solver, left));
  int wanted = columns_wanted(solver, left);
  struct krylov *block;
  TRY(krylov_widen(solver->krylov, wanted, &block));
  wanted = MINIMUM(wanted, block->most_columns);
  while (work->count < wanted) take_column(solver, work);

  struct task tasks[BLOCK_COLUMNS];
  bool has_ended[BLOCK_COLUMNS] = {false}, is_left[BLOCK_COLUMNS] = {false};
  for (int k = 0; k < wanted; k++) {
    struct task *task = &tasks[count];
    *task = work->tasks[k];
    task->goal.identity_rows = solver->identity_rows;
    TRY(check_consistency(solver, task, &has_ended[k]));
    if (has_ended[k]) continue;
    if (task->b != work->tasks[k].b && k + 1 < wanted) /* the next projection needs its room */
      TRY(ranks_agree(context, array_duplicate(&scratch, MEMORY_BACKEND, task->b,
                                               solver->op.rows->local_size,
                                               type_size(solver->op.type), &task->b)));
    places[count++] = k;
  }
  if (count) TRY(solver_solve_block(solver, block, count, tasks, is_left));
  for (int k = 0; k < count; k++) {
    work->tasks[places[k]].goal = tasks[k].goal;
    has_ended[places[k]] = !is_left[k];
  }
  int kept = 0;
  for (int k = 0; k < work->count; k++)
    if (has_ended[k])
      end_column(solver, work, &work->tasks[k]);
    else
      work->tasks[kept++] = work->tasks[k];
  work->count = kept;
  return SPARGO_SUCCESS;
}

/* Once the monitor has ended a set-up, there is nothing left to measure a column with. */
static spargo_status interrupt_columns(spargo_solver *solver, struct work *work, bool measures) {
  if (!work->count) take_column(solver, work);
  for (struct task *task = work->tasks; task < work->tasks + work->count; task++) {
    task->goal.has_guess |= task->result->iterations > 0;
    if (measures) {
      TRY(give_up(solver, *task, STOP_INTERRUPTED));
    } else if (!task->result->converged) {
      if (!task->goal.has_guess)
        MAP(context_of(solver), fill, solver->op.type, solver->op.rows->local_size,
            .vectors = {task->x});
      *task->result = unmeasured(STOP_INTERRUPTED);
    }
    end_column(solver, work, task);
  }
  work->count = 0;
  return SPARGO_SUCCESS;
}

spargo_status solver_solve_columns(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                   bool has_guess) {
  spargo_context *context = context_of(solver);
  solver->monitor.column = 0;
  spargo_status status = ranks_agree(context, solver_prepare(solver));
  if (status != SPARGO_NOT_CONVERGED) TRY(status);
  PHASE(context, "solve", 0);
  double start = seconds_now();
  struct work work = {.goal = goal_of(solver), .b = b, .x = x, .advised = -1};
  solver->asked_to_stop = false;
  work.goal.has_guess = has_guess;
  work.goal.monitor = solver->monitor;
  work.goal.monitor.asked = &solver->asked_to_stop;
  while (work.count || work.next < b->columns) {
    status = solver->is_set_up && !work.is_interrupted ? solve_block(solver, &work)
                                                       : SPARGO_NOT_CONVERGED;
    if (status == SPARGO_NOT_CONVERGED)
      status = interrupt_columns(solver, &work, solver->is_set_up && work.is_interrupted);
    TRY(status);
  }
  struct result worst = {.converged = true};
  for (int i = 0; i < b->columns; i++) solver_take_worse(&worst, &solver->columns[i].result);
  TRY(context_wait(context));
  solver->result = worst;
  solver->column_count = b->columns;
  solver->solve_seconds = seconds_now() - start;
  if (context->settings.profile) solver->method_summary.apply_seconds += solver->solve_seconds;
  return SPARGO_SUCCESS;
}
