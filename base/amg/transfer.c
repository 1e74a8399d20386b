/* What all coarsenings share: from a rank's own coarse unknowns to a level's transfers. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

static const double STALLED = 0.8; /* of the rows, left on the next level */

spargo_status level_weigh(struct arena *arena, const struct multigrid *multigrid,
                          const struct level *level, const struct csr *rows,
                          struct near_null_space given, struct near_null_space *weighed) {
  spargo_type type = multigrid->type;
  weighed->count = given.count;
  TRY(BACKEND_VALUES(arena, weighed->values, rows->rows * given.count, type_widened(type)));
  LAUNCH(arena->context, weigh_near_null_space, type, rows->rows, *rows, level->scales,
         given.values, *weighed, level == multigrid->levels ? NEGLIGIBLE_COUPLING : 0);
  return SPARGO_SUCCESS;
}

spargo_status level_lay_out_next(const struct level *level, int64_t nodes, int block_size,
                                 spargo_layout **spread) {
  TRY(layout_create_from_count(context_of(level->matrix), nodes * block_size, block_size, spread));
  double kept = (double)(*spread)->global_size / (double)level->matrix->summary.rows;
  if (kept == 0 || kept > STALLED) object_destroy(spread);
  return SPARGO_SUCCESS;
}

/* Consecutive ranks hand their rows to the first of them, until it has enough. */
static spargo_status gather_layout(const spargo_layout *spread, spargo_layout **gathered) {
  spargo_context *context = context_of(spread);
  const int64_t *starts = spread->starts;
  int64_t count = 0;
  for (int64_t leader = 0, end = 1; leader < context->ranks; leader = end++) {
    while (end < context->ranks && (starts[end] - starts[leader] < FEWEST_ROWS ||
                                    spread->global_size - starts[end] < FEWEST_ROWS))
      end++;
    if (leader == context->rank) count = starts[end] - starts[leader];
  }
  return layout_create_from_count(context, count, spread->block_size, gathered);
}

static spargo_status move_values(struct arena *arena, const spargo_layout *from,
                                 const spargo_layout *to, spargo_type type, int width,
                                 void *address) {
  if (layouts_match(from, to)) return SPARGO_SUCCESS;
  struct halo *halo RELEASED = NULL;
  void **values = address, *moved;
  TRY(BACKEND_VALUES(arena, moved, to->local_size * width, type));
  TRY(halo_create_between(from, to, type, width, &halo));
  TRY(ranks_agree(context_of(from), SPARGO_SUCCESS));
  TRY(halo_exchange(halo, *values, moved));
  *values = moved;
  return SPARGO_SUCCESS;
}

spargo_status level_hand_over(struct arena *arena, struct level *level, const spargo_layout *spread,
                              const struct strip *prolongator, struct handover *handover) {
  const spargo_operator *op = &level->matrix->op;
  struct near_null_space *near_null_space = &handover->near_null_space;
  spargo_layout *gathered RELEASED = NULL;
  TRY(gather_layout(spread, &gathered));
  TRY(move_values(&handover->arena, spread, gathered, type_widened(op->type),
                  near_null_space->count, &near_null_space->values));
  if (handover->has_fields)
    TRY(move_values(&handover->arena, spread, gathered, LABEL_TYPE, 1, &handover->fields));
  handover->block_size = spread->block_size;
  TRY(matrix_create_plain(op->rows, gathered, op->type, &level->prolongator));
  if (layouts_match(spread, gathered))
    return matrix_from_strip(level->prolongator, arena, prolongator);
  struct frame frame = {op->rows->owned.backend, spread->owned.backend,
                        prolongator->ghosts.backend};
  TRY(matrix_insert_term(level->prolongator, &(struct term){.matrix = prolongator->csr}, &frame,
                         SPARGO_NO_TRANSPOSE));
  return matrix_assemble(level->prolongator);
}

spargo_status level_restrict_by(struct level *level, const spargo_matrix *adjoint) {
  const spargo_operator *op = &adjoint->op;
  PHASE(context_of(adjoint), "galerkin", 0);
  TRY(matrix_create_plain(op->columns, op->rows, op->type, &level->restrictor));
  return derive_transpose_in_blocks(adjoint, SPARGO_CONJUGATE_TRANSPOSE, level->transfer_blocks,
                                    level->restrictor);
}
