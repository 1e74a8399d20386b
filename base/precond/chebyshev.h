/* A polynomial in D^-1 A that is small from `lowest` to `highest`. */
#ifndef SPARGO_BASE_CHEBYSHEV_H
#define SPARGO_BASE_CHEBYSHEV_H

#include "base/matrix/matrix.h"
#include "common/precond/kernels.h"

struct chebyshev {
  spargo_matrix *matrix; /* A, over all ranks; or if this is null, */
  struct format *block;  /* a block of this rank alone */
  void *inverse;         /* of D */
  void *residual, *direction;
  int64_t degree;
  double lowest, highest;
};

/* x = the polynomial times D^-1 b. */
spargo_status chebyshev_apply(const struct chebyshev *chebyshev, const void *b, void *x);

#endif
