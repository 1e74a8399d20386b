/* A thread loads an entry of the matrix once, and keeps a sum for each column in its registers. */
#include "spgpu/columns.cuh"

/* A bit for each column that is to be multiplied. */
DEVICE unsigned live_columns(const product &product) {
  bool is_live = lane_number() < product.columns && !IS_SKIPPED(product.skip, lane_number());
  return __ballot_sync(ALL_LANES, is_live);
}

/* A row's sums for `width` columns from `first`. The other columns read a live one's x, and drop
 * their sums, since a conditional load would become a branch. */
template <typename scalar, int width>
struct row_sums {
  const product &terms;
  unsigned live;
  int first;
  scalar sums[width];

  DEVICE row_sums(const product &product, unsigned all_live, int first_column = 0)
      : terms(product), live(all_live >> first_column & ((1U << width) - 1)), first(first_column) {
    clear();
  }
  DEVICE void clear() {
    for (scalar &sum : sums) sum = 0;
  }
  DEVICE int64_t column(int k) const { return first + (live >> k & 1 ? k : __ffs((int)live) - 1); }
  DEVICE scalar x(int k, unsigned index) const {
    return load_constant((const scalar *)terms.x + column(k) * terms.x_stride + index);
  }
  DEVICE scalar z(int k, int64_t row) const {
    return terms.z ? ((const scalar *)terms.z)[column(k) * terms.y_stride + row] : 0;
  }
  DEVICE void add(scalar entry, unsigned index) {
    UNROLLED for (int k = 0; k < width; k++) sums[k] =
        bodies<scalar>::add_entry(sums[k], entry, x(k, index));
  }
  DEVICE void store(int k, int64_t row, scalar value) const {
    if (live >> k & 1) ((scalar *)terms.y)[(first + k) * terms.y_stride + row] = value;
  }
  /* z may be y, so all loads come before the stores. */
  DEVICE void finish(int64_t row) {
    UNROLLED for (int k = 0; k < width; k++) sums[k] = bodies<scalar>::add_terms_of_product(
        &terms, sums[k], z(k, row), terms.gamma != 0 ? x(k, (unsigned)row) : 0);
    UNROLLED for (int k = 0; k < width; k++) store(k, row, sums[k]);
  }
};

/* Calls the function with a number of the scalar type, and the width as a type. */
template <typename function>
static void with_type_and_width(spargo_type type, int columns, function call) {
  with_type(type, [&](auto zero) {
    if (columns <= BLOCK_COLUMNS / 2)
      call(zero, std::integral_constant<int, BLOCK_COLUMNS / 2>{});
    else
      call(zero, std::integral_constant<int, BLOCK_COLUMNS>{});
  });
}

struct rows_arguments {
  csr matrix;
  struct product product;
  int lanes;
};

template <typename scalar, int width>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(sizeof(scalar) > 4 ? 768 : 1024))
    multiply_rows(const __grid_constant__ rows_arguments a) {
  row_sums<scalar, width> block(a.product, live_columns(a.product));
  if (!block.live) return;
  constexpr int depth = 4;
  const csr &matrix = a.matrix;
  int bits = __ffs(a.lanes) - 1, lane = (int)threadIdx.x & (a.lanes - 1);
  for (int64_t row = thread_number() >> bits; row - (lane_number() >> bits) < matrix.rows;
       row += thread_count() >> bits) {
    int64_t start = load_constant(matrix.offsets + MINIMUM(row, matrix.rows)) + lane;
    int left = (int)(load_constant(matrix.offsets + MINIMUM(row + 1, matrix.rows)) - start);
    block.clear();
#pragma unroll 1
    for (int done = 0; done < left; done += depth << bits) {
      int indices[depth];
      scalar entries[depth];
      UNROLLED for (int k = 0; k < depth; k++) {
        int64_t entry = start + min(done + (k << bits), left - 1);
        indices[k] = load_constant(matrix.indices + entry);
        entries[k] = load_constant((const scalar *)matrix.values + entry);
      }
      UNROLLED for (int k = 0; k < depth; k++) {
        UNROLLED for (int column = 0; column < width; column++) {
          scalar sum = block.sums[column] + entries[k] * block.x(column, indices[k]);
          block.sums[column] = done + (k << bits) < left ? sum : block.sums[column];
        }
      }
    }
    for (int distance = a.lanes / 2; distance; distance /= 2)
      for (scalar &sum : block.sums) sum = sum + from_partner(sum, distance);
    if (!lane && row < matrix.rows) block.finish(bodies<scalar>::mapped_row(&matrix, row));
  }
}

bool multiply_csr_columns(backend_stream *stream, const multiply_csr_arguments &a) {
  const csr &matrix = a.layout.matrix;
  double mean = csr_mean_length(&matrix);
  double to_fill = 512.0 * stream->width / (double)MAXIMUM(matrix.rows, 1);
  /* A team ends with a shuffle for each column, which short rows do not repay. */
  int lanes = power_of_two_for(fmax(mean / (mean < 32 ? 16 : 8), fmin(to_fill, mean)), 1, WARP);
  if (!has_even_rows(a.layout, lanes)) return false;
  with_type_and_width(a.type, a.product.columns, [&](auto zero, auto width) {
    launch(stream, multiply_rows<decltype(zero), width>, {DIVIDE_UP(matrix.rows * lanes, BLOCK)},
           rows_arguments{matrix, a.product, lanes});
  });
  return true;
}

/* A thread requests each entry `depth` slots ahead, so that no gather waits for its index. */
template <typename scalar, int width, slice_indexing indexing>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(1024))
    multiply_sliced(const __grid_constant__ multiply_slices_arguments a) {
  row_sums<scalar, width> block(a.product, live_columns(a.product));
  if (!block.live) return;
  const slices &layout = a.layout;
  constexpr int depth = 2, spacing = indexing == INDEX_DIAGONALS ? 1 : WARP;
  for (int64_t row = thread_number(); row < layout.rows; row += thread_count()) {
    int64_t start = load_constant(layout.starts + row / WARP);
    int length = (int)(load_constant(layout.starts + row / WARP + 1) - start);
    const scalar *values = (const scalar *)layout.values + start * WARP + lane_number();
    const int32_t *indices =
        (const int32_t *)layout.indices + start * spacing + lane_number() % spacing;
    scalar entries[depth];
    unsigned places[depth];
    auto request = [&](int k, int slot) {
      const int32_t *place = indices + (int64_t)slot * spacing;
      places[k] = slot >= length ? 0 : spacing > 1 ? load_once(place) : load_constant(place);
      entries[k] = slot < length ? load_once(values + (int64_t)slot * WARP) : 0;
    };
    block.clear();
    UNROLLED for (int k = 0; k < depth; k++) request(k, k);
#pragma unroll 1
    for (int done = 0; done < length; done += depth) {
      UNROLLED for (int k = 0; k < depth; k++) {
        scalar entry = entries[k];
        unsigned index = places[k];
        /* The entries outside the matrix are zeros. */
        if (indexing == INDEX_DIAGONALS)
          index = min(index + (unsigned)row, (unsigned)layout.columns - 1);
        request(k, done + depth + k);
        block.add(entry, index);
      }
    }
    block.finish(row);
  }
}

/* A tile stages its x in planes, each of which has as many columns as one load of shared memory. */
constexpr int PLANE_BYTES = 16;

template <typename scalar>
struct alignas(PLANE_BYTES) plane_entry {
  static constexpr int width = PLANE_BYTES / sizeof(scalar);
  scalar of[width];
};

/* The sums take the place of the listed columns. */
__host__ DEVICE int plane_size(const slices &layout) {
  return MAXIMUM(layout.stage_size, 2 * TILE_ROWS);
}

/* The entries of a thread's row, of which it has `depth` in flight. */
template <typename scalar, bool has_halves, int depth>
struct tile_row {
  using index = std::conditional_t<has_halves, uint32_t, uint16_t>;
  const index *indices;
  const scalar *values;
  int length;
  uint32_t words[depth];
  scalar entries[depth];

  DEVICE void request(int k, int slot) {
    slot = max(min(slot, length - 1), 0); /* a repeated load is cheaper than a branch */
    words[k] = load_constant(indices + slot * WARP);
    if constexpr (!has_halves) entries[k] = load_constant(values + slot * WARP);
  }
  DEVICE scalar entry(int k) const {
    if constexpr (has_halves) return from_half(words[k] >> 16);
    return entries[k];
  }
};

/* A block takes a tile, and each thread a row. The sums return to the rows' own order through
 * shared memory, so that z and y are coalesced. */
template <typename scalar, bool has_halves, int planes, int depth, int resident>
__global__ void __launch_bounds__(TILE_ROWS,
                                  blocks_for<float>(resident *TILE_ROWS) * BLOCK / TILE_ROWS)
    multiply_tiled(const __grid_constant__ multiply_slices_arguments a) {
  using packed = plane_entry<scalar>;
  constexpr int each = packed::width, width = planes * each;
  extern __shared__ __align__(PLANE_BYTES) char shared[];
  const slices &layout = a.layout;
  packed *staged = (packed *)shared, *results = staged + TILE_ROWS;
  int spacing = plane_size(layout);
  unsigned live = live_columns(a.product);
  int thread = (int)threadIdx.x;
  int64_t tile = blockIdx.x, row = tile * TILE_ROWS + thread;
  int64_t start = load_constant(layout.starts + row / WARP);
  int64_t list = load_constant(layout.list_starts + tile);
  int listed = (int)(load_constant(layout.list_starts + tile + 1) - list);
  if (TILE_ROWS + listed > layout.stage_size) listed = 0;
  int place = load_constant(layout.order + row);
  tile_row<scalar, has_halves, depth> walk;
  walk.length = (int)(load_constant(layout.starts + row / WARP + 1) - start);
  if (!walk.length) start = 0;
  walk.indices = (decltype(walk.indices))layout.indices + start * WARP + lane_number();
  walk.values = (const scalar *)layout.values + start * WARP + lane_number();

#pragma unroll 1
  for (int first = 0; live >> first; first += width) {
    row_sums<scalar, width> block(a.product, live, first);
    if (!block.live) continue;
    UNROLLED for (int k = 0; k < depth; k++) walk.request(k, k);
    unsigned index = (unsigned)MINIMUM(row, layout.columns - 1);
    for (int i = thread; i < TILE_ROWS + listed; i += TILE_ROWS) {
      packed gathered[planes];
      UNROLLED for (int k = 0; k < width; k++) gathered[k / each].of[k % each] = block.x(k, index);
      if (i < listed) index = load_constant(layout.lists + list + i);
      UNROLLED for (int p = 0; p < planes; p++) staged[p * spacing + i] = gathered[p];
    }
    __syncthreads();
#pragma unroll 1
    for (int done = 0; done < walk.length; done += depth) {
      UNROLLED for (int k = 0; k < depth; k++) {
        scalar entry = walk.entry(k);
        const packed *factors = staged + (walk.words[k] & UINT16_MAX);
        walk.request(k, done + depth + k);
        if (done + k >= walk.length || entry == (scalar)0) continue;
        UNROLLED for (int p = 0; p < planes; p++) {
          packed x = factors[p * spacing];
          UNROLLED for (int j = 0; j < each; j++) block.sums[p * each + j] =
              block.sums[p * each + j] + entry * x.of[j];
        }
      }
    }
    scalar z[width];
    UNROLLED for (int k = 0; k < width; k++) z[k] = block.z(k, MINIMUM(row, layout.rows - 1));
    __syncthreads();
    UNROLLED for (int p = 0; p < planes; p++) {
      packed sums;
      UNROLLED for (int j = 0; j < each; j++) sums.of[j] = block.sums[p * each + j];
      results[p * spacing + place] = sums;
    }
    __syncthreads();
    if (row >= layout.rows) continue;
    UNROLLED for (int p = 0; p < planes; p++) {
      packed sums = results[p * spacing + thread], x = staged[p * spacing + thread];
      UNROLLED for (int j = 0; j < each; j++) block.store(
          p * each + j, row,
          bodies<scalar>::add_terms_of_product(&a.product, sums.of[j], z[p * each + j], x.of[j]));
    }
  }
}

/* Long rows need more loads in flight, and short ones more resident blocks. */
template <typename scalar, bool has_halves, int planes>
static auto kernel_for_tiles(bool has_long_rows) {
  if constexpr (has_halves)
    return has_long_rows ? multiply_tiled<scalar, true, planes, 8, 2>
                         : multiply_tiled<scalar, true, planes, 4, 3>;
  else
    return multiply_tiled<scalar, false, planes, 4, 2>;
}

/* It takes as many planes as the columns fill and shared memory holds. */
template <typename scalar, bool has_halves>
static bool launch_tiles(backend_stream *stream, const multiply_slices_arguments &a) {
  constexpr int each = plane_entry<scalar>::width, most_planes = MINIMUM(BLOCK_COLUMNS / each, 4);
  const slices &layout = a.layout;
  int room = shared_bytes_of_a_block(stream), plane_bytes = plane_size(layout) * PLANE_BYTES;
  int planes = power_of_two_for((double)a.product.columns / each, 1, most_planes);
  while (planes * plane_bytes > room) planes /= 2;
  if (planes * each < 2) return false;
  bool has_long_rows = layout.slots > 32 * layout.count;
  auto kernel = planes == 1   ? kernel_for_tiles<scalar, has_halves, 1>(has_long_rows)
                : planes == 2 ? kernel_for_tiles<scalar, has_halves, 2>(has_long_rows)
                              : kernel_for_tiles<scalar, has_halves, most_planes>(has_long_rows);
  note(stream, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, room));
  launch(stream, kernel,
         {layout.count / TILE_SLICES, false, TILE_ROWS, (size_t)planes * plane_bytes}, a);
  return true;
}

static bool multiply_tiles(backend_stream *stream, const multiply_slices_arguments &a) {
  if (a.layout.has_halves) return launch_tiles<float, true>(stream, a);
  bool fits = false;
  with_type(a.type, [&](auto zero) { fits = launch_tiles<decltype(zero), false>(stream, a); });
  return fits;
}

bool multiply_slices_columns(backend_stream *stream, const multiply_slices_arguments &a) {
  const slices &layout = a.layout;
  if (!layout.slots) return false;
  if (layout.indexing == INDEX_STAGED) return multiply_tiles(stream, a);
  with_type_and_width(a.type, a.product.columns, [&](auto zero, auto width) {
    using scalar = decltype(zero);
    launch(stream,
           layout.indexing == INDEX_DIAGONALS ? multiply_sliced<scalar, width, INDEX_DIAGONALS>
                                              : multiply_sliced<scalar, width, INDEX_COLUMNS>,
           {DIVIDE_UP(layout.rows, BLOCK)}, a);
  });
  return true;
}

template <typename scalar, int width>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(768))
    multiply_banded(const __grid_constant__ multiply_diagonals_arguments a) {
  row_sums<scalar, width> block(a.product, live_columns(a.product));
  if (!block.live) return;
  const diagonals &layout = a.layout;
  for (int64_t row = thread_number(); row < layout.rows; row += thread_count()) {
    block.clear();
#pragma unroll 2
    for (int d = 0; d < layout.count; d++) {
      const scalar *value = (const scalar *)layout.values + row + d * layout.stride;
      int offset = layout.offsets[d];
      /* The entries outside the matrix are zeros. */
      block.add(load_constant(value), min((unsigned)row + offset, (unsigned)layout.columns - 1));
      if (layout.storage == STORE_ALL || !offset) continue;
      bool inside = row >= offset;
      scalar mirror = load_constant(value - (inside ? offset : 0));
      if (layout.storage == STORE_HERMITIAN) mirror = conjugate(mirror);
      block.add(inside ? mirror : 0, inside ? (unsigned)row - offset : 0);
    }
    block.finish(row);
  }
}

/* Classes take a byte a row, which is nothing beside the vectors. */
bool multiply_diagonals_columns(backend_stream *stream, const multiply_diagonals_arguments &a) {
  if (a.layout.storage == STORE_CLASSES || !a.layout.columns) return false;
  with_type_and_width(a.type, a.product.columns, [&](auto zero, auto width) {
    launch(stream, multiply_banded<decltype(zero), width>, {DIVIDE_UP(a.layout.rows, BLOCK)}, a);
  });
  return true;
}
