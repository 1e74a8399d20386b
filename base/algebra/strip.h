/* Takes a distributed matrix apart into one rank's CSR, with any rows of other ranks that it needs,
 * and makes a distributed matrix of such CSR. Only the lists of indices are on the host. */
#ifndef SPARGO_BASE_ALGEBRA_STRIP_H
#define SPARGO_BASE_ALGEBRA_STRIP_H

#include "base/algebra/local.h"
#include "base/matrix/matrix.h"

/* Whole rows. The columns are those that the rank owns, and then the ghosts. */
struct strip {
  struct csr csr;
  struct numbering ghosts;
};

struct numbering ghosts_of(const spargo_matrix *matrix);
struct blocks blocks_of(const spargo_matrix *matrix);
/* The sum of the two blocks, whose columns are those of a strip. */
struct combination blocks_joined(const struct blocks *blocks);

/* Local. The rank's own rows. A strip may share the matrix's arrays. */
spargo_status matrix_own_rows(struct arena *arena, const spargo_matrix *matrix,
                              struct strip *strip);
/* Collective. The rank's own rows, followed by the `wanted` ones, which are global indices in host
 * memory. The ghosts are those of the matrix's halo, in its order, and then the others, ascending.
 */
spargo_status matrix_fetch_rows(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                                const int64_t *wanted, struct strip *strip);
/* Collective. The wanted rows alone, on the host. A triplet's row is a position in `wanted`. */
spargo_status matrix_fetch_entries(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                                   const int64_t *wanted, struct triplet_list *entries);

/* Local. Inserts entries that belong in a remote block, of any rank. */
spargo_status matrix_insert_term(spargo_matrix *matrix, const struct term *term,
                                 const struct frame *frame, spargo_transpose transpose);
/* Collective. Assembles a new matrix from those, and from a local block that the arena gives up. */
spargo_status matrix_complete(spargo_matrix *matrix, struct arena *arena, const struct csr *local);
/* Collective. The same from a strip of the rank's rows, whose CSR the arena holds. */
spargo_status matrix_from_strip(spargo_matrix *matrix, struct arena *arena,
                                const struct strip *strip);

#endif
