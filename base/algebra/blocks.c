/* Products and transposes of CSR matrices that are made of dense blocks. The patterns are found for
 * the blocks alone, and the values stay where the CSR has them. */
#include "base/algebra/local.h"

#include "env/profile.h"

/* `is_regular` says whether the matrix is made of whole blocks. */
static spargo_status find_blocks(struct arena *arena, const struct csr *matrix,
                                 struct block_shape shape, struct dense_blocks *blocks,
                                 bool *is_regular) {
  spargo_context *context = arena->context;
  struct csr *pattern = &blocks->pattern;
  int64_t size = (int64_t)shape.rows * shape.columns, irregular[2];
  *is_regular = !matrix->row_map && matrix->rows % shape.rows == 0 &&
                matrix->columns % shape.columns == 0 && matrix->entries % size == 0;
  if (!*is_regular) return SPARGO_SUCCESS;
  blocks->shape = shape;
  *pattern = (struct csr){.rows = matrix->rows / shape.rows,
                          .columns = matrix->columns / shape.columns,
                          .entries = matrix->entries / size,
                          .values = matrix->values};
  TRY(BACKEND_ARRAY(arena, pattern->offsets, pattern->rows + 1));
  TRY(BACKEND_ARRAY(arena, pattern->indices, pattern->entries));
  int64_t *tallies = tallies_start(context);
  LAUNCH(context, find_block_rows, .count = pattern->rows + 1, .matrix = *matrix, .blocks = *blocks,
         .irregular = tallies);
  LAUNCH(context, find_block_columns, .count = pattern->entries, .matrix = *matrix,
         .blocks = *blocks, .irregular_rows = tallies, .irregular = tallies + 1);
  TRY(tallies_read(context, LENGTH_OF(irregular), irregular));
  *is_regular = !irregular[0] && !irregular[1];
  return SPARGO_SUCCESS;
}

/* Gives a pattern of blocks its matrix, with only the offsets filled in. */
static spargo_status expand(struct arena *arena, spargo_type type, struct dense_blocks *blocks,
                            struct csr *matrix) {
  struct block_shape shape = blocks->shape;
  *matrix = (struct csr){.rows = blocks->pattern.rows * shape.rows,
                         .columns = blocks->pattern.columns * shape.columns,
                         .entries = blocks->pattern.entries * shape.rows * shape.columns};
  TRY(BACKEND_ARRAY(arena, matrix->offsets, matrix->rows + 1));
  TRY(csr_allocate_entries(arena, type, matrix));
  blocks->pattern.values = matrix->values;
  LAUNCH(arena->context, expand_block_rows, .count = matrix->rows + 1, .blocks = *blocks,
         .offsets = matrix->offsets);
  return SPARGO_SUCCESS;
}

static spargo_status find_operands(struct arena *arena, spargo_type type, const struct csr *a,
                                   const struct csr *b, struct product_shape shape,
                                   struct multiply_blocks_arguments *product, bool *is_regular) {
#define IS_SHAPE(r, m, c) (shape.rows == (r) && shape.inner == (m) && shape.columns == (c)) ||
  *is_regular = (BLOCK_PRODUCTS(IS_SHAPE) false) && !type_is_complex(type);
  *product =
      (struct multiply_blocks_arguments){.type = type, .c.shape = {shape.rows, shape.columns}};
  if (*is_regular)
    TRY(find_blocks(arena, b, (struct block_shape){shape.inner, shape.columns}, &product->b,
                    is_regular));
  if (*is_regular)
    TRY(find_blocks(arena, a, (struct block_shape){shape.rows, shape.inner}, &product->a,
                    is_regular));
  return SPARGO_SUCCESS;
}

static void multiply(spargo_context *context, struct multiply_blocks_arguments *product) {
  PHASE(context, "product_values", 0);
  product->count = product->c.pattern.entries;
  LAUNCH_WITH(context, multiply_blocks, product);
}

spargo_status csr_product_in_blocks(struct arena *arena, spargo_type type, const struct csr *a,
                                    const struct csr *b, struct product_shape shape,
                                    struct csr *c) {
  SCRATCH(scratch, arena->context);
  struct multiply_blocks_arguments product;
  bool is_regular;
  TRY(find_operands(&scratch, type, a, b, shape, &product, &is_regular));
  if (!is_regular) {
    arena_release(&scratch);
    return csr_product(arena, type, a, b, c);
  }
  TRY(csr_product_pattern(&scratch, type, &product.a.pattern, &product.b.pattern,
                          &product.c.pattern));
  TRY(expand(arena, type, &product.c, c));
  product.indices = c->indices;
  multiply(arena->context, &product);
  return SPARGO_SUCCESS;
}

spargo_status csr_product_values_in_blocks(spargo_context *context, spargo_type type,
                                           const struct csr *a, const struct csr *b,
                                           struct product_shape shape, const struct csr *c) {
  SCRATCH(scratch, context);
  struct multiply_blocks_arguments product;
  bool is_regular;
  TRY(find_operands(&scratch, type, a, b, shape, &product, &is_regular));
  if (is_regular) TRY(find_blocks(&scratch, c, product.c.shape, &product.c, &is_regular));
  if (!is_regular) return csr_product_values(context, type, a, b, c);
  multiply(context, &product);
  return SPARGO_SUCCESS;
}

spargo_status csr_transpose_in_blocks(struct arena *arena, spargo_type type,
                                      const struct csr *matrix, bool conjugated,
                                      struct block_shape shape, struct csr *transposed) {
  SCRATCH(scratch, arena->context);
  struct dense_blocks source, result = {.shape = {shape.columns, shape.rows}};
  bool is_regular = shape.rows * shape.columns > 1 && !type_is_complex(type);
  if (is_regular) TRY(find_blocks(&scratch, matrix, shape, &source, &is_regular));
  if (!is_regular) return csr_transpose(arena, type, matrix, conjugated, transposed);
  /* Only its pattern is used; the values that it moves are the first few of the matrix's. */
  TRY(csr_transpose(&scratch, type, &source.pattern, false, &result.pattern));
  TRY(expand(arena, type, &result, transposed));
  LAUNCH(arena->context, transpose_blocks, .type = type, .count = result.pattern.entries,
         .source = source, .transposed = result, .indices = transposed->indices);
  return SPARGO_SUCCESS;
}
