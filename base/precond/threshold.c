/* ILUT, row by row. Until the end an entry is known by the matrix's column, since the exchanges
 * move the positions that are not yet eliminated. */
#include "base/precond/host.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

static const double PIVOT_SHARE = 0.1;   /* of its row of U, below which a pivot is exchanged */
static const double LEAST_PIVOT = 1e-15; /* of a scaled row; a smaller one is rounding */
static const double STAND_IN = 1e-8;     /* the least that replaces it */
enum { MOST_SHARES = 4 };                /* that one row may take of the entries that are left */

struct element {
  double complex value;
  int32_t column;
  float size; /* by which it is kept or dropped */
};

struct factoring {
  struct pivots *pivots;
  double drop;
  int32_t *positions; /* of each column among the pivots */
  /* Each row holds its part of L, its pivot, and the rest of U. The pivot's size is the row's. */
  struct element *entries;
  int64_t count, *offsets, *diagonals;

  /* The row in hand. */
  int32_t row;
  double complex *values;
  bool *present;
  struct heap lower;
  int32_t *upper;
  int64_t upper_count;
};

static double size_of(double complex number) { return fabs(creal(number)) + fabs(cimag(number)); }

static void admit(struct factoring *f, int32_t column) {
  f->present[column] = true;
  f->values[column] = 0;
  if (f->positions[column] < f->row)
    heap_push(&f->lower, f->positions[column], column);
  else
    f->upper[f->upper_count++] = column;
}

static void eliminate(struct factoring *f) {
  while (f->lower.count) {
    int32_t column = heap_pop(&f->lower).item, other = f->positions[column];
    const struct element *pivot = f->entries + f->diagonals[other];
    const struct element *end = f->entries + f->offsets[other + 1];
    double complex factor = f->values[column] / pivot->value;
    double size = size_of(factor) * pivot->size;
    f->present[column] = false;
    if (size <= f->drop) continue;
    f->entries[f->count++] = (struct element){factor, column, (float)size};
    for (const struct element *entry = pivot + 1; entry < end; entry++) {
      if (!f->present[entry->column]) admit(f, entry->column);
      f->values[entry->column] -= factor * entry->value;
    }
  }
}

/* Returns the size of the row of U. */
static double choose_pivot(struct factoring *f) {
  int32_t *columns = f->pivots->columns, planned = columns[f->row], best = planned;
  for (int64_t i = 0; i < f->upper_count; i++)
    if (size_of(f->values[f->upper[i]]) > size_of(f->values[best])) best = f->upper[i];
  double largest = size_of(f->values[best]);
  if (!(largest >= LEAST_PIVOT)) {
    f->values[planned] = largest = fmax(f->drop, STAND_IN);
  } else if (size_of(f->values[planned]) < PIVOT_SHARE * largest) {
    columns[f->positions[planned] = f->positions[best]] = planned;
    columns[f->positions[best] = f->row] = best;
  }
  return largest;
}

static int by_column(const void *a, const void *b) {
  return ((const struct element *)a)->column - ((const struct element *)b)->column;
}

static int by_falling_size(const void *a, const void *b) {
  float first = ((const struct element *)a)->size, second = ((const struct element *)b)->size;
  return first > second ? -1 : first < second ? 1 : by_column(a, b);
}

/* Of the entries from `first`. */
static void keep_largest(struct factoring *f, int64_t first, double most) {
  if ((double)(f->count - first) <= most) return;
  qsort(f->entries + first, (size_t)(f->count - first), sizeof *f->entries, by_falling_size);
  f->count = first + (int64_t)most;
}

static void factor_row(struct factoring *f, const struct csr *matrix, double most) {
  const struct pivots *pivots = f->pivots;
  int32_t source = pivots->rows[f->row];
  f->upper_count = 0;
  admit(f, pivots->columns[f->row]);
  for (int64_t k = matrix->offsets[source]; k < matrix->offsets[source + 1]; k++) {
    int32_t column = matrix->indices[k];
    if (!f->present[column]) admit(f, column);
    f->values[column] = ((const double complex *)matrix->values)[k] * pivots->row_scales[source] *
                        pivots->column_scales[column];
  }
  eliminate(f);
  keep_largest(f, f->offsets[f->row], most / 2);
  double largest = choose_pivot(f);
  int32_t pivot = pivots->columns[f->row];
  f->diagonals[f->row] = f->count;
  f->entries[f->count++] = (struct element){f->values[pivot], pivot, (float)largest};
  for (int64_t i = 0; i < f->upper_count; i++) {
    int32_t column = f->upper[i];
    double size = size_of(f->values[column]);
    f->present[column] = false;
    if (column != pivot && size > f->drop * fmin(largest, 1))
      f->entries[f->count++] = (struct element){f->values[column], column, (float)size};
  }
  keep_largest(f, f->diagonals[f->row] + 1, most / 2);
  f->offsets[f->row + 1] = f->count;
}

/* R A C = L U, so A = (R^-1 L R) (R^-1 U C^-1). */
static spargo_status deliver(struct arena *arena, const struct factoring *f, struct csr *factors) {
  const struct pivots *pivots = f->pivots;
  double complex *values;
  TRY(HOST_ARRAY(arena, factors->indices, f->count));
  TRY(HOST_ARRAY(arena, values, f->count));
  for (int64_t k = 0; k < f->count; k++) f->entries[k].column = f->positions[f->entries[k].column];
  for (int32_t row = 0; row < factors->rows; row++) {
    int64_t begin = f->offsets[row], end = f->offsets[row + 1];
    qsort(f->entries + begin, (size_t)(end - begin), sizeof *f->entries, by_column);
    for (int64_t k = begin; k < end; k++) {
      int32_t column = factors->indices[k] = f->entries[k].column;
      double scale = column < row ? pivots->row_scales[pivots->rows[column]]
                                  : 1 / pivots->column_scales[pivots->columns[column]];
      values[k] = f->entries[k].value * (scale / pivots->row_scales[pivots->rows[row]]);
    }
  }
  factors->entries = f->count;
  factors->values = values;
  return SPARGO_SUCCESS;
}

spargo_status host_factor(struct arena *arena, const struct csr *matrix, double drop,
                          double most_entries, struct pivots *pivots, struct csr *factors) {
  SCRATCH(scratch, arena->context);
  int64_t rows = matrix->rows, capacity = 0;
  struct factoring f = {.pivots = pivots, .drop = drop};
  TRY(HOST_ARRAY(arena, f.offsets, rows + 1));
  TRY(HOST_ARRAY(&scratch, f.diagonals, rows));
  TRY(HOST_ARRAY(&scratch, f.positions, rows));
  TRY(HOST_ARRAY(&scratch, f.values, rows));
  TRY(HOST_ARRAY(&scratch, f.present, rows));
  TRY(HOST_ARRAY(&scratch, f.lower.items, rows));
  TRY(HOST_ARRAY(&scratch, f.upper, rows));
  for (int32_t k = 0; k < rows; k++) f.positions[pivots->columns[k]] = k;
  for (; f.row < rows; f.row++) {
    TRY(host_reserve(&scratch, f.count + rows, sizeof *f.entries, &capacity, &f.entries));
    double rows_left = (double)(rows - f.row);
    double left = fmax(most_entries - (double)f.count - rows_left, 0);
    factor_row(&f, matrix, left * fmin(MOST_SHARES / rows_left, 1));
  }
  *factors = (struct csr){rows, rows, .offsets = f.offsets};
  return deliver(arena, &f, factors);
}
