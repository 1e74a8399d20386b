/* Aggregates grow around roots, which are a distance-2 maximal independent set (MIS-2) of the
 * strength graph (Bell, Dalton and Olson, 2012). They cross the borders between ranks, and hashed
 * global indices break the ties, so any backend and any number of ranks find the same ones. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

enum { FEWEST_ROUNDS = 6, ROUNDS_BETWEEN_WAITS = 2 };

/* Brings the ghosts a number from each of their nodes. */
struct border {
  struct halo *halo; /* null on one rank */
  struct nodes nodes;
  int64_t rows, *of_rows, *of_ghosts;
};

static spargo_status cross(const struct border *border, const uint32_t *keys,
                           const int64_t *labels) {
  if (!border->halo) return SPARGO_SUCCESS;
  spargo_context *context = context_of(border->halo);
  LAUNCH(context, copy_to_rows, .count = border->rows, .nodes = border->nodes, .keys = keys,
         .labels = labels, .of_rows = border->of_rows);
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  return halo_exchange(border->halo, border->of_rows, border->of_ghosts);
}

/* Most nodes drop out at once, so their teams are narrow. */
static int lanes_of_a_node(const spargo_context *context, const struct csr *graph,
                           struct nodes nodes) {
  return lanes_for(context, nodes.count,
                   (double)graph->entries / (double)MAXIMUM(nodes.count, 1) / 4);
}

static spargo_status select_roots(const struct level *level, const struct border *border,
                                  struct selection_of_roots roots,
                                  struct near_null_space near_null_space) {
  spargo_context *context = context_of(level->matrix);
  const spargo_operator *op = &level->matrix->op;
  int64_t count = roots.nodes.count;
  int lanes = lanes_of_a_node(context, &roots.graph, roots.nodes);
  LAUNCH(context, draw_keys, op->type, count, roots, near_null_space, op->rows->owned.backend);
  for (int64_t round = 1, open = 1; open; round++) {
    TRY(cross(border, roots.keys, NULL));
    LAUNCH(context, spread_keys, .count = count, .lanes = lanes, .roots = roots);
    TRY(cross(border, roots.nearby, NULL));
    bool waits = round >= FEWEST_ROUNDS && round % ROUNDS_BETWEEN_WAITS == 0;
    LAUNCH(context, settle_nodes, .count = count, .lanes = lanes, .roots = roots,
           .open = waits ? tallies_start(context) : NULL);
    if (!waits) continue;
    TRY(tallies_read(context, 1, &open));
    TRY(ranks_reduce(context, &open, 1, MPI_INT64_T, MPI_MAX));
  }
  return SPARGO_SUCCESS;
}

/* Turns global labels into local ones. Other ranks' aggregates follow the rank's own. */
static spargo_status localise(struct arena *arena, const spargo_layout *spread,
                              struct aggregates *aggregates, struct numbering *ghosts) {
  SCRATCH(scratch, arena->context);
  int64_t size = spread->block_size, nodes = aggregates->nodes.count, owned = aggregates->owned;
  int64_t first = spread->owned.host.first / size, none = spread->global_size / size;
  int64_t *labels, *foreign, *unknowns, count = 0;
  TRY(DOWNLOAD(&scratch, labels, aggregates->labels, nodes));
  TRY(HOST_ARRAY(&scratch, foreign, nodes));
  for (int64_t i = 0; i < nodes; i++)
    if (labels[i] != none && (labels[i] < first || labels[i] >= first + owned))
      foreign[count++] = labels[i];
  TRY(sort_distinct(arena->context, none, &count, foreign));
  TRY(HOST_ARRAY(arena, unknowns, count * size));
  for (int64_t k = 0; k < count * size; k++) unknowns[k] = foreign[k / size] * size + k % size;
  TRY(numbering_from_list(arena, count * size, unknowns, ghosts));
  aggregates->count = owned + count;
  for (int64_t i = 0; i < nodes; i++) {
    int64_t place = labels[i] == none ? count * size : numbering_to_local(ghosts, labels[i] * size);
    labels[i] = place < 0 ? labels[i] - first : owned + place / size;
  }
  arena_free(arena, aggregates->labels);
  return UPLOAD(arena, aggregates->labels, labels, nodes);
}

static spargo_status list_members(struct arena *arena, struct aggregates *aggregates,
                                  int64_t *spare) {
  spargo_context *context = arena->context;
  int64_t nodes = aggregates->nodes.count;
  TRY(BACKEND_ARRAY(arena, aggregates->members, nodes));
  TRY(BACKEND_ARRAY(arena, aggregates->starts, aggregates->count + 1));
  context_copy(context, spare, aggregates->labels, nodes * (int64_t)sizeof *spare);
  TRY(sort_keys(context, SPARGO_DEVICE, nodes, aggregates->count, spare, aggregates->members));
  LAUNCH(context, find_offsets, .count = aggregates->count + 1,
         .entries = {.count = nodes, .keys = spare}, .offsets = aggregates->starts);
  return SPARGO_SUCCESS;
}

spargo_status find_aggregates(struct arena *arena, const struct level *level,
                              const struct strip *graph, struct near_null_space near_null_space,
                              struct coarse_unknowns *coarse) {
  spargo_context *context = arena->context;
  PHASE(context, "aggregate", 0);
  SCRATCH(scratch, context);
  const spargo_operator *op = &level->matrix->op;
  const struct index_map *ghosts = &graph->ghosts.host;
  struct aggregates *aggregates = &coarse->aggregates;
  struct nodes nodes = aggregates->nodes;
  struct halo *halo RELEASED = NULL;
  if (context->ranks > 1)
    TRY(halo_create_listed(op->rows, SPARGO_REAL64, 1, ghosts->count, ghosts->globals, &halo));
  struct border border = {.halo = halo, .nodes = nodes, .rows = graph->csr.rows};
  TRY(BACKEND_ARRAY(&scratch, border.of_rows, halo ? border.rows : 0));
  TRY(BACKEND_ARRAY(&scratch, border.of_ghosts, ghosts->count));
  struct selection_of_roots roots = {graph->csr, .nodes = nodes, .of_ghosts = border.of_ghosts};
  TRY(BACKEND_ARRAY(&scratch, roots.keys, nodes.count));
  TRY(BACKEND_ARRAY(&scratch, roots.nearby, nodes.count));
  TRY(select_roots(level, &border, roots, near_null_space));

  int64_t *labels, *others;
  TRY(BACKEND_ARRAY(arena, labels, nodes.count + 1));
  TRY(BACKEND_ARRAY(&scratch, others, nodes.count));
  LAUNCH(context, label_roots, .count = nodes.count, .keys = roots.keys, .labels = labels);
  TRY(scan_total(context, nodes.count, labels, &aggregates->owned));
  int size = aggregates->parts * near_null_space.count;
  TRY(level_lay_out_next(level, aggregates->owned, size, &coarse->spread));
  if (!coarse->spread) return SPARGO_SUCCESS;
  int64_t none = coarse->spread->global_size / size;
  LAUNCH(context, label_roots, .count = nodes.count, .keys = roots.keys, .labels = labels,
         .scanned = true, .first = coarse->spread->owned.host.first / size, .none = none);
  for (int step = 0; step < 2; step++) {
    const int64_t *known = step ? others : labels;
    TRY(cross(&border, NULL, known));
    LAUNCH(context, join_aggregates, op->type, nodes.count,
           lanes_of_a_node(context, &graph->csr, nodes), graph->csr, nodes, known, border.of_ghosts,
           step ? labels : others, none);
  }
  aggregates->count = aggregates->owned;
  aggregates->labels = labels;
  if (halo) TRY(localise(arena, coarse->spread, aggregates, &coarse->ghosts));
  return list_members(arena, aggregates, others);
}
