/* The shape of a distributed matrix's graph. Walks stay within a rank, so a partition that cuts
 * many edges strands them on islands. The first rank then walks the whole graph. */
#include "base/solver/solver.h"

#include "base/algebra/strip.h"
#include "base/direct/gather.h"
#include "env/communication.h"

/* Local. Row j lists the entries of column j, which keeps the order in which they arrived. */
static spargo_status build_graph(struct arena *arena, int64_t rows,
                                 const struct coordinates *entries, struct csr *graph) {
  SCRATCH(scratch, arena->context);
  int64_t *offsets;
  int32_t *indices;
  TRY(HOST_ARRAY(&scratch, offsets, rows + 2));
  TRY(HOST_ARRAY(&scratch, indices, entries->count));
  for (int64_t k = 0; k < entries->count; k++) offsets[entries->columns[k] + 1]++;
  for (int64_t i = 0; i <= rows; i++) offsets[i + 1] += offsets[i];
  for (int64_t k = 0; k < entries->count; k++)
    indices[offsets[entries->columns[k]]++] = entries->rows[k] - 1;
  float *zeros;
  TRY(ZEROED_ARRAY(arena, zeros, entries->count));
  *graph = (struct csr){.rows = rows, .columns = rows, .entries = entries->count, .values = zeros};
  TRY(UPLOAD(arena, graph->offsets, offsets, rows + 1));
  return UPLOAD(arena, graph->indices, indices, entries->count);
}

static spargo_status walk_alone(spargo_context *context, int64_t rows,
                                const struct coordinates *entries, struct graph_shape *shape) {
  SCRATCH(scratch, context);
  spargo_layout *layout RELEASED = NULL;
  spargo_matrix *whole RELEASED = NULL;
  struct csr graph;
  TRY(build_graph(&scratch, rows, entries, &graph));
  TRY(layout_create_from_count(context_rank_local(context), rows, 1, &layout));
  TRY(matrix_create_plain(layout, layout, SPARGO_REAL32, &whole));
  TRY(matrix_complete(whole, &scratch, &graph));
  return matrix_estimate_shape(whole, shape);
}

spargo_status solver_estimate_shape(spargo_solver *solver) {
  const double widest_cut = 0.15;
  const struct situation *situation = &solver->ladder.situation;
  const spargo_matrix *source = source_of(solver);
  if (situation->cut <= widest_cut || !is_cheap_to_gather(situation))
    return matrix_estimate_shape(source, &solver->shape);
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  struct coordinates entries;
  struct graph_shape shape = {.diameter = 0};
  TRY(gather_entries(&scratch, source, false, &entries));
  if (!context->rank) TRY(walk_alone(context, source->summary.rows, &entries, &shape));
  TRY(ranks_broadcast(context, 0, &shape, sizeof shape));
  solver->shape = shape;
  return SPARGO_SUCCESS;
}
