/* An approximate inverse of the Schur complement S = C - B F^-1 G of a saddle point [F G; B C]. */
#ifndef SPARGO_BASE_COMPOSITE_COMPLEMENT_H
#define SPARGO_BASE_COMPOSITE_COMPLEMENT_H

#include "base/composite/subspace.h"

struct complement {
  struct subspace space; /* of the constraints */
  bool is_given;         /* its matrix is the caller's */
  bool is_negated;
  spargo_scalar factor;      /* of the part */
  void *diagonal;            /* which is added to that */
  spargo_matrix *convection; /* null unless F has a skew part */
};

/* Collective. The space must have its rows. `given` may be null. */
spargo_status complement_start(struct part *parent, struct complement *complement,
                               const spargo_matrix *given, bool is_negated);
/* Collective. Follows the system's values and the primal part, and builds the complement's own part
 * in that slot. `whole` is a spare vector of the system. */
spargo_status complement_update(struct part *parent, struct complement *complement,
                                const struct subspace *primal, const struct field *slot,
                                void *whole);

#endif
