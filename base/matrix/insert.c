/* Sorts inserted entries into those of the local block, which stay in backend memory, and the rest,
 * which wait on the host for assembly. */
#include "base/matrix/matrix.h"

#include "env/profile.h"

#include <string.h>

/* Entries go to the backend this many at a time, which bounds the scratch memory. Insertions below
 * the other size are first gathered on the host. */
enum { BATCH_SIZE = 1 << 21, SMALL_INSERTION = 1 << 10, BUFFER_SIZE = 1 << 16 };

/* Strides, in a list of triplets, between indices and between values. */
enum {
  INDEX_STRIDE = sizeof(struct triplet) / sizeof(int64_t),
  VALUE_STRIDE = sizeof(struct triplet) / sizeof(spargo_scalar)
};

struct insertion {
  int64_t count;
  spargo_array rows, columns, values;
  int64_t index_stride, value_stride;
  const int64_t *offsets; /* in place of `rows`: of the rank's rows, on the host, from 0 or above */
};

void pending_clear(struct pending *pending) {
  arena_release(&pending->arena);
  *pending = (struct pending){
      pending->arena, {.column_bits = pending->local.column_bits}, 0, .failure = SPARGO_SUCCESS};
}

static spargo_status reserve_triplets(struct arena *arena, struct triplet_list *list,
                                      int64_t more) {
  if (list->count + more <= list->capacity) return SPARGO_SUCCESS;
  struct triplet_list grown = {.count = list->count, .capacity = 2 * list->count + more};
  TRY(HOST_ARRAY(arena, grown.items, grown.capacity));
  if (list->count) memcpy(grown.items, list->items, (size_t)list->count * sizeof *list->items);
  arena_free(arena, list->items);
  *list = grown;
  return SPARGO_SUCCESS;
}

static spargo_status reserve_entries(struct pending *pending, spargo_type type, int64_t more) {
  struct entries old = pending->local, grown = old;
  if (old.keys && old.count + more <= pending->capacity) return SPARGO_SUCCESS;
  struct arena *arena = &pending->arena;
  int64_t capacity = old.count + MAXIMUM(more, old.count / 2);
  TRY(BACKEND_ARRAY(arena, grown.keys, capacity));
  TRY(BACKEND_VALUES(arena, grown.values, capacity, type));
  context_copy(arena->context, grown.keys, old.keys, old.count * (int64_t)sizeof *old.keys);
  context_copy(arena->context, grown.values, old.values, old.count * type_size(type));
  arena_free(arena, old.keys);
  arena_free(arena, old.values);
  pending->local = grown;
  pending->capacity = capacity;
  return SPARGO_SUCCESS;
}

/* `later` more entries follow this batch, so room is made for them too. */
static spargo_status insert_batch(spargo_matrix *matrix, int64_t count, int64_t later,
                                  struct batch batch) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  struct pending *pending = &matrix->pending;
  struct index_map rows = matrix->op.rows->owned.backend;
  struct index_map columns = matrix->op.columns->owned.backend;
  int64_t *places, totals;
  struct triplet *foreign;
  TRY(BACKEND_ARRAY(&scratch, places, count + 1));
  LAUNCH(context, classify_entries, .count = count, .batch = batch, .row_map = rows,
         .column_map = columns, .kinds = places);
  TRY(scan_total(context, count, places, &totals));
  int64_t local_count = totals % FOREIGN_ENTRY, foreign_count = totals / FOREIGN_ENTRY;
  TRY(reserve_entries(pending, matrix->op.type, local_count + later));
  TRY(reserve_triplets(&pending->arena, &pending->foreign, foreign_count));
  TRY(BACKEND_ARRAY(&scratch, foreign, foreign_count));
  LAUNCH(context, split_entries, .type = matrix->op.type, .count = count, .batch = batch,
         .row_map = rows, .column_map = columns, .places = places, .local = pending->local,
         .foreign = foreign);
  pending->local.count += local_count;
  struct triplet *end = foreign_count ? pending->foreign.items + pending->foreign.count : NULL;
  pending->foreign.count += foreign_count;
  return context_transfer(context, end, foreign, foreign_count * (int64_t)sizeof *foreign);
}

static spargo_status expand_rows(struct arena *arena, const spargo_layout *layout,
                                 const int64_t *offsets, int64_t begin, int64_t end,
                                 struct batch *batch) {
  int64_t first = last_at_most(offsets, layout->local_size, begin);
  int64_t count = last_at_most(offsets, layout->local_size, end - 1) + 1 - first, *part, *rows;
  TRY(UPLOAD(arena, part, offsets + first, count + 1));
  TRY(BACKEND_ARRAY(arena, rows, end - begin));
  LAUNCH(arena->context, expand_rows, .count = count, .offsets = part, .first_row = first,
         .begin = begin, .end = end, .row_map = layout->owned.backend, .rows = rows);
  batch->rows = rows;
  return SPARGO_SUCCESS;
}

static spargo_status insert(spargo_matrix *matrix, const struct insertion *source) {
  PHASE(context_of(matrix), "insert", 0);
  int64_t begin = source->offsets ? source->offsets[0] : 0, end = begin + source->count;
  for (; begin < end; begin += BATCH_SIZE) {
    SCRATCH(scratch, context_of(matrix));
    int64_t count = MINIMUM(BATCH_SIZE, end - begin), stride = source->index_stride;
    struct batch batch = {.values = NULL};
    if (source->offsets)
      TRY(expand_rows(&scratch, matrix->op.rows, source->offsets, begin, begin + count, &batch));
    else
      TRY(array_fetch(&scratch, count, array_from(source->rows, begin * stride), stride,
                      SPARGO_INT64, SPARGO_DEVICE, &batch.rows));
    TRY(array_fetch(&scratch, count, array_from(source->columns, begin * stride), stride,
                    SPARGO_INT64, SPARGO_DEVICE, &batch.columns));
    if (source->values.data)
      TRY(array_fetch(&scratch, count, array_from(source->values, begin * source->value_stride),
                      source->value_stride, matrix->op.type, SPARGO_DEVICE, &batch.values));
    TRY(insert_batch(matrix, count, end - begin - count, batch));
  }
  return SPARGO_SUCCESS;
}

spargo_status matrix_insert_list(spargo_matrix *matrix, int64_t count,
                                 const struct triplet *triplets) {
  if (!count) return SPARGO_SUCCESS;
  return insert(matrix, &(struct insertion){count, spargo_host_array(&triplets->row, SPARGO_INT64),
                                            spargo_host_array(&triplets->column, SPARGO_INT64),
                                            spargo_host_array(&triplets->value, SPARGO_COMPLEX128),
                                            INDEX_STRIDE, VALUE_STRIDE, NULL});
}

spargo_status matrix_flush(spargo_matrix *matrix) {
  struct triplet_list *buffered = &matrix->pending.buffered;
  TRY(reserve_entries(&matrix->pending, matrix->op.type, 0));
  TRY(matrix_insert_list(matrix, buffered->count, buffered->items));
  buffered->count = 0;
  return SPARGO_SUCCESS;
}

spargo_status matrix_insert_matrix(spargo_matrix *matrix, const spargo_matrix *source,
                                   struct selection selection) {
  const struct block *blocks[] = {&source->storage.local, &source->storage.remote};
  for (int i = 0; i < LENGTH_OF(blocks); i++)
    for (int64_t first = 0, total = blocks[i]->csr.entries; first < total; first += BATCH_SIZE) {
      SCRATCH(scratch, context_of(matrix));
      int64_t count = MINIMUM(BATCH_SIZE, total - first);
      struct batch batch;
      TRY(matrix_export(&scratch, source, blocks[i], first, count, selection, &batch));
      TRY(insert_batch(matrix, count, total - first - count, batch));
    }
  return SPARGO_SUCCESS;
}

static void copy_to_field(spargo_context *context, int64_t count, spargo_array source,
                          struct strided field) {
  cpu_kernels.convert(
      &context->host_stream,
      &(struct convert_arguments){SPARGO_COMPLEX128, count, {source.data, source.type, 1}, field});
}

static spargo_status buffer(spargo_matrix *matrix, const struct insertion *source) {
  spargo_context *context = context_of(matrix);
  struct triplet_list *list = &matrix->pending.buffered;
  int64_t count = source->count;
  TRY(reserve_triplets(&matrix->pending.arena, list, count));
  struct triplet *end = memset(list->items + list->count, 0, (size_t)count * sizeof *end);
  copy_to_field(context, count, source->rows,
                (struct strided){&end->row, SPARGO_INT64, INDEX_STRIDE});
  copy_to_field(context, count, source->columns,
                (struct strided){&end->column, SPARGO_INT64, INDEX_STRIDE});
  if (source->values.data)
    copy_to_field(context, count, source->values,
                  (struct strided){&end->value, SPARGO_COMPLEX128, VALUE_STRIDE});
  list->count += count;
  return list->count < BUFFER_SIZE ? SPARGO_SUCCESS : matrix_flush(matrix);
}

static spargo_status insert_given(spargo_matrix *matrix, const struct insertion *source) {
  spargo_context *context = context_of(matrix);
  TRY(array_check_input(context, source->columns, source->count, SPARGO_INT64, "columns"));
  if (source->values.data)
    TRY(array_check_input(context, source->values, source->count, matrix->op.type, "values"));
  if (!source->count) return SPARGO_SUCCESS;
  bool small = !source->offsets && source->count < SMALL_INSERTION &&
               source->rows.space == SPARGO_HOST && source->columns.space == SPARGO_HOST &&
               (!source->values.data || source->values.space == SPARGO_HOST);
  return small ? buffer(matrix, source) : insert(matrix, source);
}

/* Bad arguments change nothing. After any other failure entries are missing, which the next
 * assembly must tell every rank. */
static spargo_status remember(spargo_matrix *matrix, spargo_status status) {
  if (status && status != SPARGO_BAD_INPUT) matrix->pending.failure = status;
  return status;
}

spargo_status spargo_matrix_insert_triplets(spargo_matrix *matrix, int64_t count, spargo_array rows,
                                            spargo_array columns, spargo_array values) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  TRY(array_check_input(context_of(matrix), rows, count, SPARGO_INT64, "rows"));
  struct insertion source = {count, rows, columns, values, 1, 1, NULL};
  return remember(matrix, insert_given(matrix, &source));
}

static spargo_status insert_rows(spargo_matrix *matrix, spargo_array offsets, spargo_array columns,
                                 spargo_array values) {
  SCRATCH(scratch, context_of(matrix));
  int64_t rows = matrix->op.rows->local_size, *starts;
  if (!rows) return SPARGO_SUCCESS;
  TRY(array_check_input(context_of(matrix), offsets, rows + 1, SPARGO_INT64, "offsets"));
  TRY(array_fetch(&scratch, rows + 1, offsets, 1, SPARGO_INT64, SPARGO_HOST, &starts));
  for (int64_t i = 0; i <= rows; i++)
    REQUIRE(starts[i] >= (i ? starts[i - 1] : 0),
            "offsets cannot be negative or fall, and offsets[%" PRId64 "] is %" PRId64, i,
            starts[i]);
  return insert_given(matrix, &(struct insertion){starts[rows] - starts[0], .columns = columns,
                                                  values, 1, 1, starts});
}

spargo_status spargo_matrix_insert_rows(spargo_matrix *matrix, spargo_array offsets,
                                        spargo_array columns, spargo_array values) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return remember(matrix, insert_rows(matrix, offsets, columns, values));
}
