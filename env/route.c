#include "env/route.h"

#include "env/communication.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static spargo_status require_mpi_count(int64_t count) {
  if (count <= INT_MAX) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED,
              "one rank would exchange %" PRId64 " items, and MPI allows %d; use more ranks", count,
              INT_MAX);
}

/* Finds the rank's message, or puts an empty one in its place. The list has room for a power of
 * two. */
static spargo_status message_of(struct arena *arena, struct messages *list, int rank,
                                struct message **found) {
  int place = 0;
  for (int end = list->count; place < end;)
    if (list->of[(place + end) / 2].rank < rank)
      place = (place + end) / 2 + 1;
    else
      end = (place + end) / 2;
  if (place == list->count || list->of[place].rank != rank) {
    if (!(list->count & (list->count - 1))) {
      struct message *grown;
      TRY(HOST_ARRAY(arena, grown, MAXIMUM(2 * list->count, 1)));
      if (list->count) memcpy(grown, list->of, sizeof *grown * (size_t)list->count);
      arena_free(arena, list->of);
      list->of = grown;
    }
    memmove(list->of + place + 1, list->of + place,
            sizeof *list->of * (size_t)(list->count++ - place));
    list->of[place] = (struct message){.rank = rank};
  }
  *found = &list->of[place];
  return SPARGO_SUCCESS;
}

static spargo_status group_by_destination(struct arena *arena, const int *destinations,
                                          struct route *route) {
  struct messages *list = &route->outgoing;
  struct message *message = NULL;
  for (int64_t i = 0; i < route->sent; i++) {
    if (!message || message->rank != destinations[i])
      TRY(message_of(arena, list, destinations[i], &message));
    message->count++;
  }
  for (int k = 0, end = 0; k < list->count; k++) list->of[k].start = end += list->of[k].count;
  for (int64_t i = route->sent - 1; i >= 0; i--) {
    if (!message || message->rank != destinations[i])
      TRY(message_of(arena, list, destinations[i], &message));
    route->order[--message->start] = i;
  }
  return SPARGO_SUCCESS;
}

static spargo_status note_incoming(struct arena *arena, struct route *route, int rank, int count) {
  struct message *message;
  TRY(message_of(arena, &route->incoming, rank, &message));
  message->count = count;
  return SPARGO_SUCCESS;
}

/* Each rank tells its destinations their counts, and joins a barrier once they have all heard. When
 * that is passed, none is still on its way (Hoefler, Siebert and Lumsdaine, 2010). */
static spargo_status discover_sources(struct arena *arena, struct route *route,
                                      MPI_Request *sends) {
  MPI_Comm communicator = route->context->communicator;
  const struct messages *outgoing = &route->outgoing;
  for (int k = 0; k < outgoing->count; k++)
    TRY(mpi_check(MPI_Issend(&outgoing->of[k].count, 1, MPI_INT, outgoing->of[k].rank, ROUTE_TAG,
                             communicator, &sends[k])));
  spargo_status status = SPARGO_SUCCESS; /* which must not end the listening */
  MPI_Request barrier = MPI_REQUEST_NULL;
  for (int all_heard = false, is_over = false; !is_over;) {
    int has_arrived, count;
    MPI_Status source;
    TRY(mpi_check(MPI_Iprobe(MPI_ANY_SOURCE, ROUTE_TAG, communicator, &has_arrived, &source)));
    if (has_arrived) {
      TRY(mpi_check(MPI_Recv(&count, 1, MPI_INT, source.MPI_SOURCE, ROUTE_TAG, communicator,
                             MPI_STATUS_IGNORE)));
      if (!status) status = note_incoming(arena, route, source.MPI_SOURCE, count);
    } else if (all_heard) {
      TRY(mpi_check(MPI_Test(&barrier, &is_over, MPI_STATUS_IGNORE)));
    } else {
      TRY(mpi_check(MPI_Testall(outgoing->count, sends, &all_heard, MPI_STATUSES_IGNORE)));
      if (all_heard) TRY(mpi_check(MPI_Ibarrier(communicator, &barrier)));
    }
  }
  return status;
}

spargo_status route_plan(struct arena *arena, int64_t count, const int *destinations,
                         struct route *route) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  MPI_Request *sends;
  *route = (struct route){.context = context, .sent = count};
  TRY(require_mpi_count(count));
  TRY(HOST_ARRAY(arena, route->order, count));
  TRY(group_by_destination(arena, destinations, route));
  TRY(HOST_ARRAY(&scratch, sends, route->outgoing.count));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  if (context->ranks > 1)
    TRY(discover_sources(arena, route, sends));
  else if (count)
    TRY(note_incoming(arena, route, 0, (int)count));
  for (int k = 0; k < route->incoming.count; k++) {
    route->incoming.of[k].start = (int)route->received;
    route->received += route->incoming.of[k].count;
  }
  return require_mpi_count(route->received);
}

static spargo_status exchange(spargo_context *context, struct messages outgoing,
                              struct messages incoming, int64_t size, const char *source,
                              char *target) {
  if (context->ranks == 1) {
    if (outgoing.count) memcpy(target, source, (size_t)(outgoing.of->count * size));
    return SPARGO_SUCCESS;
  }
  SCRATCH(scratch, context);
  MPI_Request *requests;
  MPI_Datatype record;
  TRY(HOST_ARRAY(&scratch, requests, incoming.count + outgoing.count));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  TRY(mpi_check(MPI_Type_contiguous((int)size, MPI_BYTE, &record)));
  int code = MPI_Type_commit(&record), posted = 0;
  for (const struct message *in = incoming.of; !code && posted < incoming.count; in++)
    code = MPI_Irecv(target + in->start * size, in->count, record, in->rank, ROUTE_TAG,
                     context->communicator, &requests[posted++]);
  for (const struct message *out = outgoing.of; !code && posted < incoming.count + outgoing.count;
       out++)
    code = MPI_Isend(source + out->start * size, out->count, record, out->rank, ROUTE_TAG,
                     context->communicator, &requests[posted++]);
  if (!code) code = MPI_Waitall(posted, requests, MPI_STATUSES_IGNORE);
  int freed = MPI_Type_free(&record);
  return mpi_check(code ? code : freed);
}

spargo_status route_send(struct arena *arena, const struct route *route, int64_t size,
                         const void *records, void *received) {
  SCRATCH(scratch, route->context);
  char *packed, *arrived;
  TRY(arena_allocate(&scratch, MEMORY_HOST, route->sent, size, &packed));
  TRY(arena_allocate(arena, MEMORY_HOST, route->received, size, &arrived));
  memcpy(received, &arrived, sizeof arrived);
  for (int64_t i = 0; i < route->sent; i++)
    memcpy(packed + i * size, (const char *)records + route->order[i] * size, (size_t)size);
  return exchange(route->context, route->outgoing, route->incoming, size, packed, arrived);
}

spargo_status route_answer(const struct route *route, int64_t size, const void *answers,
                           void *returned) {
  SCRATCH(scratch, route->context);
  char *packed;
  TRY(arena_allocate(&scratch, MEMORY_HOST, route->sent, size, &packed));
  TRY(exchange(route->context, route->incoming, route->outgoing, size, answers, packed));
  for (int64_t i = 0; i < route->sent; i++)
    memcpy((char *)returned + route->order[i] * size, packed + i * size, (size_t)size);
  return SPARGO_SUCCESS;
}

/* One item for each of the list's ranks. */
static spargo_status list_singly(struct arena *arena, struct messages list,
                                 struct messages *single) {
  single->count = list.count;
  TRY(HOST_ARRAY(arena, single->of, list.count));
  for (int k = 0; k < list.count; k++) single->of[k] = (struct message){list.of[k].rank, k, 1};
  return SPARGO_SUCCESS;
}

/* Lays the runs end to end. The rank's own goes to `own`, and leaves the list. */
static spargo_status list_runs(const spargo_context *context, const int64_t *lengths,
                               struct messages *list, struct message *own, int64_t *total) {
  int kept = 0;
  *total = 0;
  *own = (struct message){.count = 0};
  for (int k = 0; k < list->count; *total += lengths[k++]) {
    TRY(require_mpi_count(*total + lengths[k]));
    struct message run = {list->of[k].rank, (int)*total, (int)lengths[k]};
    *(run.rank == context->rank ? own : &list->of[kept++]) = run;
  }
  list->count = kept;
  return SPARGO_SUCCESS;
}

spargo_status route_answer_with_runs(struct arena *arena, const struct route *route, int64_t size,
                                     const int64_t *offsets, const void *items, void *returned,
                                     int64_t *count) {
  spargo_context *context = route->context;
  SCRATCH(scratch, context);
  struct messages out, in;
  struct message own_out, own_in;
  int64_t *out_lengths, *in_lengths, sent;
  TRY(list_singly(&scratch, route->incoming, &out));
  TRY(list_singly(&scratch, route->outgoing, &in));
  TRY(HOST_ARRAY(&scratch, out_lengths, out.count));
  TRY(HOST_ARRAY(&scratch, in_lengths, in.count));
  for (int k = 0; k < out.count; k++) {
    struct message asked = route->incoming.of[k];
    out_lengths[k] = offsets[asked.start + asked.count] - offsets[asked.start];
  }
  TRY(exchange(context, out, in, sizeof *out_lengths, (char *)out_lengths, (char *)in_lengths));
  TRY(list_runs(context, out_lengths, &out, &own_out, &sent));
  TRY(list_runs(context, in_lengths, &in, &own_in, count));

  char *buffer, *arrived;
  TRY(arena_allocate(arena, MEMORY_BACKEND, *count, size, &arrived));
  memcpy(returned, &arrived, sizeof arrived);
  if (context->ranks > 1) {
    TRY(arena_allocate(&scratch, context->direct_halos ? MEMORY_SENDABLE : MEMORY_HOST,
                       sent + *count, size, &buffer));
    TRY(context_transfer(context, buffer, items, sent * size));
    TRY(exchange(context, out, in, size, buffer, buffer + sent * size));
    TRY(context_transfer(context, arrived, buffer + sent * size, *count * size));
  }
  context_copy(context, arrived + own_in.start * size, (const char *)items + own_out.start * size,
               own_out.count * size);
  return SPARGO_SUCCESS;
}
