/* The steps that move entries between ranks. An item is `width` adjacent values, and `count` counts
 * values. */
#ifndef SPARGO_COMMON_EXCHANGE_H
#define SPARGO_COMMON_EXCHANGE_H

#include "common/csr.h"

#define EXCHANGE_STEPS(X) X(move_items) X(add_items)

/* target[to[i]] = source[from[i]]. A null list stands for i itself. */
struct move_items_arguments {
  STEP_FIELDS;
  int64_t width;
  const int64_t *from, *to;
  const void *source;
  void *target;
};

/* target[to[i]] += source[from[i]], in the order of i. `to` does not fall. */
struct add_items_arguments {
  STEP_FIELDS;
  int64_t width;
  const int64_t *from, *to;
  const void *source;
  void *target;
  bool integers; /* of the size of `type` */
};

#endif
