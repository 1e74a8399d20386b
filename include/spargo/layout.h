/* A layout says which rank owns which global indices, and in what local order. Indices count from
 * 0. A rank may own none, and at most 2^31 - 1. Sizes count single unknowns, not blocks. */
#ifndef SPARGO_LAYOUT_H
#define SPARGO_LAYOUT_H

#include "types.h"

/* Collective. Consecutive ranges in rank order, as even as whole blocks allow. */
SPARGO_API spargo_status spargo_layout_create(spargo_context *context, int64_t global_size,
                                              int block_size, spargo_layout **layout);
/* Collective. Consecutive ranges in rank order, of the size that each rank gives. */
SPARGO_API spargo_status spargo_layout_create_from_count(spargo_context *context,
                                                         int64_t local_size, int block_size,
                                                         spargo_layout **layout);
/* Collective. Each rank lists the indices that it owns, in its local order. Together the lists hold
 * every index below their total length once. */
SPARGO_API spargo_status spargo_layout_create_from_indices(spargo_context *context,
                                                           int64_t local_size, spargo_array indices,
                                                           int block_size, spargo_layout **layout);
SPARGO_API spargo_status spargo_layout_destroy(spargo_layout **layout);

/* Outputs that are null are skipped. */
SPARGO_API spargo_status spargo_layout_get_sizes(const spargo_layout *layout, int64_t *local_size,
                                                 int64_t *global_size, int *block_size);
/* This rank owns first <= index < end. An error for a layout made from indices. */
SPARGO_API spargo_status spargo_layout_get_range(const spargo_layout *layout, int64_t *first,
                                                 int64_t *end);

/* Translate `count` indices in host memory. A global index that another rank owns gives -1. */
SPARGO_API spargo_status spargo_layout_to_global(const spargo_layout *layout, int64_t count,
                                                 const int64_t *local, int64_t *global);
SPARGO_API spargo_status spargo_layout_to_local(const spargo_layout *layout, int64_t count,
                                                const int64_t *global, int64_t *local);
/* Collective. Finds the rank that owns each global index, and its local index there. */
SPARGO_API spargo_status spargo_layout_find_owners(const spargo_layout *layout, int64_t count,
                                                   const int64_t *global, int *ranks,
                                                   int64_t *local);

#endif
