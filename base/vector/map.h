/* Queues maps (common/maps.h), and reduces their sums over the ranks. */
#ifndef SPARGO_BASE_MAP_H
#define SPARGO_BASE_MAP_H

#include "common/vector/kernels.h"
#include "env/context.h"

/* Fills in the workspace. With no `columns`, there is one. */
void map_launch(spargo_context *context, struct map_arguments map);

#define MAP(context, map, scalar_type, length, ...)                                                \
  map_launch(context,                                                                              \
             (struct map_arguments){                                                               \
                 .name = MAP_##map, .type = (scalar_type), .count = (length), __VA_ARGS__})

/* For a map of up to three vectors, which are a block's columns of so many rows. */
#define IN_BLOCK(count, rows)                                                                      \
  .columns = (count), .is_block = true,                                                            \
  .strides = {column_stride(rows), column_stride(rows), column_stride(rows)}

/* Where maps put the sums that the host needs. */
static inline spargo_scalar *sums_on_host(spargo_context *context) {
  return context->pinned_results;
}

/* Collective. Waits for those sums, and combines them over the ranks. A failure of queued work on
 * any rank travels with them, and ends the call on all. The largest of no numbers is -infinity. */
spargo_status sums_collect(spargo_context *context, int count, enum reduction reduction);

/* In place of sums_collect, on a rank that has failed and has no sums. Ends the call on all. */
spargo_status sums_abandon(spargo_context *context, int count, enum reduction reduction,
                           spargo_status status);

/* Collective. The largest magnitude in an array, over the ranks. */
spargo_status largest_entry(spargo_context *context, spargo_type type, int64_t count, void *vector,
                            double *largest);

/* Collective. The 2-norm of all ranks' entries. */
spargo_status norm_of_entries(spargo_context *context, spargo_type type, int64_t count,
                              void *vector, double *norm);

enum { NORM_2_SUMS = 3 }; /* that the maps norm_2 and norm_2_divided give */
double norm_from_sums(const spargo_scalar *sums);

enum { LARGEST_EXPONENT = 1000 }; /* of a vector's scale, whose inverse must be finite too */
/* Of the power of two that takes this norm near 1. It is 0 for a zero, a NaN or an infinity. */
int exponent_of(double norm);

#endif
