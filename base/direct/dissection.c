#include "base/direct/dissection.h"

#include "base/distribution/metis.h"

#ifdef SPARGO_WITH_METIS
/* An edge is listed twice if both its entries are stored. */
static spargo_status list_edges(struct arena *arena, const struct coordinates *entries,
                                struct metis_graph *graph) {
  const int32_t *rows = entries->rows, *columns = entries->columns;
  idx_t *ends;
  TRY(HOST_ARRAY(arena, ends, (int64_t)graph->nodes + 1));
  TRY(HOST_ARRAY(arena, graph->neighbours, 2 * entries->count));
  for (int64_t k = 0; k < entries->count; k++) {
    ends[rows[k] - 1] += rows[k] != columns[k];
    ends[columns[k] - 1] += rows[k] != columns[k];
  }
  for (idx_t node = 0; node < graph->nodes; node++) ends[node + 1] += ends[node];
  for (int64_t k = entries->count - 1; k >= 0; k--) {
    if (rows[k] == columns[k]) continue;
    graph->neighbours[--ends[rows[k] - 1]] = columns[k] - 1;
    graph->neighbours[--ends[columns[k] - 1]] = rows[k] - 1;
  }
  graph->offsets = ends; /* each has moved back to its start */
  return SPARGO_SUCCESS;
}

/* `seen_from` starts at zero. */
static void drop_repeats(struct metis_graph graph, idx_t *seen_from) {
  for (idx_t node = 0, k = 0, kept = 0; node < graph.nodes; graph.offsets[++node] = kept)
    for (; k < graph.offsets[node + 1]; k++) {
      idx_t neighbour = graph.neighbours[k];
      if (seen_from[neighbour] != node + 1) graph.neighbours[kept++] = neighbour;
      seen_from[neighbour] = node + 1;
    }
}

spargo_status direct_dissect(struct arena *arena, struct direct_problem *problem) {
  if (sizeof(idx_t) < sizeof(int64_t) && 2 * problem->entries.count > INT32_MAX)
    return SPARGO_SUCCESS;
  SCRATCH(scratch, arena->context);
  struct metis_graph graph = {.nodes = problem->size};
  idx_t *nodes, *places;
  TRY(list_edges(&scratch, &problem->entries, &graph));
  TRY(HOST_ARRAY(&scratch, nodes, graph.nodes));
  TRY(HOST_ARRAY(&scratch, places, graph.nodes));
  drop_repeats(graph, nodes);
  TRY(metis_dissect(graph, nodes, places));
  TRY(HOST_ARRAY(arena, problem->order, graph.nodes));
  for (idx_t node = 0; node < graph.nodes; node++) problem->order[node] = (int32_t)places[node] + 1;
  return SPARGO_SUCCESS;
}
#else
spargo_status direct_dissect(struct arena *arena, struct direct_problem *problem) {
  (void)arena, (void)problem;
  return SPARGO_SUCCESS;
}
#endif
