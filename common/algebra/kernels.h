/* The kernels of sparse matrix algebra: sums, transposes, products (SpGEMM), scaling and row
 * reductions. */
#ifndef SPARGO_COMMON_ALGEBRA_KERNELS_H
#define SPARGO_COMMON_ALGEBRA_KERNELS_H

#include "common/maps.h"
#include "common/matrix/assembly.h"
#include "common/matrix/values.h"

/* An operand of a combination. Rows that the matrix lacks are empty. */
struct term {
  struct csr matrix;
  int64_t shift; /* added to its columns */
  bool scaled;   /* by `factor` */
  spargo_scalar factor;
};

/* Which entries of a combination to keep. One of zeros keeps them all. */
struct filter {
  int64_t first_column;
  bool banded, drops;
  int64_t lowest, highest; /* if banded: of column - row in the frame */
  struct frame frame;
  double tolerance; /* if it drops: the largest magnitude to drop */
};

/* A sum of two matrices, cut to a shape and filtered. */
struct combination {
  int64_t rows, columns;
  struct term terms[2];
  const int64_t *picks; /* the terms' row for each of the result's; null for the same */
  struct filter filter;
};

/* Puts each row's length in the result's offsets or, once it has indices, fills the row. */
struct combine_rows_arguments {
  STEP_FIELDS;
  struct combination combination;
  struct csr result;
};

/* The sum of two terms that have one pattern, which the result gets too. Raises `differs` if they
 * have not. The count is that of the entries or of the offsets, whichever is larger. */
struct add_entries_arguments {
  STEP_FIELDS;
  struct term terms[2];
  struct csr result;
  int64_t *differs;
};

/* Writes a block's rows into a matrix that has it on its diagonal, from the first row, column and
 * entry that earlier blocks leave, amid the entries of `rest`. A block with no indices gives only
 * values. */
struct join_rows_arguments {
  TEAM_FIELDS;
  struct csr block, rest, joined;
  int64_t first_row, first_column, first_entry;
};

struct list_triplets_arguments {
  STEP_FIELDS;
  struct term term;
  struct frame frame;
  spargo_transpose transpose;
  struct triplet *triplets;
};

/* A triplet's row counts from the end of the frame's rows. */
struct key_fetched_entries_arguments {
  STEP_FIELDS;
  const struct triplet *triplets;
  struct frame frame;
  struct entries entries;
};

/* A key is entry << column_bits | column, so that a sort by the column alone carries the entry. */
struct transposition {
  struct csr matrix;
  int column_bits;
  int64_t *keys;
  int32_t *rows; /* of each entry */
};

struct key_transpose_arguments {
  TEAM_FIELDS;
  struct transposition unsorted;
};

/* Leaves only the column in each key. */
struct fill_transpose_arguments {
  STEP_FIELDS;
  struct transposition sorted;
  struct csr transposed;
  bool conjugated;
};

struct find_long_row_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int64_t most, *found;
};

/* A row of a product is at least as long as each row of `b` that goes into it. */
struct bound_product_arguments {
  STEP_FIELDS;
  struct csr a, b;
  int64_t *least;
};

enum product_phase {
  COUNT_COLUMNS, /* puts each row's length in c.offsets */
  LIST_COLUMNS,
  FILL_ROWS, /* lists the columns and sums the values */
  SUM_VALUES /* leaves out the terms that c's pattern lacks */
};

enum { PRODUCT_COUNTERS = 4 };

/* One phase of the SpGEMM c = a b. The scratch holds
 * b.columns marks for each of a CPU's workers, or a GPU's counters and two lists of rows. */
struct multiply_rows_arguments {
  spargo_type type;
  int workers;
  enum product_phase phase;
  struct csr a, b, c;
  int32_t *scratch;
};

struct block_shape {
  int rows, columns;
};

/* A view of a CSR matrix that is made of dense blocks. The pattern has an entry for each block, but
 * its values are the matrix's own, in their order. */
struct dense_blocks {
  struct csr pattern;
  struct block_shape shape;
};

/* These two fill in the pattern, and raise `irregular` if the matrix has a partial block. */
struct find_block_rows_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct dense_blocks blocks;
  int64_t *irregular;
};

struct find_block_columns_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct dense_blocks blocks;
  const int64_t *irregular_rows;
  int64_t *irregular;
};

struct expand_block_rows_arguments {
  STEP_FIELDS;
  struct dense_blocks blocks;
  int64_t *offsets;
};

/* The rows, the inner size and the columns of the real blocks that have a product: those of
 * elasticity in 2D and 3D, with its rigid-body modes. */
#define BLOCK_PRODUCTS(X)                                                                          \
  X(2, 2, 2) X(2, 2, 3) X(3, 2, 3) X(3, 3, 3) X(3, 3, 6) X(6, 3, 6) X(6, 6, 6)
enum { LARGEST_DENSE_BLOCK = 6 };

/* A block of c = a b for each index. It also lists the columns of c's matrix, given `indices`. */
struct multiply_blocks_arguments {
  STEP_FIELDS;
  struct dense_blocks a, b, c;
  int32_t *indices;
};

struct transpose_blocks_arguments {
  STEP_FIELDS;
  struct dense_blocks source, transposed;
  int32_t *indices;
};

/* Gives each column's place among the `wanted` ghosts, or their count if it is not one of them. */
struct renumber_ghosts_arguments {
  STEP_FIELDS;
  const int32_t *indices;
  struct frame frame;
  struct index_map wanted;
  int32_t *renumbered;
};

/* A rank's share of a matrix. */
struct blocks {
  struct csr local, remote;
  struct frame frame;
};

/* Either output may be null. `largest` is an atomic maximum over the bit patterns of the results'
 * magnitudes, which sort as the numbers do, with NaN on top. */
struct reduce_rows_arguments {
  STEP_FIELDS;
  struct blocks blocks;
  enum reduction reduction;
  bool magnitudes;
  void *results;
  int64_t *largest;
};

/* Does one of three things: copies the diagonal; raises `missing` to `length` less the global index
 * of a row that lacks its entry; or, given neither, adds `shift`. */
struct visit_diagonal_arguments {
  STEP_FIELDS;
  struct blocks blocks;
  void *diagonal;
  int64_t length, *missing;
  spargo_scalar shift;
};

/* A = diag(left) A diag(right). Either vector may be null, and `factor` stands in for a null
 * `left`. */
struct scale_entries_arguments {
  STEP_FIELDS;
  struct csr matrix;
  spargo_scalar factor;
  const void *left, *right;
};

#define ALGEBRA_KERNELS(X)                                                                         \
  X(STEP, combine_rows)                                                                            \
  X(STEP, add_entries)                                                                             \
  X(TEAM_STEP, join_rows)                                                                          \
  X(STEP, key_fetched_entries)                                                                     \
  X(STEP, list_triplets)                                                                           \
  X(UNTYPED_TEAM_STEP, key_transpose)                                                              \
  X(STEP, fill_transpose)                                                                          \
  X(UNTYPED_STEP, find_long_row)                                                                   \
  X(UNTYPED_STEP, bound_product)                                                                   \
  X(UNTYPED_STEP, renumber_ghosts)                                                                 \
  X(STEP, reduce_rows)                                                                             \
  X(STEP, visit_diagonal)                                                                          \
  X(STEP, scale_entries)                                                                           \
  X(UNTYPED_STEP, find_block_rows)                                                                 \
  X(UNTYPED_STEP, find_block_columns)                                                              \
  X(UNTYPED_STEP, expand_block_rows)                                                               \
  X(STEP, multiply_blocks)                                                                         \
  X(STEP, transpose_blocks)                                                                        \
  X(NATIVE, multiply_rows)

#define MODULE algebra
DECLARE_KERNELS(ALGEBRA_KERNELS)
#undef MODULE

#endif
