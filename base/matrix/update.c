/* New values in place: from an array in the order of insertion, or written by the caller. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "env/profile.h"

struct update_plan {
  struct object object;
  int64_t count;             /* of the values that this rank gives */
  int32_t *starts, *sources; /* as in gather_values; null if value i is all that slot i gets */
  struct halo *halo;         /* brings other ranks' values, as if they all formed one vector */
};

spargo_status matrix_rebuild_format(spargo_matrix *matrix, enum format_name name) {
  SCRATCH(nothing_new, context_of(matrix));
  spargo_status status =
      ranks_agree(context_of(matrix), matrix_adopt(matrix, &nothing_new, matrix->storage, name));
  if (status != SPARGO_UNSUPPORTED) return status;
  return matrix_adopt(matrix, &nothing_new, matrix->storage, FORMAT_AUTO);
}

void matrix_open_values(spargo_matrix *matrix) { constraints_lift(matrix); }

spargo_status matrix_values_changed(spargo_matrix *matrix) {
  spargo_context *context = context_of(matrix);
  PHASE(context, "refresh", 0);
  constraints_impose(matrix);
  matrix->assemblies++;
  matrix->dropped_entries = false;
  matrix->spectral_bound = 0;
  matrix->properties = (struct matrix_properties){.known = false};
  matrix->op.version += matrix_drop_transposes(matrix);
  matrix->stale = true;
  int64_t misfit = 0;
  if (format_refresh(matrix->storage.local.format, tallies_start(context)))
    TRY(tallies_read(context, 1, &misfit));
  TRY(context_check(context));
  TRY(ranks_reduce(context, &misfit, 1, MPI_INT64_T, MPI_MAX));
  if (misfit) return matrix_rebuild_format(matrix, matrix->settings.format);
  matrix->stale = false;
  return SPARGO_SUCCESS;
}

/* Leaves the step's flag `moved` in the first of the tallies. */
static void find_slots(const spargo_matrix *matrix, const struct storage *storage,
                       struct batch batch, int64_t count, int64_t missing, int64_t *slots) {
  spargo_context *context = context_of(matrix);
  struct pattern pattern = {storage->local.csr, storage->remote.csr, matrix->op.rows->owned.backend,
                            .columns = matrix->op.columns->owned.backend};
  if (storage->halo) pattern.ghosts = storage->halo->ghosts.backend;
  LAUNCH(context, find_slots, .count = count, .pattern = pattern, .rows = batch.rows,
         .columns = batch.columns, .missing = missing, .slots = slots,
         .moved = tallies_start(context));
}

spargo_status positions_list_foreign(struct arena *arena, const spargo_layout *rows,
                                     const struct positions *given, int64_t first,
                                     struct triplet_list *foreign) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  struct list_departures_arguments step = {.count = given->count,
                                           .row_map = rows->owned.backend,
                                           .rows = given->rows,
                                           .columns = given->columns,
                                           .first = first};
  TRY(BACKEND_ARRAY(&scratch, step.places, given->count + 1));
  LAUNCH_WITH(context, list_departures, &step);
  TRY(scan_total(context, given->count, step.places, &foreign->count));
  TRY(BACKEND_ARRAY(&scratch, step.departures, foreign->count));
  LAUNCH_WITH(context, list_departures, &step);
  return DOWNLOAD(arena, foreign->items, step.departures, foreign->count);
}

/* Each one's value is its place among all ranks' given values, of which this rank's start at
 * `first`. They arrive in the order of those places. */
static spargo_status exchange_departures(struct arena *arena, const spargo_matrix *matrix,
                                         const struct positions *given, int64_t first,
                                         struct triplet_list *arrivals) {
  SCRATCH(scratch, arena->context);
  struct triplet_list departures;
  TRY(positions_list_foreign(&scratch, matrix->op.rows, given, first, &departures));
  return triplets_deliver(arena, matrix->op.rows, &departures, arrivals);
}

/* `arrivals` gets the entries that the halo brings, in its order. */
static spargo_status plan_exchange(struct arena *arena, const spargo_matrix *matrix,
                                   const struct positions *given, struct update_plan *plan,
                                   struct positions *arrivals) {
  SCRATCH(scratch, arena->context);
  spargo_layout *layout RELEASED = NULL;
  struct triplet_list list;
  int64_t *places, *rows, *columns;
  TRY(spargo_layout_create_from_count(arena->context, given->count, 1, &layout));
  TRY(exchange_departures(&scratch, matrix, given, layout->owned.host.first, &list));
  TRY(HOST_ARRAY(&scratch, places, list.count));
  TRY(HOST_ARRAY(&scratch, rows, list.count));
  TRY(HOST_ARRAY(&scratch, columns, list.count));
  for (int64_t i = 0; i < list.count; i++) {
    places[i] = (int64_t)list.items[i].value.re;
    rows[i] = list.items[i].row;
    columns[i] = list.items[i].column;
  }
  arrivals->count = list.count;
  TRY(UPLOAD(arena, arrivals->rows, rows, list.count));
  TRY(UPLOAD(arena, arrivals->columns, columns, list.count));
  return halo_create(layout, matrix->op.type, list.count, places, &plan->halo);
}

static spargo_status narrow(struct arena *arena, int64_t count, const int64_t *numbers,
                            int32_t **narrowed) {
  return array_fetch(arena, count, spargo_device_array(numbers, SPARGO_INT64), 1, SPARGO_INT32,
                     SPARGO_DEVICE, narrowed);
}

/* `keys` holds each source's slot. */
static spargo_status group_sources(struct update_plan *plan, int64_t slots, int64_t sources,
                                   int64_t *keys) {
  spargo_context *context = context_of(plan);
  SCRATCH(scratch, context);
  int64_t *order, *starts;
  TRY(BACKEND_ARRAY(&scratch, order, sources));
  TRY(sort_keys(context, SPARGO_DEVICE, sources, slots, keys, order));
  TRY(narrow(arena_of(plan), sources, order, &plan->sources));
  TRY(BACKEND_ARRAY(&scratch, starts, slots + 1));
  LAUNCH(context, find_offsets, .count = slots + 1, .entries = {.count = sources, .keys = keys},
         .offsets = starts);
  return narrow(arena_of(plan), slots + 1, starts, &plan->starts);
}

static spargo_status check_sources(int64_t count) {
  if (count <= INT32_MAX) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED,
              "updates=yes maps at most %d inserted entries on a rank, and there are %" PRId64
              "; use more ranks",
              INT32_MAX, count);
}

static void finalize(void *plan) { object_release(((struct update_plan *)plan)->halo); }

spargo_status update_plan_create(const spargo_matrix *matrix, const struct storage *storage,
                                 const struct positions *given, struct update_plan **plan) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  struct positions arrivals = {.count = 0};
  int64_t slots = storage->local.csr.entries + storage->remote.csr.entries, *keys, moved;
  TRY(object_create(context, sizeof **plan, finalize, plan));
  (*plan)->count = given->count;
  TRY(check_sources(given->count));
  if (storage->halo) TRY(plan_exchange(&scratch, matrix, given, *plan, &arrivals));
  int64_t sources = given->count + arrivals.count;
  TRY(check_sources(sources));
  TRY(BACKEND_ARRAY(&scratch, keys, sources));
  find_slots(matrix, storage, (struct batch){arrivals.rows, arrivals.columns, NULL}, arrivals.count,
             slots, keys + given->count);
  find_slots(matrix, storage, (struct batch){given->rows, given->columns, NULL}, given->count,
             slots, keys);
  TRY(tallies_read(context, 1, &moved));
  bool in_order = !moved && !arrivals.count && sources == slots;
  return in_order ? SPARGO_SUCCESS : group_sources(*plan, slots, sources, keys);
}

static spargo_status check_update(const spargo_matrix *matrix, int64_t count, spargo_array values) {
  TRY(matrix_check_values(matrix));
  REQUIRE(matrix->plan, "spargo_matrix_set_values needs the last assembly's entries to have been "
                        "inserted with updates=yes and symmetric=no");
  REQUIRE(count == matrix->plan->count,
          "there are %" PRId64 " values, but %" PRId64
          " entries were inserted with updates=yes for "
          "the last assembly",
          count, matrix->plan->count);
  return array_check_input(context_of(matrix), values, count, matrix->op.type, "values");
}

static spargo_status set_values(spargo_matrix *matrix, int64_t count, spargo_array values) {
  spargo_context *context = context_of(matrix);
  PHASE(context, "update", 0);
  SCRATCH(scratch, context);
  TRY(check_update(matrix, count, values));
  const struct update_plan *plan = matrix->plan;
  spargo_type type = matrix->op.type;
  int64_t slots = matrix->summary.local_entries;
  void *given = NULL, *target = matrix->storage.local.csr.values;
  bool add = matrix->mode == SPARGO_INSERT_ADD;
  if (count) TRY(array_fetch(&scratch, count, values, 1, type, SPARGO_DEVICE, &given));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  if (plan->halo) TRY(halo_exchange(plan->halo, given, plan->halo->values));
  matrix_open_values(matrix);
  if (!plan->starts && !add)
    context_copy(context, target, given, slots * type_size(type));
  else if (!plan->starts)
    MAP(context, axpby, type, slots, .vectors = {target, given}, .constants = {{1, 0}, {1, 0}});
  else
    LAUNCH(context, gather_values, .type = type, .count = slots, .starts = plan->starts,
           .sources = plan->sources, .given = given,
           .received = plan->halo ? plan->halo->values : NULL, .given_count = count, .add = add,
           .replace = matrix->mode == SPARGO_INSERT_REPLACE, .values = target);
  return matrix_values_changed(matrix);
}

spargo_status spargo_matrix_set_values(spargo_matrix *matrix, int64_t count, spargo_array values) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return ranks_agree(context_of(matrix), set_values(matrix, count, values));
}

spargo_status spargo_matrix_borrow(spargo_matrix *matrix, spargo_array *values) {
  REQUIRE_GIVEN(values);
  TRY(matrix_check_not_lent(matrix));
  ENTER(context_of(matrix));
  matrix_open_values(matrix);
  matrix->lent = true;
  *values = spargo_device_array(matrix->storage.local.csr.values, matrix->op.type);
  return SPARGO_SUCCESS;
}

static spargo_status give_back(spargo_matrix *matrix) {
  REQUIRE(matrix->lent, "the matrix's values are not lent; every rank must borrow them first");
  TRY(ranks_agree(context_of(matrix), SPARGO_SUCCESS));
  matrix->lent = false;
  return matrix_values_changed(matrix);
}

spargo_status spargo_matrix_give_back(spargo_matrix *matrix) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return ranks_agree(context_of(matrix), give_back(matrix));
}

spargo_status spargo_matrix_find_slots(const spargo_matrix *matrix, int64_t count,
                                       spargo_array rows, spargo_array columns,
                                       spargo_array slots) {
  TRY(matrix_check_pattern(matrix));
  spargo_context *context = context_of(matrix);
  ENTER(context);
  SCRATCH(scratch, context);
  TRY(array_check_input(context, rows, count, SPARGO_INT64, "rows"));
  TRY(array_check_input(context, columns, count, SPARGO_INT64, "columns"));
  TRY(array_check_output(context, slots, count, SPARGO_INT64, "slots"));
  REQUIRE(slots.type != SPARGO_INT32 || matrix->summary.local_entries <= INT32_MAX,
          "this matrix's slots do not fit in int32; pass an array of int64");
  struct batch batch = {.values = NULL};
  int64_t *found;
  TRY(matrix_translate(&scratch, matrix, matrix->op.rows, count, rows, 1, &batch.rows));
  TRY(matrix_translate(&scratch, matrix, matrix->op.columns, count, columns, 1, &batch.columns));
  TRY(BACKEND_ARRAY(&scratch, found, count));
  find_slots(matrix, &matrix->storage, batch, count, -1, found);
  TRY(array_copy(context, count, spargo_device_array(found, SPARGO_INT64), 1, slots));
  return context_check(context);
}
