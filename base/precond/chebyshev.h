/* A polynomial in D^-1 A that is small from `lowest` to `highest`. */
#ifndef SPARGO_BASE_CHEBYSHEV_H
#define SPARGO_BASE_CHEBYSHEV_H

#include "base/matrix/matrix.h"

struct chebyshev {
  spargo_matrix *matrix; /* A, over all ranks; or if this is null, */
  struct format *block;  /* a block of this rank alone */
  void *inverse;         /* of D */
  void *residual, *direction;
  int64_t degree;
  double lowest, highest;
};

/* Collective with a matrix. Given A and D^-1, allocates the vectors, and sets `highest` to a bound
 * of the spectrum. */
spargo_status chebyshev_bound(struct arena *arena, struct chebyshev *chebyshev);

/* Improves x as a solution of A x = b. It is not read if it starts from zero. */
spargo_status chebyshev_smooth(const struct chebyshev *chebyshev, const void *b, bool from_zero,
                               void *x);

#endif
