#include "base/solver/pooling.h"

#include "env/communication.h"

static void finalize(void *object) {
  const struct pooling *pooling = object;
  object_release(pooling->inner);
  object_release(pooling->system);
  object_release(pooling->given);
  object_release(pooling->layout);
  object_release(pooling->hints);
  object_release(pooling->null_space);
}

static spargo_status start(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  TRY(object_create(context, sizeof *solver->pooling, finalize, &solver->pooling));
  struct pooling *pooling = solver->pooling;
  TRY(layout_pool(solver->op.rows, &pooling->layout));
  TRY(pooled_matrix_create(solver->system->matrix, pooling->layout, pooling->layout,
                           &pooling->system));
  TRY(ON_LEADERS(context,
                 spargo_solver_create(&pooling->system->matrix->op, NULL, &pooling->inner)));
  if (pooling->inner) pooling->inner->setups = solver->setups;
  return SPARGO_SUCCESS;
}

static bool is_copy_of(const struct pooled_matrix *pooled, const spargo_matrix *matrix) {
  return pooled ? pooled->source == matrix && pooled->assemblies == matrix->assemblies : !matrix;
}

static spargo_status send_given_matrix(const spargo_solver *solver) {
  struct pooling *pooling = solver->pooling;
  spargo_matrix *given = solver->given_matrix;
  if (given) TRY(ranks_agree(context_of(solver), matrix_check_assembled(given)));
  if (pooling->given && pooling->given->source == given)
    return pooled_matrix_refresh(pooling->given);
  object_destroy(&pooling->given);
  if (given) TRY(pooled_matrix_create(given, pooling->layout, pooling->layout, &pooling->given));
  return ON_LEADERS(context_of(solver), spargo_solver_set_preconditioner_matrix(
                                            pooling->inner, given ? pooling->given->matrix : NULL));
}

static spargo_status send_changes(spargo_solver *solver) {
  double began = seconds_now();
  if (!solver->pooling) TRY(start(solver));
  struct pooling *pooling = solver->pooling;
  bool has_values = !is_copy_of(pooling->system, solver->system->matrix),
       has_given = !is_copy_of(pooling->given, solver->given_matrix);
  bool has_hints = pooling->hints != solver->hints,
       has_null_space = pooling->null_space != solver->null_space;
  if (has_values) TRY(pooled_matrix_refresh(pooling->system));
  if (has_given) TRY(send_given_matrix(solver));
  if (has_hints) TRY(pooled_send_hints(solver));
  if (has_null_space) TRY(pooled_send_null_space(solver));
  TRY(ON_LEADERS(context_of(solver), solver_take_settings(pooling->inner, &solver->asked)));
  if (!solver->is_set_up || solver->has_new_settings || has_values || has_given)
    pooling->seconds = seconds_now() - began;
  solver->has_new_settings = false;
  return SPARGO_SUCCESS;
}

/* Copies that failed half way are dropped, so that the next call starts again. */
static spargo_status update_copies(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  TRY(solver_check_inputs(solver));
  TRY(ranks_agree(context, matrix_check_assembled(solver->system->matrix)));
  spargo_status status = ranks_agree(context, send_changes(solver));
  if (!status) return SPARGO_SUCCESS;
  object_destroy(&solver->pooling);
  solver_forget(solver);
  return status;
}

/* What a leader's monitor hears, which it passes on. */
struct call {
  int column; /* negative once the leader's work is done */
  int64_t iteration;
  double residual;
};

/* Returns whether any of the pool's monitors asks to stop. */
static int hear(const spargo_solver *solver, struct call *call) {
  spargo_context *context = context_of(solver);
  MPI_Comm members = context->pool->members;
  int stops = false;
  if (MPI_Bcast(call, sizeof *call, MPI_BYTE, 0, members)) call->column = -1;
  if (call->column < 0) return true;
  if (solver->monitor.function) {
    struct suspended suspended = context_suspend(context);
    stops = solver->monitor.function(solver->monitor.user, call->column, call->iteration,
                                     call->residual) != 0;
    context_resume(context, suspended);
  }
  return MPI_Allreduce(MPI_IN_PLACE, &stops, 1, MPI_INT, MPI_MAX, members) || stops;
}

static int pass_on(void *solver, int column, int64_t iteration, double residual) {
  return hear(solver, &(struct call){column, iteration, residual});
}

typedef spargo_status leaders_work(spargo_solver *inner, const void *argument);

/* The leaders work, and the other ranks only serve their monitors meanwhile. All get the outcome
 * and the reports. */
static spargo_status lead(spargo_solver *solver, leaders_work work, const void *argument) {
  spargo_context *context = context_of(solver);
  spargo_solver *inner = solver->pooling->inner;
  bool is_monitored = solver->monitor.function;
  TRY(ranks_reduce(context, &is_monitored, 1, MPI_C_BOOL, MPI_LOR));
  spargo_status status = SPARGO_SUCCESS;
  if (inner) {
    inner->monitor = (struct monitor){.function = is_monitored ? pass_on : NULL, solver};
    status = work(inner, argument);
  }
  struct call call = {.column = inner ? -1 : 0};
  if (is_monitored && inner) hear(solver, &call);
  while (is_monitored && call.column >= 0) hear(solver, &call);
  status = pool_agree(context, status);
  struct error error = *error_of_thread();
  TRY(ranks_agree(context, pooled_share_reports(solver)));
  *error_of_thread() = error;
  return status;
}

static spargo_status make_call(spargo_solver *inner, const void *call) {
  return (*(spargo_status(*const *)(spargo_solver *))call)(inner);
}

spargo_status pooled_set_up(spargo_solver *solver, spargo_status (*call)(spargo_solver *inner)) {
  TRY(update_copies(solver));
  return lead(solver, make_call, (const void *)&call);
}

/* A request's vectors, and on a leader their pooled copies. */
struct errand {
  struct request request;
  spargo_vector *input, *output;
  bool has_guess;
  ptrdiff_t operator_offset; /* in a solver */
};

static spargo_status create_vectors(const struct pooling *pooling, struct errand *errand) {
  spargo_type type = pooling->inner->op.type;
  TRY(vector_create(pooling->layout, type, errand->request.columns, &errand->input));
  return vector_create(pooling->layout, type, errand->request.columns, &errand->output);
}

static spargo_status move_columns(const spargo_solver *solver, bool gathers, int columns,
                                  const void *own, int64_t stride, const spargo_vector *pooled) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  spargo_type type = solver->op.type;
  struct shared_array *arrays;
  TRY(HOST_ARRAY(&scratch, arrays, columns));
  for (int k = 0; k < columns; k++)
    arrays[k] = (struct shared_array){element_at(own, type, k * stride),
                                      pooled ? vector_column(pooled, k) : NULL,
                                      solver->op.rows->local_size * type_size(type)};
  return (gathers ? pool_gather : pool_scatter)(context, columns, arrays);
}

/* A solve that has not converged gives its x too. */
static spargo_status run(spargo_solver *solver, leaders_work work, struct errand *errand) {
  const struct request *request = &errand->request;
  double began = seconds_now();
  TRY(ON_LEADERS(context_of(solver), create_vectors(solver->pooling, errand)));
  TRY(move_columns(solver, true, request->columns, request->x, request->x_stride, errand->input));
  if (errand->has_guess)
    TRY(move_columns(solver, true, request->columns, request->y, request->y_stride,
                     errand->output));
  double moving = seconds_now() - began;
  spargo_status status = lead(solver, work, errand);
  if (status != SPARGO_NOT_CONVERGED) TRY(status);
  began = seconds_now();
  TRY(move_columns(solver, false, request->columns, request->y, request->y_stride, errand->output));
  solver->solve_seconds += moving + seconds_now() - began;
  return status;
}

static spargo_status run_errand(spargo_solver *solver, leaders_work work, struct errand errand) {
  spargo_status status = ranks_agree(context_of(solver), run(solver, work, &errand));
  object_release(errand.input);
  object_release(errand.output);
  return status;
}

static spargo_status solve(spargo_solver *inner, const void *argument) {
  const struct errand *errand = argument;
  return (errand->request.adjoint ? solver_solve_adjoint : solver_solve)(
      inner, errand->input, errand->output, errand->has_guess);
}

spargo_status pooled_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                           bool has_guess, bool adjoint) {
  TRY(update_copies(solver));
  struct request request = {
      b->data,           x->data, b->columns, .x_stride = b->stride, .y_stride = x->stride,
      .adjoint = adjoint};
  return run_errand(solver, solve, (struct errand){request, .has_guess = has_guess});
}

static spargo_status apply(spargo_solver *inner, const void *argument) {
  const struct errand *errand = argument;
  const spargo_vector *x = errand->input, *y = errand->output;
  spargo_operator *op = (spargo_operator *)((char *)inner + errand->operator_offset);
  TRY(operator_widen(op, x->columns));
  return operator_apply(op, x->type,
                        (struct request){x->data, y->data, x->columns, x->stride, y->stride,
                                         .adjoint = errand->request.adjoint});
}

spargo_status pooled_apply(spargo_solver *solver, const spargo_operator *op,
                           const struct request *request) {
  if (!solver->is_set_up || solver->has_new_settings) TRY(update_copies(solver));
  struct errand errand = {*request, .operator_offset = (const char *)op - (const char *)solver};
  errand.request.columns = MAXIMUM(request->columns, 1);
  return run_errand(solver, apply, errand);
}
