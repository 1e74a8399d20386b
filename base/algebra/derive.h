/* New distributed matrices from old. Each call is collective, and assembles `result`: a new matrix
 * over the layouts that spargo/algebra.h names. Sizes and types are not checked. */
#ifndef SPARGO_BASE_ALGEBRA_DERIVE_H
#define SPARGO_BASE_ALGEBRA_DERIVE_H

#include "base/algebra/strip.h"

spargo_status derive_sum(spargo_scalar alpha, const spargo_matrix *a, spargo_scalar beta,
                         const spargo_matrix *b, spargo_matrix *result);
/* Fills in the filter's frame. */
spargo_status derive_filtered(const spargo_matrix *a, struct filter filter, spargo_matrix *result);
spargo_status derive_transpose(const spargo_matrix *a, spargo_transpose transpose,
                               spargo_matrix *result);
spargo_status derive_product(const spargo_matrix *a, const spargo_matrix *b, spargo_matrix *result);
spargo_status derive_galerkin(const spargo_matrix *a, const spargo_matrix *p,
                              spargo_transpose transpose, spargo_matrix *result);
/* `wanted` holds a global row of `a` for each of the rank's rows of the result, on the host. */
spargo_status derive_rows(const spargo_matrix *a, const int64_t *wanted, spargo_matrix *result);

#endif
