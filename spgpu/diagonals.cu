/* The products by diagonals. A thread takes `rows` rows, a block apart, and issues the loads of
 * `depth` diagonals before it uses any. Rows and columns are unsigned, so that one comparison finds
 * a column outside the matrix. */
#include "spgpu/grid.cuh"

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

constexpr int CLASS_ROWS = 4;
constexpr unsigned ROWS_AHEAD = 1 << 18;

DEVICE void prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* A value that is not zero is an entry, so its column exists. Only the class and the last
 * diagonal's x come from memory, which is too few loads to hide its latency, so they are fetched
 * ahead. */
template <typename scalar>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(1024))
    multiply_classes(const __grid_constant__ multiply_diagonals_arguments a) {
  if (is_skipped(a.product.skip)) return;
  constexpr int rows = CLASS_ROWS, depth = 2;
  const diagonals &layout = a.layout;
  const scalar *x = (const scalar *)a.product.x;
  const unsigned row_count = layout.rows;
  wide_of<scalar> dot = 0;
  for (unsigned first = blockIdx.x * BLOCK * rows + threadIdx.x; first < row_count;
       first += gridDim.x * BLOCK * rows) {
    scalar sums[rows];
    const scalar *table[rows];
    UNROLLED for (int r = 0; r < rows; r++) {
      unsigned row = first + r * BLOCK;
      sums[r] = 0;
      table[r] = (const scalar *)layout.values +
                 (row < row_count ? load_once(layout.classes + row) : 0) * layout.count;
    }
    if (threadIdx.x * 32 < BLOCK * rows * sizeof(scalar)) {
      unsigned ahead = first - threadIdx.x + ROWS_AHEAD;
      unsigned column =
          ahead + layout.offsets[max(layout.count - 1, 0)] + threadIdx.x * 32 / sizeof(scalar);
      if (column < (unsigned)layout.columns) prefetch(x + column);
      if (threadIdx.x * 32 < BLOCK * rows && ahead + threadIdx.x * 32 < row_count)
        prefetch(layout.classes + ahead + threadIdx.x * 32);
    }
    for (int base = 0; base < layout.count; base += depth) {
      scalar entries[depth][rows], factors[depth][rows];
      UNROLLED for (int k = 0; k < depth; k++) {
        const scalar *shifted = x + first + layout.offsets[(base + k) % MOST_DIAGONALS];
        UNROLLED for (int r = 0; r < rows; r++) {
          entries[k][r] = base + k < layout.count ? load_constant(table[r] + base + k) : 0;
          factors[k][r] = entries[k][r] != (scalar)0 ? load_constant(shifted + r * BLOCK) : 0;
        }
      }
      UNROLLED for (int k = 0; k < depth; k++) {
        UNROLLED for (int r = 0; r < rows; r++) sums[r] = sums[r] + entries[k][r] * factors[k][r];
      }
    }
    dot = dot + finish_rows(a, first, sums);
  }
  reduce_dot<scalar>(a.product, dot);
}

static grid grid_for(const multiply_diagonals_arguments &a, int rows) {
  return {DIVIDE_UP(a.layout.rows, BLOCK * rows), a.product.w != nullptr};
}

/* Two rows a thread are the faster, except in one resident wave. */
template <typename scalar, diagonal_storage storage>
static void launch_diagonals(backend_stream *stream, const multiply_diagonals_arguments &a) {
  if (a.product.w)
    launch(stream, multiply_diagonals<scalar, storage, 1>, grid_for(a, 1), a);
  else
    launch(stream, multiply_diagonals<scalar, storage, 2>, grid_for(a, 2), a);
}

void spgpu_multiply_diagonals(backend_stream *stream, const multiply_diagonals_arguments *a) {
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
