#include "base/layout/halo.h"

#include "env/communication.h"
#include "env/profile.h"

enum { HALO_TAG = 1 };

struct message {
  int rank, start, count;
};

static void finalize(void *object) {
  struct halo *halo = object;
  halo_free_buffers(halo);
  if (halo->packed) context_of(halo)->backend->event->destroy(halo->packed);
}

static void add_messages(struct halo *halo, const int *starts, const int *counts) {
  for (int rank = 0; rank < context_of(halo)->ranks; rank++)
    if (counts[rank])
      halo->messages[halo->message_count++] = (struct message){rank, starts[rank], counts[rank]};
}

/* Each rank asks the owners for its ghosts, and the values later travel the same way back. */
static spargo_status plan(struct halo *halo, const spargo_layout *layout, int64_t count,
                          const int64_t *ghosts) {
  SCRATCH(scratch, context_of(halo));
  struct arena *arena = arena_of(halo);
  int *owners;
  int64_t *locals, *asked, *grouped;
  struct route route;
  TRY(HOST_ARRAY(&scratch, owners, count));
  TRY(HOST_ARRAY(&scratch, locals, count));
  TRY(layout_find_owners(layout, count, ghosts, owners, locals));
  TRY(route_plan(&scratch, count, owners, &route));
  TRY(route_send(&scratch, &route, sizeof *locals, locals, &asked));
  halo->sent = route.received;
  TRY(UPLOAD(arena, halo->sent_indices, asked, halo->sent));

  int64_t most = 0;
  for (int rank = 0; rank < context_of(halo)->ranks; rank++)
    most += !!route.send_counts[rank] + !!route.receive_counts[rank];
  TRY(HOST_ARRAY(arena, halo->messages, most));
  TRY(HOST_ARRAY(arena, halo->requests, most));
  add_messages(halo, route.send_starts, route.send_counts);
  halo->receives = halo->message_count;
  add_messages(halo, route.receive_starts, route.receive_counts);

  TRY(HOST_ARRAY(arena, grouped, count));
  for (int64_t i = 0; i < count; i++) grouped[i] = ghosts[route.order[i]];
  return numbering_from_list(arena, count, grouped, &halo->ghosts);
}

spargo_status halo_create(const spargo_layout *layout, spargo_type type, int64_t count,
                          int64_t *wanted, struct halo **halo) {
  spargo_context *context = context_of(layout);
  TRY(object_create(context, sizeof **halo, finalize, halo));
  (*halo)->type = type;
  (*halo)->buffers.context = context;
  TRY(outcome_check(context->backend->event->create(false, &(*halo)->packed), "create an event"));
  TRY(sort_keys(context, SPARGO_HOST, count, layout->global_size, wanted, NULL));
  int64_t distinct = 0;
  for (int64_t i = 0; i < count; i++)
    if (!distinct || wanted[distinct - 1] != wanted[i]) wanted[distinct++] = wanted[i];
  TRY(plan(*halo, layout, distinct, wanted));
  return halo_prepare(*halo);
}

static spargo_status allocate_buffers(struct halo *halo) {
  int64_t size = type_size(halo->type), ghosts = halo->ghosts.host.count;
  TRY(arena_allocate(&halo->buffers, MEMORY_PINNED, halo->sent + ghosts, size, &halo->outgoing));
  halo->incoming = element_at(halo->outgoing, halo->type, halo->sent);
  return BACKEND_VALUES(&halo->buffers, halo->values, ghosts, halo->type);
}

spargo_status halo_prepare(struct halo *halo) {
  if (halo->values) return SPARGO_SUCCESS;
  spargo_status status = ranks_agree(context_of(halo), allocate_buffers(halo));
  if (status) halo_free_buffers(halo);
  return status;
}

void halo_free_buffers(struct halo *halo) {
  arena_release(&halo->buffers);
  halo->values = NULL;
}

static MPI_Datatype datatype_of(spargo_type type) {
  if (type_is_complex(type))
    return type_is_single(type) ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX;
  return type_is_single(type) ? MPI_FLOAT : MPI_DOUBLE;
}

/* Only once packing is done: the last exchange's copy out of `incoming` was queued before it. */
static spargo_status post(struct halo *halo) {
  MPI_Comm communicator = context_of(halo)->communicator;
  MPI_Datatype type = datatype_of(halo->type);
  halo->posted = true;
  for (int i = 0; i < halo->message_count; i++) {
    struct message message = halo->messages[i];
    bool receiving = i < halo->receives;
    void *data = element_at(receiving ? halo->incoming : halo->outgoing, halo->type, message.start);
    TRY(mpi_check(receiving ? MPI_Irecv(data, message.count, type, message.rank, HALO_TAG,
                                        communicator, &halo->requests[i])
                            : MPI_Isend(data, message.count, type, message.rank, HALO_TAG,
                                        communicator, &halo->requests[i])));
  }
  return SPARGO_SUCCESS;
}

spargo_status halo_begin(struct halo *halo, const void *x) {
  spargo_context *context = context_of(halo);
  if (!halo->message_count) return SPARGO_SUCCESS;
  LAUNCH(context, permute, .type = halo->type, .count = INDEX_STEPS(halo->sent),
         .indices = {halo->sent_indices, SPARGO_INT64, halo->sent}, .spread = (void *)x,
         .packed = halo->outgoing);
  context->backend->event->record(context->stream, halo->packed);
  bool done = halo->posted = false;
  stream_note(context->stream, context->backend->event->query(halo->packed, &done));
  return done ? post(halo) : SPARGO_SUCCESS;
}

spargo_status halo_end(struct halo *halo) {
  spargo_context *context = context_of(halo);
  if (!halo->message_count) return SPARGO_SUCCESS;
  int64_t size = type_size(halo->type), ghosts = halo->ghosts.host.count;
  PHASE(context, "halo", (halo->sent + ghosts) * size);
  if (!halo->posted) {
    stream_note(context->stream, context->backend->event->synchronize(halo->packed));
    TRY(post(halo));
  }
  TRY(mpi_check(MPI_Waitall(halo->message_count, halo->requests, MPI_STATUSES_IGNORE)));
  context_copy(context, halo->values, halo->incoming, ghosts * size);
  return SPARGO_SUCCESS;
}
