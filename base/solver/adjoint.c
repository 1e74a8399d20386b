/* Solves with A^H and A^T. A twin solver has the adjoint system, and applies the adjoint of this
 * one's preconditioner, so it needs no set-up of its own. */
#include "base/solver/pooling.h"

#include "base/krylov/null_space.h"
#include "env/communication.h"

#include <string.h>

struct adjoint_view {
  struct object object;
  spargo_operator op, *inner;
};

static spargo_status prepare_view(void *owner, bool adjoint) {
  struct adjoint_view *view = owner;
  TRY(operator_prepare(view->inner, view->op.type, !adjoint));
  view->op.version = view->inner->version;
  view->op.only_queues = view->inner->only_queues;
  view->op.varies = view->inner->varies;
  return SPARGO_SUCCESS;
}

static spargo_status widen_view(void *owner, int columns) {
  return operator_widen(((struct adjoint_view *)owner)->inner, columns);
}

static spargo_status apply_view(void *owner, const struct request *request) {
  const struct adjoint_view *view = owner;
  struct request flipped = *request;
  flipped.adjoint = !request->adjoint;
  return operator_apply(view->inner, view->op.type, flipped);
}

static void finalize_view(void *object) {
  struct adjoint_view *view = object;
  operator_keep(&view->inner, NULL);
  operator_finalize(&view->op);
}

static spargo_status create_view(spargo_operator *inner, spargo_type type,
                                 struct adjoint_view **view) {
  static const struct operator_calls plain = {.prepare = prepare_view, .apply = apply_view};
  static const struct operator_calls wide = {
      .prepare = prepare_view, .widen = widen_view, .apply = apply_view};
  spargo_context *context = context_of(inner->owner);
  TRY(ranks_agree(context, object_create(context, sizeof **view, finalize_view, view)));
  operator_keep(&(*view)->inner, inner);
  TRY(operator_initialize(&(*view)->op, inner->calls->widen ? &wide : &plain, *view, inner->columns,
                          inner->rows, type));
  (*view)->op.most_columns = ANY_COLUMNS;
  return prepare_view(*view, false);
}

static spargo_status copy_basis(const spargo_solver *solver, const struct basis *basis,
                                spargo_vector **copy) {
  spargo_context *context = context_of(solver);
  spargo_type type = solver->op.type;
  TRY(ranks_agree(context, vector_create(solver->op.rows, type, basis->count, copy)));
  for (int k = 0; k < basis->count; k++)
    context_copy(context, vector_column(*copy, k), basis->vectors[k],
                 solver->op.rows->local_size * type_size(type));
  return SPARGO_SUCCESS;
}

static spargo_status swap_null_spaces(const spargo_solver *solver) {
  spargo_vector *right RELEASED = NULL, *left RELEASED = NULL;
  if (!solver->null_space) return SPARGO_SUCCESS;
  TRY(copy_basis(solver, &solver->null_space->left, &right));
  TRY(copy_basis(solver, &solver->null_space->right, &left));
  return spargo_solver_set_null_space(solver->twin, right, left);
}

static spargo_status let_twin_set_up(const spargo_solver *solver) {
  spargo_matrix *given = solver->given_matrix;
  if (given) TRY(matrix_or_adjoint(given, true, &given));
  solver_take_hints(solver->twin, solver->hints);
  TRY(spargo_solver_set_preconditioner_matrix(solver->twin, given));
  return spargo_solver_set_preconditioner(solver->twin, NULL);
}

static spargo_status create_twin(spargo_solver *solver) {
  spargo_matrix *matrix = solver->system->matrix;
  struct adjoint_view *system RELEASED = NULL, *preconditioner RELEASED = NULL;
  TRY(matrix ? matrix_or_adjoint(matrix, true, &matrix)
             : create_view(solver->system, solver->op.type, &system));
  TRY(spargo_solver_create(matrix ? &matrix->op : &system->op, NULL, &solver->twin));
  TRY(swap_null_spaces(solver));
  spargo_status status = create_view(preconditioner_of(solver), solver->op.type, &preconditioner);
  if (status == SPARGO_UNSUPPORTED && solver->root) return let_twin_set_up(solver);
  TRY(status);
  return spargo_solver_set_preconditioner(solver->twin, &preconditioner->op);
}

static spargo_status solve_on_twin(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                   bool has_guess) {
  spargo_solver *twin = solver->twin;
  twin->monitor = solver->monitor;
  TRY(ranks_agree(context_of(solver), solver_take_settings(twin, &solver->asked)));
  spargo_status status = solver_solve(twin, b, x, has_guess);
  if (status != SPARGO_NOT_CONVERGED) TRY(status);
  solver->result = twin->result;
  solver->column_count = twin->column_count;
  solver->solve_seconds = twin->solve_seconds;
  memcpy(solver->advice, twin->advice, sizeof solver->advice);
  for (int k = 0; k < twin->column_count; k++) solver->columns[k].result = twin->columns[k].result;
  return status;
}

static spargo_status find_if_self_adjoint(const spargo_solver *solver, bool *is_so) {
  spargo_matrix *matrix = solver->system->matrix;
  *is_so = false;
  if (!matrix || solver_named_kind(solver, METHOD_SLOT) == &none_kind) return SPARGO_SUCCESS;
  TRY(matrix_inspect(matrix));
  *is_so = matrix->properties.hermitian_to_rounding;
  return SPARGO_SUCCESS;
}

static spargo_status solve_adjoint(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                   bool has_guess) {
  spargo_context *context = context_of(solver);
  bool is_self_adjoint;
  if (solver->is_least_squares)
    return FAIL(SPARGO_UNSUPPORTED, "a least-squares solver has no transpose");
  TRY(solver_start_columns(solver, b, x));
  if (solver_pools(solver)) return pooled_solve(solver, b, x, has_guess, true);
  TRY(solver_prepare(solver));
  TRY(find_if_self_adjoint(solver, &is_self_adjoint));
  if (is_self_adjoint) return solver_solve(solver, b, x, has_guess);
  spargo_status status = solver->twin ? SPARGO_SUCCESS : ranks_agree(context, create_twin(solver));
  if (status) object_destroy(&solver->twin);
  TRY(status);
  status = solve_on_twin(solver, b, x, has_guess);
  /* auto's first choice may be all that has been set up, and the twin can then go on to the rest.
   */
  bool may_move_on = solver->root && !solver_named_kind(solver, PRECOND_SLOT) &&
                     solver->twin->given_preconditioner &&
                     solver->result.reason != STOP_INTERRUPTED;
  if (status != SPARGO_NOT_CONVERGED || !may_move_on) return status;
  TRY(let_twin_set_up(solver));
  return solve_on_twin(solver, b, x, has_guess);
}

spargo_status solver_solve_adjoint(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                   bool has_guess) {
  return ranks_agree(context_of(solver), solve_adjoint(solver, b, x, has_guess));
}

static void conjugate_columns(const spargo_vector *source, spargo_vector *target) {
  for (int k = 0; k < source->columns; k++)
    MAP(context_of(source), multiply_conjugate, source->type, source->layout->local_size,
        .vectors = {vector_column(target, k), NULL, vector_column(source, k)});
}

/* A^T x = b is A^H conj(x) = conj(b). */
static spargo_status solve_transposed(spargo_solver *solver, const spargo_vector *b,
                                      spargo_vector *x, bool has_guess) {
  spargo_vector *conjugated RELEASED = NULL;
  TRY(solver_start_columns(solver, b, x));
  TRY(ranks_agree(context_of(solver), vector_create(b->layout, b->type, b->columns, &conjugated)));
  conjugate_columns(b, conjugated);
  conjugate_columns(x, x);
  spargo_status status = solver_solve_adjoint(solver, conjugated, x, has_guess);
  conjugate_columns(x, x);
  return status;
}

static spargo_status check_transpose(spargo_context *context, spargo_transpose transpose) {
  REQUIRE((unsigned)transpose <= SPARGO_CONJUGATE_TRANSPOSE, "`transpose` cannot be %d", transpose);
  int chosen = 1 << transpose;
  TRY(ranks_reduce(context, &chosen, 1, MPI_INT, MPI_BOR));
  REQUIRE(chosen == 1 << transpose, "the ranks give different values of `transpose`");
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_solve_transposed(spargo_solver *solver, spargo_transpose transpose,
                                             const spargo_vector *b, spargo_vector *x) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  bool has_guess = solver->settings.guess == GUESS_GIVEN;
  TRY(ranks_agree(context_of(solver), check_transpose(context_of(solver), transpose)));
  if (transpose == SPARGO_NO_TRANSPOSE) return solver_solve(solver, b, x, has_guess);
  bool conjugates = transpose == SPARGO_TRANSPOSE && type_is_complex(solver->op.type);
  return (conjugates ? solve_transposed : solver_solve_adjoint)(solver, b, x, has_guess);
}
