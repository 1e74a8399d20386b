/* What a singular system maps to zero, and what it cannot reach. */
#ifndef SPARGO_BASE_NULL_SPACE_H
#define SPARGO_BASE_NULL_SPACE_H

#include "base/krylov/krylov.h"

/* Orthonormal. */
struct basis {
  int count;
  void **vectors;
  spargo_scalar *dots; /* room for one with each, in backend memory */
};

struct null_space {
  struct object object;
  struct basis right, left; /* of A, and of its conjugate transpose */
  void *projected;          /* room for a right-hand side */
};

/* Collective. The caller releases `*created`, even on a failure. A null `right` leaves it null. */
spargo_status null_space_create(const spargo_operator *op, const spargo_vector *right,
                                const spargo_vector *left, struct null_space **created);

/* Collective. The 2-norm of a vector over the operator's rows. */
spargo_status find_norm(const spargo_operator *op, const void *vector, double *norm);

/* Collective. Takes the basis's part out of w. */
spargo_status basis_remove(struct krylov *krylov, const struct basis *basis, void *w);

/* Collective. Leaves b's reachable part in `projected`, and gives the norms of b and of the rest.
 */
spargo_status null_space_split(struct krylov *krylov, const struct null_space *null_space,
                               const void *b, double *whole, double *unreachable);

#endif
