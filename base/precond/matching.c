/* Pairs rows with columns so that the product of their entries is largest: an assignment problem in
 * the logarithms, solved by shortest augmenting paths. Its dual variables give the scales. */
#include "base/precond/host.h"

#include <complex.h>
#include <math.h>

enum { NOBODY = -1, LARGEST_SCALE = 500, ROUNDING_BITS = 40 };

struct assignment {
  const struct csr *matrix;
  bool is_complex;
  double *costs; /* -log2 of each entry; infinite for one that is no use */
  double *row_duals, *column_duals;
  int32_t *column_of, *row_of;

  /* One search, by column. */
  double *distances;
  int32_t *parents, *reached;
  bool *settled;
  int64_t reached_count;
  struct heap heap;
  int32_t nearest_free;
};

static double slack(const struct assignment *a, int32_t row, int64_t entry) {
  return fmax(a->costs[entry] - a->row_duals[row] - a->column_duals[a->matrix->indices[entry]], 0);
}

static double shortest(const struct assignment *a) {
  return a->nearest_free == NOBODY ? INFINITY : a->distances[a->nearest_free];
}

static void relax(struct assignment *a, int32_t row, double start) {
  for (int64_t k = a->matrix->offsets[row]; k < a->matrix->offsets[row + 1]; k++) {
    int32_t column = a->matrix->indices[k];
    double distance = start + slack(a, row, k);
    if (distance >= a->distances[column] || distance >= shortest(a)) continue;
    if (isinf(a->distances[column])) a->reached[a->reached_count++] = column;
    a->distances[column] = distance;
    a->parents[column] = row;
    if (a->row_of[column] == NOBODY)
      a->nearest_free = column;
    else
      heap_push(&a->heap, distance, column);
  }
}

/* A search that finds no free column leaves all that it reached settled, since no later one can
 * succeed through them either. */
static void augment(struct assignment *a, int32_t root) {
  a->reached_count = a->heap.count = 0;
  a->nearest_free = NOBODY;
  relax(a, root, 0);
  while (a->heap.count && a->heap.items->key < shortest(a)) {
    struct heap_item next = heap_pop(&a->heap);
    if (a->settled[next.item]) continue;
    a->settled[next.item] = true;
    relax(a, a->row_of[next.item], next.key);
  }
  if (a->nearest_free == NOBODY) return;
  double length = shortest(a);
  a->row_duals[root] += length;
  for (int64_t i = 0; i < a->reached_count; i++) {
    int32_t column = a->reached[i];
    if (a->settled[column]) {
      a->column_duals[column] -= length - a->distances[column];
      a->row_duals[a->row_of[column]] += length - a->distances[column];
    }
    a->distances[column] = INFINITY;
    a->settled[column] = false;
  }
  for (int32_t column = a->nearest_free; column != NOBODY;) {
    int32_t row = a->parents[column], previous = a->column_of[row];
    a->column_of[row] = column;
    a->row_of[column] = row;
    column = previous;
  }
}

static double magnitude(const struct assignment *a, int64_t entry) {
  const void *values = a->matrix->values;
  return a->is_complex ? cabs(((const double complex *)values)[entry])
                       : fabs(((const double *)values)[entry]);
}

/* An entry that is rounding beside both its row and its column would drag the scales far out. */
static void find_costs(struct assignment *a) {
  const struct csr *matrix = a->matrix;
  double *column_least = a->distances;
  for (int64_t row = 0; row < matrix->rows; row++) a->row_duals[row] = column_least[row] = INFINITY;
  for (int64_t row = 0; row < matrix->rows; row++)
    for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++) {
      double cost = -log2(magnitude(a, k));
      a->costs[k] = isfinite(cost) ? cost : INFINITY;
      a->row_duals[row] = fmin(a->row_duals[row], a->costs[k]);
      column_least[matrix->indices[k]] = fmin(column_least[matrix->indices[k]], a->costs[k]);
    }
  for (int64_t row = 0; row < matrix->rows; row++)
    for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++)
      if (a->costs[k] > ROUNDING_BITS + fmax(a->row_duals[row], column_least[matrix->indices[k]]))
        a->costs[k] = INFINITY;
}

/* Takes each diagonal entry that is the largest of its row. */
static void start(struct assignment *a) {
  const struct csr *matrix = a->matrix;
  for (int32_t row = 0; row < matrix->rows; row++) {
    a->column_of[row] = a->row_of[row] = NOBODY;
    if (isinf(a->row_duals[row])) a->row_duals[row] = 0;
    for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++)
      if (matrix->indices[k] == row && a->costs[k] == a->row_duals[row])
        a->column_of[row] = a->row_of[row] = row;
    a->distances[row] = INFINITY;
  }
}

static double scale_from(double dual) {
  return exp2(fmax(-LARGEST_SCALE, fmin(round(dual), LARGEST_SCALE)));
}

spargo_status host_match(struct arena *arena, spargo_type type, const struct csr *matrix,
                         struct pivots *pivots) {
  SCRATCH(scratch, arena->context);
  int64_t rows = matrix->rows;
  struct assignment a = {.matrix = matrix, .is_complex = type_is_complex(type)};
  TRY(HOST_ARRAY(arena, a.row_duals, rows));
  TRY(HOST_ARRAY(arena, a.column_duals, rows));
  TRY(HOST_ARRAY(arena, a.column_of, rows));
  TRY(HOST_ARRAY(arena, pivots->rows, rows));
  TRY(HOST_ARRAY(&scratch, a.row_of, rows));
  TRY(HOST_ARRAY(&scratch, a.costs, matrix->entries));
  TRY(HOST_ARRAY(&scratch, a.heap.items, matrix->entries));
  TRY(HOST_ARRAY(&scratch, a.distances, rows));
  TRY(HOST_ARRAY(&scratch, a.parents, rows));
  TRY(HOST_ARRAY(&scratch, a.reached, rows));
  TRY(HOST_ARRAY(&scratch, a.settled, rows));
  find_costs(&a);
  start(&a);
  for (int32_t row = 0; row < rows; row++)
    if (a.column_of[row] == NOBODY) augment(&a, row);
  /* A structurally singular matrix has rows and columns left over. */
  for (int32_t row = 0, column = 0; row < rows; row++) {
    while (a.column_of[row] == NOBODY && a.row_of[column] != NOBODY) column++;
    if (a.column_of[row] == NOBODY) a.column_of[row] = column++;
    pivots->rows[row] = row;
    a.row_duals[row] = scale_from(a.row_duals[row]);
    a.column_duals[row] = scale_from(a.column_duals[row]);
  }
  *pivots = (struct pivots){pivots->rows, a.column_of, a.row_duals, a.column_duals};
  return SPARGO_SUCCESS;
}
