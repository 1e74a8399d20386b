/* Reverse Cuthill-McKee on the graph of the pivots, with the dense ones last. */
#include "base/matrix/ordering.h"
#include "base/precond/host.h"

#include <math.h>

/* With repeats, where the pattern is symmetric. */
static spargo_status connect(struct arena *arena, const struct csr *matrix,
                             const struct pivots *pivots, struct csr *graph) {
  int32_t *node_of;
  TRY(HOST_ARRAY(arena, node_of, matrix->rows));
  TRY(HOST_ARRAY(arena, graph->offsets, matrix->rows + 1));
  TRY(HOST_ARRAY(arena, graph->indices, 2 * matrix->entries));
  for (int32_t node = 0; node < matrix->rows; node++) node_of[pivots->columns[node]] = node;
  for (int64_t k = 0; k < matrix->entries; k++) graph->offsets[node_of[matrix->indices[k]]]++;
  for (int64_t node = 0, total = 0; node < matrix->rows; node++)
    graph->offsets[node] = total +=
        graph->offsets[node] + matrix->offsets[node + 1] - matrix->offsets[node];
  graph->offsets[matrix->rows] = 2 * matrix->entries;
  for (int32_t node = 0; node < matrix->rows; node++)
    for (int64_t k = matrix->offsets[node]; k < matrix->offsets[node + 1]; k++) {
      int32_t other = node_of[matrix->indices[k]];
      graph->indices[--graph->offsets[node]] = other;
      graph->indices[--graph->offsets[other]] = node;
    }
  return SPARGO_SUCCESS;
}

spargo_status host_order(const struct csr *matrix, struct pivots *pivots, spargo_context *context) {
  SCRATCH(scratch, context);
  int64_t nodes = matrix->rows;
  struct csr graph = {.rows = nodes};
  int32_t *columns;
  TRY(connect(&scratch, matrix, pivots, &graph));
  TRY(HOST_ARRAY(&scratch, columns, nodes));
  TRY(rcm_on_host(context, &graph, (int64_t)(10 * sqrt((double)nodes)), pivots->rows));
  for (int64_t k = 0; k < nodes; k++) columns[k] = pivots->columns[pivots->rows[k]];
  for (int64_t k = 0; k < nodes; k++) pivots->columns[k] = columns[k];
  return SPARGO_SUCCESS;
}
