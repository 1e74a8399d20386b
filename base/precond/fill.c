/* The pattern of ILU(k). The matrix's entries have level 0, and fill has one more than the sum of
 * the two entries that make it. */
#include "base/precond/host.h"

struct filling {
  struct csr *filled;
  int64_t most;
  int32_t *entry_levels;
  int64_t *upper_starts;
  int32_t *levels; /* of the row in hand, by column, plus one; zero where it has no entry */
  struct heap columns;
};

static void offer(struct filling *filling, int32_t column, int32_t level) {
  int32_t *known = &filling->levels[column];
  if (level > filling->most) return;
  if (!*known) heap_push(&filling->columns, column, column);
  if (!*known || level + 1 < *known) *known = level + 1;
}

static void fill_row(struct filling *filling, const struct csr *matrix, int32_t row) {
  struct csr *filled = filling->filled;
  offer(filling, row, 0);
  for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++)
    offer(filling, matrix->indices[k], 0);
  while (filling->columns.count) {
    int32_t column = heap_pop(&filling->columns).item, level = filling->levels[column] - 1;
    filling->levels[column] = 0;
    filling->entry_levels[filled->entries] = level;
    filled->indices[filled->entries++] = column;
    if (column == row) filling->upper_starts[row] = filled->entries;
    if (column >= row || level == filling->most) continue;
    for (int64_t k = filling->upper_starts[column]; k < filled->offsets[column + 1]; k++)
      offer(filling, filled->indices[k], level + filling->entry_levels[k] + 1);
  }
  filled->offsets[row + 1] = filled->entries;
}

spargo_status host_add_fill(struct arena *arena, const struct csr *matrix, int64_t levels,
                            struct csr *filled) {
  SCRATCH(scratch, arena->context);
  int64_t rows = matrix->rows, capacities[2] = {0, 0};
  struct filling filling = {filled, .most = levels};
  *filled = (struct csr){rows, rows, .entries = 0};
  TRY(HOST_ARRAY(arena, filled->offsets, rows + 1));
  TRY(HOST_ARRAY(&scratch, filling.upper_starts, rows));
  TRY(HOST_ARRAY(&scratch, filling.levels, rows));
  TRY(HOST_ARRAY(&scratch, filling.columns.items, rows));
  for (int32_t row = 0; row < rows; row++) {
    int64_t wanted = filled->entries + rows;
    TRY(host_reserve(arena, wanted, sizeof(int32_t), &capacities[0], &filled->indices));
    TRY(host_reserve(&scratch, wanted, sizeof(int32_t), &capacities[1], &filling.entry_levels));
    fill_row(&filling, matrix, row);
  }
  return SPARGO_SUCCESS;
}
