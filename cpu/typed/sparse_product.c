/* The product of two sparse matrices. Each worker has a mark for every column (Gustavson). */
#include "common/algebra/kernels.h"
#include "cpu/typed/scalar.h"

enum { ROWS_AT_ONCE = 64, MOST_COUNTED = 256 };

/* Shell's sort. */
static void sort_long_row(int32_t *columns, int64_t count) {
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

/* Columns are distinct, so each one's place is the number of smaller ones. Counting them takes no
 * branch, which for short rows outweighs the square. */
BODY void sort_columns(int32_t *columns, int64_t count) {
  enum { LANES = 8 };
  typedef int32_t vector __attribute__((vector_size(LANES * sizeof(int32_t))));
  if (count > MOST_COUNTED) {
    sort_long_row(columns, count);
    return;
  }
  int32_t unsorted[MOST_COUNTED], places[MOST_COUNTED];
  memcpy(unsorted, columns, sizeof *columns * (size_t)count);
  for (int64_t first = 0; first < count; first += LANES) {
    vector these, smaller = {0};
    memcpy(&these, unsorted + first, sizeof these);
    for (int64_t i = 0; i < count; i++) smaller -= these > unsorted[i];
    memcpy(places + first, &smaller, sizeof smaller);
  }
  for (int64_t i = 0; i < count; i++) columns[places[i]] = unsorted[i];
}

/* A loop over a short row of b ends at a mispredicted branch. So the rows that a row of a names are
 * first copied end to end, in runs of a fixed length, and their terms then take one loop. */
enum { RUN = 16, MOST_TERMS = 512 };

struct terms {
  int32_t columns[MOST_TERMS + RUN];
  scalar values[MOST_TERMS + RUN];
};

/* What is left of a row's terms: from a's entry `next`, of whose row of b some are `taken`. */
struct remainder {
  int64_t next, end, taken;
};

BODY void copy_run(const struct multiply_rows_arguments *a, int64_t k, int64_t j, int64_t length,
                   bool with_values, struct terms *restrict terms, int64_t at) {
  memcpy(terms->columns + at, a->b.indices + j, sizeof(int32_t) * (size_t)length);
  if (!with_values) return;
  const scalar factor = ((const scalar *)a->a.values)[k], *values = (const scalar *)a->b.values + j;
  for (int64_t i = 0; i < length; i++) terms->values[at + i] = factor * values[i];
}

/* Returns how many terms it has taken from the remainder. */
BODY int64_t take_terms(const struct multiply_rows_arguments *a, struct remainder *left,
                        bool with_values, struct terms *restrict terms) {
  int64_t count = 0, last_whole_run = a->b.offsets[a->b.rows] - RUN;
  while (left->next < left->end && count < MOST_TERMS) {
    const int64_t *ends = a->b.offsets + a->a.indices[left->next];
    int64_t j = ends[0] + left->taken, length = ends[1] - j;
    if (j <= last_whole_run)
      copy_run(a, left->next, j, RUN, with_values, terms, count);
    else if (length)
      copy_run(a, left->next, j, length, with_values, terms, count);
    if (__builtin_expect(length > RUN, 0)) {
      count += RUN;
      left->taken += RUN;
    } else {
      count += length;
      left->taken = 0;
      left->next++;
    }
  }
  return count;
}

/* `seen` holds the last row that met each column. */
BODY void find_product_columns(const struct multiply_rows_arguments *a, int64_t row, bool lists,
                               int32_t *restrict seen) {
  struct terms terms;
  struct remainder left = {a->a.offsets[row], a->a.offsets[row + 1], 0};
  int32_t *columns = lists ? a->c.indices + a->c.offsets[row] : NULL;
  int64_t length = 0;
  while (left.next < left.end) {
    int32_t unseen[MOST_TERMS + RUN];
    int64_t count = take_terms(a, &left, false, &terms), found = 0;
    for (int64_t i = 0; i < count; i++) {
      int32_t column = terms.columns[i];
      if (lists) unseen[found] = column;
      found += seen[column] != (int32_t)row;
      seen[column] = (int32_t)row;
    }
    if (lists) memcpy(columns + length, unseen, sizeof *columns * (size_t)found);
    length += found;
  }
  if (lists)
    sort_columns(columns, length);
  else
    a->c.offsets[row] = length;
}

/* `places` holds each column's place in the row, and -1 for the others. */
BODY void sum_product_values(const struct multiply_rows_arguments *a, int64_t row,
                             int32_t *restrict places) {
  const int32_t *columns = a->c.indices + a->c.offsets[row];
  scalar *sums = (scalar *)a->c.values + a->c.offsets[row];
  int64_t length = row_length(&a->c, row), source = mapped_row(&a->c, row);
  for (int32_t i = 0; i < length; i++) {
    places[columns[i]] = i;
    sums[i] = 0;
  }
  struct terms terms;
  struct remainder left = {a->a.offsets[source], a->a.offsets[source + 1], 0};
  while (left.next < left.end) {
    int64_t count = take_terms(a, &left, true, &terms);
    for (int64_t i = 0; i < count; i++) {
      int32_t place = places[terms.columns[i]];
      if (place >= 0) sums[place] += terms.values[i];
    }
  }
  for (int32_t i = 0; i < length; i++) places[columns[i]] = -1;
}

/* Both of those in one pass, for a short row. Columns take their places as they are first met. */
BODY void fill_short_row(const struct multiply_rows_arguments *a, int64_t row,
                         int32_t *restrict places) {
  int32_t *columns = a->c.indices + a->c.offsets[row], found = 0;
  scalar sums[MOST_COUNTED], *values = (scalar *)a->c.values + a->c.offsets[row];
  int64_t length = row_length(&a->c, row);
  memset(sums, 0, sizeof *sums * (size_t)length);
  struct terms terms;
  struct remainder left = {a->a.offsets[row], a->a.offsets[row + 1], 0};
  while (left.next < left.end) {
    int64_t count = take_terms(a, &left, true, &terms);
    for (int64_t i = 0; i < count; i++) {
      int32_t column = terms.columns[i], known = places[column], is_new = known >> 31;
      int32_t place = (known & ~is_new) | (found & is_new); /* a branch would be mispredicted */
      found -= is_new;
      places[column] = place;
      columns[place] = column;
      sums[place] += terms.values[i];
    }
  }
  sort_columns(columns, length);
  for (int64_t i = 0; i < length; i++) {
    values[i] = sums[places[columns[i]]];
    places[columns[i]] = -1;
  }
}

VECTORIZED static void multiply_some_rows(const struct multiply_rows_arguments *given,
                                          int64_t first, int64_t end, int32_t *marks) {
  const struct multiply_rows_arguments a = *given;
  for (int64_t row = first; row < end; row++)
    if (a.phase == COUNT_COLUMNS) {
      find_product_columns(&a, row, false, marks);
    } else if (a.phase == FILL_ROWS && row_length(&a.c, row) <= MOST_COUNTED) {
      fill_short_row(&a, row, marks);
    } else {
      if (a.phase != SUM_VALUES) find_product_columns(&a, row, true, marks);
      if (a.phase != LIST_COLUMNS) sum_product_values(&a, row, marks);
    }
}

TYPED_KERNEL(multiply_rows) {
  (void)stream;
  PARALLEL_FOR(a->workers)
  for (int64_t worker = 0; worker < a->workers; worker++) {
    int32_t *marks = a->scratch + worker * a->b.columns;
    memset(marks, -1, sizeof *marks * (size_t)a->b.columns);
    for (int64_t first = worker * ROWS_AT_ONCE; first < a->c.rows;
         first += a->workers * ROWS_AT_ONCE)
      multiply_some_rows(a, first, MINIMUM(first + ROWS_AT_ONCE, a->c.rows), marks);
  }
}
