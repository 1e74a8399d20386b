/* Sorts inserted entries into those of this rank's rows, which stay in backend memory, and the
 * rest, which wait on the host for assembly. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "env/profile.h"

#include <string.h>

/* Entries go to the backend this many at a time, which bounds the scratch memory. Insertions below
 * the other size are first gathered on the host. */
enum { BATCH_SIZE = 1 << (KIND_BITS - 1), SMALL_INSERTION = 1 << 10, BUFFER_SIZE = 1 << 16 };

/* Strides, in a list of triplets, between indices and between values. */
enum {
  INDEX_STRIDE = sizeof(struct triplet) / sizeof(int64_t),
  VALUE_STRIDE = sizeof(struct triplet) / sizeof(spargo_scalar)
};

struct insertion {
  int64_t count;
  spargo_array rows, columns, values;
  int64_t index_stride, value_stride;
  bool from_caller;       /* and so in the matrix's indexing */
  const int64_t *offsets; /* in place of `rows`: of the rank's rows, in backend memory */
  int64_t begin;          /* the first entry's place in `columns` and `values` */
  int64_t height, width;  /* of dense blocks; 0 for single entries */
};

void pending_clear(struct pending *pending) {
  arena_release(&pending->arena);
  *pending =
      (struct pending){.arena = pending->arena, .local.column_bits = pending->local.column_bits};
}

static spargo_status reserve_triplets(struct arena *arena, enum memory_kind kind,
                                      struct triplet_list *list, int64_t more) {
  if (list->items && list->count + more <= list->capacity) return SPARGO_SUCCESS;
  int64_t capacity = 2 * list->count + more;
  TRY(array_grow(arena, kind, list->count, capacity, sizeof *list->items, &list->items));
  list->capacity = capacity;
  return SPARGO_SUCCESS;
}

static spargo_status reserve_entries(struct pending *pending, spargo_type type, int64_t more) {
  struct entries *local = &pending->local;
  if (local->values && local->count + more <= pending->capacity) return SPARGO_SUCCESS;
  int64_t count = local->count, capacity = count + MAXIMUM(more, count / 2);
  TRY(array_grow(&pending->arena, MEMORY_BACKEND, count, capacity, sizeof *local->keys,
                 &local->keys));
  TRY(array_grow(&pending->arena, MEMORY_BACKEND, count, capacity, type_size(type),
                 &local->values));
  pending->capacity = capacity;
  return SPARGO_SUCCESS;
}

/* `later` more entries follow this batch, so room is made for them too. */
static spargo_status record_batch(struct pending *pending, int64_t count, int64_t later,
                                  struct batch batch) {
  struct arena *arena = &pending->arena;
  struct positions *given = &pending->given;
  int64_t size = sizeof *given->rows;
  if (given->count + count > given->capacity) {
    int64_t capacity = given->count + MAXIMUM(count + later, given->count / 2);
    TRY(array_grow(arena, MEMORY_BACKEND, given->count, capacity, size, &given->rows));
    TRY(array_grow(arena, MEMORY_BACKEND, given->count, capacity, size, &given->columns));
    given->capacity = capacity;
  }
  context_copy(arena->context, given->rows + given->count, batch.rows, count * size);
  context_copy(arena->context, given->columns + given->count, batch.columns, count * size);
  given->count += count;
  return SPARGO_SUCCESS;
}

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
         .column_map = columns, .global_columns = matrix->summary.cols, .kinds = places);
  TRY(scan_total(context, count, places, &totals));
  int64_t local_count = COUNT_OF_KIND(totals, LOCAL_ENTRY);
  int64_t remote_count = COUNT_OF_KIND(totals, REMOTE_ENTRY);
  int64_t foreign_count = COUNT_OF_KIND(totals, FOREIGN_ENTRY);
  TRY(reserve_entries(pending, matrix->op.type, local_count + later));
  TRY(reserve_triplets(&pending->arena, MEMORY_BACKEND, &pending->remote, remote_count));
  TRY(reserve_triplets(&pending->arena, MEMORY_HOST, &pending->foreign, foreign_count));
  TRY(BACKEND_ARRAY(&scratch, foreign, foreign_count));
  LAUNCH(context, split_entries, .type = matrix->op.type, .count = count, .batch = batch,
         .row_map = rows, .column_map = columns, .places = places, .local = pending->local,
         .remote = pending->remote.items + pending->remote.count, .foreign = foreign);
  struct triplet *end = pending->foreign.items + pending->foreign.count;
  pending->local.count += local_count;
  pending->remote.count += remote_count;
  pending->foreign.count += foreign_count;
  return context_transfer(context, end, foreign, foreign_count * (int64_t)sizeof *foreign);
}

/* Global indices in backend memory, from the items `first` to below `end` of one of its arrays. */
static spargo_status fetch_indices(struct arena *arena, const spargo_matrix *matrix,
                                   const struct insertion *source, bool rows, int64_t first,
                                   int64_t end, const int64_t **globals) {
  int64_t stride = source->index_stride;
  spargo_array given = array_from(rows ? source->rows : source->columns, first * stride);
  if (!source->from_caller)
    return array_fetch(arena, end - first, given, stride, SPARGO_INT64, SPARGO_DEVICE, globals);
  return matrix_translate(arena, matrix, rows ? matrix->op.rows : matrix->op.columns, end - first,
                          given, stride, globals);
}

static spargo_status expand_blocks(struct arena *arena, const spargo_matrix *matrix,
                                   const struct insertion *source, int64_t begin, int64_t end,
                                   struct batch *batch) {
  int64_t height = source->height, width = source->width, size = height * width;
  int64_t first = begin / size, after = DIVIDE_UP(end, size), *rows, *columns;
  TRY(fetch_indices(arena, matrix, source, true, first * height, after * height, &batch->rows));
  TRY(fetch_indices(arena, matrix, source, false, first * width, after * width, &batch->columns));
  TRY(BACKEND_ARRAY(arena, rows, end - begin));
  TRY(BACKEND_ARRAY(arena, columns, end - begin));
  LAUNCH(arena->context, expand_blocks, .count = end - begin, .block_rows = batch->rows,
         .block_columns = batch->columns, .begin = begin % size, .height = height, .width = width,
         .rows = rows, .columns = columns);
  batch->rows = rows;
  batch->columns = columns;
  return SPARGO_SUCCESS;
}

static spargo_status find_indices(struct arena *arena, const spargo_matrix *matrix,
                                  const struct insertion *source, int64_t begin, int64_t end,
                                  struct batch *batch) {
  if (source->width) return expand_blocks(arena, matrix, source, begin, end, batch);
  TRY(fetch_indices(arena, matrix, source, false, begin, end, &batch->columns));
  if (!source->offsets) return fetch_indices(arena, matrix, source, true, begin, end, &batch->rows);
  int64_t *rows;
  TRY(BACKEND_ARRAY(arena, rows, end - begin));
  LAUNCH(arena->context, expand_rows, .count = DIVIDE_UP(end - begin, EXPANDED_AT_ONCE),
         .entries = end - begin, .offsets = source->offsets,
         .begin = begin + matrix->indexing.first, .row_map = matrix->op.rows->owned.backend,
         .rows = rows);
  batch->rows = rows;
  return SPARGO_SUCCESS;
}

/* On one rank all of a caller's rows are usually local, and then need no sorting into kinds.
 * Inserts nothing if they are not. */
static spargo_status insert_if_local(spargo_matrix *matrix, const struct insertion *source,
                                     bool *is_done) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  const spargo_layout *rows = matrix->op.rows, *columns = matrix->op.columns;
  struct entries *local = &matrix->pending.local;
  spargo_type type = matrix->op.type;
  int64_t count = source->count, outside;
  if (context->ranks > 1 || !source->offsets || !source->values.data || matrix->settings.updates ||
      columns->owned.host.globals)
    return SPARGO_SUCCESS;
  const void *given;
  TRY(reserve_entries(&matrix->pending, type, count));
  TRY(array_fetch(&scratch, count, array_from(source->columns, source->begin), 1,
                  source->columns.type, SPARGO_DEVICE, &given));
  LAUNCH(context, key_given_rows, .count = rows->local_size,
         .lanes = lanes_for(context, rows->local_size, (double)count / (double)rows->local_size),
         .offsets = source->offsets, .columns = given,
         .is_wide = source->columns.type == SPARGO_INT64, .column_bits = local->column_bits,
         .first = matrix->indexing.first, .width = columns->local_size,
         .keys = local->keys + local->count, .outside = tallies_start(context));
  TRY(tallies_read(context, 1, &outside));
  if (outside) return SPARGO_SUCCESS;
  TRY(array_copy(context, count, array_from(source->values, source->begin), 1,
                 spargo_device_array(element_at(local->values, type, local->count), type)));
  local->count += count;
  *is_done = true;
  return context_wait(context);
}

static spargo_status insert(spargo_matrix *matrix, const struct insertion *source) {
  PHASE(context_of(matrix), "insert", 0);
  bool is_done = false;
  TRY(insert_if_local(matrix, source, &is_done));
  for (int64_t begin = source->begin, end = begin + source->count; !is_done && begin < end;
       begin += BATCH_SIZE) {
    SCRATCH(scratch, context_of(matrix));
    int64_t count = MINIMUM(BATCH_SIZE, end - begin), later = end - begin - count;
    struct batch batch = {.values = NULL};
    TRY(find_indices(&scratch, matrix, source, begin, begin + count, &batch));
    if (source->values.data)
      TRY(array_fetch(&scratch, count, array_from(source->values, begin * source->value_stride),
                      source->value_stride, matrix->op.type, SPARGO_DEVICE, &batch.values));
    if (source->from_caller && matrix->settings.updates)
      TRY(record_batch(&matrix->pending, count, later, batch));
    TRY(insert_batch(matrix, count, later, batch));
  }
  return SPARGO_SUCCESS;
}

static spargo_status insert_list(spargo_matrix *matrix, int64_t count,
                                 const struct triplet *triplets, spargo_space space,
                                 bool from_caller) {
  if (!count) return SPARGO_SUCCESS;
  struct triplet *first = (struct triplet *)triplets;
  return insert(matrix, &(struct insertion){count,
                                            {&first->row, SPARGO_INT64, space},
                                            {&first->column, SPARGO_INT64, space},
                                            {&first->value, SPARGO_COMPLEX128, space},
                                            INDEX_STRIDE,
                                            VALUE_STRIDE,
                                            .from_caller = from_caller});
}

spargo_status matrix_insert_list(spargo_matrix *matrix, int64_t count,
                                 const struct triplet *triplets, spargo_space space) {
  return insert_list(matrix, count, triplets, space, false);
}

static spargo_status flush_buffer(spargo_matrix *matrix) {
  struct triplet_list *buffered = &matrix->pending.buffered;
  TRY(insert_list(matrix, buffered->count, buffered->items, SPARGO_HOST, true));
  buffered->count = 0;
  return SPARGO_SUCCESS;
}

spargo_status matrix_flush(spargo_matrix *matrix) {
  TRY(reserve_entries(&matrix->pending, matrix->op.type, 0));
  return flush_buffer(matrix);
}

spargo_status matrix_insert_csr(spargo_matrix *matrix, struct placed_csr source,
                                struct selection selection) {
  for (int64_t first = 0, total = source.csr.entries; first < total; first += BATCH_SIZE) {
    SCRATCH(scratch, context_of(matrix));
    int64_t count = MINIMUM(BATCH_SIZE, total - first);
    struct batch batch;
    TRY(csr_export(&scratch, &source, first, count, selection, &batch));
    TRY(insert_batch(matrix, count, total - first - count, batch));
  }
  return SPARGO_SUCCESS;
}

spargo_status matrix_insert_matrix(spargo_matrix *matrix, const spargo_matrix *source,
                                   struct selection selection) {
  const struct storage *storage = &source->storage;
  TRY(matrix_insert_csr(matrix, matrix_place_block(source, &storage->local), selection));
  if (!storage->halo) return SPARGO_SUCCESS;
  return matrix_insert_csr(matrix, matrix_place_block(source, &storage->remote), selection);
}

static int64_t host_index(spargo_array indices, int64_t i) {
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the array has been checked */
  return indices.type == SPARGO_INT32 ? ((int32_t *)indices.data)[i] : ((int64_t *)indices.data)[i];
}

static spargo_status buffer(spargo_matrix *matrix, const struct insertion *source) {
  struct triplet_list *list = &matrix->pending.buffered;
  int64_t count = source->count, height = MAXIMUM(source->height, 1);
  int64_t width = MAXIMUM(source->width, 1);
  TRY(reserve_triplets(&matrix->pending.arena, MEMORY_HOST, list, count));
  struct triplet *end = list->items + list->count;
  for (int64_t k = 0; k < count; k++)
    end[k] = (struct triplet){host_index(source->rows, k / width),
                              host_index(source->columns, k / width / height * width + k % width),
                              {0, 0}};
  if (source->values.data)
    launch_convert(&cpu_kernels, &context_of(matrix)->host_stream,
                   &(struct convert_arguments){SPARGO_COMPLEX128,
                                               count,
                                               {source->values.data, source->values.type, 1},
                                               {&end->value, SPARGO_COMPLEX128, VALUE_STRIDE}});
  list->count += count;
  return list->count < BUFFER_SIZE ? SPARGO_SUCCESS : flush_buffer(matrix);
}

static spargo_status insert_given(spargo_matrix *matrix, struct insertion source) {
  spargo_context *context = context_of(matrix);
  if (!source.offsets)
    TRY(array_check_input(context, source.rows, source.count, SPARGO_INT64, "rows"));
  TRY(array_check_input(context, source.columns, source.count, SPARGO_INT64, "columns"));
  if (source.values.data)
    TRY(array_check_input(context, source.values, source.count, matrix->op.type, "values"));
  /* Empty rows are values too: those of a matrix of zeros. */
  matrix->pending.inserted |= source.count || source.offsets;
  if (!source.count) return SPARGO_SUCCESS;
  if (!source.offsets && source.count < SMALL_INSERTION && source.rows.space == SPARGO_HOST &&
      source.columns.space == SPARGO_HOST &&
      (!source.values.data || source.values.space == SPARGO_HOST))
    return buffer(matrix, &source);
  source.index_stride = source.value_stride = 1;
  source.from_caller = true;
  TRY(flush_buffer(matrix)); /* so that entries keep their order */
  return insert(matrix, &source);
}

/* Bad arguments change nothing. After any other failure entries are missing, which the next
 * assembly must tell every rank. */
static spargo_status remember(spargo_matrix *matrix, spargo_status status) {
  if (status && status != SPARGO_BAD_INPUT) {
    matrix->pending.failure = status;
    matrix->pending.inserted = true;
  }
  return status;
}

spargo_status spargo_matrix_insert_triplets(spargo_matrix *matrix, int64_t count, spargo_array rows,
                                            spargo_array columns, spargo_array values) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return remember(matrix,
                  insert_given(matrix, (struct insertion){count, rows, columns, .values = values}));
}

spargo_status spargo_matrix_insert_blocks(spargo_matrix *matrix, int64_t count, int height,
                                          int width, spargo_array rows, spargo_array columns,
                                          spargo_array values) {
  REQUIRE_GIVEN(matrix);
  struct insertion source = {0, rows, columns, values, .height = height, .width = width};
  REQUIRE(count >= 0 && height >= 0 && width >= 0 &&
              !__builtin_mul_overflow(count, source.height * source.width, &source.count),
          "cannot insert %" PRId64 " blocks of %d x %d", count, height, width);
  ENTER(context_of(matrix));
  return remember(matrix, insert_given(matrix, source));
}

static spargo_status insert_rows(spargo_matrix *matrix, spargo_array offsets, spargo_array columns,
                                 spargo_array values) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  int64_t rows = matrix->op.rows->local_size, first = matrix->indexing.first;
  int64_t *starts, wrong, begin, end;
  if (!rows) return SPARGO_SUCCESS;
  TRY(array_check_input(context, offsets, rows + 1, SPARGO_INT64, "offsets"));
  TRY(array_fetch(&scratch, rows + 1, offsets, 1, SPARGO_INT64, SPARGO_DEVICE, &starts));
  LAUNCH(context, check_offsets, .count = rows + 1, .offsets = starts, .least = first,
         .wrong = tallies_start(context));
  TRY(tallies_read(context, 1, &wrong));
  TRY(context_transfer(context, &end, starts + (wrong ? wrong - 1 : rows), sizeof end));
  REQUIRE(!wrong,
          "row offsets cannot fall or be below %" PRId64 ", and offsets[%" PRId64 "] is %" PRId64,
          first, wrong - 1, end);
  TRY(context_transfer(context, &begin, starts, sizeof begin));
  return insert_given(matrix, (struct insertion){end - begin, .columns = columns, .values = values,
                                                 .offsets = starts, .begin = begin - first});
}

spargo_status spargo_matrix_insert_rows(spargo_matrix *matrix, spargo_array offsets,
                                        spargo_array columns, spargo_array values) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return remember(matrix, insert_rows(matrix, offsets, columns, values));
}

spargo_status spargo_matrix_set_indexing(spargo_matrix *matrix, spargo_indexing indexing,
                                         int first) {
  REQUIRE_GIVEN(matrix);
  REQUIRE((unsigned)indexing <= SPARGO_INDICES_LOCAL, "`indexing` cannot be %d", indexing);
  REQUIRE(first == 0 || first == 1, "indices count from 0 or 1, not from %d", first);
  ENTER(context_of(matrix));
  TRY(remember(matrix, flush_buffer(matrix)));
  matrix->indexing = (struct indexing){indexing == SPARGO_INDICES_LOCAL, first};
  return SPARGO_SUCCESS;
}

static spargo_status set_insert_mode(spargo_matrix *matrix, spargo_insert_mode mode) {
  REQUIRE((unsigned)mode <= SPARGO_INSERT_REPLACE, "`mode` cannot be %d", mode);
  int chosen = 1 << mode;
  TRY(ranks_reduce(context_of(matrix), &chosen, 1, MPI_INT, MPI_BOR));
  REQUIRE(chosen == 1 << mode, "the ranks ask for different insert modes");
  matrix->mode = mode;
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_set_insert_mode(spargo_matrix *matrix, spargo_insert_mode mode) {
  REQUIRE_GIVEN(matrix);
  return ranks_agree(context_of(matrix), set_insert_mode(matrix, mode));
}
