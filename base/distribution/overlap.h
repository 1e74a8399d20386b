/* A rank's subdomain: its rows of a square matrix, and some layers of their neighbours. Only the
 * rows that other ranks need pass through the host. */
#ifndef SPARGO_BASE_OVERLAP_H
#define SPARGO_BASE_OVERLAP_H

#include "base/layout/layout.h"

/* Refuses a matrix that is not assembled, or not square. */
spargo_status matrix_check_graph(const spargo_matrix *matrix);

/* As spargo_layout_create_with_overlap. The caller releases `*layout`, even on a failure. */
spargo_status overlap_create(const spargo_matrix *matrix, int layers, spargo_layout **layout);

/* Collective. The entries whose row and column both have a local index in `layout`, ghosts
 * included, at those indices. The arrays are backend memory of the arena, in the matrix's type. */
spargo_status overlap_extract(struct arena *arena, const spargo_matrix *matrix,
                              const spargo_layout *layout, struct csr *subdomain);

#endif
