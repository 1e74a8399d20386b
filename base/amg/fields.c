/* Finds the components of a system whose nodes are not runs of equally many rows: numbered one
 * component after another, or with constrained unknowns removed. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

/* Leaves 0 unless most rows are in nodes of one size. */
static spargo_status find_node_size(const spargo_matrix *matrix, struct twins *twins) {
  spargo_context *context = context_of(matrix);
  int64_t spacing = survey_spacing(matrix->summary.rows), tallies[LARGEST_SURVEYED_BLOCK + 1];
  LAUNCH(context, count_twins, .count = twins->matrix.rows / spacing, .twins = *twins,
         .spacing = spacing, .tallies = tallies_start(context));
  TRY(tallies_read(context, LENGTH_OF(tallies), tallies));
  TRY(ranks_reduce(context, tallies, LENGTH_OF(tallies), MPI_INT64_T, MPI_SUM));
  for (int size = 2; size <= LARGEST_SURVEYED_BLOCK; size++)
    if (tallies[size] > tallies[0] / 2) twins->node_size = size;
  return SPARGO_SUCCESS;
}

spargo_status matrix_find_fields(const spargo_matrix *matrix, struct handover *handover) {
  spargo_context *context = context_of(matrix);
  PHASE(context, "fields", 0);
  SCRATCH(scratch, context);
  const spargo_layout *layout = matrix->op.rows;
  int64_t count = layout->local_size;
  struct strip rows;
  TRY(matrix_own_rows(&scratch, matrix, &rows));
  struct twins twins = {.matrix = rows.csr, .frame = blocks_of(matrix).frame};
  TRY(BACKEND_ARRAY(&scratch, twins.hashes, count));
  LAUNCH(context, hash_patterns, .count = count, .twins = twins);
  TRY(extend_to_ghosts(&scratch, layout, &rows.ghosts.host, LABEL_TYPE, 2, &twins.hashes));
  TRY(find_node_size(matrix, &twins));
  if (!twins.node_size) return SPARGO_SUCCESS;

  int32_t *fields;
  TRY(BACKEND_ARRAY(&scratch, twins.fields, count));
  TRY(BACKEND_ARRAY(&handover->arena, fields, count));
  LAUNCH(context, rank_twins, .count = count, .twins = twins);
  TRY(extend_to_ghosts(&scratch, layout, &rows.ghosts.host, LABEL_TYPE, 1, &twins.fields));
  LAUNCH(context, complete_fields, .type = matrix->op.type, .count = count, .twins = twins,
         .completed = fields);
  handover->has_fields = true;
  handover->fields = fields;
  return SPARGO_SUCCESS;
}
