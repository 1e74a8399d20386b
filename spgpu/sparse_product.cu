/* The product of two sparse matrices. A group of lanes takes a row, and keeps it in shared memory.
 *
 * For the pattern, rows pass through hash tables of growing size. Each kernel lists the rows that
 * it cannot hold for the next, and the last, with a bitmap, holds any. */
#include "common/algebra/kernels.h"
#include "spgpu/grid.cuh"

#include <cub/block/block_scan.cuh>

constexpr int SHARED_BYTES = 48 << 10; /* that a block gets without asking */

static double mean_length(const csr &matrix) {
  return (double)matrix.entries / (double)MAXIMUM(matrix.rows, 1);
}

/* The least power of two that reaches `wanted`, within bounds. */
static int lanes_for(double wanted, int least, int most) {
  while (least < wanted && least < most) least *= 2;
  return least;
}

struct row_list {
  int32_t *count, *rows; /* null for every row */
};

struct pattern_arguments {
  csr a, b, c;
  bool lists;
  row_list given = {}, deferred = {};
  int slot_bits = 0;
  int width = 1; /* lanes that share a row of b */
};

DEVICE int64_t rows_given(const pattern_arguments &a) {
  return a.given.rows ? *a.given.count : a.a.rows;
}

DEVICE int64_t row_given(const pattern_arguments &a, int64_t i) {
  return a.given.rows ? a.given.rows[i] : i;
}

constexpr int32_t EMPTY = -1;
constexpr int MOST_PROBES = 32, CROWDED = 1 << 20;

/* Returns 1 for a new column, 0 for a known one, or CROWDED. */
DEVICE int insert_column(int32_t *table, int slot_bits, int32_t column) {
  unsigned slot = (unsigned)column * 0x9e3779b1U >> (32 - slot_bits);
  for (int probe = 0; probe < MOST_PROBES; probe++, slot = (slot + 1) & ((1U << slot_bits) - 1)) {
    int32_t held = ((volatile int32_t *)table)[slot];
    if (held == EMPTY) held = atomicCAS(table + slot, EMPTY, column);
    if (held == EMPTY || held == column) return held == EMPTY;
  }
  return CROWDED;
}

/* Returns how many columns this lane added, or at least CROWDED. */
template <int LANES>
DEVICE int insert_row(const pattern_arguments &a, int64_t row, int32_t *table) {
  int lane = threadIdx.x % LANES, added = 0;
  int64_t last = a.a.offsets[row + 1];
  for (int64_t k = a.a.offsets[row] + lane / a.width; k < last; k += LANES / a.width) {
    const int64_t *ends = a.b.offsets + a.a.indices[k];
    for (int64_t j = ends[0] + lane % a.width, end = ends[1]; j < end; j += a.width) {
      added += insert_column(table, a.slot_bits, load_constant(a.b.indices + j));
      if (added >= CROWDED) return added;
    }
  }
  return added;
}

/* Every lane of the warp calls it. Moves each group's columns to the front of its table. */
template <int LANES>
DEVICE void close_gaps(int32_t *table, int slots) {
  int lane = threadIdx.x % LANES, length = 0;
  for (int slot = lane; slot < slots; slot += LANES) {
    int32_t column = table[slot];
    unsigned held = __ballot_sync(ALL_LANES, column != EMPTY) >> (lane_number() - lane) &
                    ALL_LANES >> (WARP - LANES);
    __syncwarp();
    if (column != EMPTY) table[length + __popc(held & ((1U << lane) - 1))] = column;
    length += __popc(held);
  }
  __syncwarp();
}

template <int LANES>
__global__ void __launch_bounds__(BLOCK) hash_rows(const __grid_constant__ pattern_arguments a) {
  extern __shared__ int32_t tables[];
  int lane = threadIdx.x % LANES, slots = 1 << a.slot_bits;
  int32_t *table = tables + threadIdx.x / LANES * (slots + LANES); /* groups meet other banks */
  int64_t count = rows_given(a);
  for (int64_t i = thread_number() / LANES; __any_sync(ALL_LANES, i < count);
       i += thread_count() / LANES) {
    int64_t row = i < count ? row_given(a, i) : -1;
    for (int slot = lane; slot < slots; slot += LANES) table[slot] = EMPTY;
    __syncwarp();
    int length = 0;
    if (row >= 0) {
      bool too_long = a.lists && a.c.offsets[row + 1] - a.c.offsets[row] > slots / 4 * 3;
      length = too_long ? CROWDED : insert_row<LANES>(a, row, table);
    }
    __syncwarp();
    UNROLLED for (int distance = LANES / 2; distance; distance /= 2) length +=
        from_partner(length, distance);
    if (a.lists) close_gaps<LANES>(table, slots);

    if (length >= CROWDED) {
      if (lane == 0) a.deferred.rows[atomicAdd(a.deferred.count, 1)] = (int32_t)row;
    } else if (a.lists) {
      for (int ours = lane; ours < length; ours += LANES) {
        int32_t column = table[ours], place = 0;
        for (int other = 0; other < length; other++) place += table[other] < column;
        a.c.indices[a.c.offsets[row] + place] = column;
      }
    } else if (row >= 0 && lane == 0) {
      a.c.offsets[row] = length;
    }
    __syncwarp();
  }
}

constexpr int MOST_WORDS = 31; /* of the bitmap, for each thread; odd, so they meet other banks */

/* Marks the row's columns in [low, low + span), and lowers `next` to the first beyond. */
DEVICE void mark_window(const pattern_arguments &a, int64_t row, int32_t low, int32_t span,
                        unsigned *bitmap, int32_t *next) {
  int64_t last = a.a.offsets[row + 1];
  for (int64_t k = a.a.offsets[row] + threadIdx.x / a.width; k < last; k += BLOCK / a.width) {
    const int64_t *ends = a.b.offsets + a.a.indices[k];
    int64_t end = ends[1];
    int64_t begin = low ? bodies<float>::search_32(a.b.indices, ends[0], end, low) : ends[0];
    for (int64_t j = begin + threadIdx.x % a.width; j < end; j += a.width) {
      int32_t column = load_constant(a.b.indices + j), bit = column - low;
      if (bit >= span) {
        atomicMin(next, column);
        break;
      }
      atomicOr(bitmap + bit / 32, 1U << bit % 32);
    }
  }
}

/* A block takes a row, one window of columns after another. */
__global__ void __launch_bounds__(BLOCK) mark_rows(const __grid_constant__ pattern_arguments a) {
  using scan = cub::BlockScan<int, BLOCK>;
  __shared__ scan::TempStorage storage;
  __shared__ unsigned bitmap[MOST_WORDS * BLOCK];
  __shared__ int32_t next;
  int words = (int)MINIMUM(DIVIDE_UP(a.b.columns, 32 * BLOCK) | 1, MOST_WORDS);
  unsigned *ours = bitmap + threadIdx.x * words;
  for (int64_t i = blockIdx.x, count = rows_given(a); i < count; i += gridDim.x) {
    int64_t row = row_given(a, i), length = 0;
    for (int32_t low = 0; low != INT32_MAX;) {
      for (int word = 0; word < words; word++) ours[word] = 0;
      if (threadIdx.x == 0) next = INT32_MAX;
      __syncthreads();
      mark_window(a, row, low, words * 32 * BLOCK, bitmap, &next);
      __syncthreads();
      int found = 0, before, total;
      for (int word = 0; word < words; word++) found += __popc(ours[word]);
      scan(storage).ExclusiveSum(found, before, total);
      for (int word = 0; a.lists && word < words; word++)
        for (unsigned bits = ours[word]; bits; bits &= bits - 1)
          a.c.indices[a.c.offsets[row] + length + before++] =
              low + (threadIdx.x * words + word) * 32 + __ffs(bits) - 1;
      length += total;
      low = next;
      __syncthreads();
    }
    if (!a.lists && threadIdx.x == 0) a.c.offsets[row] = length;
  }
}

static void find_pattern(backend_stream *stream, const multiply_rows_arguments &product) {
  /* `most_work` is the mean number of partial products in a row, up to which rows start here. */
  static const struct {
    void (*kernel)(pattern_arguments);
    int lanes, slot_bits;
    double most_work;
  } tiers[] = {{hash_rows<4>, 4, 5, 32},
               {hash_rows<8>, 8, 6, 128},
               {hash_rows<WARP>, WARP, 8, 2048},
               {hash_rows<WARP>, WARP, 10, INFINITY}};
  static_assert(LENGTH_OF(tiers) <= PRODUCT_COUNTERS);
  pattern_arguments a = {product.a, product.b, product.c, product.phase == LIST_COLUMNS};
  double work = mean_length(a.a) * mean_length(a.b);
  bool dense = work > 2048 && 32 * work > (double)a.b.columns; /* so the bitmap costs least */
  int32_t *lists = product.scratch + PRODUCT_COUNTERS;
  note(stream, cudaMemsetAsync(product.scratch, 0, PRODUCT_COUNTERS * sizeof *product.scratch,
                               (cudaStream_t)stream->native));
  a.width = lanes_for(mean_length(a.b) / 4, 1, WARP);
  for (int i = 0; !dense && i < LENGTH_OF(tiers); i++) {
    auto tier = tiers[i];
    if (work > tier.most_work) continue;
    int groups = BLOCK / tier.lanes;
    pattern_arguments step = a;
    step.slot_bits = tier.slot_bits;
    step.width = MINIMUM(a.width, tier.lanes);
    step.deferred = {product.scratch + i, lists + i % 2 * a.a.rows};
    launch(stream, tier.kernel,
           {DIVIDE_UP(a.a.rows, groups), a.given.rows != nullptr, BLOCK,
            groups * ((1 << tier.slot_bits) + tier.lanes) * sizeof(int32_t)},
           step);
    a.given = step.deferred;
  }
  launch(stream, mark_rows, {a.a.rows, true}, a);
}

/* A team of lanes adds one row of b after another to its own sums, so no two lanes meet in one.
 * Where rows are few, several teams share a row, and their sums are added in order at the end. */
struct sum_arguments {
  csr a, b, c;
  int lanes = WARP, teams = 1;
  int room = 0; /* a longer row is summed where it lies, by one team */
};

template <typename number>
DEVICE number from_lane(number value, int lane, int lanes) {
  return __shfl_sync(ALL_LANES, value, lane, lanes);
}
template <typename real>
DEVICE complex<real> from_lane(complex<real> value, int lane, int lanes) {
  return {from_lane(value.re, lane, lanes), from_lane(value.im, lane, lanes)};
}

template <typename scalar>
struct row_sums {
  const int32_t *columns;
  scalar *sums;
  int length;

  DEVICE void add(int32_t column, scalar term) const {
    int place = 0;
    for (int left = length; left > 1; left -= left / 2)
      if (columns[place + left / 2] <= column) place += left / 2;
    if (columns[place] == column) sums[place] = sums[place] + term;
  }
};

constexpr int AHEAD = 4; /* rows of b whose first loads overlap */

/* Every lane of the warp calls it. A team takes `lanes` entries of a from k, then every `stride`.
 */
template <typename scalar>
DEVICE void add_rows(const sum_arguments &a, row_sums<scalar> row, int64_t k, int64_t end,
                     int stride) {
  const scalar *values = (const scalar *)a.b.values;
  int lanes = a.lanes, lane = threadIdx.x & (lanes - 1);
  for (; __any_sync(ALL_LANES, k < end); k += stride) {
    int64_t begin = 0;
    int length = 0;
    scalar factor = 0;
    if (k + lane < end) {
      const int64_t *ends = a.b.offsets + a.a.indices[k + lane];
      begin = ends[0];
      length = (int)(ends[1] - begin);
      factor = ((const scalar *)a.a.values)[k + lane];
    }
    bool long_rows = __any_sync(ALL_LANES, length > lanes);
    for (int first = 0; first < lanes && __any_sync(ALL_LANES, k + first < end); first += AHEAD) {
      int32_t columns[AHEAD];
      scalar numbers[AHEAD];
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        int64_t j = from_lane(begin, first + i, lanes) + lane;
        bool held = lane < from_lane(length, first + i, lanes);
        columns[i] = held ? load_constant(a.b.indices + j) : EMPTY;
        numbers[i] = held ? load_constant(values + j) : (scalar)0;
      }
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        scalar weight = from_lane(factor, first + i, lanes);
        if (columns[i] != EMPTY) row.add(columns[i], weight * numbers[i]);
        if (long_rows) {
          int64_t j = from_lane(begin, first + i, lanes);
          int64_t last = j + from_lane(length, first + i, lanes);
          for (j += lanes + lane; j < last; j += lanes)
            row.add(load_constant(a.b.indices + j), weight * load_constant(values + j));
        }
        __syncwarp();
      }
    }
  }
}

template <typename scalar>
__global__ void __launch_bounds__(BLOCK) sum_rows(const __grid_constant__ sum_arguments a) {
  extern __shared__ double shared[];
  int lanes = a.lanes, crew = lanes * a.teams, rows_each = blockDim.x / crew;
  int member = threadIdx.x & (crew - 1), team = member / lanes, slot = threadIdx.x / crew;
  scalar *sums = (scalar *)shared + slot * a.teams * a.room;
  int32_t *columns = (int32_t *)((scalar *)shared + blockDim.x / lanes * a.room) + slot * a.room;
  auto meet = [&] { crew > WARP ? __syncthreads() : __syncwarp(); };
  for (int64_t first = (int64_t)blockIdx.x * rows_each; first < a.c.rows;
       first += (int64_t)gridDim.x * rows_each) {
    int64_t row = MINIMUM(first + slot, a.c.rows - 1), start = a.c.offsets[row];
    int length = first + slot < a.c.rows ? (int)(a.c.offsets[row + 1] - start) : 0;
    scalar *values = (scalar *)a.c.values + start;
    bool staged = length <= a.room, works = length && (staged || team == 0);
    row_sums<scalar> ours = {staged ? columns : a.c.indices + start,
                             staged ? sums + team * a.room : values, length};
    for (int i = member; staged && i < length; i += crew) columns[i] = a.c.indices[start + i];
    for (int64_t i = member & (lanes - 1); works && i < length; i += lanes) ours.sums[i] = 0;
    meet();
    const int64_t *ends = a.a.offsets + bodies<scalar>::mapped_row(&a.c, row);
    add_rows(a, ours, ends[0] + team * lanes, works ? ends[1] : 0, staged ? crew : lanes);
    meet();
    for (int i = member; staged && i < length; i += crew) {
      scalar sum = sums[i];
      for (int other = 1; other < a.teams; other++) sum = sum + sums[other * a.room + i];
      values[i] = sum;
    }
    meet();
  }
}

static void sum_values(backend_stream *stream, const multiply_rows_arguments &product) {
  sum_arguments a = {product.a, product.b, product.c};
  int entry_bytes = (int)(type_size(product.type) + sizeof(int32_t)), threads = BLOCK;
  double room = 2 * mean_length(a.c) + 8;
  /* Wider teams leave more room for each, and so do smaller blocks. */
  a.lanes = lanes_for(fmax(mean_length(a.b), room * entry_bytes * BLOCK / (SHARED_BYTES / 2)),
                      AHEAD, WARP);
  auto most_room = [&] { return SHARED_BYTES / entry_bytes / (threads / a.lanes) - 1; };
  while (threads > WARP && most_room() < 1.25 * mean_length(a.c)) threads /= 2;
  a.room = (int)fmin(room, most_room()) | 1;
  double spare_lanes = 8.0 * BLOCK * stream->width / (double)a.c.rows;
  a.teams = lanes_for(fmin(spare_lanes, mean_length(a.a) / 2) / a.lanes, 1, threads / a.lanes);
  grid shape = {DIVIDE_UP(a.c.rows, threads / (a.lanes * a.teams)), false, threads,
                (size_t)(threads / a.lanes * a.room * entry_bytes)};
  with_type(product.type, [&](auto zero) { launch(stream, sum_rows<decltype(zero)>, shape, a); });
}

void spgpu_multiply_rows(backend_stream *stream, const multiply_rows_arguments *a) {
  if (a->c.rows) (a->phase == SUM_VALUES ? sum_values : find_pattern)(stream, *a);
}
