/* Layouts from METIS, which runs on rank 0. The graph's nodes are the matrix's blocks. */
#include "base/distribution/metis.h"
#include "base/distribution/overlap.h"
#include "base/matrix/matrix.h"
#include "env/communication.h"
#include "env/route.h"

#ifdef SPARGO_WITH_METIS
/* METIS prints a complaint when a part runs out of nodes, so tiny graphs are dealt out in order. */
enum { FEWEST_NODES_A_RANK = 8 };

/* On rank 0, the edges of A + A^T, as ascending keys: from * nodes + to. */
static spargo_status gather_edges(struct arena *arena, const spargo_matrix *matrix, int64_t nodes,
                                  int64_t *count, int64_t **edges) {
  SCRATCH(scratch, arena->context);
  const spargo_layout *rows = matrix->op.rows;
  int64_t entries = matrix->summary.local_entries, *offsets, *columns, *ours, listed = 0;
  int *zeros;
  struct route route;
  TRY(HOST_ARRAY(&scratch, offsets, rows->local_size + 1));
  TRY(HOST_ARRAY(&scratch, columns, entries));
  TRY(HOST_ARRAY(&scratch, ours, 2 * entries));
  /* The values are not needed, and any type's fit where the edges will go. */
  TRY(spargo_matrix_get_rows(matrix, spargo_host_array(offsets, SPARGO_INT64),
                             spargo_host_array(columns, SPARGO_INT64),
                             spargo_host_array(ours, matrix->op.type)));
  for (int64_t row = 0; row < rows->local_size; row++)
    for (int64_t k = offsets[row]; k < offsets[row + 1]; k++) {
      int64_t from = layout_to_global(rows, row) / rows->block_size;
      int64_t to = columns[k] / rows->block_size;
      if (from == to) continue;
      ours[listed++] = from * nodes + to;
      ours[listed++] = to * nodes + from;
    }
  TRY(sort_distinct(arena->context, nodes * nodes, &listed, ours));
  TRY(HOST_ARRAY(&scratch, zeros, listed));
  TRY(route_plan(&scratch, listed, zeros, &route));
  TRY(route_send(arena, &route, sizeof *ours, ours, edges));
  *count = route.received;
  return sort_distinct(arena->context, nodes * nodes, count, *edges);
}

static spargo_status run_metis(spargo_context *context, int64_t nodes, int64_t count,
                               const int64_t *edges, int64_t *owners) {
  SCRATCH(scratch, context);
  idx_t *offsets, *neighbours, *parts;
  TRY(HOST_ARRAY(&scratch, offsets, nodes + 1));
  TRY(HOST_ARRAY(&scratch, neighbours, count));
  TRY(HOST_ARRAY(&scratch, parts, nodes));
  for (int64_t node = 0, k = 0; node < nodes; offsets[++node] = (idx_t)k)
    for (; k < count && edges[k] / nodes == node; k++) neighbours[k] = (idx_t)(edges[k] % nodes);
  struct metis_graph graph = {(idx_t)nodes, offsets, neighbours};
  TRY(metis_partition(graph, (idx_t)context->ranks, parts));
  for (int64_t node = 0; node < nodes; node++) owners[node] = parts[node];
  return SPARGO_SUCCESS;
}

static spargo_status create(const spargo_matrix *matrix, spargo_layout **layout) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  int block_size = matrix->op.rows->block_size;
  int64_t nodes = matrix->op.rows->global_size / block_size, ours = context->rank ? 0 : nodes;
  int64_t count, *edges, *owners;
  if (nodes > INT32_MAX)
    return FAIL(SPARGO_UNSUPPORTED, "METIS takes at most %d nodes, and this graph has %" PRId64,
                INT32_MAX, nodes);
  TRY(matrix_check_graph(matrix));
  if (context->ranks == 1 || nodes < FEWEST_NODES_A_RANK * context->ranks)
    return spargo_layout_create(context, nodes * block_size, block_size, layout);
  TRY(gather_edges(&scratch, matrix, nodes, &count, &edges));
  TRY(HOST_ARRAY(&scratch, owners, ours));
  if (ours) TRY(run_metis(context, nodes, count, edges, owners));
  return layout_create_from_owners(context, 0, ours, owners, block_size, layout);
}
#else
static spargo_status create(const spargo_matrix *matrix, spargo_layout **layout) {
  (void)matrix, (void)layout;
  return FAIL(SPARGO_UNSUPPORTED, "this build has no METIS; install it and run configure again, or "
                                  "give your own partition to spargo_layout_create_from_owners");
}
#endif

spargo_status spargo_layout_create_from_graph(const spargo_matrix *matrix, spargo_layout **layout) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  spargo_layout *created = NULL;
  spargo_status status = create(matrix, &created);
  return object_deliver(context_of(matrix), status, created, layout);
}
