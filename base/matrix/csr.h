/* Builds CSR in backend memory. */
#ifndef SPARGO_BASE_CSR_H
#define SPARGO_BASE_CSR_H

#include "base/layout/arrays.h"
#include "common/matrix/kernels.h"

/* Sorts the entries of a matrix with this many rows, and sums those with the same key, in their
 * order of arrival. The arena holds the arrays, before and after. There may be no values. */
spargo_status entries_sum(struct arena *arena, spargo_type type, int64_t rows,
                          struct entries *entries);

/* The same, or with `last_only` keeps the last value of each key. */
spargo_status entries_merge(struct arena *arena, spargo_type type, int64_t rows, bool last_only,
                            struct entries *entries);

/* From summed entries. The matrix shares their values. */
spargo_status csr_from_entries(struct arena *arena, int64_t rows, int64_t columns,
                               const struct entries *entries, struct csr *matrix);

/* The pattern of a square matrix with index i moved to places[i]. It has no values. */
spargo_status csr_renumber(struct arena *arena, const struct csr *matrix, const int32_t *places,
                           struct csr *renumbered);

/* Copies the rows whose `lengths` are not zero. That array has room for one more, and is used up.
 */
spargo_status csr_choose_rows(struct arena *arena, spargo_type type, const struct csr *matrix,
                              int64_t *lengths, struct csr *chosen);

/* Hands over those of its arrays that `from` holds. */
void csr_move(struct arena *from, struct arena *to, const struct csr *matrix);

/* The lanes of each team in a step of `count` indices, which have about so many entries. */
int lanes_for(const spargo_context *context, int64_t count, double entries);

static inline int csr_lanes(const spargo_context *context, const struct csr *matrix) {
  return lanes_for(context, matrix->rows, csr_mean_length(matrix));
}

static inline int64_t csr_bytes(const struct csr *matrix, spargo_type type) {
  return matrix->entries * (type_size(type) + 4) + matrix->rows * (matrix->row_map ? 12 : 8);
}

#endif
