#include "base/precond/factors.h"

spargo_status factor_pattern_schedule(struct arena *arena, const struct csr *pattern,
                                      struct factor_pattern *factors) {
  struct csr *copy = &factors->pattern;
  *copy =
      (struct csr){.rows = pattern->rows, .columns = pattern->rows, .entries = pattern->entries};
  TRY(UPLOAD(arena, copy->offsets, pattern->offsets, pattern->rows + 1));
  TRY(UPLOAD(arena, copy->indices, pattern->indices, pattern->entries));
  TRY(schedule_create(arena, copy, false, &factors->lower));
  return schedule_create(arena, copy, true, &factors->upper);
}

static spargo_status refuse_pivot(const struct part *part, const int32_t *order, int64_t position) {
  int32_t row = (int32_t)position;
  if (order) TRY(context_transfer(context_of(part), &row, order + row, sizeof row));
  return part_refuse(part, ZERO_DIAGONAL, row);
}

/* Between the two solves the vector stays in the first one's order, so that no access scatters. */
spargo_status factors_add_stages(struct part *part, const struct factor_pattern *pattern,
                                 void *values) {
  SCRATCH(scratch, context_of(part));
  struct csr factors = pattern->pattern;
  void *inverse;
  int64_t singular;
  factors.values = values;
  TRY(invert_diagonal(&scratch, part->op.type, &factors, &inverse, &singular));
  if (singular >= 0) return refuse_pivot(part, pattern->rows, singular);
  const int32_t *between = pattern->lower.positions;
  TRY(stages_add_triangle(part, &(struct triangle_source){.matrix = factors,
                                                          .schedule = pattern->lower,
                                                          .sources = pattern->rows,
                                                          .targets = between}));
  return stages_add_triangle(part, &(struct triangle_source){.matrix = factors,
                                                             .schedule = pattern->upper,
                                                             .inverse = inverse,
                                                             .sources = between,
                                                             .targets = pattern->columns});
}
