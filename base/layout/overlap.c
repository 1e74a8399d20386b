#include "base/layout/overlap.h"

#include "base/layout/host_rows.h"
#include "base/matrix/csr.h"
#include "env/communication.h"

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

/* Follows the rows of the first `count` ghosts of the last layer. */
static spargo_status grow(struct arena *arena, const struct host_rows *rows, int64_t count,
                          struct layers *layers) {
  SCRATCH(scratch, arena->context);
  int64_t entries, *columns;
  struct triplet *triplets;
  TRY(host_rows_fetch(&scratch, rows, count, layers->ghosts + layers->newest, &entries, &triplets));
  TRY(HOST_ARRAY(&scratch, columns, entries));
  for (int64_t i = 0; i < entries; i++) columns[i] = triplets[i].column;
  return add_layer(arena, rows->layout, entries, columns, layers);
}

spargo_status overlap_create(const spargo_matrix *matrix, int layers, spargo_layout **layout) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  struct host_rows rows;
  struct layers found = {.count = 0};
  REQUIRE(layers >= 0, "an overlap cannot have %d layers", layers);
  TRY(host_rows_copy(&scratch, matrix, &rows));
  TRY(add_layer(&scratch, rows.layout, layers ? rows.entries : 0, rows.columns, &found));
  /* A rank that has finished still answers the others. */
  for (int layer = 1;; layer++) {
    int64_t count = layer < layers ? found.count - found.newest : 0, most = count;
    TRY(ranks_reduce(context, &most, 1, MPI_INT64_T, MPI_MAX));
    if (!most) return layout_create_with_ghosts(rows.layout, found.count, found.ghosts, layout);
    TRY(grow(&scratch, &rows, count, &found));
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

/* `kept` is in host memory, and holds spargo_scalars. */
static void keep_if_inside(const spargo_layout *layout, int64_t row, int64_t global_column,
                           spargo_scalar value, struct entries *kept) {
  int64_t column = layout_to_local(layout, global_column);
  if (column < 0) return;
  kept->keys[kept->count] = row << kept->column_bits | column;
  ((spargo_scalar *)kept->values)[kept->count++] = value;
}

static spargo_status list_inside(struct arena *arena, const spargo_matrix *matrix,
                                 const spargo_layout *layout, struct entries *kept) {
  SCRATCH(scratch, arena->context);
  struct host_rows rows;
  struct triplet *foreign;
  int64_t count;
  TRY(host_rows_copy(&scratch, matrix, &rows));
  TRY(host_rows_fetch(&scratch, &rows, layout->ghosts.host.count, layout->ghosts.host.globals,
                      &count, &foreign));
  TRY(HOST_ARRAY(arena, kept->keys, rows.entries + count));
  TRY(arena_allocate(arena, MEMORY_HOST, rows.entries + count, sizeof *rows.values, &kept->values));
  for (int64_t row = 0; row < layout->local_size; row++)
    for (int64_t k = rows.offsets[row]; k < rows.offsets[row + 1]; k++)
      keep_if_inside(layout, row, rows.columns[k], rows.values[k], kept);
  for (const struct triplet *entry = foreign; entry < foreign + count; entry++)
    keep_if_inside(layout, layout_to_local(layout, entry->row), entry->column, entry->value, kept);
  return SPARGO_SUCCESS;
}

spargo_status overlap_extract(struct arena *arena, const spargo_matrix *matrix,
                              const spargo_layout *layout, struct csr *subdomain) {
  SCRATCH(scratch, arena->context);
  spargo_type type = matrix->op.type;
  int64_t size = layout->local_size + layout->ghosts.host.count;
  struct entries kept = {.column_bits = bits_for(size - 1)};
  TRY(list_inside(&scratch, matrix, layout, &kept));
  struct entries entries = kept;
  TRY(UPLOAD(&scratch, entries.keys, kept.keys, kept.count));
  TRY(BACKEND_VALUES(&scratch, entries.values, kept.count, type));
  TRY(array_copy(arena->context, kept.count, spargo_host_array(kept.values, SPARGO_COMPLEX128), 1,
                 spargo_device_array(entries.values, type)));
  TRY(entries_sum(&scratch, type, size, &entries));
  arena_move(&scratch, arena, entries.values);
  return csr_from_entries(arena, size, size, &entries, subdomain);
}
