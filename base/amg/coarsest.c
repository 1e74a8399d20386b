/* The dense inverse of a small level, which LAPACK finds on the host of each rank with rows. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

void zgesv_(const int *size, const int *columns, spargo_scalar *a, const int *a_stride, int *pivots,
            spargo_scalar *b, const int *b_stride, int *singular);

spargo_status level_invert(struct level *level) {
  const spargo_operator *op = &level->matrix->op;
  spargo_context *context = context_of(level->matrix);
  PHASE(context, "coarsest", 0);
  SCRATCH(scratch, context);
  int rows = (int)rows_of(level), size = rows ? (int)op->rows->global_size : 0, singular = 0,
      *pivots;
  int64_t *wanted, area = (int64_t)size * size, count = (int64_t)rows * size;
  spargo_scalar *transposed, *inverse;
  struct triplet *triplets;
  struct triplet_list entries;
  TRY(HOST_ARRAY(&scratch, wanted, size));
  TRY(HOST_ARRAY(&scratch, pivots, size));
  TRY(HOST_ARRAY(&scratch, transposed, area));
  TRY(HOST_ARRAY(&scratch, inverse, count));
  TRY(HOST_ARRAY(&scratch, triplets, count));
  for (int i = 0; i < size; i++) wanted[i] = i;
  TRY(matrix_fetch_entries(&scratch, level->matrix, size, wanted, &entries));
  for (const struct triplet *entry = entries.items; entry < entries.items + entries.count; entry++)
    transposed[entry->row * size + entry->column] = entry->value;
  for (int64_t i = 0; i < rows; i++) inverse[i * size + layout_to_global(op->rows, i)].re = 1;
  if (rows) zgesv_(&size, &rows, transposed, &size, pivots, inverse, &size, &singular);

  object_destroy(&level->inverse);
  TRY(ranks_reduce(context, &singular, 1, MPI_INT, MPI_MAX));
  if (singular) return SPARGO_SUCCESS;
  for (int64_t k = 0; k < count; k++)
    triplets[k] = (struct triplet){layout_to_global(op->rows, k / size), k % size, inverse[k]};
  TRY(matrix_create_plain(op->rows, op->rows, op->type, &level->inverse));
  TRY(matrix_insert_list(level->inverse, count, triplets));
  return matrix_assemble(level->inverse);
}
