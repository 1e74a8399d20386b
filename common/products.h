/* The three storage layouts that carry all of our formats, and the arguments of their sparse
 * matrix-vector products (SpMV). */
#ifndef SPARGO_COMMON_PRODUCTS_H
#define SPARGO_COMMON_PRODUCTS_H

#include "common/csr.h"
#include "common/kernels.h"

/* y = alpha A x + beta z + gamma x. */
struct product {
  const void *x;
  void *y;
  const void *z; /* null for zero; may be y */
  spargo_scalar alpha, beta;
  int columns;                /* a kernel takes up to BLOCK_COLUMNS */
  int64_t x_stride, y_stride; /* z has the second too */
  /* With w and one column, `dot` gets w . (alpha A x), or grows by it. */
  const void *w;
  spargo_scalar *dot;
  bool accumulate;
  const int *skip; /* may be null; the flags of the columns to leave alone */
  void *workspace;
  double gamma; /* only for a square matrix, in a format of ours, not reordered */
};

/* The same for some of its columns. */
static inline struct product product_columns(const struct product *product, spargo_type type,
                                             int first, int count) {
  struct product part = *product;
  part.x = element_at(product->x, type, first * product->x_stride);
  part.y = element_at(product->y, type, first * product->y_stride);
  part.z = element_at(product->z, type, first * product->y_stride);
  part.skip = OF_COLUMN_IF_ANY(product->skip, first);
  part.columns = count;
  return part;
}

/* What adds a further share of the matrix to its result. */
static inline struct product product_addition(const struct product *product) {
  struct product addition = *product;
  addition.z = addition.y;
  addition.beta.re = 1;
  addition.beta.im = addition.gamma = 0;
  addition.accumulate = true;
  return addition;
}

/* Merge-path load balancing: CSR is cut into chunks of about CHUNK_SIZE rows and entries together.
 * A cut moves back to the start of its row, if that is within CHUNK_SLACK entries. */
enum { CHUNK_SIZE = 224, CHUNK_SLACK = 32 };

struct cut {
  int64_t row, entry;
};

struct balanced_csr {
  struct csr matrix;
  int64_t chunks;
  struct cut *cuts; /* chunks + 1 */
  void *carries;    /* each chunk's partial sum of a row that ends later; null if no row is cut */
  int64_t longest;  /* of the rows with a cut in them, as all over CHUNK_SIZE have */
  /* The most used columns, whose x a GPU keeps in shared memory. Index -1 - k stands for hot[k]. */
  int32_t *hot;
  int hot_count;
};

struct multiply_csr_arguments {
  spargo_type type;
  struct balanced_csr layout;
  struct product product;
};

/* Sliced ELLPACK. A slice is SLICE_ROWS rows, padded with zeros to one length and stored
 * column-major. A slot holds one entry of each of its rows. */
enum { SLICE_ROWS = 32, TILE_ROWS = 512, TILE_SLICES = TILE_ROWS / SLICE_ROWS };
enum { TILE_STAGE_BYTES = 47 << 10, LONGEST_TILE_LIST = 8192 };

enum slice_indexing {
  INDEX_COLUMNS,   /* an int32_t column for each entry */
  INDEX_DIAGONALS, /* an int32_t column less row for each slot */
  INDEX_STAGED     /* a uint16_t place in the tile's staged x for each entry */
};

struct slices {
  int64_t rows, columns, count;
  enum slice_indexing indexing;
  int64_t slots;
  int64_t *starts; /* each slice's first slot; count + 1 */
  void *indices, *values;
  /* A tile's rows are sorted by length. It stages (copies to fast memory) x at the columns numbered
   * like its rows, and then at its list of other columns. The rows of a tile that needs more than
   * `stage_size` are left to the CSR remainder. */
  uint16_t *order;
  int64_t *list_starts;
  int32_t *lists;
  int stage_size;
  /* Tiles of real singles may round them to halves. An entry is then one uint32_t of `indices`,
   * with the half above the place, and there are no `values`. */
  bool has_halves;
};

struct multiply_slices_arguments {
  spargo_type type;
  struct slices layout;
  struct product product;
};

enum { MOST_DIAGONALS = 256, MOST_CLASSES = 256 };

enum diagonal_storage {
  STORE_ALL,       /* values[d * stride + row] */
  STORE_SYMMETRIC, /* the same, for the main diagonal and those above it */
  STORE_HERMITIAN,
  STORE_CLASSES /* values[classes[row] * count + d]; class 0 is all zeros */
};

/* Diagonal storage (DIA). A class is a stencil: a row of values that many rows share. */
struct diagonals {
  int64_t rows, columns, stride;
  enum diagonal_storage storage;
  int count;
  void *values;
  uint8_t *classes;
  int32_t offsets[MOST_DIAGONALS]; /* column less row, ascending; from 0 if mirrored */
};

struct multiply_diagonals_arguments {
  spargo_type type;
  struct diagonals layout;
  struct product product;
};

enum vendor_format { VENDOR_CSR, VENDOR_CSR_FASTEST, VENDOR_COO, VENDOR_SLICED, VENDOR_BLOCKS };

/* A matrix in the arrays that the vendor's library wants. Sizes count single entries. */
struct vendor_matrix {
  enum vendor_format format;
  spargo_type type;
  int64_t rows, columns, entries, stored, block_size;
  int32_t *starts; /* of rows, slices or block rows; for coordinates, each entry's row */
  int32_t *indices;
  void *values;
};

#endif
