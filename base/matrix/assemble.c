/* Turns inserted entries into the two blocks: a pattern the first time, and values each time. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "env/profile.h"

spargo_status triplets_deliver(struct arena *arena, const spargo_layout *rows,
                               const struct triplet_list *list, struct triplet_list *received) {
  SCRATCH(scratch, arena->context);
  int64_t *indices;
  int *owners;
  struct route route;
  TRY(HOST_ARRAY(&scratch, indices, list->count));
  TRY(HOST_ARRAY(&scratch, owners, list->count));
  for (int64_t i = 0; i < list->count; i++) indices[i] = list->items[i].row;
  TRY(layout_find_owners(rows, list->count, indices, owners, NULL));
  TRY(route_plan(&scratch, list->count, owners, &route));
  received->count = received->capacity = route.received;
  return route_send(arena, &route, sizeof *list->items, list->items, &received->items);
}

/* Afterwards the foreign entries are those of this rank's remote block. */
static spargo_status exchange_foreign(spargo_matrix *matrix) {
  SCRATCH(scratch, context_of(matrix));
  struct triplet_list *foreign = &matrix->pending.foreign, received;
  int64_t rows = matrix->summary.rows, columns = matrix->summary.cols;
  for (int64_t i = 0; i < foreign->count; i++)
    REQUIRE(foreign->items[i].row < rows && foreign->items[i].column < columns,
            "the entry (%" PRId64 ",%" PRId64 ") is outside the %" PRId64 " x %" PRId64
            " matrix; indices count from 0",
            foreign->items[i].row, foreign->items[i].column, rows, columns);
  TRY(triplets_deliver(&scratch, matrix->op.rows, foreign, &received));
  foreign->count = 0;
  return matrix_insert_list(matrix, received.count, received.items);
}

static spargo_status refuse_entry(int64_t row, int64_t column) {
  return FAIL(SPARGO_BAD_INPUT,
              "the entry (%" PRId64 ",%" PRId64 ") is not in the pattern, which the first assembly "
              "fixed; store a zero there the first time",
              row, column);
}

static spargo_status find_ghosts(spargo_matrix *matrix, struct halo **halo) {
  SCRATCH(scratch, context_of(matrix));
  const struct triplet_list *remote = &matrix->pending.foreign;
  int64_t *columns;
  TRY(HOST_ARRAY(&scratch, columns, remote->count));
  for (int64_t i = 0; i < remote->count; i++) columns[i] = remote->items[i].column;
  return halo_create(matrix->op.columns, matrix->op.type, remote->count, columns, halo);
}

static spargo_status list_remote(struct arena *arena, spargo_matrix *matrix,
                                 const struct numbering *ghosts, struct entries *entries) {
  SCRATCH(scratch, arena->context);
  const struct triplet_list *remote = &matrix->pending.foreign;
  int64_t *keys;
  spargo_scalar *values;
  *entries = (struct entries){remote->count, bits_for(ghosts->host.count - 1), NULL, NULL};
  TRY(HOST_ARRAY(&scratch, keys, remote->count));
  TRY(HOST_ARRAY(&scratch, values, remote->count));
  for (int64_t i = 0; i < remote->count; i++) {
    struct triplet entry = remote->items[i];
    int64_t ghost = numbering_to_local(ghosts, entry.column);
    if (ghost < 0) return refuse_entry(entry.row, entry.column);
    keys[i] =
        numbering_to_local(&matrix->op.rows->owned, entry.row) << entries->column_bits | ghost;
    values[i] = entry.value;
  }
  TRY(UPLOAD(arena, entries->keys, keys, remote->count));
  TRY(BACKEND_VALUES(arena, entries->values, remote->count, matrix->op.type));
  return array_copy(arena->context, remote->count, spargo_host_array(values, SPARGO_COMPLEX128), 1,
                    spargo_device_array(entries->values, matrix->op.type));
}

/* Gives the block a new array of values, in the arena. */
static spargo_status renew_values(struct arena *arena, const spargo_matrix *matrix,
                                  const struct numbering *columns, const struct entries *entries,
                                  struct csr *block) {
  spargo_context *context = arena->context;
  int64_t outside;
  TRY(array_zeroed(arena, block->entries, type_size(matrix->op.type), &block->values));
  LAUNCH(context, place_values, .type = matrix->op.type, .count = entries->count,
         .entries = *entries, .matrix = *block, .outside = tallies_start(context));
  TRY(tallies_read(context, 1, &outside));
  if (!outside--) return SPARGO_SUCCESS;
  int64_t row = outside >> entries->column_bits, column = outside - (row << entries->column_bits);
  return refuse_entry(numbering_to_global(&matrix->op.rows->owned, row),
                      numbering_to_global(columns, column));
}

static spargo_status build_local(struct arena *arena, spargo_matrix *matrix, struct csr *block) {
  struct pending *pending = &matrix->pending;
  struct entries *entries = &pending->local;
  spargo_type type = matrix->op.type;
  int64_t rows = matrix->op.rows->local_size;
  const void *inserted = entries->values;
  TRY(entries_sum(&pending->arena, type, rows, entries));
  if (matrix->assemblies)
    return renew_values(arena, matrix, &matrix->op.columns->owned, entries, block);
  TRY(csr_from_entries(arena, rows, matrix->op.columns->local_size, entries, block));
  /* Entries that came in order need no copy, unless much of their array is spare. */
  if (entries->values != inserted || pending->capacity <= entries->count + entries->count / 16) {
    arena_move(&pending->arena, arena, block->values);
    return SPARGO_SUCCESS;
  }
  return array_duplicate(arena, MEMORY_BACKEND, inserted, entries->count, type_size(type),
                         &block->values);
}

static spargo_status build_remote(struct arena *arena, spargo_matrix *matrix,
                                  const struct numbering *ghosts, struct csr *block) {
  SCRATCH(scratch, arena->context);
  int64_t rows = matrix->op.rows->local_size, *lengths;
  struct entries entries;
  struct csr whole;
  TRY(list_remote(&scratch, matrix, ghosts, &entries));
  TRY(entries_sum(&scratch, matrix->op.type, rows, &entries));
  if (matrix->assemblies) return renew_values(arena, matrix, ghosts, &entries, block);
  TRY(csr_from_entries(&scratch, rows, ghosts->host.count, &entries, &whole));
  TRY(BACKEND_ARRAY(&scratch, lengths, rows + 1));
  LAUNCH(arena->context, find_lengths, .count = rows, .offsets = whole.offsets, .lengths = lengths);
  return csr_choose_rows(arena, matrix->op.type, &whole, lengths, block);
}

static spargo_status assemble_as_given(spargo_matrix *matrix) {
  spargo_context *context = context_of(matrix);
  SCRATCH(arrays, context);
  if (matrix->pending.failure)
    return FAIL(matrix->pending.failure, "cannot assemble, since an insertion failed%s",
                matrix->pending.failure == SPARGO_OUT_OF_MEMORY ? ": out of memory" : "");
  TRY(matrix_flush(matrix));
  TRY(exchange_foreign(matrix));
  struct storage storage = matrix->storage;
  struct halo *halo RELEASED = object_retain(storage.halo);
  if (context->ranks > 1 && !halo) TRY(find_ghosts(matrix, &halo));
  storage.halo = halo;
  TRY(build_local(&arrays, matrix, &storage.local.csr));
  if (halo) TRY(build_remote(&arrays, matrix, &halo->ghosts, &storage.remote.csr));
  pending_clear(&matrix->pending);
  TRY(matrix_adopt(matrix, &arrays, storage, matrix->settings.format));
  matrix->assemblies++;
  matrix->properties = (struct matrix_properties){.known = false};
  return SPARGO_SUCCESS;
}

/* Duplicates are summed before they are mirrored, so that both sides round alike. */
static spargo_status symmetrize(spargo_matrix *matrix) {
  spargo_matrix *given RELEASED = NULL;
  TRY(matrix_create_plain(matrix->op.rows, matrix->op.columns, matrix->op.type, &given));
  struct pending empty = given->pending;
  given->pending = matrix->pending;
  matrix->pending = empty;
  TRY(assemble_as_given(given));

  struct selection kept = {WHOLE_MATRIX, 0.5, false, false}, mirrored = kept;
  if (matrix->settings.symmetric != SYMMETRIC_AVERAGE) {
    mirrored.parts =
        matrix->settings.symmetric == SYMMETRIC_UPPER ? ABOVE_DIAGONAL : BELOW_DIAGONAL;
    kept.parts = mirrored.parts | ON_DIAGONAL;
    kept.scale = mirrored.scale = 1;
  }
  mirrored.transposed = true;
  mirrored.conjugated = matrix->settings.hermitian;
  TRY(matrix_insert_matrix(matrix, given, kept));
  return matrix_insert_matrix(matrix, given, mirrored);
}

spargo_status matrix_assemble(spargo_matrix *matrix) {
  PHASE(context_of(matrix), "assemble", 0);
  spargo_status status = matrix->settings.symmetric ? symmetrize(matrix) : SPARGO_SUCCESS;
  if (!status) status = assemble_as_given(matrix);
  pending_clear(&matrix->pending);
  return status;
}

spargo_status spargo_matrix_assemble(spargo_matrix *matrix) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return ranks_agree(context_of(matrix), matrix_assemble(matrix));
}
