/* The products by diagonals. A thread takes `rows` rows, a block apart, and issues the loads of
 * `depth` diagonals before it uses any. Rows and columns are unsigned, so that one comparison finds
 * a column outside the matrix. */
#include "spgpu/columns.cuh"

template <typename scalar, int rows>
DEVICE wide_of<scalar> finish_rows(const multiply_diagonals_arguments &a, unsigned first,
                                   const scalar (&sums)[rows]) {
  wide_of<scalar> dot = 0;
  UNROLLED for (int r = 0; r < rows; r++) {
    if (first + r * BLOCK < (unsigned)a.layout.rows)
      dot = dot + bodies<scalar>::finish_row(&a.product, first + r * BLOCK, sums[r]);
  }
  return dot;
}

/* A mirrored layout reads each value twice, at nearly the same time, so once from the L2 cache. */
template <typename scalar, diagonal_storage storage, int rows>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(1024))
    multiply_diagonals(const __grid_constant__ multiply_diagonals_arguments a) {
  if (is_skipped(a.product.skip)) return;
  constexpr int sides = storage == STORE_ALL ? 1 : 2, depth = 4 / sides;
  const diagonals &layout = a.layout;
  const scalar *x = (const scalar *)a.product.x;
  const unsigned row_count = layout.rows, column_count = layout.columns;
  wide_of<scalar> dot = 0;
  for (unsigned first = blockIdx.x * BLOCK * rows + threadIdx.x; first < row_count;
       first += gridDim.x * BLOCK * rows) {
    scalar sums[rows];
    for (scalar &sum : sums) sum = 0;
    for (int base = 0; base < layout.count; base += depth) {
      scalar entries[depth][rows][sides], factors[depth][rows][sides];
      UNROLLED for (int k = 0; k < depth; k++) {
        int d = base + k, offset = layout.offsets[d % MOST_DIAGONALS];
        UNROLLED for (int r = 0; r < rows; r++) {
          unsigned row = min(first + r * BLOCK, row_count - 1);
          const scalar *value = (const scalar *)layout.values + row + d * layout.stride;
          bool stored = d < layout.count, inside = stored && row + offset < column_count;
          entries[k][r][0] = stored ? load_constant(value) : 0;
          factors[k][r][0] = inside ? load_constant(x + (row + offset)) : 0;
          if constexpr (sides == 2) {
            inside = stored && offset && row >= (unsigned)offset;
            scalar mirror = inside ? load_constant(value - offset) : 0;
            entries[k][r][1] = storage == STORE_HERMITIAN ? conjugate(mirror) : mirror;
            factors[k][r][1] = inside ? load_constant(x + (row - offset)) : 0;
          }
        }
      }
      UNROLLED for (int k = 0; k < depth; k++) {
        UNROLLED for (int r = 0; r < rows; r++) {
          UNROLLED for (int side = 0; side < sides; side++) {
            sums[r] = bodies<scalar>::add_entry(sums[r], entries[k][r][side], factors[k][r][side]);
          }
        }
      }
    }
    dot = dot + finish_rows(a, first, sums);
  }
  reduce_dot<scalar>(a.product, dot);
}

DEVICE void prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

constexpr int CLASS_ROWS = 4;

/* Only the classes and the last diagonal's x come from memory, which is too few loads to hide its
 * latency. So a block asks for those of one that starts a little later, a sector a thread. */
template <typename scalar>
DEVICE void prefetch_classes(const diagonals &layout, const scalar *x, unsigned block_start) {
  constexpr unsigned ROWS_AHEAD = 1 << 18, SECTOR = 32;
  unsigned ahead = block_start + ROWS_AHEAD, byte = threadIdx.x * SECTOR;
  unsigned column = ahead + layout.offsets[max(layout.count - 1, 0)] + byte / sizeof(scalar);
  if (byte < BLOCK * CLASS_ROWS * sizeof(scalar) && column < (unsigned)layout.columns)
    prefetch(x + column);
  if (byte < BLOCK * CLASS_ROWS && ahead + byte < (unsigned)layout.rows)
    prefetch(layout.classes + ahead + byte);
}

/* A value that is not zero is an entry, so its column exists. */
template <typename scalar>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(1024))
    multiply_classes(const __grid_constant__ multiply_diagonals_arguments a) {
  if (is_skipped(a.product.skip)) return;
  const diagonals &layout = a.layout;
  const scalar *x = (const scalar *)a.product.x;
  const unsigned row_count = layout.rows;
  wide_of<scalar> dot = 0;
  for (unsigned first = blockIdx.x * BLOCK * CLASS_ROWS + threadIdx.x; first < row_count;
       first += gridDim.x * BLOCK * CLASS_ROWS) {
    scalar sums[CLASS_ROWS];
    const scalar *table[CLASS_ROWS];
    UNROLLED for (int r = 0; r < CLASS_ROWS; r++) {
      unsigned row = first + r * BLOCK;
      sums[r] = 0;
      table[r] = (const scalar *)layout.values +
                 (row < row_count ? load_once(layout.classes + row) : 0) * layout.count;
    }
    if (!a.product.w) prefetch_classes(layout, x, first - threadIdx.x); /* a wave keeps in step */
    for (int d = 0; d < layout.count; d++) {
      const scalar *shifted = x + first + layout.offsets[d];
      scalar entries[CLASS_ROWS], factors[CLASS_ROWS];
      UNROLLED for (int r = 0; r < CLASS_ROWS; r++) {
        entries[r] = load_constant(table[r] + d);
        factors[r] = entries[r] != (scalar)0 ? load_constant(shifted + r * BLOCK) : 0;
      }
      UNROLLED for (int r = 0; r < CLASS_ROWS; r++) sums[r] = sums[r] + entries[r] * factors[r];
    }
    dot = dot + finish_rows(a, first, sums);
  }
  reduce_dot<scalar>(a.product, dot);
}

static grid grid_for(const multiply_diagonals_arguments &a, int rows) {
  return {DIVIDE_UP(a.layout.rows, BLOCK * rows), a.product.w != nullptr};
}

/* Several rows a thread are the faster, except in one resident wave. */
template <typename scalar, diagonal_storage storage>
static void launch_diagonals(backend_stream *stream, const multiply_diagonals_arguments &a) {
  constexpr int rows = sizeof(scalar) == sizeof(float) ? 4 : 2;
  if (a.product.w)
    launch(stream, multiply_diagonals<scalar, storage, 1>, grid_for(a, 1), a);
  else
    launch(stream, multiply_diagonals<scalar, storage, rows>, grid_for(a, rows), a);
}

static void multiply_column(backend_stream *stream, const multiply_diagonals_arguments *a) {
  with_type(a->type, [&](auto zero) {
    using scalar = decltype(zero);
    diagonal_storage storage = a->layout.storage;
    if (storage == STORE_ALL) launch_diagonals<scalar, STORE_ALL>(stream, *a);
    if (storage == STORE_SYMMETRIC) launch_diagonals<scalar, STORE_SYMMETRIC>(stream, *a);
    if (storage == STORE_HERMITIAN) launch_diagonals<scalar, STORE_HERMITIAN>(stream, *a);
    if (storage == STORE_CLASSES)
      launch(stream, multiply_classes<scalar>, grid_for(*a, CLASS_ROWS), *a);
  });
}

void spgpu_multiply_diagonals(backend_stream *stream, const multiply_diagonals_arguments *a) {
  multiply_columns(stream, *a, multiply_diagonals_columns, multiply_column);
}
