/* Gives the leaders' solver the hints and the null space of the caller's. */
#include "base/solver/pooling.h"

#include "base/krylov/null_space.h"
#include "env/communication.h"

/* `pooled` is the address of a pointer, which only a leader sets. */
static spargo_status gather_rows(const spargo_solver *solver, struct hints *holder, const void *own,
                                 int64_t row_bytes, void *pooled) {
  if (holder)
    TRY(arena_allocate(arena_of(holder), MEMORY_BACKEND, solver->pooling->layout->local_size,
                       row_bytes, pooled));
  return pool_gather(context_of(solver), 1,
                     &(struct shared_array){(void *)own, holder ? *(void **)pooled : NULL,
                                            solver->op.rows->local_size * row_bytes});
}

/* Null `rows` stand for those of the matrix's columns. */
static spargo_status gather_matrix(const spargo_matrix *own, spargo_layout *rows,
                                   spargo_matrix **copy) {
  spargo_layout *columns RELEASED = NULL;
  struct pooled_matrix *pooled RELEASED = NULL;
  if (!own) return SPARGO_SUCCESS;
  TRY(layout_pool(own->op.columns, &columns));
  TRY(pooled_matrix_create(own, rows ? rows : columns, columns, &pooled));
  *copy = object_retain(pooled->matrix);
  return SPARGO_SUCCESS;
}

/* `holder` is null but on a leader. */
static spargo_status gather_hints(const spargo_solver *solver, struct hints *holder) {
  const struct hints *own = solver->hints;
  struct hints unused = {.axes = 0}, *pooled = holder ? holder : &unused;
  spargo_type type = solver->op.type;
  pooled->near_null_count = own->near_null_count;
  pooled->block_size = own->block_size;
  pooled->field_count = own->field_count;
  pooled->axes = own->axes;
  pooled->fields_alternate = own->fields_alternate && own->field_count &&
                             solver->op.rows->local_size % own->field_count == 0;
  TRY(ranks_reduce(context_of(solver), &pooled->fields_alternate, 1, MPI_C_BOOL, MPI_LAND));
  if (own->near_null_count)
    TRY(gather_rows(solver, holder, own->near_null_space,
                    own->near_null_count * type_size(type_widened(type)),
                    (void *)&pooled->near_null_space));
  if (own->field_count)
    TRY(gather_rows(solver, holder, own->fields, sizeof *own->fields, (void *)&pooled->fields));
  for (int axis = 0; axis < own->axes; axis++)
    TRY(gather_rows(solver, holder, own->half_edges[axis], type_size(type),
                    (void *)&pooled->half_edges[axis]));
  TRY(gather_matrix(own->gradient, solver->pooling->layout, &pooled->gradient));
  return gather_matrix(own->schur_complement, NULL, &pooled->schur_complement);
}

spargo_status pooled_send_hints(const spargo_solver *solver) {
  struct pooling *pooling = solver->pooling;
  struct hints *pooled RELEASED = NULL;
  if (solver->hints && pooling->inner) TRY(hints_create(context_of(pooling->inner), &pooled));
  if (solver->hints) TRY(gather_hints(solver, pooled));
  if (pooling->inner) solver_take_hints(pooling->inner, pooled);
  object_release(pooling->hints);
  pooling->hints = object_retain(solver->hints);
  return SPARGO_SUCCESS;
}

static spargo_status gather_basis(const spargo_solver *solver, const struct basis *basis,
                                  spargo_vector **pooled) {
  spargo_context *context = context_of(solver);
  int64_t bytes = solver->op.rows->local_size * type_size(solver->op.type);
  TRY(ON_LEADERS(context,
                 vector_create(solver->pooling->layout, solver->op.type, basis->count, pooled)));
  for (int k = 0; k < basis->count; k++)
    TRY(pool_gather(context, 1,
                    &(struct shared_array){basis->vectors[k],
                                           *pooled ? vector_column(*pooled, k) : NULL, bytes}));
  return SPARGO_SUCCESS;
}

spargo_status pooled_send_null_space(const spargo_solver *solver) {
  struct pooling *pooling = solver->pooling;
  const struct null_space *space = solver->null_space;
  spargo_vector *right RELEASED = NULL, *left RELEASED = NULL;
  if (space) TRY(gather_basis(solver, &space->right, &right));
  if (space && space->left.vectors != space->right.vectors)
    TRY(gather_basis(solver, &space->left, &left));
  TRY(ON_LEADERS(context_of(solver), spargo_solver_set_null_space(pooling->inner, right, left)));
  object_release(pooling->null_space);
  pooling->null_space = object_retain(space);
  return SPARGO_SUCCESS;
}
