#include "base/io/table.h"

#include "base/layout/arrays.h"
#include "env/route.h"
#include "spargo/layout.h"

#include <string.h>

void table_set_shape(struct table *table, int64_t rows, int64_t columns) {
  table->rows = rows;
  table->columns = columns;
  table->index_type = MAXIMUM(rows, columns) <= INT32_MAX ? SPARGO_INT32 : SPARGO_INT64;
}

static spargo_status grow(struct table *table, int64_t capacity, spargo_type type, void *pointer) {
  return array_grow(table->arena, MEMORY_HOST, table->count, capacity, type_size(type), pointer);
}

spargo_status table_reserve(struct table *table, int64_t capacity) {
  if (table->values && capacity <= table->capacity) return SPARGO_SUCCESS;
  capacity = MAXIMUM(capacity, 2 * table->capacity);
  TRY(grow(table, capacity, table_type(table), &table->values));
  TRY(grow(table, capacity, table->index_type, &table->column_of));
  if (!table->offsets) TRY(grow(table, capacity, table->index_type, &table->row_of));
  table->capacity = capacity;
  return SPARGO_SUCCESS;
}

void table_move_entries(struct table *table, int64_t from, int64_t count, int64_t to) {
  void *arrays[] = {table->row_of, table->column_of, table->values};
  spargo_type types[] = {table->index_type, table->index_type, table_type(table)};
  for (int i = 0; i < LENGTH_OF(arrays); i++)
    memmove(element_at(arrays[i], types[i], to), element_at(arrays[i], types[i], from),
            (size_t)(count * type_size(types[i])));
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

spargo_status table_transpose(struct table *table) {
  TRY(table_list_rows(table));
  struct table old = *table;
  table->rows = old.columns;
  table->columns = old.rows;
  table->row_of = old.column_of;
  table->column_of = old.row_of;
  return SPARGO_SUCCESS;
}

static void copy_value(const struct table *table, const double *source, double *target) {
  target[0] = source[0];
  if (table->is_complex) target[1] = source[1];
}

spargo_status table_group_rows(struct table *table, int64_t rows) {
  if (table->offsets) return SPARGO_SUCCESS;
  struct table listed = *table;
  int64_t *offsets, parts = table_parts(table);
  TRY(HOST_ARRAY(table->arena, offsets, rows + 1));
  bool in_order = true;
  for (int64_t i = 0, previous = 0; i < listed.count; i++) {
    int64_t row = index_at(&listed, listed.row_of, i);
    offsets[row + 1]++;
    in_order &= row >= previous;
    previous = row;
  }
  table->row_of = NULL;
  table->offsets = offsets;
  table->first_row = 0;
  table->end_row = rows;
  /* If entries are to move, offsets[row + 1] starts at the row's start, and grows to its end. */
  for (int64_t row = 0, start = 0; row < rows; row++) {
    int64_t length = offsets[row + 1];
    offsets[row + 1] = in_order ? start + length : start;
    start += length;
  }
  if (in_order) {
    arena_free(table->arena, listed.row_of);
    return SPARGO_SUCCESS;
  }
  table->column_of = table->values = NULL;
  table->capacity = 0;
  TRY(table_reserve(table, listed.count));
  for (int64_t i = 0; i < listed.count; i++) {
    int64_t entry = offsets[index_at(&listed, listed.row_of, i) + 1]++;
    set_index(table, table->column_of, entry, index_at(&listed, listed.column_of, i));
    copy_value(table, listed.values + i * parts, table->values + entry * parts);
  }
  table_free(&listed);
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
  table->is_dense = true;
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
    copy_value(table, table->values + i * parts, sent[i].value);
  }
  table_free(table);
  arena_free(&scratch, global);
  arena_free(&scratch, local);

  struct route route;
  TRY(route_plan(&scratch, count, owners, &route));
  TRY(route_send(&scratch, &route, sizeof *sent, sent, &received));
  TRY(spargo_layout_get_sizes(layout, &rows, NULL, NULL));
  arena_free(&scratch, sent);
  TRY(table_reserve(table, route.received));
  for (int64_t i = 0; i < route.received; i++, table->count++) {
    set_index(table, table->row_of, i, received[i].local_row);
    set_index(table, table->column_of, i, received[i].column);
    copy_value(table, received[i].value, table->values + i * parts);
  }
  return table_group_rows(table, rows);
}
