/* New distributed matrices from old. Each call is collective, and assembles `result`: a new matrix
 * over the layouts that spargo/algebra.h names. Sizes and types are not checked. */
#ifndef SPARGO_BASE_ALGEBRA_DERIVE_H
#define SPARGO_BASE_ALGEBRA_DERIVE_H

#include "base/algebra/strip.h"

/* These three make the matrix too, which the caller releases even on a failure. The second gives
 * the matrix itself if it has those layouts. */
spargo_status derive_copy(const spargo_matrix *matrix, spargo_layout *rows, spargo_layout *columns,
                          spargo_type type, spargo_matrix **copy);
spargo_status derive_laid_out(const spargo_matrix *matrix, spargo_layout *rows,
                              spargo_layout *columns, spargo_matrix **result);
spargo_status derive_transposed(const spargo_matrix *matrix, spargo_transpose transpose,
                                spargo_matrix **result);

spargo_status derive_sum(spargo_scalar alpha, const spargo_matrix *a, spargo_scalar beta,
                         const spargo_matrix *b, spargo_matrix *result);
/* Fills in the filter's frame. */
spargo_status derive_filtered(const spargo_matrix *a, struct filter filter, spargo_matrix *result);
/* A shape names the dense blocks that the operands may be made of. It only saves time. */
spargo_status derive_transpose_in_blocks(const spargo_matrix *a, spargo_transpose transpose,
                                         struct block_shape shape, spargo_matrix *result);
spargo_status derive_product_in_blocks(const spargo_matrix *a, const spargo_matrix *b,
                                       struct product_shape shape, spargo_matrix *result);

static inline spargo_status derive_transpose(const spargo_matrix *a, spargo_transpose transpose,
                                             spargo_matrix *result) {
  return derive_transpose_in_blocks(a, transpose, (struct block_shape){1, 1}, result);
}

static inline spargo_status derive_product(const spargo_matrix *a, const spargo_matrix *b,
                                           spargo_matrix *result) {
  return derive_product_in_blocks(a, b, NO_BLOCKS, result);
}

/* Makes `*product`, which the caller releases even on a failure, or gives the one that it made
 * before the values of A B. */
spargo_status update_product_in_blocks(const spargo_matrix *a, const spargo_matrix *b,
                                       struct product_shape shape, spargo_matrix **product);

static inline spargo_status update_product(const spargo_matrix *a, const spargo_matrix *b,
                                           spargo_matrix **product) {
  return update_product_in_blocks(a, b, NO_BLOCKS, product);
}

spargo_status derive_galerkin(const spargo_matrix *a, const spargo_matrix *p,
                              spargo_transpose transpose, spargo_matrix *result);
/* `wanted` holds a global row of `a` for each of the rank's rows of the result, on the host. */
spargo_status derive_rows(const spargo_matrix *a, const int64_t *wanted, spargo_matrix *result);

/* Assembles nothing: gives the blocks of a matrix over A's rows and B's columns the values of A B,
 * in one new array of the arena. Terms outside their pattern are left out. */
spargo_status derive_product_values(struct arena *arena, const spargo_matrix *a,
                                    const spargo_matrix *b, struct product_shape shape,
                                    struct blocks *c);

/* These two change a matrix's values in place. The factors are backend memory, and may be null;
 * `has_right` is the same on all ranks, even one whose empty `right` has no address. */
spargo_status matrix_scale(spargo_matrix *a, spargo_scalar alpha, const void *left, bool has_right,
                           const void *right);
spargo_status matrix_refresh_product(const spargo_matrix *a, const spargo_matrix *b,
                                     struct product_shape shape, spargo_matrix *c);

/* Local. Refuses a second operand that is not assembled, or of another context or type. */
spargo_status operands_check(const spargo_matrix *a, const spargo_matrix *b);
/* Local. The same, and sizes that do not make a product. */
spargo_status operands_check_product(const spargo_matrix *a, const spargo_matrix *b);

#endif
