#include "base/io/table.h"

#include "spargo/layout.h"

#include <string.h>

void table_set_shape(struct table *table, int64_t rows, int64_t columns) {
  table->rows = rows;
  table->columns = columns;
  table->index_type = MAXIMUM(rows, columns) <= INT32_MAX ? SPARGO_INT32 : SPARGO_INT64;
}

static spargo_status grow(struct table *table, int64_t capacity, spargo_type type, void **array) {
  void *larger;
  TRY(arena_allocate(table->arena, MEMORY_HOST, capacity, type_size(type), &larger));
  if (*array) memcpy(larger, *array, (size_t)(table->count * type_size(type)));
  arena_free(table->arena, *array);
  *array = larger;
  return SPARGO_SUCCESS;
}

spargo_status table_reserve(struct table *table, int64_t capacity) {
  if (table->values && capacity <= table->capacity) return SPARGO_SUCCESS;
  capacity = MAXIMUM(capacity, 2 * table->capacity);
  void *values = table->values;
  TRY(grow(table, capacity, table_type(table), &values));
  table->values = values;
  TRY(grow(table, capacity, table->index_type, &table->column_of));
  if (!table->offsets) TRY(grow(table, capacity, table->index_type, &table->row_of));
  table->capacity = capacity;
  return SPARGO_SUCCESS;
}

void table_free(struct table *table) {
  void *arrays[] = {table->row_of, table->column_of, table->values, table->offsets};
  for (int i = 0; i < LENGTH_OF(arrays); i++) arena_free(table->arena, arrays[i]);
  table->row_of = table->column_of = NULL;
  table->values = NULL;
  table->offsets = NULL;
  table->count = table->capacity = 0;
}

spargo_status table_list_rows(struct table *table) {
  if (!table->offsets) return SPARGO_SUCCESS;
  TRY(grow(table, table->capacity, table->index_type, &table->row_of));
  for (int64_t row = 0; row < table->end_row - table->first_row; row++)
    for (int64_t entry = table->offsets[row]; entry < table->offsets[row + 1]; entry++)
      set_index(table, table->row_of, entry, table->first_row + row);
  arena_free(table->arena, table->offsets);
  table->offsets = NULL;
  return SPARGO_SUCCESS;
}

int64_t table_dense_count(const struct table *table) {
  int64_t all;
  if (__builtin_mul_overflow(table->rows, table->columns, &all)) return INT64_MAX;
  if (table->symmetry == GENERAL) return all;
  return (all - table->rows) / 2 + (table->symmetry == SKEW_SYMMETRIC ? 0 : table->rows);
}

/* The first row that a dense column stores. */
static int64_t top_of(const struct table *table, int64_t column) {
  return table->symmetry == GENERAL ? 0 : column + (table->symmetry == SKEW_SYMMETRIC);
}

void table_place_dense(struct table *table, int64_t position, bool by_rows) {
  int64_t length = by_rows ? table->columns : table->rows;
  int64_t slow = 0, fast = top_of(table, 0) + position;
  for (int64_t entry = 0; entry < table->count; entry++, fast++) {
    while (fast >= length) fast += top_of(table, ++slow) - length;
    set_index(table, table->row_of, entry, by_rows ? slow : fast);
    set_index(table, table->column_of, entry, by_rows ? fast : slow);
  }
}

spargo_status sum_counts(spargo_context *context, int64_t count, int64_t *before, int64_t *total) {
  SCRATCH(scratch, context);
  int64_t *counts;
  TRY(HOST_ARRAY(&scratch, counts, context->ranks));
  TRY(ranks_gather(context, &count, sizeof count, counts));
  *before = *total = 0;
  for (int rank = 0; rank < context->ranks; rank++) {
    if (rank == context->rank) *before = *total;
    *total += counts[rank];
  }
  return SPARGO_SUCCESS;
}

struct sent_entry {
  int64_t local_row, column;
  double value[2];
};

static spargo_status store_by_rows(struct table *table, int64_t rows, int64_t count,
                                   const struct sent_entry *entries) {
  int parts = table_parts(table);
  TRY(HOST_ARRAY(table->arena, table->offsets, rows + 1));
  TRY(table_reserve(table, count));
  table->count = count;
  table->first_row = 0;
  table->end_row = rows;
  for (int64_t i = 0; i < count; i++) table->offsets[entries[i].local_row]++;
  for (int64_t row = 0; row < rows; row++) table->offsets[row + 1] += table->offsets[row];
  for (int64_t i = count - 1; i >= 0; i--) {
    int64_t entry = --table->offsets[entries[i].local_row];
    set_index(table, table->column_of, entry, entries[i].column);
    memcpy(table->values + entry * parts, entries[i].value, (size_t)parts * sizeof(double));
  }
  return SPARGO_SUCCESS;
}

spargo_status table_send_to_owners(struct table *table, const spargo_layout *layout) {
  SCRATCH(scratch, table->arena->context);
  TRY(table_list_rows(table));
  int64_t count = table->count, rows, *global, *local;
  int *owners, parts = table_parts(table);
  struct sent_entry *sent, *received;
  TRY(HOST_ARRAY(&scratch, global, count));
  TRY(HOST_ARRAY(&scratch, local, count));
  TRY(HOST_ARRAY(&scratch, owners, count));
  TRY(HOST_ARRAY(&scratch, sent, count));
  for (int64_t i = 0; i < count; i++) global[i] = index_at(table, table->row_of, i);
  TRY(spargo_layout_find_owners(layout, count, global, owners, local));
  for (int64_t i = 0; i < count; i++) {
    sent[i] = (struct sent_entry){local[i], index_at(table, table->column_of, i), {0, 0}};
    memcpy(sent[i].value, table->values + i * parts, (size_t)parts * sizeof(double));
  }
  table_free(table);
  arena_free(&scratch, global);
  arena_free(&scratch, local);

  struct route route;
  TRY(route_plan(&scratch, count, owners, &route));
  TRY(route_send(&scratch, &route, sizeof *sent, sent, &received));
  TRY(spargo_layout_get_sizes(layout, &rows, NULL, NULL));
  return store_by_rows(table, rows, route.received, received);
}
