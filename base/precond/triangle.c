#include "base/precond/triangle.h"

#include "base/algebra/local.h"
#include "env/profile.h"

/* `keys` holds each row's level, from 1, and is used up. */
static spargo_status sort_by_level(struct arena *arena, int64_t rows, int64_t *keys,
                                   struct schedule *schedule) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  int64_t *sorted, *starts;
  TRY(BACKEND_ARRAY(&scratch, sorted, rows));
  TRY(BACKEND_ARRAY(arena, starts, schedule->levels + 2));
  TRY(BACKEND_ARRAY(arena, schedule->order, rows));
  TRY(BACKEND_ARRAY(arena, schedule->positions, rows));
  TRY(sort_keys(context, SPARGO_DEVICE, rows, schedule->levels, keys, sorted));
  LAUNCH(context, find_offsets, .count = schedule->levels + 2,
         .entries = {.count = rows, .keys = keys}, .offsets = starts);
  LAUNCH(context, invert_order, .count = rows, .sorted = sorted, .order = schedule->order,
         .positions = schedule->positions);
  schedule->starts = starts + 1;
  return SPARGO_SUCCESS;
}

spargo_status schedule_create(struct arena *arena, const struct csr *matrix, bool upper,
                              struct schedule *schedule) {
  spargo_context *context = arena->context;
  PHASE(context, "levels", 0);
  SCRATCH(scratch, context);
  int32_t *levels;
  int64_t *keys;
  *schedule = (struct schedule){.upper = upper};
  TRY(ZEROED_ARRAY(&scratch, levels, matrix->rows + 1));
  LAUNCH(context, walk_rows, .count = matrix->rows, .matrix = *matrix, .schedule = *schedule,
         .levels = levels, .deepest = tallies_start(context));
  TRY(tallies_read(context, 1, &schedule->levels));
  TRY(array_fetch(&scratch, matrix->rows, spargo_device_array(levels, SPARGO_INT32), 1,
                  SPARGO_INT64, SPARGO_DEVICE, &keys));
  return sort_by_level(arena, matrix->rows, keys, schedule);
}

spargo_status schedule_from_colours(struct arena *arena, const struct csr *matrix,
                                    struct schedule *schedule) {
  spargo_context *context = arena->context;
  PHASE(context, "colours", 0);
  SCRATCH(scratch, context);
  int64_t *colours[2], tallies[2] = {1, 0};
  int now = 0;
  *schedule = (struct schedule){.levels = 0};
  for (int i = 0; i < 2; i++) TRY(ZEROED_ARRAY(&scratch, colours[i], matrix->rows));
  for (; tallies[0]; now = !now) {
    LAUNCH(context, colour_rows, .count = matrix->rows, .matrix = *matrix, .before = colours[now],
           .after = colours[!now], .tallies = tallies_start(context));
    TRY(tallies_read(context, 2, tallies));
    schedule->levels = MAXIMUM(schedule->levels, tallies[1]);
  }
  return sort_by_level(arena, matrix->rows, colours[now], schedule);
}

/* A topological sort (Kahn, 1962), a level at a time. */
spargo_status schedule_from_flow(struct arena *arena, spargo_type type, const struct csr *matrix,
                                 struct schedule *schedule) {
  spargo_context *context = arena->context;
  PHASE(context, "flow", 0);
  SCRATCH(scratch, context);
  int64_t rows = matrix->rows;
  struct csr inflows = *matrix;
  struct advance_front_arguments advance = {.count = rows};
  TRY(BACKEND_VALUES(&scratch, inflows.values, inflows.entries, SPARGO_REAL32));
  TRY(BACKEND_ARRAY(&scratch, advance.awaited, rows));
  TRY(BACKEND_ARRAY(&scratch, advance.next, rows));
  TRY(ZEROED_ARRAY(&scratch, advance.levels, rows));
  LAUNCH(context, weigh_inflows, type, rows, *matrix, inflows.values, advance.awaited);
  TRY(csr_transpose(&scratch, SPARGO_REAL32, &inflows, false, &advance.outflows));
  *schedule = (struct schedule){.levels = 0};
  for (int64_t placed = 0, appended; placed < rows; placed += appended) {
    advance.level = schedule->levels + 1;
    advance.appended = tallies_start(context);
    LAUNCH_WITH(context, advance_front, &advance);
    TRY(tallies_read(context, 1, &appended));
    schedule->levels += appended > 0;
    advance.count = appended ? appended : rows;
    advance.front = appended ? advance.next : NULL;
    advance.next += appended;
    if (!appended) advance.tolerance += advance.tolerance / 2 + WHOLE_INFLOW / 16;
  }
  return sort_by_level(arena, rows, advance.levels, schedule);
}

spargo_status triangle_create(struct arena *arena, spargo_type type,
                              const struct triangle_source *source, struct triangle *triangle) {
  spargo_context *context = arena->context;
  int64_t rows = source->matrix.rows;
  struct csr *packed = &triangle->matrix;
  *triangle = (struct triangle){.matrix = {.rows = rows, .columns = rows},
                                .levels = source->schedule.levels,
                                .starts = source->schedule.starts};
  TRY(BACKEND_ARRAY(arena, packed->offsets, rows + 1));
  LAUNCH(context, pack_triangle, .count = rows, .source = *source, .triangle = *triangle);
  TRY(scan_total(context, rows, packed->offsets, &packed->entries));
  TRY(BACKEND_ARRAY(arena, packed->indices, packed->entries));
  TRY(BACKEND_VALUES(arena, packed->values, packed->entries, type));
  TRY(BACKEND_ARRAY(arena, triangle->sources, rows));
  TRY(BACKEND_ARRAY(arena, triangle->targets, rows));
  TRY(BACKEND_VALUES(arena, triangle->work, rows + 1, type));
  if (source->inverse) TRY(BACKEND_VALUES(arena, triangle->inverse, rows, type));
  LAUNCH(context, pack_triangle, .type = type, .count = rows, .source = *source,
         .triangle = *triangle);
  return SPARGO_SUCCESS;
}

spargo_status triangle_create_adjoint(struct arena *arena, spargo_type type,
                                      const struct triangle *triangle, struct triangle *adjoint) {
  SCRATCH(scratch, arena->context);
  struct triangle_source source = {.inverse = triangle->inverse,
                                   .conjugate_inverse = true,
                                   .sources = triangle->targets,
                                   .targets = triangle->sources};
  TRY(csr_transpose(&scratch, type, &triangle->matrix, true, &source.matrix));
  TRY(schedule_create(arena, &source.matrix, true, &source.schedule));
  return triangle_create(arena, type, &source, adjoint);
}

void triangle_solve(spargo_context *context, spargo_type type, const struct triangle *triangle,
                    const void *b, void *x, const int *skip) {
  PHASE(context, "triangular solve",
        csr_bytes(&triangle->matrix, type) + triangle->matrix.rows * (5 * type_size(type) + 8));
  LAUNCH(context, solve_triangle, .type = type, .triangle = *triangle, .b = b, .x = x,
         .skip = skip);
}

spargo_status invert_diagonal(struct arena *arena, spargo_type type, const struct csr *matrix,
                              void **inverse, int64_t *singular_row) {
  spargo_context *context = arena->context;
  int64_t findings[FINDINGS];
  TRY(BACKEND_VALUES(arena, *inverse, matrix->rows, type));
  LAUNCH(context, extract_diagonal, .type = type, .count = matrix->rows, .matrix = *matrix,
         .inverse = *inverse, .findings = tallies_start(context));
  TRY(tallies_read(context, FINDINGS, findings));
  *singular_row = findings[FOUND_SINGULAR_ROW] ? matrix->rows - findings[FOUND_SINGULAR_ROW] : -1;
  return SPARGO_SUCCESS;
}
