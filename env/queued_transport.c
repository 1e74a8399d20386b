#include "env/queued_transport.h"

#include "env/communication.h"
#include "env/pool.h"

#include <stdio.h>
#include <string.h>

/* Starting takes about 0.8 s, and a wait on the host about 25 us. So it starts once those waits
 * have cost as much. */
enum { WAITS_THAT_PAY = 30000 };

static bool is_asked_for(const spargo_context *context) {
  return context->settings.halo_transport == TRANSPORT_NCCL;
}

spargo_status queued_transport_plan(spargo_context *context) {
  bool is_distributed = context->pool ? context->pool->count > 1 : context_has_neighbours(context);
  bool have_own_devices = context->pool || !context->shares_devices;
  if (!context->backend->collective->load)
    return is_asked_for(context) ? FAIL(SPARGO_UNSUPPORTED, "halo_transport=nccl needs a GPU")
                                 : SPARGO_SUCCESS;
  bool is_automatic = context->settings.halo_transport == TRANSPORT_AUTO && have_own_devices;
  if (!is_distributed || !(is_automatic || is_asked_for(context))) return SPARGO_SUCCESS;
  return HOST_ARRAY(&context->arena, context->queued, 1);
}

static void report(spargo_context *context, const char *transport, const char *reason,
                   const char *detail) {
  spargo_context *whole = context_whole(context);
  if (transport) snprintf(whole->halo_transport, sizeof whole->halo_transport, "%s", transport);
  snprintf(whole->halo_transport_reason, sizeof whole->halo_transport_reason, "%s%.200s", reason,
           detail);
}

static spargo_status start(spargo_context *context) {
  const struct collective_calls *calls = context->backend->collective;
  struct token token = {{0}};
  TRY(outcome_check(calls->load(), "start NCCL"));
  if (!context->rank) TRY(outcome_check(calls->make_token(&token), "start NCCL"));
  TRY(ranks_broadcast(context, 0, &token, sizeof token));
  return outcome_check(calls->create(&token, (int)context->rank, (int)context->ranks,
                                     &context->communicator, &context->queued->group),
                       "start NCCL");
}

void queued_transport_end(spargo_context *context) {
  struct queued_transport *transport = context->queued;
  if (!transport) return;
  if (transport->group) context->backend->collective->destroy(transport->group);
  transport->group = NULL;
  transport->is_given_up = true;
}

spargo_status queued_transport_consider(spargo_context *context) {
  struct queued_transport *transport = context->queued;
  if (!context_may_queue_messages(context) || transport->group || transport->is_given_up)
    return SPARGO_SUCCESS;
  TRY(ranks_reduce(context, &transport->host_waits, 1, MPI_INT64_T, MPI_MAX));
  if (!is_asked_for(context) && transport->host_waits < WAITS_THAT_PAY) return SPARGO_SUCCESS;
  memcpy(transport->mpi_transport, context->halo_transport, sizeof transport->mpi_transport);
  spargo_status status = ranks_agree(context, start(context));
  if (!status) {
    report(context, "nccl",
           is_asked_for(context) ? "the halo_transport setting asks for it"
                                 : "the host has waited for MPI as long as NCCL takes to start",
           "");
    return SPARGO_SUCCESS;
  }
  queued_transport_end(context);
  report(context, NULL, "", error_of_thread()->message);
  return is_asked_for(context) ? status : SPARGO_SUCCESS;
}

void queued_open_exchange(spargo_context *context) {
  context->backend->collective->open_exchange(context->stream, context->queued->group);
}

void queued_exchange(spargo_context *context, int count, const struct transfer *transfers) {
  context->backend->collective->exchange(context->stream, context->queued->group, count, transfers);
}

void queued_sum(spargo_context *context, spargo_scalar *sums, int64_t count) {
  context->backend->collective->add(context->stream, context->queued->group, &sums->re,
                                    2 * (int)count);
}

void queued_wait(spargo_context *context) {
  context->backend->collective->await(context->stream, context->queued->group);
}

/* Returns at the event, at a failure of this rank's, or at another's alarm. */
static spargo_status poll(spargo_context *context, void *event) {
  struct backend_stream *stream = context->stream;
  for (bool done = false; !done && !stream->failure.status;) {
    int is_alarmed;
    stream_note(stream, context->backend->event->query(event, &done));
    stream_note(stream, context->backend->collective->check(context->queued->group));
    TRY(mpi_check(MPI_Iprobe(MPI_ANY_SOURCE, ALARM_TAG, context->communicator, &is_alarmed,
                             MPI_STATUS_IGNORE)));
    done |= is_alarmed;
  }
  return SPARGO_SUCCESS;
}

static spargo_status raise_alarm(spargo_context *context) {
  for (int rank = 0; rank < context->ranks; rank++) {
    MPI_Request request;
    TRY(mpi_check(MPI_Isend(NULL, 0, MPI_BYTE, rank, ALARM_TAG, context->communicator, &request)));
    TRY(mpi_check(MPI_Request_free(&request)));
  }
  return SPARGO_SUCCESS;
}

spargo_status queued_transport_await(spargo_context *context, void *event, bool *stops) {
  TRY(poll(context, event));
  int counts[] = {context->stream->failure.status != SPARGO_SUCCESS, *stops};
  if (counts[0]) TRY(raise_alarm(context));
  TRY(mpi_check(MPI_Allreduce(MPI_IN_PLACE, counts, LENGTH_OF(counts), MPI_INT, MPI_SUM,
                              context->communicator)));
  *stops = counts[1];
  if (!counts[0]) return SPARGO_SUCCESS;
  for (int i = 0; i < counts[0]; i++)
    TRY(mpi_check(MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, ALARM_TAG, context->communicator,
                           MPI_STATUS_IGNORE)));
  queued_transport_end(context);
  report(context, context->queued->mpi_transport, "NCCL was given up at a failure", "");
  return ranks_agree(context, context_check(context));
}
