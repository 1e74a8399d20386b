/* Aggregates grow around roots, which are a distance-2 maximal independent set (MIS-2) of the
 * strength graph (Bell, Dalton and Olson, 2012). Hashed keys break the ties, so every backend finds
 * the same ones. */
#include "base/amg/multigrid.h"

#include "env/profile.h"

enum { ROUNDS_BETWEEN_WAITS = 2 };

static spargo_status select_roots(spargo_context *context, struct selection_of_roots roots,
                                  struct near_null_space near_null_space, spargo_type type) {
  int64_t count = roots.nodes.count;
  LAUNCH(context, draw_keys, type, count, roots, near_null_space);
  for (int64_t round = 1, open = 1; open; round++) {
    LAUNCH(context, spread_keys, .count = count, .roots = roots);
    LAUNCH(context, settle_nodes, .count = count, .roots = roots, .open = tallies_start(context));
    if (round % ROUNDS_BETWEEN_WAITS == 0) TRY(tallies_read(context, 1, &open));
  }
  return SPARGO_SUCCESS;
}

spargo_status find_aggregates(struct arena *arena, spargo_type type, const struct csr *graph,
                              struct near_null_space near_null_space,
                              struct aggregates *aggregates) {
  spargo_context *context = arena->context;
  PHASE(context, "aggregate", 0);
  SCRATCH(scratch, context);
  struct nodes nodes = aggregates->nodes;
  struct selection_of_roots roots = {*graph, .nodes = nodes};
  int64_t *labels, *others, count;
  TRY(BACKEND_ARRAY(&scratch, roots.keys, nodes.count));
  TRY(BACKEND_ARRAY(&scratch, roots.nearby, nodes.count));
  TRY(select_roots(context, roots, near_null_space, type));

  TRY(BACKEND_ARRAY(arena, labels, nodes.count + 1));
  TRY(BACKEND_ARRAY(&scratch, others, nodes.count));
  LAUNCH(context, label_roots, .count = nodes.count, .keys = roots.keys, .labels = labels);
  TRY(scan_total(context, nodes.count, labels, &count));
  LAUNCH(context, label_roots, .count = nodes.count, .keys = roots.keys, .labels = labels,
         .scanned = true, .none = count);
  LAUNCH(context, join_aggregates, type, nodes.count, *graph, nodes, labels, others, count);
  LAUNCH(context, join_aggregates, type, nodes.count, *graph, nodes, others, labels, count);
  aggregates->count = count;
  aggregates->labels = labels;

  TRY(BACKEND_ARRAY(arena, aggregates->members, nodes.count));
  TRY(BACKEND_ARRAY(arena, aggregates->starts, count + 1));
  context_copy(context, others, labels, nodes.count * (int64_t)sizeof *labels);
  TRY(sort_keys(context, SPARGO_DEVICE, nodes.count, count, others, aggregates->members));
  LAUNCH(context, find_offsets, .count = count + 1,
         .entries = {.count = nodes.count, .keys = others}, .offsets = aggregates->starts);
  return SPARGO_SUCCESS;
}
