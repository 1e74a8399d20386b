/* What the stopping rule needs of a matrix. For the couplings, its rows and columns must share one
 * layout. */
#ifndef SPARGO_BASE_MATRIX_ACCURACY_H
#define SPARGO_BASE_MATRIX_ACCURACY_H

#include "base/matrix/matrix.h"

#include <float.h>

struct couplings {
  /* The strongest coupling over the weakest that may be all that holds a group of unknowns. The
   * error of such a group shows in the residual only so many times fainter. At least 1. */
  double contrast;
  bool rows_sum_to_zero; /* to within row_sum_rounding */
  bool lacks_one_sign;   /* on the diagonal */
};

/* The contrast up to which the scaled residual shows every error well enough. */
static inline double harmless_contrast(double epsilon) { return epsilon > DBL_EPSILON ? 10 : 1e4; }

/* What assembly may leave of a zero row sum, relative to the sum of the row's magnitudes. */
static inline double row_sum_rounding(spargo_type type) {
  return type_epsilon(type) * (type_is_single(type) ? 2 : 32);
}

/* Collective. Also gives the magnitude of each row's largest entry, in the matrix's type. It looks
 * `by_regions` at what holds each connected one, which misleads where the sums are a product's
 * rounding. */
spargo_status matrix_survey_couplings(const spargo_matrix *matrix, bool by_regions, void *row_sizes,
                                      struct couplings *couplings);

/* Collective. r = b - A x, correct to its own last digits, and magnitudes = |A| |x|. A null b is
 * zero. */
spargo_status matrix_residual(spargo_matrix *matrix, const void *b, const void *x, void *r,
                              void *magnitudes);

#endif
