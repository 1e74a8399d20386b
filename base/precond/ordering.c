/* Reverse Cuthill-McKee on the graph of the pivots, with the dense ones last. */
#include "base/precond/host.h"

#include <math.h>

struct graph {
  int64_t *starts;
  int32_t *neighbours; /* with repeats, where the pattern is symmetric */
  int32_t *marks;      /* the last search that reached each node */
  struct heap found;
};

enum { PROBED = 1, NUMBERED };

static int64_t degree_of(const struct graph *graph, int32_t node) {
  return graph->starts[node + 1] - graph->starts[node];
}

static spargo_status connect(struct arena *arena, const struct csr *matrix,
                             const struct pivots *pivots, struct graph *graph) {
  int32_t *node_of;
  TRY(HOST_ARRAY(arena, node_of, matrix->rows));
  TRY(HOST_ARRAY(arena, graph->starts, matrix->rows + 1));
  TRY(HOST_ARRAY(arena, graph->neighbours, 2 * matrix->entries));
  for (int32_t node = 0; node < matrix->rows; node++) node_of[pivots->columns[node]] = node;
  for (int64_t k = 0; k < matrix->entries; k++) graph->starts[node_of[matrix->indices[k]]]++;
  for (int64_t node = 0, total = 0; node < matrix->rows; node++)
    graph->starts[node] = total +=
        graph->starts[node] + matrix->offsets[node + 1] - matrix->offsets[node];
  graph->starts[matrix->rows] = 2 * matrix->entries;
  for (int32_t node = 0; node < matrix->rows; node++)
    for (int64_t k = matrix->offsets[node]; k < matrix->offsets[node + 1]; k++) {
      int32_t other = node_of[matrix->indices[k]];
      graph->neighbours[--graph->starts[node]] = other;
      graph->neighbours[--graph->starts[other]] = node;
    }
  return SPARGO_SUCCESS;
}

/* Breadth first, taking each node's neighbours by rising degree. Returns how many it queued. */
static int64_t search(struct graph *graph, int32_t root, int32_t mark, int32_t *queue) {
  int64_t count = 1;
  queue[0] = root;
  graph->marks[root] = mark;
  for (int64_t i = 0; i < count; i++) {
    for (int64_t k = graph->starts[queue[i]]; k < graph->starts[queue[i] + 1]; k++) {
      int32_t node = graph->neighbours[k];
      if (graph->marks[node] >= mark) continue;
      graph->marks[node] = mark;
      heap_push(&graph->found, (double)degree_of(graph, node), node);
    }
    while (graph->found.count) queue[count++] = heap_pop(&graph->found).item;
  }
  return count;
}

spargo_status host_order(const struct csr *matrix, struct pivots *pivots, spargo_context *context) {
  SCRATCH(scratch, context);
  struct graph graph = {.starts = NULL};
  int64_t nodes = matrix->rows, count = 0;
  int32_t *queue;
  TRY(connect(&scratch, matrix, pivots, &graph));
  TRY(HOST_ARRAY(&scratch, graph.marks, nodes));
  TRY(HOST_ARRAY(&scratch, graph.found.items, nodes));
  TRY(HOST_ARRAY(&scratch, queue, nodes));
  for (int32_t node = 0; node < nodes; node++)
    if ((double)degree_of(&graph, node) > 10 * sqrt((double)nodes)) {
      graph.marks[node] = NUMBERED;
      queue[count++] = node;
    }
  for (int32_t node = 0; node < nodes; node++) {
    if (graph.marks[node]) continue;
    int32_t farthest = queue[count + search(&graph, node, PROBED, queue + count) - 1];
    count += search(&graph, farthest, NUMBERED, queue + count);
  }
  for (int64_t k = 0; k < nodes; k++) pivots->rows[k] = queue[nodes - 1 - k];
  for (int64_t k = 0; k < nodes; k++) queue[k] = pivots->columns[pivots->rows[k]];
  for (int64_t k = 0; k < nodes; k++) pivots->columns[k] = queue[k];
  return SPARGO_SUCCESS;
}
