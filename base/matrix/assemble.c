/* Turns inserted entries into the two blocks: a pattern the first time, and values each time. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "env/profile.h"
#include "env/route.h"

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

static spargo_status exchange_foreign(spargo_matrix *matrix) {
  SCRATCH(scratch, context_of(matrix));
  struct triplet_list *foreign = &matrix->pending.foreign, received;
  for (int64_t i = 0; i < foreign->count; i++) {
    TRY(matrix_check_index(matrix, matrix->op.rows, foreign->items[i].row, "row"));
    TRY(matrix_check_index(matrix, matrix->op.columns, foreign->items[i].column, "column"));
  }
  TRY(triplets_deliver(&scratch, matrix->op.rows, foreign, &received));
  foreign->count = 0;
  return matrix_insert_list(matrix, received.count, received.items, SPARGO_HOST);
}

static spargo_status refuse_entry(const spargo_matrix *matrix, int64_t row, int64_t column) {
  int first = matrix->indexing.first;
  return FAIL(SPARGO_BAD_INPUT,
              "the entry (%" PRId64 ",%" PRId64 "), in global indices from %d, is not in the "
              "pattern, which the first assembly fixed; store a zero there the first time",
              row + first, column + first, first);
}

/* `symmetric` has dealt with duplicates already, and leaves halves that must be summed. */
static bool keeps_last_only(const spargo_matrix *matrix) {
  return matrix->mode == SPARGO_INSERT_REPLACE && !matrix->settings.symmetric;
}

static spargo_status merge_local(spargo_matrix *matrix) {
  return entries_merge(&matrix->pending.arena, matrix->op.type, matrix->op.rows->local_size,
                       keeps_last_only(matrix), &matrix->pending.local);
}

static spargo_status merge_remote(struct arena *arena, const spargo_matrix *matrix,
                                  const struct numbering *ghosts, struct entries *entries) {
  spargo_context *context = arena->context;
  const struct triplet_list *remote = &matrix->pending.remote;
  int64_t outside;
  *entries = (struct entries){remote->count, bits_for(ghosts->host.count - 1), NULL, NULL};
  TRY(BACKEND_ARRAY(arena, entries->keys, remote->count));
  TRY(BACKEND_VALUES(arena, entries->values, remote->count, matrix->op.type));
  LAUNCH(context, key_remote_entries, .type = matrix->op.type, .count = remote->count,
         .triplets = remote->items, .row_map = matrix->op.rows->owned.backend,
         .ghosts = ghosts->backend, .entries = *entries, .outside = tallies_start(context));
  TRY(tallies_read(context, 1, &outside));
  if (!outside)
    return entries_merge(arena, matrix->op.type, matrix->op.rows->local_size,
                         keeps_last_only(matrix), entries);
  struct triplet entry;
  TRY(context_transfer(context, &entry, remote->items + outside - 1, sizeof entry));
  return refuse_entry(matrix, entry.row, entry.column);
}

/* Ends the use of the inserted entries. */
static spargo_status plan_updates(spargo_matrix *matrix, const struct storage *storage,
                                  struct update_plan **plan) {
  struct pending *pending = &matrix->pending;
  arena_free(&pending->arena, pending->local.keys);
  arena_free(&pending->arena, pending->local.values);
  if (matrix->settings.updates && !matrix->settings.symmetric)
    TRY(update_plan_create(matrix, storage, &pending->given, plan));
  pending_clear(pending);
  return SPARGO_SUCCESS;
}

static spargo_status build_local(struct arena *arena, spargo_matrix *matrix, struct csr *block) {
  struct pending *pending = &matrix->pending;
  struct entries *entries = &pending->local;
  const void *inserted = entries->values;
  TRY(merge_local(matrix));
  TRY(csr_from_entries(arena, matrix->op.rows->local_size, matrix->op.columns->local_size, entries,
                       block));
  /* Entries that came in order need no copy, unless much of their array is spare. */
  if (entries->values != inserted || pending->capacity <= entries->count + entries->count / 16) {
    arena_move(&pending->arena, arena, block->values);
    return SPARGO_SUCCESS;
  }
  return array_duplicate(arena, MEMORY_BACKEND, inserted, entries->count,
                         type_size(matrix->op.type), &block->values);
}

static spargo_status find_ghosts(spargo_matrix *matrix, struct halo **halo) {
  SCRATCH(scratch, context_of(matrix));
  const struct triplet_list *remote = &matrix->pending.remote;
  int64_t *columns;
  TRY(HOST_ARRAY(&scratch, columns, remote->count));
  if (remote->count)
    TRY(array_copy(
        scratch.context, remote->count, spargo_device_array(&remote->items->column, SPARGO_INT64),
        sizeof *remote->items / sizeof *columns, spargo_host_array(columns, SPARGO_INT64)));
  return halo_create(matrix->op.columns, matrix->op.type, remote->count, columns, halo);
}

static spargo_status build_remote(struct arena *arena, spargo_matrix *matrix,
                                  const struct numbering *ghosts, struct csr *block) {
  SCRATCH(scratch, arena->context);
  int64_t rows = matrix->op.rows->local_size, *lengths;
  struct entries entries;
  struct csr whole;
  TRY(merge_remote(&scratch, matrix, ghosts, &entries));
  TRY(csr_from_entries(&scratch, rows, ghosts->host.count, &entries, &whole));
  TRY(BACKEND_ARRAY(&scratch, lengths, rows + 1));
  LAUNCH(arena->context, find_lengths, .count = rows, .offsets = whole.offsets, .lengths = lengths);
  return csr_choose_rows(arena, matrix->op.type, &whole, lengths, block);
}

static spargo_status build(struct arena *arena, spargo_matrix *matrix, struct update_plan **plan) {
  struct halo *halo RELEASED = NULL;
  if (arena->context->ranks > 1) TRY(find_ghosts(matrix, &halo));
  struct storage storage = {.halo = halo};
  TRY(build_local(arena, matrix, &storage.local.csr));
  if (halo) TRY(build_remote(arena, matrix, &halo->ghosts, &storage.remote.csr));
  TRY(plan_updates(matrix, &storage, plan));
  TRY(matrix_adopt(matrix, arena, storage, matrix->settings.format));
  matrix->assemblies++;
  return SPARGO_SUCCESS;
}

static spargo_status place(const spargo_matrix *matrix, const struct numbering *columns,
                           const struct entries *entries, struct csr block, void *values) {
  spargo_context *context = context_of(matrix);
  int64_t outside;
  block.values = values;
  LAUNCH(context, place_values, .type = matrix->op.type, .count = entries->count,
         .entries = *entries, .matrix = block, .add = matrix->mode == SPARGO_INSERT_ADD,
         .outside = tallies_start(context));
  TRY(tallies_read(context, 1, &outside));
  if (!outside--) return SPARGO_SUCCESS;
  int64_t row = outside >> entries->column_bits, column = outside - (row << entries->column_bits);
  return refuse_entry(matrix, numbering_to_global(&matrix->op.rows->owned, row),
                      numbering_to_global(columns, column));
}

/* The new values of both blocks, in an array of the arena. */
static spargo_status collect_values(struct arena *arena, spargo_matrix *matrix, void **values) {
  SCRATCH(scratch, arena->context);
  const struct storage *storage = &matrix->storage;
  spargo_type type = matrix->op.type;
  int64_t slots = matrix->summary.local_entries;
  TRY(merge_local(matrix));
  TRY(array_zeroed(arena, slots, type_size(type), values));
  if (matrix->mode != SPARGO_INSERT_RENEW) {
    constraints_lift(matrix);
    context_copy(arena->context, *values, storage->local.csr.values, slots * type_size(type));
    constraints_impose(matrix);
  }
  TRY(place(matrix, &matrix->op.columns->owned, &matrix->pending.local, storage->local.csr,
            *values));
  if (!storage->halo) return SPARGO_SUCCESS;
  struct entries remote;
  TRY(merge_remote(&scratch, matrix, &storage->halo->ghosts, &remote));
  return place(matrix, &storage->halo->ghosts, &remote, storage->remote.csr,
               element_at(*values, type, storage->local.csr.entries));
}

static spargo_status swap_values(spargo_matrix *matrix, void *values) {
  matrix_open_values(matrix);
  LAUNCH(context_of(matrix), swap_values, .type = matrix->op.type,
         .count = matrix->summary.local_entries, .left = matrix->storage.local.csr.values,
         .right = values);
  return ranks_agree(context_of(matrix), matrix_values_changed(matrix));
}

static spargo_status renew(struct arena *arena, spargo_matrix *matrix, struct update_plan **plan) {
  void *values;
  TRY(collect_values(arena, matrix, &values));
  TRY(plan_updates(matrix, &matrix->storage, plan));
  TRY(ranks_agree(arena->context, SPARGO_SUCCESS));
  spargo_status status = swap_values(matrix, values);
  if (!status) return SPARGO_SUCCESS;
  /* The old values fit the format that is still there. */
  struct error error = *error_of_thread();
  swap_values(matrix, values);
  *error_of_thread() = error;
  return status;
}

static spargo_status assemble_as_given(spargo_matrix *matrix) {
  SCRATCH(arrays, context_of(matrix));
  struct update_plan *plan RELEASED = NULL;
  if (matrix->pending.failure)
    return FAIL(matrix->pending.failure, "cannot assemble, since an insertion failed%s",
                matrix->pending.failure == SPARGO_OUT_OF_MEMORY ? ": out of memory" : "");
  TRY(matrix_flush(matrix));
  TRY(exchange_foreign(matrix));
  TRY(matrix->assemblies ? renew(&arrays, matrix, &plan) : build(&arrays, matrix, &plan));
  object_release(matrix->plan);
  matrix->plan = object_retain(plan);
  return SPARGO_SUCCESS;
}

/* Duplicates are summed before they are mirrored, so that both sides round alike. */
static spargo_status symmetrize(spargo_matrix *matrix) {
  spargo_matrix *given RELEASED = NULL;
  TRY(matrix_create_plain(matrix->op.rows, matrix->op.columns, matrix->op.type, &given));
  struct pending empty = given->pending;
  given->pending = matrix->pending;
  matrix->pending = empty;
  given->indexing = matrix->indexing;
  given->mode = matrix->mode;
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

static spargo_status assemble_if_needed(spargo_matrix *matrix) {
  if (matrix->assemblies) TRY(matrix_check_not_lent(matrix));
  int inserted = matrix->pending.inserted;
  TRY(ranks_reduce(context_of(matrix), &inserted, 1, MPI_INT, MPI_MAX));
  REQUIRE(inserted || !matrix->dropped_entries,
          "the last assembly failed and dropped its entries; insert them again");
  if (!inserted && matrix->assemblies) return SPARGO_SUCCESS;
  spargo_status status = ranks_agree(context_of(matrix), matrix_assemble(matrix));
  matrix->dropped_entries = status && inserted;
  return status;
}

spargo_status spargo_matrix_assemble(spargo_matrix *matrix) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return ranks_agree(context_of(matrix), assemble_if_needed(matrix));
}
