/* A layout says which rank owns which global indices, and in what local order. Indices count from
 * 0. A rank may own none, and at most 2^31 - 1. Sizes count single unknowns, not blocks.
 *
 * A layout may also list ghosts: indices of other ranks that have a local index here, after the
 * owned ones. Vectors hold no ghosts, and layouts that differ only in their ghosts match. */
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
/* Collective. The rank owners[i] gets block first + i, and holds its blocks in ascending order. The
 * map may come in pieces from any ranks, or whole from one; each block is in it once. */
SPARGO_API spargo_status spargo_layout_create_from_owners(spargo_context *context, int64_t first,
                                                          int64_t count, spargo_array owners,
                                                          int block_size, spargo_layout **layout);
/* Collective. Cuts a grid of 1 to 3 axes into a box for each rank, with a block at each point.
 * Points, a box's points and boxes are all numbered with the first axis fastest. `parts` has the
 * boxes along each axis; where it is null or holds 0, the smallest cut is chosen. */
SPARGO_API spargo_status spargo_layout_create_from_grid(spargo_context *context, int axes,
                                                        const int64_t points[], const int parts[],
                                                        int block_size, spargo_layout **layout);
/* Collective. METIS's partition of a square matrix's graph, which rank 0 gathers. Blocks stay
 * whole. SPARGO_UNSUPPORTED in a build without METIS. */
SPARGO_API spargo_status spargo_layout_create_from_graph(const spargo_matrix *matrix,
                                                         spargo_layout **layout);
/* Collective. The owners of `original`, with these ghosts in place of its own: ghosts[i] gets the
 * local index local_size + i. They must be distinct, and owned by other ranks. */
SPARGO_API spargo_status spargo_layout_create_with_ghosts(const spargo_layout *original,
                                                          int64_t count, spargo_array ghosts,
                                                          spargo_layout **layout);
/* Collective. The owners of a square matrix's rows, with the ghosts that lie within `layers` steps
 * from row to column. They come layer by layer, each ascending. */
SPARGO_API spargo_status spargo_layout_create_with_overlap(const spargo_matrix *matrix, int layers,
                                                           spargo_layout **layout);
SPARGO_API spargo_status spargo_layout_destroy(spargo_layout **layout);

/* Outputs that are null are skipped. */
SPARGO_API spargo_status spargo_layout_get_sizes(const spargo_layout *layout, int64_t *local_size,
                                                 int64_t *global_size, int *block_size);
SPARGO_API spargo_status spargo_layout_get_ghost_count(const spargo_layout *layout, int64_t *count);
/* For a grid's layout: along each axis this rank owns the points first <= point < end. */
SPARGO_API spargo_status spargo_layout_get_box(const spargo_layout *layout, int64_t first[],
                                               int64_t end[]);
/* This rank owns first <= index < end. An error for a layout that keeps lists of indices. */
SPARGO_API spargo_status spargo_layout_get_range(const spargo_layout *layout, int64_t *first,
                                                 int64_t *end);

/* Translate `count` indices in host memory, ghosts too. Any other global index gives -1. */
SPARGO_API spargo_status spargo_layout_to_global(const spargo_layout *layout, int64_t count,
                                                 const int64_t local[], int64_t global[]);
SPARGO_API spargo_status spargo_layout_to_local(const spargo_layout *layout, int64_t count,
                                                const int64_t global[], int64_t local[]);
/* Collective. Finds the rank that owns each global index, and its local index there. */
SPARGO_API spargo_status spargo_layout_find_owners(const spargo_layout *layout, int64_t count,
                                                   const int64_t global[], int ranks[],
                                                   int64_t local[]);

#endif
