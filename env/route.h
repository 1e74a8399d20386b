/* Sends records in host memory to the ranks that they name. A rank talks only to those that it has
 * records for or from. All calls are collective, and start with an agreement. */
#ifndef SPARGO_ENV_ROUTE_H
#define SPARGO_ENV_ROUTE_H

#include "env/context.h"

/* A run of a buffer's items, and the rank that it goes to or comes from. */
struct message {
  int rank, start, count;
};

/* By rising rank, and none empty. One may be for this rank itself. */
struct messages {
  int count;
  struct message *of;
};

struct route {
  spargo_context *context;
  int64_t sent, received;
  int64_t *order; /* the records' positions, grouped by destination */
  /* Records arrive by sending rank, and from one rank in their order there. */
  struct messages outgoing, incoming;
};

spargo_status route_plan(struct arena *arena, int64_t count, const int *destinations,
                         struct route *route);
/* `received` is the address of a pointer, which gets route->received records in the arena. */
spargo_status route_send(struct arena *arena, const struct route *route, int64_t size,
                         const void *records, void *received);
/* Sends back an answer to each record received. `returned` gets them in the records' order. */
spargo_status route_answer(const struct route *route, int64_t size, const void *answers,
                           void *returned);
/* Answers each record received with a run of `items`, which are in backend memory, and which
 * `offsets` delimit. `returned` is the address of a pointer, which gets `*count` items in backend
 * memory, by answering rank. They pass through the host only if MPI takes no device memory. */
spargo_status route_answer_with_runs(struct arena *arena, const struct route *route, int64_t size,
                                     const int64_t *offsets, const void *items, void *returned,
                                     int64_t *count);

#endif
