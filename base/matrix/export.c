/* Reads a matrix's entries back, at global indices. */
#include "base/matrix/matrix.h"

#include <stdlib.h>
#include <string.h>

static const struct numbering *columns_of(const spargo_matrix *matrix, const struct block *block) {
  return block == &matrix->storage.local ? &matrix->op.columns->owned
                                         : &matrix->storage.halo->ghosts;
}

struct placed_csr matrix_place_block(const spargo_matrix *matrix, const struct block *block) {
  return (struct placed_csr){.csr = block->csr,
                             .type = matrix->op.type,
                             .rows = matrix->op.rows->owned.backend,
                             .columns = columns_of(matrix, block)->backend};
}

spargo_status csr_export(struct arena *arena, const struct placed_csr *source, int64_t first,
                         int64_t count, struct selection selection, struct batch *batch) {
  int64_t *rows, *columns;
  void *values;
  TRY(BACKEND_ARRAY(arena, rows, count));
  TRY(BACKEND_ARRAY(arena, columns, count));
  TRY(BACKEND_VALUES(arena, values, count, source->type));
  LAUNCH(arena->context, export_entries, .type = source->type, .count = count,
         .matrix = source->csr, .row_map = source->rows, .column_map = source->columns,
         .first = first, .selection = selection, .rows = rows, .columns = columns,
         .values = values);
  *batch = (struct batch){rows, columns, values};
  return SPARGO_SUCCESS;
}

static spargo_status fetch(struct arena *arena, int64_t count, spargo_type type, void *pointer) {
  spargo_array array = {.type = type, .space = SPARGO_DEVICE};
  memcpy(&array.data, pointer, sizeof array.data);
  return array.data ? array_fetch(arena, count, array, 1, type, SPARGO_HOST, pointer)
                    : SPARGO_SUCCESS;
}

static spargo_status fetch_block(struct arena *arena, spargo_type type, struct csr *block) {
  TRY(fetch(arena, block->rows, SPARGO_INT32, &block->row_map));
  TRY(fetch(arena, block->rows + 1, SPARGO_INT64, &block->offsets));
  TRY(fetch(arena, block->entries, SPARGO_INT32, &block->indices));
  return fetch(arena, block->entries, type, &block->values);
}

struct item {
  int64_t column;
  const void *value;
};

static int by_column(const void *a, const void *b) {
  int64_t first = ((const struct item *)a)->column, second = ((const struct item *)b)->column;
  return (first > second) - (first < second);
}

static struct item *append_row(struct item *items, const struct csr *block, int64_t row,
                               const struct numbering *columns, spargo_type type) {
  for (int64_t k = block->offsets[row]; k < block->offsets[row + 1]; k++)
    *items++ = (struct item){numbering_to_global(columns, block->indices[k]),
                             element_at(block->values, type, k)};
  return items;
}

/* On the host, since the two blocks' columns interleave in any way. */
static spargo_status merge_blocks(const spargo_matrix *matrix, int64_t *offsets, int64_t *columns,
                                  void *values) {
  SCRATCH(scratch, context_of(matrix));
  const struct storage *storage = &matrix->storage;
  struct csr local = storage->local.csr, remote = storage->remote.csr;
  spargo_type type = matrix->op.type;
  struct item *items;
  TRY(fetch_block(&scratch, type, &local));
  TRY(fetch_block(&scratch, type, &remote));
  TRY(HOST_ARRAY(&scratch, items,
                 MINIMUM(local.columns + remote.columns, local.entries + remote.entries)));
  for (int64_t row = 0, next_remote = 0, k = 0; row < local.rows; offsets[++row] = k) {
    struct item *end = append_row(items, &local, row, &matrix->op.columns->owned, type);
    bool has_remote = next_remote < remote.rows && remote.row_map[next_remote] == row;
    if (has_remote) end = append_row(end, &remote, next_remote++, &storage->halo->ghosts, type);
    if (has_remote || matrix->op.columns->directory)
      qsort(items, (size_t)(end - items), sizeof *items, by_column);
    for (const struct item *item = items; item < end; item++, k++) {
      columns[k] = item->column;
      /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): an entry always has a value */
      memcpy(element_at(values, type, k), item->value, (size_t)type_size(type));
    }
  }
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_get_rows(const spargo_matrix *matrix, spargo_array offsets,
                                     spargo_array columns, spargo_array values) {
  TRY(matrix_check_values(matrix));
  spargo_context *context = context_of(matrix);
  ENTER(context);
  SCRATCH(scratch, context);
  spargo_type type = matrix->op.type;
  int64_t rows = matrix->op.rows->local_size, entries = matrix->summary.local_entries;
  TRY(array_check_output(context, offsets, rows + 1, SPARGO_INT64, "offsets"));
  TRY(array_check_output(context, columns, entries, SPARGO_INT64, "columns"));
  TRY(array_check_output(context, values, entries, type, "values"));
  REQUIRE((offsets.type == SPARGO_INT64 || entries <= INT32_MAX) &&
              (columns.type == SPARGO_INT64 || !entries || matrix->summary.cols - 1 <= INT32_MAX),
          "this matrix's offsets or columns do not fit in int32; pass arrays of int64");
  int64_t *merged_offsets, *merged_columns;
  void *merged_values;
  TRY(HOST_ARRAY(&scratch, merged_offsets, rows + 1));
  TRY(HOST_ARRAY(&scratch, merged_columns, entries));
  TRY(arena_allocate(&scratch, MEMORY_HOST, entries, type_size(type), &merged_values));
  TRY(merge_blocks(matrix, merged_offsets, merged_columns, merged_values));
  TRY(array_copy(context, rows + 1, spargo_host_array(merged_offsets, SPARGO_INT64), 1, offsets));
  TRY(array_copy(context, entries, spargo_host_array(merged_columns, SPARGO_INT64), 1, columns));
  return array_copy(context, entries, spargo_host_array(merged_values, type), 1, values);
}
