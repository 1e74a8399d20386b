/* Passes on null spaces, near-null spaces and coordinates, whenever they are new. */
#include "adapter.h"

/* Sets `changed` if the space is not the one that `known` names, which it then does. */
static PetscErrorCode note_space(MatNullSpace space, PetscObjectId *known, bool *changed) {
  PetscObjectId id = 0;
  if (space) PetscCall(PetscObjectGetId((PetscObject)space, &id));
  *changed |= id != *known;
  *known = id;
  return 0;
}

/* Leaves `columns` null for no space, or an empty one. */
static PetscErrorCode copy_space(const struct adapter *adapter, MatNullSpace space,
                                 spargo_vector **columns) {
  PetscBool has_constant = PETSC_FALSE;
  PetscInt count = 0, rows;
  const Vec *vectors = NULL;
  if (space) PetscCall(MatNullSpaceGetVecs(space, &has_constant, &count, &vectors));
  if (!count && !has_constant) return 0;
  PetscScalar *all;
  PetscCall(MatGetLocalSize(adapter->system.original, &rows, NULL));
  PetscCall(PetscMalloc1((size_t)rows * (size_t)(count + has_constant), &all));
  for (PetscInt k = 0; k < count; k++) {
    const PetscScalar *values;
    PetscCall(VecGetArrayRead(vectors[k], &values));
    PetscCall(PetscArraycpy(all + (size_t)k * (size_t)rows, values, rows));
    PetscCall(VecRestoreArrayRead(vectors[k], &values));
  }
  for (PetscInt i = 0; has_constant && i < rows; i++)
    all[(size_t)count * (size_t)rows + (size_t)i] = 1;
  CHECK(spargo_vector_create(adapter->layout, SCALAR_TYPE, (int)(count + has_constant), columns));
  CHECK(spargo_vector_set_values(*columns, spargo_host_array(all, SCALAR_TYPE)));
  return PetscFree(all);
}

/* Spargo takes a lone null space to be the left one too, which PETSc does not. Where it may not be,
 * and in a preconditioner, it is only told that the matrix is singular. */
static PetscErrorCode update_null_space(PC pc) {
  struct adapter *adapter = pc->data;
  MatNullSpace right, left;
  bool changed = false;
  PetscCall(MatGetNullSpace(pc->mat, &right));
  PetscCall(MatGetTransposeNullSpace(pc->mat, &left));
  PetscCall(note_space(right, &adapter->null_space, &changed));
  PetscCall(note_space(left, &adapter->left_null_space, &changed));
  if (right && changed) CHECK(spargo_solver_configure(adapter->solver, "precond.singular=yes"));
  if (!adapter->serves_method) return 0;
  int64_t is_whole = left != NULL;
  if (right && !left && adapter->system.matrix) {
    CHECK(spargo_matrix_inspect(adapter->system.matrix));
    CHECK(spargo_report_get_integer(spargo_matrix_report(adapter->system.matrix),
                                    "hermitian_to_rounding", &is_whole));
  }
  if (!changed && adapter->declares_null_space == is_whole) return 0;
  adapter->declares_null_space = is_whole;
  spargo_vector *right_columns = NULL, *left_columns = NULL;
  if (is_whole) PetscCall(copy_space(adapter, right, &right_columns));
  if (right_columns) PetscCall(copy_space(adapter, left, &left_columns));
  CHECK(spargo_solver_set_null_space(adapter->solver, right_columns, left_columns));
  CHECK(spargo_vector_destroy(&right_columns));
  CHECK(spargo_vector_destroy(&left_columns));
  return 0;
}

/* Only a solid's coordinates, with an unknown for each axis, tell multigrid anything. */
static PetscErrorCode send_coordinates(PC pc) {
  const struct adapter *adapter = pc->data;
  PetscInt block_size;
  PetscCall(MatGetBlockSize(pc->pmat, &block_size));
  if (adapter->axes < 2 || adapter->axes != block_size) return 0;
  spargo_layout *nodes;
  spargo_vector *coordinates;
  CHECK(spargo_layout_create_from_count(adapter->context, adapter->nodes, 1, &nodes));
  CHECK(spargo_vector_create(nodes, REAL_TYPE, (int)adapter->axes, &coordinates));
  CHECK(spargo_vector_set_values(coordinates, spargo_host_array(adapter->coordinates, REAL_TYPE)));
  CHECK(spargo_solver_set_coordinates(adapter->solver, coordinates));
  CHECK(spargo_vector_destroy(&coordinates));
  CHECK(spargo_layout_destroy(&nodes));
  return 0;
}

PetscErrorCode adapter_update_hints(PC pc) {
  struct adapter *adapter = pc->data;
  MatNullSpace near;
  spargo_vector *columns = NULL;
  bool changed = adapter->has_new_coordinates;
  PetscCall(update_null_space(pc));
  PetscCall(MatGetNearNullSpace(pc->pmat, &near));
  PetscCall(note_space(near, &adapter->near_null_space, &changed));
  if (!changed) return 0;
  adapter->has_new_coordinates = false;
  PetscCall(copy_space(adapter, near, &columns));
  CHECK(spargo_solver_set_near_null_space(adapter->solver, columns));
  if (!columns) return send_coordinates(pc);
  CHECK(spargo_vector_destroy(&columns));
  return 0;
}
