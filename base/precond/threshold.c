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

/* A number is an array of `width` doubles: one if it is real, and two if it is complex. */
enum { REAL_WIDTH = 1, COMPLEX_WIDTH = 2 };

/* Such a function is compiled into its caller, where the width is a constant. */
#define FOR_EACH_WIDTH static inline __attribute__((always_inline))

struct element {
  int32_t column;
  float size; /* by which it is kept or dropped */
  double value[];
};

struct factoring {
  struct pivots *pivots;
  double drop;
  bool is_cut_short;
  int32_t *positions; /* of each column among the pivots */
  /* Each row holds its part of L, its pivot, and the rest of U. The pivot's size is the row's. */
  char *entries;
  int64_t count, *offsets, *diagonals;

  /* The row in hand. */
  int32_t row;
  double *values;
  bool *present;
  struct heap lower;
  int32_t *upper;
  int64_t upper_count;
};

FOR_EACH_WIDTH double size_of(int width, const double *x) {
  return width == REAL_WIDTH ? fabs(x[0]) : fabs(x[0]) + fabs(x[1]);
}

FOR_EACH_WIDTH void set_real(int width, double *y, double value) {
  y[0] = value;
  if (width == COMPLEX_WIDTH) y[1] = 0;
}

FOR_EACH_WIDTH void set_scaled(int width, double *y, const double *x, double scale) {
  for (int i = 0; i < width; i++) y[i] = x[i] * scale;
}

static inline double complex complex_at(const double *x) { return __builtin_complex(x[0], x[1]); }

static inline void set_complex(double *y, double complex value) {
  y[0] = creal(value);
  y[1] = cimag(value);
}

FOR_EACH_WIDTH void set_quotient(int width, double *y, const double *a, const double *b) {
  if (width == REAL_WIDTH)
    *y = *a / *b;
  else
    set_complex(y, complex_at(a) / complex_at(b));
}

FOR_EACH_WIDTH void subtract_product(int width, double *y, const double *a, const double *b) {
  if (width == REAL_WIDTH)
    *y -= *a * *b;
  else
    set_complex(y, complex_at(y) - complex_at(a) * complex_at(b));
}

FOR_EACH_WIDTH int64_t element_bytes(int width) {
  return (int64_t)(sizeof(struct element) + width * sizeof(double));
}

FOR_EACH_WIDTH struct element *entry_at(int width, const struct factoring *f, int64_t index) {
  return (struct element *)(f->entries + index * element_bytes(width));
}

FOR_EACH_WIDTH double *value_at(int width, const struct factoring *f, int64_t column) {
  return f->values + column * width;
}

FOR_EACH_WIDTH void append(int width, struct factoring *f, int32_t column, const double *value,
                           double size) {
  struct element *entry = entry_at(width, f, f->count++);
  entry->column = column;
  entry->size = (float)size;
  set_scaled(width, entry->value, value, 1);
}

FOR_EACH_WIDTH void admit(int width, struct factoring *f, int32_t column) {
  f->present[column] = true;
  set_real(width, value_at(width, f, column), 0);
  if (f->positions[column] < f->row)
    heap_push(&f->lower, f->positions[column], column);
  else
    f->upper[f->upper_count++] = column;
}

FOR_EACH_WIDTH void eliminate(int width, struct factoring *f) {
  while (f->lower.count) {
    int32_t column = heap_pop(&f->lower).item, other = f->positions[column];
    const struct element *pivot = entry_at(width, f, f->diagonals[other]);
    double factor[COMPLEX_WIDTH];
    set_quotient(width, factor, value_at(width, f, column), pivot->value);
    double size = size_of(width, factor) * pivot->size;
    f->present[column] = false;
    if (size <= f->drop) continue;
    append(width, f, column, factor, size);
    for (int64_t k = f->diagonals[other] + 1, end = f->offsets[other + 1]; k < end; k++) {
      const struct element *entry = entry_at(width, f, k);
      if (!f->present[entry->column]) admit(width, f, entry->column);
      subtract_product(width, value_at(width, f, entry->column), factor, entry->value);
    }
  }
}

/* Returns the size of the row of U. */
FOR_EACH_WIDTH double choose_pivot(int width, struct factoring *f) {
  int32_t *columns = f->pivots->columns, planned = columns[f->row], best = planned;
  double planned_size = size_of(width, value_at(width, f, planned)), largest = planned_size;
  for (int64_t i = 0; i < f->upper_count; i++) {
    double size = size_of(width, value_at(width, f, f->upper[i]));
    if (size > largest) {
      largest = size;
      best = f->upper[i];
    }
  }
  if (!(largest >= LEAST_PIVOT)) {
    largest = fmax(f->drop, STAND_IN);
    set_real(width, value_at(width, f, planned), largest);
  } else if (planned_size < PIVOT_SHARE * largest) {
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
static void keep_largest(int width, struct factoring *f, int64_t first, double most) {
  if ((double)(f->count - first) <= most) return;
  qsort(entry_at(width, f, first), (size_t)(f->count - first), (size_t)element_bytes(width),
        by_falling_size);
  f->count = first + (int64_t)most;
  f->is_cut_short = true;
}

FOR_EACH_WIDTH void factor_row(int width, struct factoring *f, const struct csr *matrix,
                               double most) {
  const struct pivots *pivots = f->pivots;
  int32_t source = pivots->rows[f->row];
  f->upper_count = 0;
  admit(width, f, pivots->columns[f->row]);
  for (int64_t k = matrix->offsets[source]; k < matrix->offsets[source + 1]; k++) {
    int32_t column = matrix->indices[k];
    if (!f->present[column]) admit(width, f, column);
    double *value = value_at(width, f, column);
    set_scaled(width, value, (const double *)matrix->values + k * width,
               pivots->row_scales[source]);
    set_scaled(width, value, value, pivots->column_scales[column]);
  }
  eliminate(width, f);
  keep_largest(width, f, f->offsets[f->row], most / 2);
  double largest = choose_pivot(width, f);
  int32_t pivot = pivots->columns[f->row];
  f->diagonals[f->row] = f->count;
  append(width, f, pivot, value_at(width, f, pivot), largest);
  for (int64_t i = 0; i < f->upper_count; i++) {
    int32_t column = f->upper[i];
    const double *value = value_at(width, f, column);
    double size = size_of(width, value);
    f->present[column] = false;
    if (column != pivot && size > f->drop * fmin(largest, 1)) append(width, f, column, value, size);
  }
  keep_largest(width, f, f->diagonals[f->row] + 1, most / 2);
  f->offsets[f->row + 1] = f->count;
}

/* R A C = L U, so A = (R^-1 L R) (R^-1 U C^-1). */
static spargo_status deliver(int width, struct arena *arena, const struct factoring *f,
                             struct csr *factors) {
  const struct pivots *pivots = f->pivots;
  double *values;
  TRY(HOST_ARRAY(arena, factors->indices, f->count));
  TRY(HOST_ARRAY(arena, values, f->count * width));
  for (int64_t k = 0; k < f->count; k++) {
    struct element *entry = entry_at(width, f, k);
    entry->column = f->positions[entry->column];
  }
  for (int32_t row = 0; row < factors->rows; row++) {
    int64_t begin = f->offsets[row], end = f->offsets[row + 1];
    qsort(entry_at(width, f, begin), (size_t)(end - begin), (size_t)element_bytes(width),
          by_column);
    for (int64_t k = begin; k < end; k++) {
      const struct element *entry = entry_at(width, f, k);
      int32_t column = factors->indices[k] = entry->column;
      double scale = column < row ? pivots->row_scales[pivots->rows[column]]
                                  : 1 / pivots->column_scales[pivots->columns[column]];
      set_scaled(width, values + k * width, entry->value,
                 scale / pivots->row_scales[pivots->rows[row]]);
    }
  }
  factors->entries = f->count;
  factors->values = values;
  return SPARGO_SUCCESS;
}

spargo_status host_factor(struct arena *arena, spargo_type type, const struct csr *matrix,
                          double drop, double most_entries, struct pivots *pivots,
                          struct csr *factors, bool *is_cut_short) {
  SCRATCH(scratch, arena->context);
  int64_t rows = matrix->rows, capacity = 0;
  int width = type_is_complex(type) ? COMPLEX_WIDTH : REAL_WIDTH;
  struct factoring f = {.pivots = pivots, .drop = drop};
  TRY(HOST_ARRAY(arena, f.offsets, rows + 1));
  TRY(HOST_ARRAY(&scratch, f.diagonals, rows));
  TRY(HOST_ARRAY(&scratch, f.positions, rows));
  TRY(HOST_ARRAY(&scratch, f.values, rows * width));
  TRY(HOST_ARRAY(&scratch, f.present, rows));
  TRY(HOST_ARRAY(&scratch, f.lower.items, rows));
  TRY(HOST_ARRAY(&scratch, f.upper, rows));
  for (int32_t k = 0; k < rows; k++) f.positions[pivots->columns[k]] = k;
  for (; f.row < rows; f.row++) {
    TRY(host_reserve(&scratch, f.count + rows, element_bytes(width), &capacity, &f.entries));
    double rows_left = (double)(rows - f.row);
    double left = fmax(most_entries - (double)f.count - rows_left, 0);
    double most = left * fmin(MOST_SHARES / rows_left, 1);
    if (width == REAL_WIDTH)
      factor_row(REAL_WIDTH, &f, matrix, most);
    else
      factor_row(COMPLEX_WIDTH, &f, matrix, most);
  }
  *is_cut_short = f.is_cut_short;
  *factors = (struct csr){rows, rows, .offsets = f.offsets};
  return deliver(width, arena, &f, factors);
}
