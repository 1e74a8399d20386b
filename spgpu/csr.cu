/* The products by CSR. In one, a warp multiplies a chunk's entries with no regard to rows, which
 * keeps every load coalesced, and then sums the rows from shared memory. In the other, a team takes
 * a row. */
#include "spgpu/columns.cuh"

constexpr int CHUNK_DEPTH = (CHUNK_SIZE + CHUNK_SLACK) / WARP;
static_assert(CHUNK_DEPTH * WARP == CHUNK_SIZE + CHUNK_SLACK);

/* With hot columns one block fills a multiprocessor, and its warps' products take this much. */
constexpr int HOT_PRODUCT_BYTES = 64 << 10;

template <typename scalar>
DEVICE scalar sum_lanes(scalar sum, int lanes) {
  for (int distance = lanes / 2; distance; distance /= 2) sum = sum + from_partner(sum, distance);
  return sum;
}

/* Each group of `lanes` lanes sums its own stretch of the terms, into its first lane. The whole
 * warp takes a long stretch together. */
template <typename scalar>
DEVICE scalar sum_stretches(const scalar *terms, int begin, int end, int lanes) {
  constexpr int MOST_STEPS = 16;
  int lane = lane_number(), member = lane & (lanes - 1);
  bool is_long = end - begin > MOST_STEPS * lanes;
  scalar sum = 0;
  if (!is_long)
    for (int k = begin + member; k < end; k += lanes) sum = sum + terms[k];
  sum = sum_lanes(sum, lanes);
  for (unsigned owners = __ballot_sync(ALL_LANES, is_long && !member); owners;
       owners &= owners - 1) {
    int owner = __ffs((int)owners) - 1, last = __shfl_sync(ALL_LANES, end, owner);
    scalar part = 0;
    for (int k = __shfl_sync(ALL_LANES, begin, owner) + lane; k < last; k += WARP)
      part = part + terms[k];
    part = sum_lanes(part, WARP);
    if (lane == owner) sum = part;
  }
  return sum;
}

template <typename scalar, bool has_hot, int threads>
__global__ void __launch_bounds__(threads, has_hot ? 1 : blocks_for<scalar>(1024))
    multiply_chunks(const __grid_constant__ multiply_csr_arguments a) {
  if (is_skipped(a.product.skip)) return;
  extern __shared__ __align__(16) char shared[];
  const balanced_csr &layout = a.layout;
  const csr &matrix = layout.matrix;
  const scalar *x = (const scalar *)a.product.x;
  scalar *terms = (scalar *)shared + threadIdx.x / WARP * WARP * CHUNK_DEPTH;
  scalar *hot = (scalar *)shared + threads * CHUNK_DEPTH;
  if (has_hot) {
#pragma unroll 4
    for (int i = (int)threadIdx.x; i < layout.hot_count; i += threads)
      hot[i] = load_constant(x + load_constant(layout.hot + i));
    __syncthreads();
  }

  int lane = lane_number();
  wide_of<scalar> dot = 0;
  for (int64_t chunk = thread_number() / WARP; chunk < layout.chunks;
       chunk += thread_count() / WARP) {
    cut begin = layout.cuts[chunk], end = layout.cuts[chunk + 1];
    int count = (int)(end.entry - begin.entry), whole_rows = (int)(end.row - begin.row);
    int columns[CHUNK_DEPTH];
    scalar entries[CHUNK_DEPTH];
    UNROLLED for (int k = 0; k < CHUNK_DEPTH; k++) {
      int i = k * WARP + lane;
      columns[k] = i < count ? load_once(matrix.indices + begin.entry + i) : 0;
      entries[k] = i < count ? load_once((const scalar *)matrix.values + begin.entry + i) : 0;
    }
    /* The stretch after the whole rows is the start of one that ends later. */
    int shift = max(__clz(whole_rows) - 27, 0), row = lane >> shift;
    auto start_of = [&](int stretch) {
      if (stretch == 0 || stretch > whole_rows) return stretch ? count : 0;
      return (int)(load_constant(matrix.offsets + begin.row + stretch) - begin.entry);
    };
    int from = start_of(row), to = start_of(row + 1);
    scalar factors[CHUNK_DEPTH];
    UNROLLED for (int k = 0; k < CHUNK_DEPTH; k++) {
      factors[k] = 0;
      if (k * WARP + lane < count && (!has_hot || columns[k] >= 0))
        factors[k] = load_constant(x + columns[k]);
    }
    UNROLLED for (int k = 0; k < CHUNK_DEPTH; k++) terms[k * WARP + lane] =
        entries[k] * (has_hot && columns[k] < 0 ? hot[-1 - columns[k]] : factors[k]);
    __syncwarp();
    for (int done = 0;;) {
      scalar sum = sum_stretches(terms, from, to, 1 << shift);
      if (lane >> shift << shift == lane) {
        if (row < whole_rows)
          dot = dot + bodies<scalar>::finish_row(
                          &a.product, bodies<scalar>::mapped_row(&matrix, begin.row + row), sum);
        if (row == whole_rows && layout.carries) ((scalar *)layout.carries)[chunk] = sum;
      }
      if ((done += WARP) > whole_rows) break;
      row += WARP;
      from = start_of(row);
      to = start_of(row + 1);
    }
    __syncwarp();
  }
  reduce_dot<scalar>(a.product, dot);
}

/* The thread of the first chunk that left a row unfinished adds all that row's carries. */
template <typename scalar>
__global__ void __launch_bounds__(BLOCK)
    add_carries(const __grid_constant__ multiply_csr_arguments a) {
  if (is_skipped(a.product.skip)) return;
  const balanced_csr &layout = a.layout;
  const int64_t *offsets = layout.matrix.offsets;
  wide_of<scalar> dot = 0;
  for (int64_t chunk = thread_number(); chunk - lane_number() < layout.chunks;
       chunk += thread_count()) {
    int64_t row = 0, end = chunk;
    if (chunk < layout.chunks) {
      cut before = layout.cuts[chunk], after = layout.cuts[chunk + 1];
      row = after.row;
      if (after.entry > offsets[row] && before.entry <= offsets[row])
        end = (offsets[row + 1] + row) / CHUNK_SIZE;
    }
    scalar sum = sum_stretches((const scalar *)layout.carries, (int)chunk, (int)end, 1);
    if (end > chunk)
      dot = dot + bodies<scalar>::finish_row(&a.product,
                                             bodies<scalar>::mapped_row(&layout.matrix, row), sum);
  }
  reduce_dot<scalar>(a.product, dot);
}

struct by_rows_arguments {
  csr matrix;
  struct product product;
  int lanes;
};

template <typename scalar>
__global__ void __launch_bounds__(BLOCK, blocks_for<scalar>(sizeof(scalar) > 4 ? 1536 : 2048))
    multiply_by_rows(const __grid_constant__ by_rows_arguments a) {
  if (is_skipped(a.product.skip)) return;
  constexpr int depth = 4;
  const csr &matrix = a.matrix;
  int bits = __ffs(a.lanes) - 1, lane = (int)threadIdx.x & (a.lanes - 1);
  wide_of<scalar> dot = 0;
  for (int64_t row = thread_number() >> bits; row - (lane_number() >> bits) < matrix.rows;
       row += thread_count() >> bits) {
    int64_t first = load_constant(matrix.offsets + MINIMUM(row, matrix.rows)) + lane;
    int left = (int)(load_constant(matrix.offsets + MINIMUM(row + 1, matrix.rows)) - first);
    const int32_t *indices = matrix.indices + first;
    const scalar *values = (const scalar *)matrix.values + first;
    scalar sum = 0;
#pragma unroll 1
    for (int done = 0; done < left; done += depth << bits) {
      int columns[depth];
      scalar entries[depth], factors[depth];
      UNROLLED for (int k = 0; k < depth; k++) {
        int i = min(done + (k << bits), left - 1); /* a repeated load is cheaper than a branch */
        columns[k] = load_constant(indices + i);
        entries[k] = load_constant(values + i);
      }
      UNROLLED for (int k = 0; k < depth; k++) factors[k] =
          load_constant((const scalar *)a.product.x + columns[k]);
      UNROLLED for (int k = 0; k < depth; k++) sum =
          done + (k << bits) < left ? sum + entries[k] * factors[k] : sum;
    }
    sum = sum_lanes(sum, a.lanes);
    if (!lane && row < matrix.rows)
      dot = dot +
            bodies<scalar>::finish_row(&a.product, bodies<scalar>::mapped_row(&matrix, row), sum);
  }
  reduce_dot<scalar>(a.product, dot);
}

template <typename scalar, bool has_hot, int threads>
static void launch_chunks(backend_stream *stream, const multiply_csr_arguments &a) {
  auto kernel = multiply_chunks<scalar, has_hot, threads>;
  size_t bytes = (threads * CHUNK_DEPTH + a.layout.hot_count) * sizeof(scalar);
  if (has_hot)
    note(stream,
         cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              HOT_PRODUCT_BYTES + (int)spgpu_cost_model(stream).cache_bytes));
  launch(stream, kernel, {DIVIDE_UP(a.layout.chunks, threads / WARP), true, threads, bytes}, a);
}

/* Or 0 for chunks, which move the bytes of a large matrix faster unless its rows are very short or
 * very long. A team has less latency, and needs no second kernel for the carries. */
static int lanes_of_a_row(const backend_stream *stream, const balanced_csr &layout) {
  const csr &matrix = layout.matrix;
  double mean = csr_mean_length(&matrix);
  double to_fill = 512.0 * stream->width / (double)MAXIMUM(matrix.rows, 1);
  int lanes = power_of_two_for(fmax(mean / 5, fmin(to_fill, mean)), 1, WARP);
  bool suits = matrix.entries < 1 << 22 || mean < 4.5 || mean > 128;
  return has_even_rows(layout, lanes) && suits ? lanes : 0;
}

static void multiply_column(backend_stream *stream, const multiply_csr_arguments *a) {
  int lanes = lanes_of_a_row(stream, a->layout);
  with_type(a->type, [&](auto zero) {
    using scalar = decltype(zero);
    if (lanes)
      return launch(stream, multiply_by_rows<scalar>,
                    {DIVIDE_UP(a->layout.matrix.rows * lanes, BLOCK), a->product.w != nullptr},
                    by_rows_arguments{a->layout.matrix, a->product, lanes});
    constexpr int hot_threads = MINIMUM(1024, HOT_PRODUCT_BYTES / CHUNK_DEPTH / sizeof(scalar));
    if (a->layout.hot_count)
      launch_chunks<scalar, true, hot_threads>(stream, *a);
    else
      launch_chunks<scalar, false, BLOCK>(stream, *a);
    if (!a->layout.carries) return;
    multiply_csr_arguments addition = {a->type, a->layout, product_addition(&a->product)};
    launch(stream, add_carries<scalar>,
           {DIVIDE_UP(a->layout.chunks, BLOCK), a->product.w != nullptr}, addition);
  });
}

void spgpu_multiply_csr(backend_stream *stream, const multiply_csr_arguments *a) {
  multiply_columns(stream, *a, multiply_csr_columns, multiply_column);
}

/* Shared memory is carved out of the L1 cache, and the loads in flight need a third of that. */
cost_model spgpu_cost_model(backend_stream *stream) {
  int shared_bytes = shared_bytes_of_a_block(stream);
  return {8 << 20, 128 << 10, MAXIMUM(shared_bytes / 10 * 7 - HOT_PRODUCT_BYTES, 0), 2.5e12, 5e-12};
}
