/* Arithmetic on one rank's CSR, in backend memory. Results lie in the arena.
 *
 * A product has two phases. The first finds the pattern and allocates the values; the second
 * computes them, and is all that new values of the operands need. Operands of a product or a
 * transpose store every row. */
#ifndef SPARGO_BASE_ALGEBRA_LOCAL_H
#define SPARGO_BASE_ALGEBRA_LOCAL_H

#include "base/matrix/csr.h"
#include "common/algebra/kernels.h"

/* Refuses a shape that local indices cannot name. */
spargo_status csr_check_shape(int64_t rows, int64_t columns);

/* The indices and the values, for as many entries as the matrix says. */
spargo_status csr_allocate_entries(struct arena *arena, spargo_type type, struct csr *matrix);

spargo_status csr_combine(struct arena *arena, spargo_type type,
                          const struct combination *combination, struct csr *result);
/* Of two terms of one shape that store every row. It is faster where they prove to have one
 * pattern. */
spargo_status csr_add(struct arena *arena, spargo_type type, const struct term terms[2],
                      struct csr *result);
spargo_status csr_leading_columns(struct arena *arena, spargo_type type, const struct csr *matrix,
                                  int64_t columns, struct csr *result);

/* The matrix's rows need not be sorted. */
spargo_status csr_transpose(struct arena *arena, spargo_type type, const struct csr *matrix,
                            bool conjugated, struct csr *transposed);

/* c = a b. Scratch memory follows the sizes of the operands, never the number of partial products.
 * The order of each sum depends only on the patterns and the hardware. */
spargo_status csr_product_pattern(struct arena *arena, spargo_type type, const struct csr *a,
                                  const struct csr *b, struct csr *c);
/* `c` may have any pattern, and store only some rows: terms outside it are left out. The rows of
 * `b` need not be sorted. */
spargo_status csr_product_values(spargo_context *context, spargo_type type, const struct csr *a,
                                 const struct csr *b, const struct csr *c);
spargo_status csr_product(struct arena *arena, spargo_type type, const struct csr *a,
                          const struct csr *b, struct csr *c);

/* The sizes of the blocks in a product: rows x inner in a, and inner x columns in b. */
struct product_shape {
  int rows, inner, columns;
};

#define NO_BLOCKS ((struct product_shape){1, 1, 1})

/* The same three, which are faster where the operands prove to be made of such dense blocks. */
spargo_status csr_product_in_blocks(struct arena *arena, spargo_type type, const struct csr *a,
                                    const struct csr *b, struct product_shape shape, struct csr *c);
spargo_status csr_product_values_in_blocks(spargo_context *context, spargo_type type,
                                           const struct csr *a, const struct csr *b,
                                           struct product_shape shape, const struct csr *c);
spargo_status csr_transpose_in_blocks(struct arena *arena, spargo_type type,
                                      const struct csr *matrix, bool conjugated,
                                      struct block_shape shape, struct csr *transposed);

#endif
