/* The parts of set-up that are sequential by nature, and so run on the host. Their matrices are
 * square and in host memory, with values in double precision, real or complex as the type is. */
#ifndef SPARGO_BASE_PRECOND_HOST_H
#define SPARGO_BASE_PRECOND_HOST_H

#include "base/matrix/csr.h"

/* The matrix may have no values. */
spargo_status host_download(struct arena *arena, spargo_type type, const struct csr *matrix,
                            struct csr *copy);

/* The pattern of ILU(levels), with the whole diagonal. */
spargo_status host_add_fill(struct arena *arena, const struct csr *matrix, int64_t levels,
                            struct csr *filled);

/* Pivot k is entry (rows[k], columns[k]). The scales are powers of two. */
struct pivots {
  int32_t *rows, *columns;
  double *row_scales, *column_scales;
};

/* The pivots with the largest product, in the order of the rows; and scales that make them about 1
 * and no other entry larger. */
spargo_status host_match(struct arena *arena, spargo_type type, const struct csr *matrix,
                         struct pivots *pivots);

/* Puts those pivots in an order that makes little fill. */
spargo_status host_order(const struct csr *matrix, struct pivots *pivots, spargo_context *context);

/* ILUT, of the matrix with its scales undone. It exchanges columns where a pivot has grown small.
 * It is cut short if `most_entries` has cost it an entry that `drop` would have kept. */
spargo_status host_factor(struct arena *arena, spargo_type type, const struct csr *matrix,
                          double drop, double most_entries, struct pivots *pivots,
                          struct csr *factors, bool *is_cut_short);

/* Makes room for `wanted` items of an array in the arena, and keeps those that it holds. */
spargo_status host_reserve(struct arena *arena, int64_t wanted, int64_t size, int64_t *capacity,
                           void *pointer);

/* The smallest key is first. */
struct heap {
  struct heap_item {
    double key;
    int32_t item;
  } * items;
  int64_t count;
};

void heap_push(struct heap *heap, double key, int32_t item);
struct heap_item heap_pop(struct heap *heap);

#endif
