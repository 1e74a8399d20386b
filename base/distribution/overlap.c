#include "base/distribution/overlap.h"

#include "base/algebra/strip.h"
#include "env/communication.h"

spargo_status matrix_check_graph(const spargo_matrix *matrix) {
  TRY(matrix_check_assembled(matrix));
  REQUIRE(matrix->summary.rows == matrix->summary.cols,
          "only a square matrix has a graph, and this one is %" PRId64 " x %" PRId64,
          matrix->summary.rows, matrix->summary.cols);
  return SPARGO_SUCCESS;
}

/* The ghosts so far. The last layer is from `newest` on. */
struct layers {
  int64_t *ghosts, count, newest;
};

/* Appends a layer: those of the columns that are neither owned nor ghosts yet. */
static spargo_status add_layer(struct arena *arena, const spargo_layout *layout, int64_t count,
                               const int64_t *columns, struct layers *layers) {
  SCRATCH(scratch, arena->context);
  int64_t foreign = 0, known = layers->count, *keys, *order, *ghosts;
  for (int64_t i = 0; i < count; i++) foreign += numbering_to_local(&layout->owned, columns[i]) < 0;
  int64_t total = known + foreign;
  TRY(HOST_ARRAY(&scratch, keys, total));
  TRY(HOST_ARRAY(&scratch, order, total));
  TRY(HOST_ARRAY(arena, ghosts, total));
  for (int64_t i = 0; i < known; i++) keys[i] = ghosts[i] = layers->ghosts[i];
  for (int64_t i = 0, next = known; i < count; i++)
    if (numbering_to_local(&layout->owned, columns[i]) < 0) keys[next++] = columns[i];
  /* The sort is stable, so a known ghost leads its run. */
  TRY(sort_keys(arena->context, SPARGO_HOST, total, layout->global_size, keys, order));
  arena_free(arena, layers->ghosts);
  *layers = (struct layers){ghosts, known, known};
  for (int64_t i = 0; i < total; i++)
    if (order[i] >= known && (!i || keys[i] != keys[i - 1])) ghosts[layers->count++] = keys[i];
  return SPARGO_SUCCESS;
}

/* Adds the layer that these rows lead to. */
static spargo_status follow(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                            const int64_t *rows, struct layers *layers) {
  SCRATCH(scratch, arena->context);
  struct triplet_list entries;
  int64_t *columns;
  TRY(matrix_fetch_entries(&scratch, matrix, count, rows, &entries));
  TRY(HOST_ARRAY(&scratch, columns, entries.count));
  for (int64_t i = 0; i < entries.count; i++) columns[i] = entries.items[i].column;
  return add_layer(arena, matrix->op.rows, entries.count, columns, layers);
}

/* Where rows and columns have the same owners, the matrix's halo already lists it. */
static spargo_status add_first_layer(struct arena *arena, const spargo_matrix *matrix, bool wanted,
                                     struct layers *layers) {
  const spargo_layout *rows = matrix->op.rows;
  struct index_map halo = ghosts_of(matrix).host;
  if (layouts_match(rows, matrix->op.columns))
    return add_layer(arena, rows, wanted ? halo.count : 0, halo.globals, layers);
  int64_t count = wanted ? rows->local_size : 0, *owned;
  TRY(HOST_ARRAY(arena, owned, count));
  for (int64_t i = 0; i < count; i++) owned[i] = layout_to_global(rows, i);
  return follow(arena, matrix, count, owned, layers);
}

spargo_status overlap_create(const spargo_matrix *matrix, int layers, spargo_layout **layout) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  struct layers found = {.count = 0};
  REQUIRE(layers >= 0, "an overlap cannot have %d layers", layers);
  TRY(matrix_check_graph(matrix));
  TRY(add_first_layer(&scratch, matrix, layers > 0, &found));
  /* A rank that has finished still answers the others. */
  for (int layer = 1;; layer++) {
    int64_t count = layer < layers ? found.count - found.newest : 0, most = count;
    TRY(ranks_reduce(context, &most, 1, MPI_INT64_T, MPI_MAX));
    if (!most) return layout_create_with_ghosts(matrix->op.rows, found.count, found.ghosts, layout);
    TRY(follow(&scratch, matrix, count, found.ghosts + found.newest, &found));
  }
}

spargo_status spargo_layout_create_with_overlap(const spargo_matrix *matrix, int layers,
                                                spargo_layout **layout) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  spargo_layout *created = NULL;
  spargo_status status = overlap_create(matrix, layers, &created);
  return object_deliver(context_of(matrix), status, created, layout);
}

/* The matrix of ones that takes a strip's columns to the layout's local indices, or to nothing. */
static spargo_status build_selector(struct arena *arena, const spargo_matrix *matrix,
                                    const struct strip *strip, const spargo_layout *layout,
                                    struct csr *selector) {
  SCRATCH(scratch, arena->context);
  const spargo_layout *columns = matrix->op.columns;
  int64_t rows = strip->csr.columns, owned = columns->local_size, count = 0, *offsets;
  bool same_owners = layouts_match(columns, layout);
  int32_t *indices;
  float *ones;
  TRY(HOST_ARRAY(&scratch, offsets, rows + 1));
  TRY(HOST_ARRAY(&scratch, indices, rows));
  TRY(HOST_ARRAY(&scratch, ones, rows));
  for (int64_t row = 0; row < rows; offsets[++row] = count) {
    int64_t global = row < owned ? layout_to_global(columns, row)
                                 : numbering_to_global(&strip->ghosts, row - owned);
    int64_t local = same_owners && row < owned ? row : layout_to_local(layout, global);
    if (local < 0) continue;
    indices[count] = (int32_t)local;
    ones[count++] = 1;
  }
  *selector = (struct csr){rows, layout->local_size + layout->ghosts.host.count, .entries = count};
  TRY(UPLOAD(arena, selector->offsets, offsets, rows + 1));
  TRY(UPLOAD(arena, selector->indices, indices, count));
  TRY(BACKEND_VALUES(arena, selector->values, count, matrix->op.type));
  return array_copy(arena->context, count, spargo_host_array(ones, SPARGO_REAL32), 1,
                    spargo_device_array(selector->values, matrix->op.type));
}

spargo_status overlap_extract(struct arena *arena, const spargo_matrix *matrix,
                              const spargo_layout *layout, struct csr *subdomain) {
  SCRATCH(scratch, arena->context);
  const struct index_map *ghosts = &layout->ghosts.host;
  struct strip strip;
  struct csr selector;
  TRY(matrix_fetch_rows(&scratch, matrix, ghosts->count, ghosts->globals, &strip));
  TRY(build_selector(&scratch, matrix, &strip, layout, &selector));
  return csr_product(arena, matrix->op.type, &strip.csr, &selector, subdomain);
}
