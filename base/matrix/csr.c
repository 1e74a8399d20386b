#include "base/matrix/csr.h"

spargo_status entries_sum(struct arena *arena, spargo_type type, int64_t rows,
                          struct entries *entries) {
  return entries_merge(arena, type, rows, false, entries);
}

spargo_status entries_merge(struct arena *arena, spargo_type type, int64_t rows, bool last_only,
                            struct entries *entries) {
  spargo_context *context = arena->context;
  int64_t count = entries->count, disorder, *order = NULL, *places;
  LAUNCH(context, mark_runs, .count = count, .keys = entries->keys,
         .disorder = tallies_start(context));
  TRY(tallies_read(context, 1, &disorder));
  if (!disorder) return SPARGO_SUCCESS;

  SCRATCH(scratch, context);
  if (entries->values) TRY(BACKEND_ARRAY(&scratch, order, count));
  TRY(sort_keys(context, SPARGO_DEVICE, count, (rows << entries->column_bits) - 1, entries->keys,
                order));
  TRY(BACKEND_ARRAY(&scratch, places, count + 1));
  LAUNCH(context, mark_runs, .count = count, .keys = entries->keys, .marks = places);
  struct entries summed = {.column_bits = entries->column_bits};
  TRY(scan_total(context, count, places, &summed.count));
  TRY(BACKEND_ARRAY(arena, summed.keys, summed.count));
  if (entries->values) TRY(BACKEND_VALUES(arena, summed.values, summed.count, type));
  LAUNCH(context, sum_runs, .type = type, .count = count, .source = *entries, .target = summed,
         .order = order, .places = places, .last_only = last_only);
  arena_free(arena, entries->keys);
  arena_free(arena, entries->values);
  *entries = summed;
  return SPARGO_SUCCESS;
}

spargo_status csr_from_entries(struct arena *arena, int64_t rows, int64_t columns,
                               const struct entries *entries, struct csr *matrix) {
  *matrix = (struct csr){rows, columns, entries->count, .values = entries->values};
  TRY(BACKEND_ARRAY(arena, matrix->offsets, rows + 1));
  TRY(BACKEND_ARRAY(arena, matrix->indices, entries->count));
  LAUNCH(arena->context, find_offsets, .count = rows + 1, .entries = *entries,
         .offsets = matrix->offsets);
  LAUNCH(arena->context, unpack_columns, .count = entries->count, .entries = *entries,
         .indices = matrix->indices);
  return SPARGO_SUCCESS;
}

spargo_status csr_renumber(struct arena *arena, const struct csr *matrix, const int32_t *places,
                           struct csr *renumbered) {
  SCRATCH(scratch, arena->context);
  struct entries entries = {.count = matrix->entries, .column_bits = bits_for(matrix->rows - 1)};
  TRY(BACKEND_ARRAY(&scratch, entries.keys, entries.count));
  LAUNCH(arena->context, key_reordered, .count = entries.count, .matrix = *matrix, .places = places,
         .column_bits = entries.column_bits, .keys = entries.keys);
  TRY(sort_keys(arena->context, SPARGO_DEVICE, entries.count,
                (matrix->rows << entries.column_bits) - 1, entries.keys, NULL));
  return csr_from_entries(arena, matrix->rows, matrix->rows, &entries, renumbered);
}

spargo_status csr_choose_rows(struct arena *arena, spargo_type type, const struct csr *matrix,
                              int64_t *lengths, struct csr *chosen) {
  spargo_context *context = arena->context;
  *chosen = (struct csr){.columns = matrix->columns};
  TRY(scan_total(context, matrix->rows, lengths, &chosen->entries));
  TRY(BACKEND_ARRAY(arena, chosen->indices, chosen->entries));
  TRY(BACKEND_VALUES(arena, chosen->values, chosen->entries, type));
  if (!chosen->entries) {
    TRY(BACKEND_ARRAY(arena, chosen->row_map, 0));
    return ZEROED_ARRAY(arena, chosen->offsets, 1);
  }

  SCRATCH(scratch, context);
  int64_t *places;
  TRY(BACKEND_ARRAY(&scratch, places, matrix->rows + 1));
  LAUNCH(context, mark_chosen_rows, .count = matrix->rows, .starts = lengths, .marks = places);
  TRY(scan_total(context, matrix->rows, places, &chosen->rows));
  TRY(BACKEND_ARRAY(arena, chosen->row_map, chosen->rows));
  TRY(BACKEND_ARRAY(arena, chosen->offsets, chosen->rows + 1));
  LAUNCH(context, list_chosen_rows, .count = matrix->rows + 1, .starts = lengths, .places = places,
         .chosen = *chosen);
  LAUNCH(context, copy_chosen_rows, .type = type, .count = chosen->entries, .matrix = *matrix,
         .chosen = *chosen);
  return SPARGO_SUCCESS;
}

void csr_move(struct arena *from, struct arena *to, const struct csr *matrix) {
  const void *arrays[] = {matrix->row_map, matrix->offsets, matrix->indices, matrix->values};
  for (int i = 0; i < LENGTH_OF(arrays); i++) arena_move(from, to, arrays[i]);
}

int lanes_for(const spargo_context *context, int64_t count, double entries) {
  enum { ENTRIES_A_LANE = 4, THREADS_AT_ONCE = 2048 }; /* the second on a multiprocessor */
  int lanes = 1;
  while (lanes < context->properties.warp_size && lanes < entries &&
         (ENTRIES_A_LANE * lanes < entries ||
          count * lanes < THREADS_AT_ONCE * context->stream->width))
    lanes *= 2;
  return lanes;
}
