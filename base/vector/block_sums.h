/* Adds up, over the ranks, sums that stay in backend memory. One message carries all columns'. */
#ifndef SPARGO_BASE_BLOCK_SUMS_H
#define SPARGO_BASE_BLOCK_SUMS_H

#include "base/vector/map.h"

struct block_sums {
  spargo_scalar *first;
  int64_t count; /* of each column */
  int columns;
};

/* Collective. Where the host takes part, a failure of queued work on any rank ends the call on all,
 * and `*flag` is set on all if it is set on any. */
spargo_status block_sums_reduce(spargo_context *context, struct block_sums sums, bool *flag);

/* The same for one column, while other work is queued. `pinned` has room for one more number. */
spargo_status block_sums_reduce_during(spargo_context *context, struct block_sums sums, bool *flag,
                                       spargo_scalar *pinned, spargo_status (*work)(void *),
                                       void *argument);

#endif
