/* Copies PETSc's matrices and vectors. */
#include "adapter.h"

PetscErrorCode vector_from_petsc(Vec source, spargo_vector *target) {
  const PetscScalar *values;
  PetscCall(VecGetArrayRead(source, &values));
  CHECK(spargo_vector_set_values(target, spargo_host_array(values, SCALAR_TYPE)));
  return VecRestoreArrayRead(source, &values);
}

PetscErrorCode vector_to_petsc(const spargo_vector *source, Vec target) {
  PetscScalar *values;
  PetscCall(VecGetArrayWrite(target, &values));
  CHECK(spargo_vector_get_values(source, spargo_host_array(values, SCALAR_TYPE)));
  return VecRestoreArrayWrite(target, &values);
}

static PetscErrorCode multiply(const struct mirror *mirror, const void *x, void *y) {
  PetscScalar *input;
  const PetscScalar *output;
  PetscInt rows;
  PetscCall(VecGetLocalSize(mirror->input, &rows));
  int64_t bytes = rows * (int64_t)sizeof *input;
  PetscCall(VecGetArrayWrite(mirror->input, &input));
  CHECK(spargo_memory_copy(mirror->context, input, x, bytes));
  PetscCall(VecRestoreArrayWrite(mirror->input, &input));
  PetscCall(MatMult(mirror->original, mirror->input, mirror->output));
  PetscCall(VecGetArrayRead(mirror->output, &output));
  CHECK(spargo_memory_copy(mirror->context, y, output, bytes));
  return VecRestoreArrayRead(mirror->output, &output);
}

static int apply(void *mirror, const void *x, void *y, void *stream) {
  (void)stream;
  return (int)multiply(mirror, x, y);
}

/* The rank's rows as a sequential AIJ matrix with global columns, for the caller to destroy. */
static PetscErrorCode own_rows(Mat source, Mat *rows) {
  PetscBool is_sequential, is_parallel;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)source, MATSEQAIJ, &is_sequential));
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)source, MATMPIAIJ, &is_parallel));
  if (is_parallel) return MatMPIAIJGetLocalMat(source, MAT_INITIAL_MATRIX, rows);
  if (is_sequential) return PetscObjectReference((PetscObject)(*rows = source));
  Mat converted;
  PetscCall(MatConvert(source, MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(own_rows(converted, rows));
  return MatDestroy(&converted);
}

/* The maps that let values move alone are made only once there are new ones. */
static spargo_status send(struct mirror *mirror, bool is_first, const PetscInt *offsets,
                          const PetscInt *columns, PetscInt entries, const PetscScalar *values) {
  spargo_matrix *matrix = mirror->matrix;
  if (mirror->takes_values)
    return spargo_matrix_set_values(matrix, entries, spargo_host_array(values, SCALAR_TYPE));
  spargo_status status = is_first ? SPARGO_SUCCESS : spargo_matrix_configure(matrix, "updates=yes");
  if (status) return status;
  /* A failure on one rank comes out of the assembly on all. */
  spargo_matrix_insert_rows(matrix, spargo_host_array(offsets, INDEX_TYPE),
                            spargo_host_array(columns, INDEX_TYPE),
                            spargo_host_array(values, SCALAR_TYPE));
  status = spargo_matrix_assemble(matrix);
  mirror->takes_values = !is_first && !status;
  return status;
}

static uint64_t mix(uint64_t hash, int64_t number) {
  hash = (hash + (uint64_t)number + 1) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}

/* The terms are independent, so that none waits for the last. */
static uint64_t hash_list(PetscInt count, const PetscInt *numbers) {
  uint64_t sum = 0;
  for (PetscInt i = 0; i < count; i++) sum += mix((uint64_t)i << 32, numbers[i]);
  return sum;
}

/* Adds to a number that changes whenever the entries do. The state of a Mat that is made of others
 * ignores theirs, so it clears `is_known` for any kind whose parts it cannot reach. */
static PetscErrorCode stamp_entries(Mat source, uint64_t *stamp, bool *is_known) {
  PetscObject object = (PetscObject)source;
  PetscObjectId id;
  PetscObjectState state;
  PetscBool is_nested, holds_entries;
  PetscCall(PetscObjectGetId(object, &id));
  PetscCall(PetscObjectStateGet(object, &state));
  *stamp = mix(mix(*stamp, id), state);
  PetscCall(PetscObjectTypeCompare(object, MATNEST, &is_nested));
  PetscCall(PetscObjectBaseTypeCompareAny(object, &holds_entries, MATSEQAIJ, MATMPIAIJ, MATSEQBAIJ,
                                          MATMPIBAIJ, MATSEQSBAIJ, MATMPISBAIJ, MATSEQDENSE,
                                          MATMPIDENSE, MATSEQSELL, MATMPISELL, ""));
  *is_known &= is_nested || holds_entries;
  PetscInt rows = 0, columns = 0;
  Mat **blocks = NULL;
  if (is_nested) PetscCall(MatNestGetSubMats(source, &rows, &columns, &blocks));
  for (PetscInt i = 0; i < rows; i++)
    for (PetscInt j = 0; j < columns; j++)
      if (blocks[i][j]) PetscCall(stamp_entries(blocks[i][j], stamp, is_known));
  return 0;
}

/* Clears `fits` if the copy cannot take the pattern. PETSc's count of a pattern's changes can
 * repeat itself, so an assembly checks the indices, and a hash those of values that move alone. */
static PetscErrorCode copy_entries(struct mirror *mirror, bool is_first, bool *fits) {
  Mat rows;
  PetscInt count;
  const PetscInt *offsets, *columns;
  const PetscScalar *values;
  PetscBool has_rows;
  PetscCall(own_rows(mirror->original, &rows));
  PetscCall(MatGetRowIJ(rows, 0, PETSC_FALSE, PETSC_FALSE, &count, &offsets, &columns, &has_rows));
  PetscCheck(has_rows, PETSC_COMM_SELF, PETSC_ERR_SUP, "Spargo cannot read this matrix's rows");
  uint64_t pattern =
      is_first ? 0
               : mix(hash_list(count + 1, offsets), (int64_t)hash_list(offsets[count], columns));
  *fits = !mirror->takes_values || pattern == mirror->pattern;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, fits, 1, MPI_C_BOOL, MPI_LAND,
                             PetscObjectComm((PetscObject)mirror->original)));
  PetscCall(MatSeqAIJGetArrayRead(rows, &values));
  spargo_status status =
      *fits ? send(mirror, is_first, offsets, columns, offsets[count], values) : SPARGO_SUCCESS;
  PetscCall(MatSeqAIJRestoreArrayRead(rows, &values));
  PetscCall(
      MatRestoreRowIJ(rows, 0, PETSC_FALSE, PETSC_FALSE, &count, &offsets, &columns, &has_rows));
  PetscCall(MatDestroy(&rows));
  if (status == SPARGO_BAD_INPUT && !is_first)
    *fits = false;
  else
    CHECK(status);
  mirror->pattern = pattern;
  mirror->stamp = 0;
  return stamp_entries(mirror->original, &mirror->stamp, &(bool){true});
}

PetscErrorCode mirror_create(struct mirror *mirror, spargo_context *context, spargo_layout *layout,
                             Mat source) {
  PetscBool shows_rows, is_nested;
  *mirror = (struct mirror){.context = context, .original = source};
  PetscCall(PetscObjectReference((PetscObject)source));
  PetscCall(MatHasOperation(source, MATOP_GET_ROW, &shows_rows));
  PetscCall(PetscObjectTypeCompare((PetscObject)source, MATNEST, &is_nested));
  if (shows_rows || is_nested) {
    CHECK(spargo_matrix_create(layout, layout, SCALAR_TYPE, NULL, &mirror->matrix));
    return copy_entries(mirror, true, &(bool){true});
  }
  CHECK(spargo_operator_create(layout, layout, SCALAR_TYPE, apply, mirror, &mirror->function));
  return MatCreateVecs(source, &mirror->input, &mirror->output);
}

PetscErrorCode mirror_refresh(struct mirror *mirror, bool *fits) {
  uint64_t stamp = 0;
  bool is_known = true;
  if (!mirror->matrix || !*fits) return 0;
  PetscCall(stamp_entries(mirror->original, &stamp, &is_known));
  return is_known && stamp == mirror->stamp ? 0 : copy_entries(mirror, false, fits);
}

PetscErrorCode mirror_destroy(struct mirror *mirror) {
  CHECK(spargo_matrix_destroy(&mirror->matrix));
  CHECK(spargo_operator_destroy(&mirror->function));
  PetscCall(VecDestroy(&mirror->input));
  PetscCall(VecDestroy(&mirror->output));
  return MatDestroy(&mirror->original);
}
