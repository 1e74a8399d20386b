/* Ranks that share a GPU would take turns on it at every wait. So they form a pool, whose first
 * rank leads it: that one solves for all of their rows, together with the other pools' leaders. */
#ifndef SPARGO_ENV_POOL_H
#define SPARGO_ENV_POOL_H

#include "env/communication.h"

struct pool {
  MPI_Comm members, leaders; /* the second is null but on a leader */
  int member, size;          /* this rank's place in its pool, and that pool's ranks */
  int number, count;         /* of the pools */
  bool is_in_order;          /* each pool is a range of ranks */
  /* What moves between the ranks passes through this. It is the leader's backend memory, which the
   * others have mapped, or else each rank's own host memory. */
  char *window;
  int64_t window_bytes;
  bool is_mapped;
};

/* The context of the leaders, or null on another rank. */
static inline spargo_context *pool_leaders(spargo_context *context) {
  return context->pool->member ? NULL : context + LEADERS_CONTEXT;
}

/* Collective. The ranks that name one leader form a pool. */
spargo_status pool_create(spargo_context *context, int leader);
/* Collective, once the context has a stream. These two do nothing without a pool. */
spargo_status pool_open_window(spargo_context *context);
void pool_end(spargo_context *context);

/* The rest is collective over the whole context, and starts with an agreement. */

/* Gives every member the `count` numbers of each, in their order. */
spargo_status pool_list(struct arena *arena, int count, const int64_t *ours, int64_t **all);
/* Gives every rank the status and the message that the leaders agree on. It follows an agreement,
 * and starts with none. */
spargo_status pool_agree(spargo_context *context, spargo_status status);
/* Makes a call that is collective over the leaders, on them alone. */
#define ON_LEADERS(context, call)                                                                  \
  __extension__({                                                                                  \
    spargo_status refusal = ranks_agree(context, SPARGO_SUCCESS);                                  \
    refusal ? refusal : pool_agree(context, pool_leaders(context) ? (call) : SPARGO_SUCCESS);      \
  })
/* From the leader. */
spargo_status pool_broadcast(spargo_context *context, void *data, size_t bytes);

/* An array of each member, and on the leader the same arrays end to end. Each may be in any memory.
 */
struct shared_array {
  void *own, *pooled;
  int64_t bytes; /* of `own` */
};

spargo_status pool_gather(spargo_context *context, int count, const struct shared_array *arrays);
spargo_status pool_scatter(spargo_context *context, int count, const struct shared_array *arrays);

#endif
