/* Finds out what the values are like: symmetry, and the diagonal. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "env/profile.h"

#include <stdio.h>

/* Assembly sums a few dozen terms into an entry, each about as large as the row's largest. */
enum { ROUNDING_UNITS = 64 };

/* The magnitude of each row's largest entry, in the matrix's type. */
static void measure_rows(const spargo_matrix *matrix, void *largest) {
  spargo_context *context = context_of(matrix);
  const struct csr *blocks[] = {&matrix->storage.local.csr, &matrix->storage.remote.csr};
  context_set(context, largest, 0, blocks[0]->rows * type_size(matrix->op.type));
  for (int i = 0; i < LENGTH_OF(blocks); i++)
    LAUNCH(context, measure_rows, .type = matrix->op.type, .count = blocks[i]->rows,
           .lanes = csr_lanes(context, blocks[i]), .matrix = *blocks[i], .largest = largest);
}

/* Sends each entry of the remote block to the rank that holds its mirror. */
static spargo_status receive_mirrors(struct arena *arena, const spargo_matrix *matrix,
                                     struct triplet_list *mirrors) {
  SCRATCH(scratch, arena->context);
  const struct storage *storage = &matrix->storage;
  struct triplet_list ours = {.count = storage->remote.csr.entries}, received;
  struct batch batch;
  int64_t *rows, *columns;
  spargo_scalar *values;
  struct placed_csr remote = matrix_place_block(matrix, &storage->remote);
  TRY(csr_export(&scratch, &remote, 0, ours.count, (struct selection){WHOLE_MATRIX, 1, true, false},
                 &batch));
  TRY(DOWNLOAD(&scratch, rows, batch.rows, ours.count));
  TRY(DOWNLOAD(&scratch, columns, batch.columns, ours.count));
  TRY(array_fetch(&scratch, ours.count, spargo_device_array(batch.values, matrix->op.type), 1,
                  SPARGO_COMPLEX128, SPARGO_HOST, &values));
  TRY(HOST_ARRAY(&scratch, ours.items, ours.count));
  for (int64_t i = 0; i < ours.count; i++)
    ours.items[i] = (struct triplet){rows[i], columns[i], values[i]};
  TRY(triplets_deliver(&scratch, matrix->op.rows, &ours, &received));
  for (struct triplet *entry = received.items; entry < received.items + received.count; entry++) {
    entry->row = numbering_to_local(&matrix->op.rows->owned, entry->row);
    entry->column = numbering_to_local(&storage->halo->ghosts, entry->column);
  }
  mirrors->count = received.count;
  return UPLOAD(arena, mirrors->items, received.items, received.count);
}

static bool is_proven_symmetric(const struct format *format) {
  return format->name == FORMAT_SYMMETRIC_DIA && format->calls == &diagonals_calls &&
         !format->odd.matrix.rows && !type_is_complex(format->type);
}

/* For a matrix whose rows and columns share one layout. */
static spargo_status examine(const spargo_matrix *matrix, int64_t findings[FINDINGS]) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  spargo_type type = matrix->op.type;
  const struct csr *local = &matrix->storage.local.csr;
  struct triplet_list mirrors = {.count = 0};
  void *largest;
  TRY(BACKEND_VALUES(&scratch, largest, local->rows, type));
  if (matrix->storage.halo) TRY(receive_mirrors(&scratch, matrix, &mirrors));
  bool compares = !is_proven_symmetric(matrix->storage.local.format);
  if (compares || mirrors.count) measure_rows(matrix, largest);
  const struct csr *remote = &matrix->storage.remote.csr;
  struct comparison comparison = {.matrix = *local,
                                  .local = *local,
                                  .remote = *remote,
                                  .largest = largest,
                                  .rounding = ROUNDING_UNITS * type_epsilon(type),
                                  .findings = tallies_start(context)};
  LAUNCH(context, extract_diagonal, .type = type, .count = local->rows, .matrix = *local,
         .remote = *remote, .findings = comparison.findings);
  if (compares)
    LAUNCH(context, compare_mirrors, type, local->rows, csr_lanes(context, local), comparison);
  comparison.matrix = matrix->storage.remote.csr;
  LAUNCH(context, compare_remote_mirrors, .type = type, .count = mirrors.count,
         .comparison = comparison, .mirrors = mirrors.items);
  TRY(tallies_read(context, FINDINGS, findings));
  return ranks_reduce(context, findings, FINDINGS, MPI_INT64_T, MPI_SUM);
}

/* Examines a copy whose columns are laid out as the rows are. A matrix that is not square is padded
 * to the larger layout, which leaves its diagonal as it is. */
static spargo_status examine_copy(const spargo_matrix *matrix, int64_t findings[FINDINGS]) {
  int64_t excess = matrix->summary.rows - matrix->summary.cols;
  spargo_layout *layout = excess < 0 ? matrix->op.columns : matrix->op.rows;
  spargo_matrix *copy RELEASED = NULL;
  TRY(matrix_create_plain(layout, layout, matrix->op.type, &copy));
  TRY(matrix_insert_matrix(copy, matrix,
                           (struct selection){excess ? ON_DIAGONAL : WHOLE_MATRIX, .scale = 1}));
  TRY(matrix_assemble(copy));
  TRY(examine(copy, findings));
  findings[FOUND_ZERO_DIAGONALS] -= MAXIMUM(excess, -excess);
  return SPARGO_SUCCESS;
}

spargo_status matrix_inspect(spargo_matrix *matrix) {
  TRY(matrix_check_assembled(matrix));
  if (matrix->properties.known) return SPARGO_SUCCESS;
  PHASE(context_of(matrix), "inspect", 0);
  int64_t findings[FINDINGS];
  TRY((layouts_match(matrix->op.rows, matrix->op.columns) ? examine : examine_copy)(matrix,
                                                                                    findings));
  bool square = matrix->summary.rows == matrix->summary.cols;
  struct matrix_properties *found = &matrix->properties;
  *found = (struct matrix_properties){
      .known = true,
      .symmetric = square && !findings[FOUND_ASYMMETRY],
      .symmetric_to_rounding = square && !findings[FOUND_LARGE_ASYMMETRY],
      .hermitian = square && !findings[FOUND_NOT_HERMITIAN],
      .hermitian_to_rounding = square && !findings[FOUND_FAR_FROM_HERMITIAN],
      .positive_diagonal = !findings[FOUND_NOT_POSITIVE],
      .suits_cg = square && !findings[FOUND_UNFIT_FOR_CG],
      .has_identity_columns = findings[FOUND_COLUMN_OF_IDENTITY],
      .one_signed = !findings[FOUND_COUPLED_NOT_POSITIVE] || !findings[FOUND_COUPLED_NOT_NEGATIVE],
      .zero_diagonals = findings[FOUND_ZERO_DIAGONALS]};
  bool nearly = found->symmetric_to_rounding || found->hermitian_to_rounding;
  if (nearly && !found->symmetric && !found->hermitian)
    snprintf(found->advice, sizeof found->advice,
             "The matrix is %s to rounding only, which rules out the symmetric_dia format. "
             "The setting symmetric=average%s makes it exact.",
             found->symmetric_to_rounding ? "symmetric" : "Hermitian",
             found->symmetric_to_rounding ? "" : " hermitian=yes");
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_inspect(spargo_matrix *matrix) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return ranks_agree(context_of(matrix), matrix_inspect(matrix));
}
