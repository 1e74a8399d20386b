/* The products by slices: a warp takes a slice, and each thread a row. */
#include "spgpu/columns.cuh"

static_assert(SLICE_ROWS == WARP);

/* Sums this thread's row of a slice. A thread issues the loads of `depth` slots before it uses any.
 * `read(index)` gives an entry of x. */
template <typename scalar, slice_indexing indexing, typename reader>
DEVICE scalar sum_slice(const slices &layout, int64_t slice, reader read) {
  using index = std::conditional_t<indexing == INDEX_STAGED, uint16_t, int32_t>;
  constexpr int depth = 4, spacing = indexing == INDEX_DIAGONALS ? 1 : WARP;
  int64_t start = load_constant(layout.starts + slice);
  int left = (int)(load_constant(layout.starts + slice + 1) - start);
  const scalar *values = (const scalar *)layout.values + start * WARP + lane_number();
  const index *indices = (const index *)layout.indices + start * spacing + lane_number() % spacing;
  scalar sum = 0;
  for (; left > 0; left -= depth, values += depth * WARP, indices += depth * spacing) {
    scalar entries[depth];
    int places[depth];
    UNROLLED for (int k = 0; k < depth; k++) {
      const index *place = indices + k * spacing;
      places[k] = k >= left ? 0 : spacing > 1 ? load_once(place) : load_constant(place);
      entries[k] = k < left ? load_once(values + k * WARP) : 0;
    }
    UNROLLED for (int k = 0; k < depth; k++) sum =
        bodies<scalar>::add_entry(sum, entries[k], read(places[k]));
  }
  return sum;
}

template <typename scalar, slice_indexing indexing>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(1536))
    multiply_slices(const __grid_constant__ multiply_slices_arguments a) {
  if (is_skipped(a.product.skip)) return;
  const scalar *x = (const scalar *)a.product.x;
  wide_of<scalar> dot = 0;
  for (int64_t row = thread_number(); row < a.layout.rows; row += thread_count()) {
    auto read = [&](unsigned index) -> scalar {
      if (indexing == INDEX_DIAGONALS) index += (unsigned)row;
      bool exists = indexing != INDEX_DIAGONALS || index < (unsigned)a.layout.columns;
      return exists ? load_constant(x + index) : 0;
    };
    scalar sum = sum_slice<scalar, indexing>(a.layout, row / WARP, read);
    dot = dot + bodies<scalar>::finish_row(&a.product, row, sum);
  }
  reduce_dot<scalar>(a.product, dot);
}

template <typename scalar>
DEVICE void stage_tile(const slices &layout, int64_t tile, const scalar *x, scalar *staged) {
  constexpr int depth = 4;
  int64_t start = load_constant(layout.list_starts + tile);
  int listed = (int)(load_constant(layout.list_starts + tile + 1) - start);
  if (TILE_ROWS + listed > layout.stage_size) listed = 0;
  UNROLLED for (int turn = 0; turn < TILE_ROWS / BLOCK; turn++) {
    int i = turn * BLOCK + (int)threadIdx.x;
    int64_t column = tile * TILE_ROWS + i;
    staged[i] = column < layout.columns ? load_constant(x + column) : 0;
  }
  for (int first = (int)threadIdx.x; first < listed; first += depth * BLOCK) {
    int columns[depth];
    scalar gathered[depth];
    UNROLLED for (int k = 0; k < depth; k++) {
      int i = first + k * BLOCK;
      columns[k] = i < listed ? load_once(layout.lists + start + i) : -1;
    }
    UNROLLED for (int k = 0; k < depth; k++) {
      gathered[k] = columns[k] >= 0 ? load_constant(x + columns[k]) : 0;
    }
    UNROLLED for (int k = 0; k < depth; k++) {
      if (columns[k] >= 0) staged[TILE_ROWS + first + k * BLOCK] = gathered[k];
    }
  }
}

/* A block stages a tile's x in shared memory. Its warps take the slices to and fro, which evens out
 * their falling widths. */
template <typename scalar>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(1024))
    multiply_tiles(const __grid_constant__ multiply_slices_arguments a) {
  if (is_skipped(a.product.skip)) return;
  extern __shared__ __align__(16) char shared[];
  scalar *staged = (scalar *)shared;
  constexpr int warps = BLOCK / WARP;
  const slices &layout = a.layout;
  wide_of<scalar> dot = 0;
  for (int64_t tile = blockIdx.x; tile < layout.count / TILE_SLICES; tile += gridDim.x) {
    if (tile != blockIdx.x) __syncthreads();
    stage_tile(layout, tile, (const scalar *)a.product.x, staged);
    __syncthreads();
#pragma unroll 1
    for (int turn = 0; turn < TILE_SLICES / warps; turn++) {
      int warp = (int)threadIdx.x / WARP;
      int64_t slice = tile * TILE_SLICES + turn * warps + (turn % 2 ? warps - 1 - warp : warp);
      int64_t row = tile * TILE_ROWS + load_once(layout.order + slice * WARP + lane_number());
      scalar sum =
          sum_slice<scalar, INDEX_STAGED>(layout, slice, [&](int place) { return staged[place]; });
      if (row < layout.rows) dot = dot + bodies<scalar>::finish_row(&a.product, row, sum);
    }
  }
  reduce_dot<scalar>(a.product, dot);
}

/* Or zero. The compiler would turn a conditional load into a branch, or move it to its use. */
DEVICE uint32_t load_if(bool wanted, const uint32_t *address) {
  uint32_t word = 0;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.cs.u32 %0, [%1]; }"
               : "+r"(word)
               : "l"(address), "r"((unsigned)wanted));
  return word;
}

/* The same for halves. An entry is so small that a warp must have the first loads of all its slices
 * in flight while x is staged, and the next ones while it multiplies. */
template <int depth>
__global__ void __launch_bounds__(BLOCK, blocks_for<float>(depth > 6 ? 1024 : 1536))
    multiply_halves(const __grid_constant__ multiply_slices_arguments a) {
  if (is_skipped(a.product.skip)) return;
  extern __shared__ __align__(16) char shared[];
  float *staged = (float *)shared;
  constexpr int warps = BLOCK / WARP, turns = TILE_SLICES / warps;
  static_assert(turns == 2);
  const slices &layout = a.layout;
  double dot = 0;
  for (int64_t tile = blockIdx.x; tile < layout.count / TILE_SLICES; tile += gridDim.x) {
    const uint32_t *words[turns];
    uint32_t batch[turns][depth];
    int left[turns], rows[turns], warp = (int)threadIdx.x / WARP;
    UNROLLED for (int turn = 0; turn < turns; turn++) {
      int64_t slice = tile * TILE_SLICES + turn * warps + (turn % 2 ? warps - 1 - warp : warp);
      int64_t start = load_constant(layout.starts + slice);
      left[turn] = (int)(load_constant(layout.starts + slice + 1) - start);
      rows[turn] = load_once(layout.order + slice * WARP + lane_number());
      words[turn] = (const uint32_t *)layout.indices + start * WARP + lane_number();
    }
    UNROLLED for (int turn = 0; turn < turns; turn++) {
      UNROLLED for (int k = 0; k < depth; k++) batch[turn][k] =
          load_if(k < left[turn], words[turn] + k * WARP);
    }
    if (tile != blockIdx.x) __syncthreads();
    stage_tile(layout, tile, (const float *)a.product.x, staged);
    __syncthreads();
    float sums[turns] = {};
    for (int most = max(left[0], left[turns - 1]), done = depth; done - depth < most;
         done += depth) {
      UNROLLED for (int turn = 0; turn < turns; turn++) {
        if (done - depth >= left[turn]) continue;
        UNROLLED for (int k = 0; k < depth; k++) {
          uint32_t word = batch[turn][k];
          batch[turn][k] = load_if(done + k < left[turn], words[turn] + (done + k) * WARP);
          sums[turn] += from_half(word >> 16) * staged[word & UINT16_MAX];
        }
      }
    }
    UNROLLED for (int turn = 0; turn < turns; turn++) {
      int64_t row = tile * TILE_ROWS + rows[turn];
      if (row < layout.rows) dot += bodies<float>::finish_row(&a.product, row, sums[turn]);
    }
  }
  reduce_dot<float>(a.product, dot);
}

static auto kernel_for_halves(const slices &layout) {
  double width = (double)layout.slots / (double)MAXIMUM(layout.count, 1);
  return width <= 6 ? multiply_halves<6> : width <= 40 ? multiply_halves<8> : multiply_halves<12>;
}

static void multiply_column(backend_stream *stream, const multiply_slices_arguments *a) {
  with_type(a->type, [&](auto zero) {
    using scalar = decltype(zero);
    const slices &layout = a->layout;
    grid shape = {DIVIDE_UP(layout.rows, BLOCK), a->product.w != nullptr};
    if (layout.indexing == INDEX_STAGED) {
      shape.blocks = layout.count / TILE_SLICES;
      shape.shared_bytes = layout.stage_size * sizeof(scalar);
      launch(stream, layout.has_halves ? kernel_for_halves(layout) : multiply_tiles<scalar>, shape,
             *a);
    } else if (layout.indexing == INDEX_DIAGONALS) {
      launch(stream, multiply_slices<scalar, INDEX_DIAGONALS>, shape, *a);
    } else {
      launch(stream, multiply_slices<scalar, INDEX_COLUMNS>, shape, *a);
    }
  });
}

void spgpu_multiply_slices(backend_stream *stream, const multiply_slices_arguments *a) {
  multiply_columns(stream, *a, multiply_slices_columns, multiply_column);
}
