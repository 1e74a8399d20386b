/* Level-scheduled factorisation and triangular solves. Threads share each level, where levels are
 * wide enough to pay for the barriers. */
#include "common/precond/kernels.h"
#include "cpu/typed/scalar.h"

#include "common/precond/triangle_bodies.h"

enum { WIDE_LEVEL = 512 };

static bool is_shared(const struct backend_stream *stream, int64_t rows, int64_t levels) {
  return stream->width > 1 && levels && rows / levels >= WIDE_LEVEL;
}

BODY void visit_row(const struct walk_rows_arguments *a, int64_t i) {
  int64_t row = walked_row(a, i), end = side_end(&a->matrix, row, a->schedule.upper);
  int32_t level = 0;
  for (int64_t k = side_begin(&a->matrix, row, a->schedule.upper); k < end; k++)
    level = MAXIMUM(level, a->levels[a->matrix.indices[k]]);
  if (a->elimination) eliminate_row(a, row);
  a->levels[row] = level + 1;
  if (a->deepest) atomic_raise(a->deepest, level + 1);
}

TYPED_KERNEL(walk_rows) {
  const struct schedule *schedule = &a->schedule;
  if (!is_shared(stream, a->count, schedule->levels)) {
    for (int64_t i = 0; i < a->count; i++) visit_row(a, i);
    return;
  }
  PARALLEL(stream->width)
  for (int64_t level = 0; level < schedule->levels; level++) {
#pragma omp for
    for (int64_t i = schedule->starts[level]; i < schedule->starts[level + 1]; i++) visit_row(a, i);
  }
}

BODY void solve_row(const struct solve_triangle_arguments *a, int64_t i) {
  const struct triangle *triangle = &a->triangle;
  const struct csr *matrix = &triangle->matrix;
  scalar *work = triangle->work, sum = ((const scalar *)a->b)[through(triangle->sources, i)];
  for (int64_t k = matrix->offsets[i]; k < matrix->offsets[i + 1]; k++)
    sum -= ((const scalar *)matrix->values)[k] * work[matrix->indices[k]];
  if (triangle->inverse) sum *= ((const scalar *)triangle->inverse)[i];
  work[i] = ((scalar *)a->x)[through(triangle->targets, i)] = sum;
}

TYPED_KERNEL(solve_triangle) {
  if (a->skip && *a->skip) return;
  const struct triangle *triangle = &a->triangle;
  if (!is_shared(stream, triangle->matrix.rows, triangle->levels)) {
    for (int64_t i = 0; i < triangle->matrix.rows; i++) solve_row(a, i);
    return;
  }
  PARALLEL(stream->width)
  for (int64_t level = 0; level < triangle->levels; level++) {
#pragma omp for
    for (int64_t i = triangle->starts[level]; i < triangle->starts[level + 1]; i++) solve_row(a, i);
  }
}
