/* The ways into a solver: a solve, and the applications of its operators. */
#include "base/solver/pooling.h"

#include "env/communication.h"
#include "env/plain_locale.h"

static spargo_status not_converged(const spargo_solver *solver) {
  PLAIN_LOCALE;
  char reason[SPARGO_TEXT_SIZE];
  choice_to_text(STOP_CHOICES, solver->result.reason, reason);
  return FAIL(SPARGO_NOT_CONVERGED,
              "not converged (%s) after %" PRId64 " iterations, at a relative residual of %.3g. %s",
              reason, solver->result.iterations, solver->result.accuracy.residual[PLAIN],
              solver->advice);
}

/* A function of the caller's may have changed this solver since an outer solve began. */
static spargo_status require_set_up(spargo_solver *solver) {
  return solver->is_set_up && !solver->has_new_settings ? SPARGO_SUCCESS : solver_prepare(solver);
}

spargo_status solver_precondition(void *owner, const struct request *request) {
  spargo_solver *solver = owner;
  if (solver_pools(solver)) return pooled_apply(solver, &solver->preconditioner, request);
  if (!solver->is_set_up) TRY(solver_prepare(solver));
  spargo_operator *op = preconditioner_of(solver);
  if (request->adjoint && solver->root && !solver->root->has_prepared_adjoint)
    TRY(operator_prepare(op, solver->op.type, true));
  return operator_apply(op, solver->op.type, *request);
}

static spargo_status solve_from_zero(spargo_solver *solver, bool inner,
                                     const struct request *request) {
  if (solver_pools(solver))
    return pooled_apply(solver, inner ? &solver->approximation : &solver->op, request);
  if (!context_of(solver)->only_queues) TRY(require_set_up(solver));
  if (!solver->krylov) return solver_precondition(solver, request);
  if (!inner && solver->history.complaint) TRY(solver_start_over(solver));
  TRY(solver_solve_request(solver, inner, request));
  return inner || solver->result.converged ? SPARGO_SUCCESS : not_converged(solver);
}

spargo_status solver_apply(void *owner, const struct request *request) {
  return solve_from_zero(owner, false, request);
}

spargo_status solver_approximate(void *owner, const struct request *request) {
  return solve_from_zero(owner, true, request);
}

void solver_release_buffers(void *owner) {
  for (const spargo_solver *solver = owner; solver;
       solver = solver->pooling ? solver->pooling->inner : NULL) {
    operator_release_buffers(solver->system);
    operator_release_buffers(solver->given_preconditioner);
  }
}

#define KEY(name, member, ...) FIELD_OF(struct result, member, name, __VA_ARGS__)

static const struct field column_fields[] = {
    KEY("converged", converged, FIELD_FLAG, .help = "The column's true residual passed."),
    KEY("reason", reason, FIELD_CHOICE, .choices = STOP_CHOICES, .help = "Why its solve stopped."),
    KEY("iterations", iterations, FIELD_INTEGER, .help = "Its iterations."),
    KEY("relative_residual", accuracy.residual[PLAIN], FIELD_REAL, .help = "Its |b - A x| / |b|."),
    KEY("scaled_residual", accuracy.residual[SCALED], FIELD_REAL,
        .help = "The same, with scaled rows."),
    KEY("rounding_floor", accuracy.floor[PLAIN], FIELD_REAL, .help = "The floor of its residual."),
    KEY("error_estimate", error_estimate, FIELD_REAL, .help = "Of its x's relative error."),
    {.key = NULL}};

static spargo_status start_columns(spargo_solver *solver, const spargo_vector *b,
                                   const spargo_vector *x) {
  const spargo_operator *op = &solver->op;
  TRY(vector_check_pair(b, "b", op->columns, x, "x", op->rows, op->type));
  arena_free(arena_of(solver), solver->columns);
  solver->columns = NULL;
  TRY(HOST_ARRAY(arena_of(solver), solver->columns, b->columns));
  for (struct column *column = solver->columns; column < solver->columns + b->columns; column++)
    column->report = (spargo_report){.fields = column_fields, .values = &column->result};
  return SPARGO_SUCCESS;
}

/* The monitor hears of the start again, and may end the set-up. */
spargo_status solver_poll(void *owner) {
  spargo_solver *solver = owner;
  spargo_context *context = context_of(solver);
  const struct monitor *monitor = &solver->monitor;
  int stops = false;
  if (monitor->function) {
    struct suspended suspended = context_suspend(context);
    stops = monitor->function(monitor->user, monitor->column, 0, 1) != 0;
    context_resume(context, suspended);
  }
  TRY(ranks_reduce(context, &stops, 1, MPI_INT, MPI_MAX));
  return stops ? FAIL(SPARGO_NOT_CONVERGED, "the monitor interrupted the set-up") : SPARGO_SUCCESS;
}

/* method=none. As with a product, the ranks agree once, on the arguments, and nothing waits for the
 * backend. A refusal meets the other ranks where they prepare the matrix. */
static spargo_status apply_once(spargo_solver *solver, const spargo_vector *b, spargo_vector *x) {
  spargo_context *context = context_of(solver);
  const spargo_operator *op = &solver->op;
  spargo_status refusal = vector_check_pair(b, "b", op->columns, x, "x", op->rows, op->type);
  if (refusal || !solver->system->matrix) TRY(ranks_agree(context, refusal));
  TRY(solver_prepare(solver));
  double start = seconds_now();
  TRY(operator_widen(&solver->preconditioner, b->columns));
  TRY(solver_precondition(solver, &(struct request){.x = b->data,
                                                    .y = x->data,
                                                    .columns = b->columns,
                                                    .x_stride = b->stride,
                                                    .y_stride = x->stride}));
  solver->result = unmeasured(STOP_APPLIED);
  solver->solve_seconds = seconds_now() - start;
  return context_check(context);
}

static void clear_result(spargo_solver *solver) {
  solver->result = (struct result){.converged = false};
  solver->column_count = 0;
  *solver->advice = 0;
}

spargo_status solver_start_columns(spargo_solver *solver, const spargo_vector *b,
                                   const spargo_vector *x) {
  clear_result(solver);
  if (solver->pooling && solver->pooling->inner) clear_result(solver->pooling->inner);
  return ranks_agree(context_of(solver), start_columns(solver, b, x));
}

spargo_status solver_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                           bool has_guess) {
  if (solver_named_kind(solver, METHOD_SLOT) == &none_kind && !solver_pools(solver) &&
      !solver->is_least_squares) {
    clear_result(solver);
    return apply_once(solver, b, x);
  }
  TRY(solver_start_columns(solver, b, x));
  if (solver_pools(solver)) {
    spargo_status status = pooled_solve(solver, b, x, has_guess, false);
    solver_release_buffers(solver);
    return status;
  }
  spargo_status status = ranks_agree(
      context_of(solver), (solver->is_least_squares ? least_squares_solve : solver_solve_columns)(
                              solver, b, x, has_guess));
  solver_release_buffers(solver);
  return status || solver->result.converged ? status : not_converged(solver);
}

spargo_status solver_apply_to_vector(void *owner, const spargo_vector *b, spargo_vector *x) {
  return solver_solve(owner, b, x, false);
}

spargo_status spargo_solver_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  return solver_solve(solver, b, x, solver->settings.guess == GUESS_GIVEN);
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
