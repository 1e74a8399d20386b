/* B = A(rows, columns). A slot is an entry's place in the values of all ranks, in rank order.
 *
 * The chosen entries are renumbered and assembled with their slots in place of their values. That
 * slot matrix has B's pattern, and its values say where each of B's is gathered from. Slots travel
 * as the bits of real64 values, which are only ever copied. */
#include "base/algebra/submatrix.h"

#include "base/algebra/strip.h"
#include "env/communication.h"
#include "env/profile.h"

struct gather_plan {
  struct object object;
  struct object *source; /* the identity of A */
  int64_t count;         /* of B's entries on this rank */
  int32_t *local_slots;  /* in A's values, for each entry; 0 for those that other ranks hold */
  struct halo *halo;     /* brings those; null on one rank */
  int64_t foreign_count, *foreign_targets;
  void *foreign_values;
};

/* The listed indices that this rank owns in A, whichever rank listed them. In backend memory. */
struct choices {
  int64_t count;
  int64_t *locals;  /* in A */
  int64_t *targets; /* global, in B */
};

static spargo_array on_backend(const int64_t *indices) {
  return spargo_device_array(indices, SPARGO_INT64);
}

/* target[to[i]] = source[i] */
static void scatter_indices(spargo_context *context, int64_t count, const int64_t *source,
                            const int64_t *to, int64_t *target) {
  LAUNCH(context, move_items, .type = SPARGO_REAL64, .count = count, .width = 1, .to = to,
         .source = source, .target = target);
}

/* The global indices that the rank owns, in backend memory. */
static spargo_status list_owned(struct arena *arena, const spargo_layout *layout, int64_t **owned) {
  int64_t count = layout->local_size;
  TRY(BACKEND_ARRAY(arena, *owned, count));
  LAUNCH(arena->context, enumerate, .count = count, .numbers = *owned);
  LAUNCH(arena->context, translate_indices, .count = count, .given = *owned, .local = true,
         .owned = layout->owned.backend, .globals = *owned);
  return SPARGO_SUCCESS;
}

static spargo_status check_range(const spargo_layout *layout, int64_t count, const int64_t *list,
                                 const char *name) {
  spargo_context *context = context_of(layout);
  int64_t outside, index;
  LAUNCH(context, find_outside, .count = INDEX_STEPS(count), .indices = {list, SPARGO_INT64, count},
         .end = layout->global_size, .found = tallies_start(context));
  TRY(tallies_read(context, 1, &outside));
  if (!outside) return SPARGO_SUCCESS;
  TRY(context_transfer(context, &index, list + outside - 1, sizeof index));
  return FAIL(SPARGO_BAD_INPUT, "%s[%" PRId64 "] is %" PRId64 ", and the matrix has %" PRId64 " %s",
              name, outside - 1, index, layout->global_size, name);
}

/* Fills the new matrix with an entry at (list[i], the i-th column that the rank owns). Assembly
 * takes each to the owner of the listed index. */
static spargo_status assemble_selector(spargo_matrix *selector, spargo_array list,
                                       const char *name) {
  SCRATCH(scratch, context_of(selector));
  int64_t count = selector->op.columns->local_size, *listed, *targets;
  TRY(array_fetch(&scratch, count, list, 1, SPARGO_INT64, SPARGO_DEVICE, &listed));
  TRY(check_range(selector->op.rows, count, listed, name));
  TRY(list_owned(&scratch, selector->op.columns, &targets));
  TRY(spargo_matrix_insert_triplets(selector, count, on_backend(listed), on_backend(targets),
                                    (spargo_array){.data = NULL}));
  return matrix_assemble(selector);
}

/* Collective. `list` holds an index of `source` for each that the rank owns in `target`. */
static spargo_status find_choices(struct arena *arena, spargo_layout *source, spargo_layout *target,
                                  spargo_array list, const char *name, struct choices *choices) {
  SCRATCH(scratch, arena->context);
  spargo_matrix *selector RELEASED = NULL;
  float *unused_values;
  TRY(matrix_create_plain(source, target, SPARGO_REAL32, &selector));
  TRY(assemble_selector(selector, list, name));
  choices->count = selector->summary.local_entries;
  TRY(BACKEND_ARRAY(arena, choices->locals, choices->count));
  TRY(BACKEND_ARRAY(arena, choices->targets, choices->count));
  TRY(BACKEND_ARRAY(&scratch, unused_values, choices->count));
  struct blocks blocks = blocks_of(selector);
  for (int remote = 0; remote < 2; remote++) {
    struct csr block = remote ? blocks.remote : blocks.local;
    int64_t first = remote ? blocks.local.entries : 0;
    LAUNCH(arena->context, export_entries, .type = SPARGO_REAL32, .count = block.entries,
           .matrix = block, .row_map = {.count = source->local_size},
           .column_map = remote ? blocks.frame.ghosts : blocks.frame.columns,
           .selection = EVERY_ENTRY, .rows = choices->locals + first,
           .columns = choices->targets + first, .values = unused_values);
  }
  return SPARGO_SUCCESS;
}

static spargo_status check_distinct(const spargo_layout *columns, const struct choices *choices) {
  spargo_context *context = context_of(columns);
  SCRATCH(scratch, context);
  int64_t count = choices->count, *sorted, repeats, *on_host;
  TRY(array_duplicate(&scratch, MEMORY_BACKEND, choices->locals, count, sizeof *sorted, &sorted));
  TRY(sort_keys(context, SPARGO_DEVICE, count, columns->local_size, sorted, NULL));
  LAUNCH(context, mark_runs, .count = count, .keys = sorted, .disorder = tallies_start(context));
  TRY(tallies_read(context, 1, &repeats));
  if (!repeats) return SPARGO_SUCCESS;
  TRY(DOWNLOAD(&scratch, on_host, sorted, count));
  for (int64_t i = 1; i < count; i++)
    REQUIRE(on_host[i] != on_host[i - 1],
            "the column %" PRId64 " is listed twice, and only a submatrix's rows may repeat",
            layout_to_global(columns, on_host[i]));
  return SPARGO_SUCCESS;
}

/* Collective. Gives B's global column, or -1, for each of A's owned columns and then its ghosts. */
static spargo_status map_columns(struct arena *arena, const spargo_matrix *a, spargo_layout *target,
                                 spargo_array list, struct index_map *map) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  spargo_layout *columns = a->op.columns;
  struct index_map ghosts = ghosts_of(a).host;
  struct choices choices;
  TRY(find_choices(&scratch, columns, target, list, "columns", &choices));
  TRY(check_distinct(columns, &choices));
  *map = (struct index_map){.count = columns->local_size + ghosts.count};
  TRY(BACKEND_ARRAY(arena, map->globals, map->count));
  context_set(context, map->globals, 0xff, map->count * (int64_t)sizeof *map->globals);
  scatter_indices(context, choices.count, choices.targets, choices.locals, map->globals);
  if (!a->storage.halo) return SPARGO_SUCCESS;

  struct halo *halo RELEASED = NULL;
  TRY(halo_create_listed(columns, SPARGO_INT64, 1, ghosts.count, ghosts.globals, &halo));
  return halo_exchange(halo, map->globals, map->globals + columns->local_size);
}

/* The chosen rows of A, whole, with slots for values. */
static spargo_status pick_rows(struct arena *arena, const spargo_matrix *a,
                               const spargo_layout *slots, const struct choices *rows,
                               struct csr *picked) {
  SCRATCH(scratch, arena->context);
  struct blocks blocks = blocks_of(a);
  int64_t *own_slots;
  TRY(list_owned(&scratch, slots, &own_slots));
  blocks.local.values = own_slots;
  blocks.remote.values = own_slots + blocks.local.entries;
  struct combination chosen = blocks_joined(&blocks);
  chosen.rows = rows->count;
  chosen.picks = rows->locals;
  return csr_combine(arena, SPARGO_REAL64, &chosen, picked);
}

/* Collective. Each rank inserts the rows that it owns in A, so only those that change rank leave
 * the backend. */
static spargo_status insert_slots(const spargo_matrix *a, const spargo_layout *slots,
                                  spargo_array rows, spargo_array columns,
                                  spargo_matrix *slot_matrix) {
  SCRATCH(scratch, context_of(a));
  struct placed_csr picked = {.type = SPARGO_REAL64};
  struct choices choices;
  TRY(find_choices(&scratch, a->op.rows, slot_matrix->op.rows, rows, "rows", &choices));
  TRY(map_columns(&scratch, a, slot_matrix->op.columns, columns, &picked.columns));
  TRY(pick_rows(&scratch, a, slots, &choices, &picked.csr));
  picked.rows = (struct index_map){.count = choices.count, .globals = choices.targets};
  return matrix_insert_csr(slot_matrix, picked, EVERY_ENTRY);
}

/* Collective. Plans the halo for other ranks' slots, and makes the `wanted` ones local. */
static spargo_status plan_exchange(struct gather_plan *plan, const spargo_layout *slots,
                                   spargo_type type, int64_t *wanted) {
  spargo_context *context = context_of(plan);
  SCRATCH(scratch, context);
  struct positions given = {.rows = wanted, .columns = wanted, .count = plan->count};
  struct triplet_list foreign;
  int64_t *globals, *targets, *zeros;
  TRY(positions_list_foreign(&scratch, slots, &given, 0, &foreign));
  TRY(HOST_ARRAY(&scratch, globals, foreign.count));
  TRY(HOST_ARRAY(&scratch, targets, foreign.count));
  for (int64_t i = 0; i < foreign.count; i++) {
    globals[i] = foreign.items[i].row;
    targets[i] = (int64_t)foreign.items[i].value.re;
  }
  plan->foreign_count = foreign.count;
  TRY(UPLOAD(arena_of(plan), plan->foreign_targets, targets, foreign.count));
  TRY(BACKEND_VALUES(arena_of(plan), plan->foreign_values, foreign.count, type));
  TRY(ZEROED_ARRAY(&scratch, zeros, foreign.count));
  LAUNCH(context, translate_indices, .count = plan->count, .given = wanted,
         .first = slots->owned.host.first, .size = slots->local_size, .globals = wanted);
  scatter_indices(context, foreign.count, zeros, plan->foreign_targets, wanted);
  return halo_create_listed(slots, type, 1, foreign.count, globals, &plan->halo);
}

static void finalize(void *object) {
  struct gather_plan *plan = object;
  object_release(plan->source);
  object_release(plan->halo);
}

/* Collective. Uses up the slot matrix's values. The caller releases `*plan`, even on a failure. */
static spargo_status plan_gather(const spargo_matrix *a, const spargo_layout *slots,
                                 spargo_matrix *slot_matrix, struct gather_plan **plan) {
  spargo_context *context = context_of(a);
  int64_t *wanted = slot_matrix->storage.local.csr.values;
  TRY(object_create(context, sizeof **plan, finalize, plan));
  struct gather_plan *created = *plan;
  created->source = object_retain(a->identity);
  created->count = slot_matrix->summary.local_entries;
  if (a->storage.halo) TRY(plan_exchange(created, slots, a->op.type, wanted));
  TRY(array_fetch(arena_of(created), created->count, on_backend(wanted), 1, SPARGO_INT32,
                  SPARGO_DEVICE, &created->local_slots));
  arena_free(arena_of(slot_matrix), wanted);
  return SPARGO_SUCCESS;
}

/* Collective. The step of a gather that may fail. */
static spargo_status receive_values(const struct gather_plan *plan, const spargo_matrix *a) {
  if (!plan->halo) return SPARGO_SUCCESS;
  TRY(ranks_agree(context_of(a), SPARGO_SUCCESS));
  return halo_exchange(plan->halo, a->storage.local.csr.values, plan->foreign_values);
}

static void gather_values(const struct gather_plan *plan, const spargo_matrix *a, void *values) {
  spargo_context *context = context_of(a);
  /* A rank that holds none of A has no slot 0 to read. */
  if (plan->foreign_count < plan->count)
    LAUNCH(context, permute, .type = a->op.type, .count = INDEX_STEPS(plan->count),
           .indices = {plan->local_slots, SPARGO_INT32, plan->count},
           .spread = a->storage.local.csr.values, .packed = values);
  if (plan->foreign_count)
    LAUNCH(context, move_items, .type = a->op.type, .count = plan->foreign_count, .width = 1,
           .to = plan->foreign_targets, .source = plan->foreign_values, .target = values);
}

/* Collective. Gives the result the slot matrix's pattern, and A's values. */
static spargo_status complete(const spargo_matrix *a, const struct gather_plan *plan,
                              spargo_matrix *slot_matrix, spargo_matrix *result) {
  SCRATCH(scratch, context_of(a));
  spargo_type type = a->op.type;
  struct halo *halo RELEASED = NULL;
  struct csr local = slot_matrix->storage.local.csr, remote = slot_matrix->storage.remote.csr;
  TRY(halo_create_like(slot_matrix->storage.halo, slot_matrix->op.columns, type, &halo));
  TRY(BACKEND_VALUES(&scratch, local.values, plan->count, type));
  remote.values = element_at(local.values, type, local.entries);
  TRY(receive_values(plan, a));
  gather_values(plan, a, local.values);
  csr_move(arena_of(slot_matrix), &scratch, &local);
  csr_move(arena_of(slot_matrix), &scratch, &remote);
  struct storage storage = {.local.csr = local, .remote.csr = remote, .halo = halo};
  TRY(matrix_adopt(result, &scratch, storage, result->settings.format));
  result->assemblies++;
  result->gather = object_retain(plan);
  return SPARGO_SUCCESS;
}

spargo_status submatrix_extract(const spargo_matrix *a, spargo_array rows, spargo_array columns,
                                spargo_matrix *result) {
  spargo_context *context = context_of(a);
  PHASE(context, "submatrix", 0);
  spargo_layout *slots RELEASED = NULL;
  spargo_matrix *slot_matrix RELEASED = NULL;
  struct gather_plan *plan RELEASED = NULL;
  REQUIRE(!result->settings.symmetric,
          "a submatrix holds its source's values as they are, and takes no `symmetric` setting");
  if (a->summary.local_entries > INT32_MAX)
    return FAIL(SPARGO_UNSUPPORTED,
                "a submatrix's source has %" PRId64
                " entries on one rank, and the limit is %d; use more ranks",
                a->summary.local_entries, INT32_MAX);
  TRY(layout_create_from_count(context, a->summary.local_entries, 1, &slots));
  TRY(matrix_create_plain(result->op.rows, result->op.columns, SPARGO_REAL64, &slot_matrix));
  TRY(insert_slots(a, slots, rows, columns, slot_matrix));
  TRY(matrix_assemble(slot_matrix));
  TRY(plan_gather(a, slots, slot_matrix, &plan));
  result->lost_constraints = constraints_shaped(a);
  return complete(a, plan, slot_matrix, result);
}

spargo_status submatrix_refresh(const spargo_matrix *a, spargo_matrix *submatrix) {
  PHASE(context_of(a), "submatrix_values", 0);
  TRY(matrix_check_values(submatrix));
  const struct gather_plan *plan = submatrix->gather;
  REQUIRE(plan, "`submatrix` was not made by spargo_matrix_create_submatrix");
  REQUIRE(plan->source == a->identity, "`a` is not the matrix that the submatrix was made from");
  TRY(receive_values(plan, a));
  submatrix->lost_constraints = !submatrix->constraints && constraints_shaped(a);
  matrix_open_values(submatrix);
  gather_values(plan, a, submatrix->storage.local.csr.values);
  return matrix_values_changed(submatrix);
}
