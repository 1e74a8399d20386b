#include "base/layout/halo.h"

#include "env/communication.h"
#include "env/profile.h"
#include "env/queued_transport.h"

#include <limits.h>

static void finalize(void *object) {
  struct halo *halo = object;
  spargo_context *context = context_of(halo);
  halo_free_buffers(halo);
  if (halo->packed) stream_note(context->stream, context->backend->event->destroy(halo->packed));
}

/* Messages are posted when packing happens to be done, so only a tag tells two halos' apart. */
static spargo_status choose_tag(struct halo *halo) {
  spargo_context *context = context_of(halo);
  if (!context_has_neighbours(context)) return SPARGO_SUCCESS;
  int *largest, found;
  TRY(ranks_reduce(context, &context->last_tag, 1, MPI_INT, MPI_MAX));
  TRY(mpi_check(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &found)));
  halo->tag = context->last_tag = MAXIMUM(context->last_tag % *largest + 1, FIRST_HALO_TAG);
  return SPARGO_SUCCESS;
}

static int message_count(const struct halo *halo) {
  return halo->owned.message_count + halo->wanted.message_count;
}

static spargo_status list_messages(struct halo *halo, struct messages list,
                                   struct halo_side *side) {
  spargo_context *context = context_of(halo);
  TRY(HOST_ARRAY(arena_of(halo), side->messages, list.count));
  for (int k = 0; k < list.count; k++) {
    struct message message = list.of[k];
    if ((int64_t)message.count * halo->width > INT_MAX)
      return FAIL(SPARGO_UNSUPPORTED,
                  "a halo's message would hold %d x %d values, and MPI allows %d", message.count,
                  halo->width, INT_MAX);
    if (message.rank == context->rank && !context->settings.own_neighbour)
      side->own = message;
    else
      side->messages[side->message_count++] = message;
    side->count += message.count;
  }
  return SPARGO_SUCCESS;
}

/* Each rank asks the owners for its ghosts, and the values later travel the same way back.
 * `*order` gets the ghosts' positions, grouped by owner. */
static spargo_status plan(struct arena *scratch, struct halo *halo, const spargo_layout *layout,
                          int64_t count, const int64_t *ghosts, const int64_t **order) {
  struct arena *arena = arena_of(halo);
  int *owners;
  int64_t *locals, *asked, *sorted_order;
  struct route route;
  TRY(HOST_ARRAY(scratch, owners, count));
  TRY(HOST_ARRAY(scratch, locals, count));
  TRY(layout_find_owners(layout, count, ghosts, owners, locals));
  TRY(route_plan(scratch, count, owners, &route));
  TRY(route_send(scratch, &route, sizeof *locals, locals, &asked));
  *order = route.order;
  TRY(list_messages(halo, route.outgoing, &halo->wanted));
  TRY(list_messages(halo, route.incoming, &halo->owned));
  TRY(HOST_ARRAY(arena, halo->requests, message_count(halo)));
  TRY(HOST_ARRAY(arena, halo->transfers, message_count(halo)));

  int64_t sent = route.received;
  TRY(UPLOAD(arena, halo->owned.places, asked, sent));
  TRY(HOST_ARRAY(scratch, sorted_order, sent));
  TRY(sort_keys(arena->context, SPARGO_HOST, sent, layout->local_size, asked, sorted_order));
  TRY(UPLOAD(arena, halo->sorted_places, asked, sent));
  TRY(UPLOAD(arena, halo->sorted_order, sorted_order, sent));
  return choose_tag(halo);
}

static spargo_status create_empty(spargo_context *context, spargo_type type, int width,
                                  struct halo **halo) {
  TRY(object_create(context, sizeof **halo, finalize, halo));
  (*halo)->type = type;
  (*halo)->width = width;
  (*halo)->columns = (*halo)->most_columns = 1;
  (*halo)->buffers.context = context;
  return outcome_check(context->backend->event->create(false, &(*halo)->packed), "create an event");
}

spargo_status halo_create(const spargo_layout *layout, spargo_type type, int64_t count,
                          int64_t *wanted, struct halo **halo) {
  SCRATCH(scratch, context_of(layout));
  const int64_t *order;
  int64_t *grouped;
  TRY(create_empty(context_of(layout), type, 1, halo));
  (*halo)->keeps_values = true;
  TRY(sort_distinct(context_of(layout), layout->global_size, &count, wanted));
  TRY(plan(&scratch, *halo, layout, count, wanted, &order));
  TRY(HOST_ARRAY(arena_of(*halo), grouped, count));
  for (int64_t i = 0; i < count; i++) grouped[i] = wanted[order[i]];
  TRY(numbering_from_list(arena_of(*halo), count, grouped, &(*halo)->ghosts));
  return halo_prepare(*halo);
}

spargo_status halo_create_like(const struct halo *model, const spargo_layout *layout,
                               spargo_type type, struct halo **halo) {
  if (!model) return SPARGO_SUCCESS;
  SCRATCH(scratch, context_of(layout));
  struct index_map ghosts = model->ghosts.host;
  int64_t *wanted;
  TRY(HOST_ARRAY(&scratch, wanted, ghosts.count));
  for (int64_t i = 0; i < ghosts.count; i++) wanted[i] = ghosts.sorted[i];
  return halo_create(layout, type, ghosts.count, wanted, halo);
}

spargo_status halo_create_listed(const spargo_layout *layout, spargo_type type, int width,
                                 int64_t count, const int64_t *globals, struct halo **halo) {
  SCRATCH(scratch, context_of(layout));
  const int64_t *order;
  TRY(create_empty(context_of(layout), type, width, halo));
  TRY(plan(&scratch, *halo, layout, count, globals, &order));
  TRY(UPLOAD(arena_of(*halo), (*halo)->wanted.places, order, count));
  return halo_prepare(*halo);
}

spargo_status halo_create_between(const spargo_layout *source, const spargo_layout *target,
                                  spargo_type type, int width, struct halo **halo) {
  SCRATCH(scratch, context_of(source));
  int64_t *globals;
  TRY(HOST_ARRAY(&scratch, globals, target->local_size));
  for (int64_t i = 0; i < target->local_size; i++) globals[i] = layout_to_global(target, i);
  return halo_create_listed(source, type, width, target->local_size, globals, halo);
}

static int item_width(const struct halo *halo) { return halo->width * halo->columns; }

static int64_t bytes_of(const struct halo *halo, int64_t items) {
  return items * item_width(halo) * type_size(halo->type);
}

static void *item_at(const struct halo *halo, const struct halo_side *side, int64_t item) {
  return (char *)(halo->is_queued ? side->on_device : side->buffer) + bytes_of(halo, item);
}

static spargo_status allocate_buffers(struct halo *halo) {
  struct halo_side *wanted = &halo->wanted, *owned = &halo->owned;
  bool direct = context_of(halo)->direct_halos,
       may_queue = context_may_queue_messages(context_of(halo));
  halo->columns = halo->most_columns;
  if (halo->columns > 1)
    TRY(BACKEND_VALUES(&halo->buffers, halo->block, column_stride(wanted->count) * halo->columns,
                       halo->type));
  TRY(arena_allocate(&halo->buffers, direct ? MEMORY_SENDABLE : MEMORY_PINNED,
                     wanted->count + owned->count, bytes_of(halo, 1), &wanted->buffer));
  owned->buffer = (char *)wanted->buffer + bytes_of(halo, wanted->count);
  if (direct)
    wanted->on_device = wanted->buffer;
  else if (may_queue || halo->keeps_values)
    TRY(arena_allocate(&halo->buffers, MEMORY_BACKEND, wanted->count + may_queue * owned->count,
                       bytes_of(halo, 1), &wanted->on_device));
  if (may_queue) owned->on_device = (char *)wanted->on_device + bytes_of(halo, wanted->count);
  if (halo->keeps_values) halo->values = wanted->on_device;
  return SPARGO_SUCCESS;
}

spargo_status halo_prepare(struct halo *halo) {
  if (halo->wanted.buffer) return SPARGO_SUCCESS;
  spargo_status status = ranks_agree(context_of(halo), allocate_buffers(halo));
  if (status) halo_free_buffers(halo);
  return status;
}

/* The narrower buffers stay, since a graph may hold them. */
spargo_status halo_widen(struct halo *halo, int columns) {
  spargo_context *context = context_of(halo);
  if (columns <= halo->most_columns) return SPARGO_SUCCESS;
  bool fits = MAXIMUM(halo->owned.count, halo->wanted.count) <= INT_MAX / columns;
  TRY(ranks_reduce(context, &fits, 1, MPI_C_BOOL, MPI_LAND));
  if (!fits) return SPARGO_SUCCESS;
  struct halo narrow = *halo;
  halo->most_columns = columns;
  spargo_status status = ranks_agree(context, allocate_buffers(halo));
  narrow.buffers = halo->buffers;
  if (status) *halo = narrow;
  return status;
}

void halo_free_buffers(struct halo *halo) {
  arena_release(&halo->buffers);
  halo->values = halo->block = halo->wanted.buffer = halo->owned.buffer = NULL;
  halo->wanted.on_device = halo->owned.on_device = NULL;
}

/* Integers move as the real numbers of their size. */
static spargo_type carrier_of(spargo_type type) {
  if (type_is_scalar(type)) return type;
  return type == SPARGO_INT32 ? SPARGO_REAL32 : SPARGO_REAL64;
}

static const struct halo_side *sender(const struct halo *halo) {
  return halo->reverse ? &halo->wanted : &halo->owned;
}

static const struct halo_side *receiver(const struct halo *halo) {
  return halo->reverse ? &halo->owned : &halo->wanted;
}

/* Only once packing is done: whatever reads the last exchange's buffers was queued before it. */
static spargo_status post(struct halo *halo, bool empty) {
  MPI_Comm communicator = context_of(halo)->communicator;
  MPI_Datatype type = mpi_datatype_of(halo->type);
  MPI_Request *request = halo->requests;
  const struct halo_side *from = sender(halo), *to = receiver(halo);
  halo->posted = true;
  for (const struct message *in = to->messages; in < to->messages + to->message_count; in++)
    TRY(mpi_check(MPI_Irecv(item_at(halo, to, in->start), in->count * item_width(halo), type,
                            in->rank, halo->tag, communicator, request++)));
  for (const struct message *out = from->messages; out < from->messages + from->message_count;
       out++)
    TRY(mpi_check(MPI_Isend(item_at(halo, from, out->start),
                            empty ? 0 : out->count * item_width(halo), type, out->rank, halo->tag,
                            communicator, request++)));
  return SPARGO_SUCCESS;
}

static void queue_messages(struct halo *halo) {
  struct transfer *transfer = halo->transfers;
  for (int is_sent = 0; is_sent < 2; is_sent++) {
    const struct halo_side *side = is_sent ? sender(halo) : receiver(halo);
    for (const struct message *each = side->messages; each < side->messages + side->message_count;
         each++)
      *transfer++ = (struct transfer){each->rank, is_sent, item_at(halo, side, each->start),
                                      (size_t)bytes_of(halo, each->count)};
  }
  queued_exchange(context_of(halo), message_count(halo), halo->transfers);
}

static spargo_status begin(struct halo *halo, bool reverse, const void *source, int columns,
                           int64_t stride) {
  spargo_context *context = context_of(halo);
  TRY(mpi_require_usable(context));
  halo->reverse = reverse;
  halo->columns = columns;
  halo->is_queued = context->only_queues && context_queues_messages(context);
  const struct halo_side *from = sender(halo), *to = receiver(halo);
  if (halo->is_queued && message_count(halo)) queued_open_exchange(context);
  if (from->count)
    LAUNCH(context, move_items, .type = carrier_of(halo->type),
           .count = from->count * item_width(halo), .width = item_width(halo), .from = from->places,
           .source = source, .source_stride = stride, .target = item_at(halo, from, 0));
  context_copy(context, item_at(halo, to, to->own.start), item_at(halo, from, from->own.start),
               bytes_of(halo, from->own.count));
  if (!message_count(halo)) return SPARGO_SUCCESS;
  if (halo->is_queued) {
    queue_messages(halo);
    return SPARGO_SUCCESS;
  }
  context_count_host_wait(context);
  context->backend->event->record(context->stream, halo->packed);
  bool done = halo->posted = false;
  stream_note(context->stream, context->backend->event->query(halo->packed, &done));
  return done ? post(halo, false) : SPARGO_SUCCESS;
}

spargo_status halo_begin(struct halo *halo, const void *x) { return begin(halo, false, x, 1, 0); }

spargo_status halo_begin_block(struct halo *halo, const void *x, int columns, int64_t stride) {
  return begin(halo, false, x, columns, stride);
}

spargo_status halo_begin_reverse(struct halo *halo, const void *ghosts) {
  return begin(halo, true, ghosts, 1, 0);
}

spargo_status halo_post(struct halo *halo) {
  spargo_context *context = context_of(halo);
  if (!message_count(halo) || halo->posted) return SPARGO_SUCCESS;
  stream_note(context->stream, context->backend->event->synchronize(halo->packed));
  return post(halo, false);
}

/* Finishes the messages, and finds a rank that sent an empty one, or -1. */
static spargo_status await_messages(struct halo *halo, int *declining) {
  *declining = -1;
  for (int i = 0; i < message_count(halo); i++) {
    MPI_Status status;
    int count = 1;
    TRY(mpi_check(MPI_Wait(&halo->requests[i], &status)));
    if (i < receiver(halo)->message_count)
      TRY(mpi_check(MPI_Get_count(&status, mpi_datatype_of(halo->type), &count)));
    if (!count) *declining = status.MPI_SOURCE;
  }
  return SPARGO_SUCCESS;
}

spargo_status halo_drop(struct halo *halo) {
  TRY(halo_post(halo));
  return await_messages(halo, &(int){0});
}

spargo_status halo_decline(struct halo *halo, bool reverse) {
  spargo_context *context = context_of(halo);
  if (!message_count(halo)) return SPARGO_SUCCESS;
  TRY(mpi_require_usable(context));
  halo->reverse = reverse;
  halo->is_queued = false;
  /* Queued work may still read the last exchange's buffers. */
  context->backend->stream->synchronize(context->stream);
  TRY(post(halo, true));
  return halo_drop(halo);
}

spargo_status halo_end_into(struct halo *halo, void *target) {
  spargo_context *context = context_of(halo);
  const struct halo_side *to = receiver(halo);
  int64_t items = halo->owned.count + halo->wanted.count, count = to->count * item_width(halo);
  if (!items) return SPARGO_SUCCESS;
  PHASE(context, "halo", bytes_of(halo, items));
  int declining = -1;
  if (!halo->is_queued) {
    TRY(halo_post(halo));
    TRY(await_messages(halo, &declining));
  } else if (message_count(halo)) {
    queued_wait(context);
  }
  REQUIRE(declining < 0, "rank %d sent no entries, since its spargo_halo_begin was refused",
          declining);
  if (!count) return SPARGO_SUCCESS;
  const void *arrived = item_at(halo, to, 0);
  if (halo->reverse)
    LAUNCH(context, add_items, .type = carrier_of(halo->type), .count = count, .width = halo->width,
           .from = halo->sorted_order, .to = halo->sorted_places, .source = arrived,
           .target = target, .integers = type_is_index(halo->type));
  else if (to->places || halo->columns > 1)
    LAUNCH(context, move_items, .type = carrier_of(halo->type), .count = count,
           .width = item_width(halo), .to = to->places, .source = arrived, .target = target,
           .target_stride = halo->columns > 1 ? column_stride(to->count) : 0);
  else if (target != arrived)
    context_copy(context, target, arrived, bytes_of(halo, to->count));
  return SPARGO_SUCCESS;
}

spargo_status halo_exchange(struct halo *halo, const void *x, void *ghosts) {
  TRY(halo_begin(halo, x));
  return halo_end_into(halo, ghosts);
}

spargo_status extend_to_ghosts(struct arena *arena, const spargo_layout *layout,
                               const struct index_map *ghosts, spargo_type type, int width,
                               void *address) {
  spargo_context *context = arena->context;
  void **values = address, *extended;
  struct halo *halo RELEASED = NULL;
  int64_t own = layout->local_size * width;
  if (context->ranks == 1) return SPARGO_SUCCESS;
  TRY(BACKEND_VALUES(arena, extended, own + ghosts->count * width, type));
  TRY(halo_create_listed(layout, type, width, ghosts->count, ghosts->globals, &halo));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  context_copy(context, extended, *values, own * type_size(type));
  TRY(halo_exchange(halo, *values, element_at(extended, type, own)));
  *values = extended;
  return SPARGO_SUCCESS;
}
