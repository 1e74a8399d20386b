/* Coarsens quadratic elements to the linear ones on the same mesh, from the matrix's pattern. The
 * node in the middle of an edge lies in no element that the edge's ends do not, so their rows cover
 * its own. It takes half of each. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

/* Of the nodes. Triangles have 3 in 4 on their edges, and tetrahedra 7 in 8. Biquadratic cells have
 * 2 in 4, and others inside that two ends cannot serve. */
static const double LEAST_SHARE_OF_MIDPOINTS = 0.55;

static spargo_status find_if_quadratic(const struct level *level, const struct mesh *mesh,
                                       bool *is_quadratic) {
  spargo_context *context = context_of(level->matrix);
  int64_t spacing = survey_spacing(level->matrix->summary.rows / mesh->node_size);
  int64_t tallies[2];
  LAUNCH(context, count_midpoints, .count = mesh->nodes / spacing,
         .lanes = (int)context->properties.warp_size, .mesh = *mesh, .spacing = spacing,
         .tallies = tallies_start(context));
  TRY(tallies_read(context, LENGTH_OF(tallies), tallies));
  TRY(ranks_reduce(context, tallies, LENGTH_OF(tallies), MPI_INT64_T, MPI_SUM));
  *is_quadratic = (double)tallies[1] > LEAST_SHARE_OF_MIDPOINTS * (double)tallies[0];
  return SPARGO_SUCCESS;
}

static spargo_status interpolate(const struct multigrid *multigrid, struct level *level,
                                 struct mesh mesh, struct handover *handover) {
  spargo_context *context = context_of(level->matrix);
  SCRATCH(scratch, context);
  spargo_type type = multigrid->type;
  spargo_layout *spread RELEASED = NULL;
  struct near_null_space given = handover->near_null_space, coarse = {.count = given.count};
  struct edge_ends ends = {.mesh = mesh};
  int64_t vertices;
  TRY(level_weigh(&scratch, multigrid, level, &mesh.matrix, given, &ends.weighed));
  TRY(BACKEND_ARRAY(&scratch, ends.is_covered, mesh.nodes));
  TRY(BACKEND_ARRAY(&scratch, ends.ends, 2 * mesh.nodes));
  TRY(BACKEND_ARRAY(&scratch, ends.numbers, mesh.nodes + 1));
  TRY(BACKEND_ARRAY(&scratch, ends.summaries, mesh.nodes));
  LAUNCH(context, summarize_neighbours, .count = mesh.nodes, .ends = ends);
  int lanes = lanes_for(context, mesh.nodes, csr_mean_length(&mesh.matrix) / mesh.node_size / 2);
  LAUNCH(context, mark_covered, .count = mesh.nodes, .lanes = lanes, .ends = ends);
  LAUNCH(context, find_ends, .type = type, .count = mesh.nodes, .lanes = lanes, .ends = ends,
         .given = given);
  TRY(scan_total(context, mesh.nodes, ends.numbers, &vertices));
  TRY(level_lay_out_next(level, vertices, mesh.node_size, &spread));
  if (!spread) return SPARGO_SUCCESS;

  struct csr p = {.rows = mesh.matrix.rows, .columns = spread->local_size};
  struct fill_interpolation_arguments fill = {
      .type = type, .count = p.rows, .ends = ends, .scales = level->scales, .prolongator = p};
  TRY(BACKEND_VALUES(&handover->arena, coarse.values, p.columns * coarse.count,
                     type_widened(type)));
  TRY(BACKEND_ARRAY(&scratch, fill.prolongator.offsets, p.rows + 1));
  fill.coarse = handover->near_null_space = coarse;
  LAUNCH_WITH(context, fill_interpolation, &fill);
  TRY(scan_total(context, p.rows, fill.prolongator.offsets, &fill.prolongator.entries));
  TRY(csr_allocate_entries(&scratch, type, &fill.prolongator));
  LAUNCH_WITH(context, fill_interpolation, &fill);
  level->transfer_blocks = (struct block_shape){mesh.node_size, mesh.node_size};
  TRY(level_hand_over(&scratch, level, spread, &(struct strip){.csr = fill.prolongator}, handover));
  return level_restrict_by(level, level->prolongator);
}

spargo_status level_coarsen_quadratic(const struct multigrid *multigrid, struct level *level,
                                      struct handover *handover) {
  spargo_context *context = context_of(level->matrix);
  PHASE(context, "quadratic", 0);
  SCRATCH(scratch, context);
  const spargo_layout *layout = level->matrix->op.rows;
  int size = handover->block_size, splits_nodes = layout->local_size % size != 0;
  if (handover->has_fields) return SPARGO_SUCCESS;
  TRY(ranks_reduce(context, &splits_nodes, 1, MPI_INT, MPI_MAX));
  if (splits_nodes) return SPARGO_SUCCESS;
  struct strip rows;
  TRY(matrix_own_rows(&scratch, level->matrix, &rows));
  struct mesh mesh = {.matrix = rows.csr, .nodes = layout->local_size / size, .node_size = size};
  bool is_quadratic = multigrid->quadratic == WANTED_YES;
  if (!is_quadratic) TRY(find_if_quadratic(level, &mesh, &is_quadratic));
  return is_quadratic ? interpolate(multigrid, level, mesh, handover) : SPARGO_SUCCESS;
}
