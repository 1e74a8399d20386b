#include "base/direct/gather.h"

#include "base/algebra/strip.h"
#include "env/communication.h"
#include "env/route.h"

static int parts_of(spargo_type type) { return type_is_complex(type) ? 2 : 1; }

static spargo_status list_own_entries(struct arena *arena, const spargo_matrix *matrix,
                                      bool lower_only, struct coordinates *list) {
  SCRATCH(scratch, arena->context);
  spargo_type type = matrix->op.type;
  const struct numbering *owned = &matrix->op.rows->owned;
  int parts = parts_of(type);
  struct strip strip;
  const int64_t *offsets;
  const int32_t *indices;
  const double *values;
  TRY(matrix_own_rows(&scratch, matrix, &strip));
  const struct csr *csr = &strip.csr;
  TRY(array_fetch(&scratch, csr->rows + 1, spargo_device_array(csr->offsets, SPARGO_INT64), 1,
                  SPARGO_INT64, SPARGO_HOST, &offsets));
  TRY(array_fetch(&scratch, csr->entries, spargo_device_array(csr->indices, SPARGO_INT32), 1,
                  SPARGO_INT32, SPARGO_HOST, &indices));
  TRY(array_fetch(&scratch, csr->entries, spargo_device_array(csr->values, type), 1,
                  type_widened(type), SPARGO_HOST, &values));
  TRY(HOST_ARRAY(arena, list->rows, csr->entries + 1));
  TRY(HOST_ARRAY(arena, list->columns, csr->entries + 1));
  TRY(HOST_ARRAY(arena, list->values, (csr->entries + 1) * parts));
  int64_t count = 0;
  for (int64_t i = 0; i < csr->rows; i++)
    for (int64_t row = numbering_to_global(owned, i), k = offsets[i]; k < offsets[i + 1]; k++) {
      int64_t ghost = indices[k] - csr->rows;
      int64_t column = ghost < 0 ? numbering_to_global(owned, indices[k])
                                 : numbering_to_global(&strip.ghosts, ghost);
      if (lower_only && column > row) continue;
      list->rows[count] = (int32_t)row + 1;
      list->columns[count] = (int32_t)column + 1;
      for (int part = 0; part < parts; part++)
        list->values[count * parts + part] = values[k * parts + part];
      count++;
    }
  /* A module need not take a matrix with no entries, so that gets a zero. */
  if (!matrix->summary.entries && !arena->context->rank)
    list->rows[0] = list->columns[0] = (int32_t)++count;
  list->count = count;
  return SPARGO_SUCCESS;
}

static spargo_status route_to_first_rank(struct arena *arena, int64_t count, struct route *route) {
  int *zeros;
  TRY(HOST_ARRAY(arena, zeros, count));
  return route_plan(arena, count, zeros, route);
}

spargo_status gather_entries(struct arena *arena, const spargo_matrix *matrix, bool lower_only,
                             struct coordinates *entries) {
  if (arena->context->ranks == 1) return list_own_entries(arena, matrix, lower_only, entries);
  SCRATCH(scratch, arena->context);
  struct coordinates ours;
  struct route route;
  TRY(list_own_entries(&scratch, matrix, lower_only, &ours));
  TRY(route_to_first_rank(&scratch, ours.count, &route));
  entries->count = route.received;
  TRY(route_send(arena, &route, sizeof *ours.rows, ours.rows, &entries->rows));
  TRY(route_send(arena, &route, sizeof *ours.columns, ours.columns, &entries->columns));
  return route_send(arena, &route, type_size(type_widened(matrix->op.type)), ours.values,
                    &entries->values);
}

spargo_status vector_gather_create(struct arena *arena, const spargo_layout *layout,
                                   spargo_type type, struct vector_gather *gather) {
  SCRATCH(scratch, arena->context);
  struct route route;
  int32_t *ours;
  *gather = (struct vector_gather){.layout = layout, .type = type};
  TRY(HOST_ARRAY(&scratch, ours, layout->local_size));
  for (int64_t i = 0; i < layout->local_size; i++)
    ours[i] = (int32_t)numbering_to_global(&layout->owned, i);
  TRY(route_to_first_rank(&scratch, layout->local_size, &route));
  TRY(route_send(arena, &route, sizeof *ours, ours, &gather->globals));
  int64_t ranks = arena->context->rank ? 0 : arena->context->ranks;
  TRY(HOST_ARRAY(arena, gather->counts, ranks));
  TRY(HOST_ARRAY(arena, gather->starts, ranks));
  for (int k = 0; k < route.incoming.count; k++) {
    struct message message = route.incoming.of[k];
    gather->counts[message.rank] = message.count;
    gather->starts[message.rank] = message.start;
  }
  return arena_allocate(arena, MEMORY_HOST, MAXIMUM(route.sent, route.received), type_size(type),
                        &gather->staged);
}

void transfer_in_stream(spargo_context *context, void *target, const void *source, int64_t bytes) {
  spargo_status status = context_transfer(context, target, source, bytes);
  if (status)
    stream_note(context->stream, (struct outcome){status, "work before a direct solve failed"});
}

static void note_mpi(spargo_context *context, int code) {
  if (code != MPI_SUCCESS)
    stream_note(context->stream,
                (struct outcome){SPARGO_SYSTEM_FAILURE, "MPI failed in a direct solve"});
}

/* Between `staged` and the whole vector, on the first rank. */
static void rearrange(const struct vector_gather *gather, struct whole_vector whole,
                      bool into_whole) {
  int parts = parts_of(gather->type);
  bool is_single = type_is_single(gather->type);
  float *singles = gather->staged;
  double *doubles = gather->staged;
  for (int part = 0; part < parts; part++) {
    double sign = part && whole.is_conjugated ? -1 : 1;
    for (int64_t i = 0, k = part; i < gather->layout->global_size; i++, k += parts) {
      int64_t place = whole.places ? whole.places[gather->globals[i]] - 1 : gather->globals[i];
      double *value = &whole.values[place * parts + part];
      if (into_whole)
        *value = sign * (is_single ? singles[k] : doubles[k]);
      else if (is_single)
        singles[k] = (float)(sign * *value);
      else
        doubles[k] = sign * *value;
    }
  }
}

void vector_gather(const struct vector_gather *gather, const void *x, struct whole_vector whole) {
  spargo_context *context = context_of(gather->layout);
  int count = (int)gather->layout->local_size;
  MPI_Datatype datatype = mpi_datatype_of(gather->type);
  transfer_in_stream(context, gather->staged, x, count * type_size(gather->type));
  if (context->ranks > 1)
    note_mpi(context, MPI_Gatherv(context->rank ? gather->staged : MPI_IN_PLACE, count, datatype,
                                  gather->staged, gather->counts, gather->starts, datatype, 0,
                                  context->communicator));
  if (!context->rank) rearrange(gather, whole, true);
}

void vector_scatter(const struct vector_gather *gather, struct whole_vector whole, void *y) {
  spargo_context *context = context_of(gather->layout);
  int count = (int)gather->layout->local_size;
  MPI_Datatype datatype = mpi_datatype_of(gather->type);
  if (!context->rank) rearrange(gather, whole, false);
  if (context->ranks > 1)
    note_mpi(context, MPI_Scatterv(gather->staged, gather->counts, gather->starts, datatype,
                                   context->rank ? gather->staged : MPI_IN_PLACE, count, datatype,
                                   0, context->communicator));
  transfer_in_stream(context, y, gather->staged, count * type_size(gather->type));
}
