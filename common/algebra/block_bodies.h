/* The bodies for matrices that are made of dense blocks. */

BODY void find_block_rows(const struct find_block_rows_arguments *a, int64_t node) {
  const struct csr *matrix = &a->matrix;
  struct block_shape shape = a->blocks.shape;
  int64_t first = node * shape.rows;
  a->blocks.pattern.offsets[node] = matrix->offsets[first] / (shape.rows * shape.columns);
  if (first == matrix->rows) return;
  bool is_regular = row_length(matrix, first) % shape.columns == 0;
  for (int i = 1; i < shape.rows; i++)
    is_regular &= row_length(matrix, first + i) == row_length(matrix, first);
  if (!is_regular) atomic_raise(a->irregular, 1);
}

/* Where a block's first value lies among the matrix's, and how far apart its rows are. */
BODY int64_t place_of_block(const struct csr *pattern, int64_t node, int64_t block, int rows,
                            int columns, int64_t *stride) {
  int64_t first = pattern->offsets[node];
  *stride = (pattern->offsets[node + 1] - first) * columns;
  return (first * rows + block - first) * columns;
}

BODY void find_block_columns(const struct find_block_columns_arguments *a, int64_t block) {
  const struct csr *pattern = &a->blocks.pattern;
  struct block_shape shape = a->blocks.shape;
  if (*a->irregular_rows) return;
  int64_t stride, node = row_of_entry(pattern, block);
  const int32_t *indices =
      a->matrix.indices + place_of_block(pattern, node, block, shape.rows, shape.columns, &stride);
  int32_t first = indices[0];
  pattern->indices[block] = first / shape.columns;
  /* The indices ascend, so the two ends settle those between. */
  bool is_regular = first % shape.columns == 0;
  for (int i = 0; i < shape.rows; i++, indices += stride)
    is_regular &= indices[0] == first && indices[shape.columns - 1] == first + shape.columns - 1;
  if (!is_regular) atomic_raise(a->irregular, 1);
}

BODY void expand_block_rows(const struct expand_block_rows_arguments *a, int64_t row) {
  const struct csr *pattern = &a->blocks.pattern;
  struct block_shape shape = a->blocks.shape;
  int64_t node = row / shape.rows, within = row % shape.rows;
  int64_t before = within ? within * row_length(pattern, node) : 0;
  a->offsets[row] = (pattern->offsets[node] * shape.rows + before) * shape.columns;
}

/* The three sizes are constants at each call, so that the sums stay in registers. */
BODY void sum_block(const struct multiply_blocks_arguments *a, int64_t block, int rows, int inner,
                    int columns) {
  const struct csr *left = &a->a.pattern, *right = &a->b.pattern, *result = &a->c.pattern;
  scalar sums[LARGEST_DENSE_BLOCK][LARGEST_DENSE_BLOCK];
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < columns; j++) sums[i][j] = 0;
  }
  int64_t node = row_of_entry(result, block), stride, right_stride;
  int32_t column = result->indices[block];
  for (int64_t k = left->offsets[node], end = left->offsets[node + 1]; k < end; k++) {
    int32_t middle = left->indices[k];
    int64_t found =
        find_32(right->indices, right->offsets[middle], right->offsets[middle + 1], column);
    if (found < 0) continue;
    const scalar *x =
        (const scalar *)left->values + place_of_block(left, node, k, rows, inner, &stride);
    const scalar *y = (const scalar *)right->values +
                      place_of_block(right, middle, found, inner, columns, &right_stride);
    UNROLLED for (int m = 0; m < inner; m++) {
      UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < columns; j++) sums[i][j] =
            sums[i][j] + x[i * stride + m] * y[m * right_stride + j];
      }
    }
  }
  int64_t place = place_of_block(result, node, block, rows, columns, &stride);
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int j = 0; j < columns; j++) {
      ((scalar *)result->values)[place + i * stride + j] = sums[i][j];
      if (a->indices) a->indices[place + i * stride + j] = column * columns + j;
    }
  }
}

BODY void multiply_blocks(const struct multiply_blocks_arguments *a, int64_t block) {
  if (is_complex()) return;
#define SUM_IF_SO(r, m, c)                                                                         \
  if (a->a.shape.rows == (r) && a->a.shape.columns == (m) && a->b.shape.columns == (c))            \
    sum_block(a, block, r, m, c);
  BLOCK_PRODUCTS(SUM_IF_SO)
#undef SUM_IF_SO
}

BODY void transpose_blocks(const struct transpose_blocks_arguments *a, int64_t block) {
  const struct csr *source = &a->source.pattern, *result = &a->transposed.pattern;
  int rows = a->transposed.shape.rows, columns = a->transposed.shape.columns;
  int64_t node = row_of_entry(result, block), stride, source_stride;
  int32_t column = result->indices[block];
  const scalar *values = (const scalar *)source->values +
                         place_of_block(source, column, find_entry(source, column, node), columns,
                                        rows, &source_stride);
  int64_t place = place_of_block(result, node, block, rows, columns, &stride);
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) {
      ((scalar *)result->values)[place + i * stride + j] = values[j * source_stride + i];
      a->indices[place + i * stride + j] = column * columns + j;
    }
}
