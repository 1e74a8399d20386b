/* NCCL carries the halos and the sums of the iterations that are recorded in graphs, so that the
 * host waits for none of them. MPI carries all else. With pools, this is the transport of their
 * leaders. */
#ifndef SPARGO_ENV_QUEUED_TRANSPORT_H
#define SPARGO_ENV_QUEUED_TRANSPORT_H

#include "env/context.h"

struct queued_transport {
  void *group; /* null until it has started, and after a failure */
  bool is_given_up;
  int64_t host_waits;     /* of exchanges and sums that it could have carried */
  char mpi_transport[16]; /* what the report said before */
};

/* Collective. Decides whether the transport may ever start, which halos need to know. */
spargo_status queued_transport_plan(spargo_context *context);
/* Collective. Starts it, if it was asked for or has come to pay. */
spargo_status queued_transport_consider(spargo_context *context);
void queued_transport_end(spargo_context *context);

static inline bool context_may_queue_messages(const spargo_context *context) {
  return context->queued && !context->pool;
}

static inline bool context_queues_messages(const spargo_context *context) {
  return context_may_queue_messages(context) && context->queued->group;
}

static inline void context_count_host_wait(spargo_context *context) {
  if (context_may_queue_messages(context)) context->queued->host_waits++;
}

/* While the context only queues. Work that is queued before the wait overlaps them. The packing
 * comes between the first two. */
void queued_open_exchange(spargo_context *context);
void queued_exchange(spargo_context *context, int count, const struct transfer *transfers);
void queued_sum(spargo_context *context, spargo_scalar *sums, int64_t count);
void queued_wait(spargo_context *context);

/* Collective. Waits for an event that follows queued messages, and joins the ranks' wishes to stop.
 * If the work of any rank has failed, it ends the transport, and so frees the others, and fails. */
spargo_status queued_transport_await(spargo_context *context, void *event, bool *stops);

#endif
