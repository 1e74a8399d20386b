/* The product of two sparse matrices. Each worker has a mark for every column (Gustavson). */
#include "common/algebra/kernels.h"
#include "cpu/typed/scalar.h"

enum { ROWS_AT_ONCE = 64 };

/* Shell's sort: most rows are short, and nearly in order. */
static void sort_columns(int32_t *columns, int64_t count) {
  int64_t gap = 1;
  while (gap < count / 9) gap = 3 * gap + 1;
  for (; gap; gap /= 3)
    for (int64_t i = gap; i < count; i++) {
      int32_t column = columns[i];
      int64_t j = i;
      for (; j >= gap && columns[j - gap] > column; j -= gap) columns[j] = columns[j - gap];
      columns[j] = column;
    }
}

/* `seen` holds the last row that met each column. */
static void find_product_columns(const struct multiply_rows_arguments *a, int64_t row,
                                 int32_t *seen) {
  int32_t *columns = a->phase == LIST_COLUMNS ? a->c.indices + a->c.offsets[row] : NULL;
  int64_t length = 0;
  for (int64_t k = a->a.offsets[row]; k < a->a.offsets[row + 1]; k++) {
    const int64_t *ends = a->b.offsets + a->a.indices[k];
    for (int64_t j = ends[0]; j < ends[1]; j++) {
      int32_t column = a->b.indices[j];
      if (columns && seen[column] != row) columns[length] = column;
      length += seen[column] != row;
      seen[column] = (int32_t)row;
    }
  }
  if (columns)
    sort_columns(columns, length);
  else
    a->c.offsets[row] = length;
}

/* `places` holds each column's place in the row, and -1 for the others. */
static void sum_product_values(const struct multiply_rows_arguments *a, int64_t row,
                               int32_t *places) {
  const int32_t *columns = a->c.indices + a->c.offsets[row];
  scalar *sums = (scalar *)a->c.values + a->c.offsets[row];
  int64_t length = row_length(&a->c, row), source = mapped_row(&a->c, row);
  for (int32_t i = 0; i < length; i++) {
    places[columns[i]] = i;
    sums[i] = 0;
  }
  for (int64_t k = a->a.offsets[source]; k < a->a.offsets[source + 1]; k++) {
    const int64_t *ends = a->b.offsets + a->a.indices[k];
    scalar factor = ((const scalar *)a->a.values)[k];
    for (int64_t j = ends[0]; j < ends[1]; j++) {
      int32_t place = places[a->b.indices[j]];
      if (place >= 0) sums[place] = sums[place] + factor * ((const scalar *)a->b.values)[j];
    }
  }
  for (int32_t i = 0; i < length; i++) places[columns[i]] = -1;
}

TYPED_KERNEL(multiply_rows) {
  (void)stream;
  PARALLEL_FOR(a->workers)
  for (int64_t worker = 0; worker < a->workers; worker++) {
    const struct multiply_rows_arguments copy = *a;
    int32_t *marks = a->scratch + worker * a->b.columns;
    memset(marks, -1, sizeof *marks * (size_t)a->b.columns);
    for (int64_t first = worker * ROWS_AT_ONCE; first < a->c.rows;
         first += a->workers * ROWS_AT_ONCE)
      for (int64_t row = first; row < MINIMUM(first + ROWS_AT_ONCE, a->c.rows); row++)
        (a->phase == SUM_VALUES ? sum_product_values : find_product_columns)(&copy, row, marks);
  }
}
