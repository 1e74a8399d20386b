/* The product of two sparse matrices. A team takes a row, and adds one row of b after another to a
 * hash table in shared memory. So no two lanes meet in a sum, and its order is that of a's row.
 *
 * Rows pass through tiers, each of which lists for the next the rows that are too long for it: two
 * of teams, one of whole blocks, and a last that needs no table. */
#include "common/algebra/kernels.h"
#include "spgpu/grid.cuh"

#include <cub/block/block_scan.cuh>

constexpr int SHARED_BYTES = 40 << 10; /* for the tables of a block */
constexpr int MOST_SLOTS = 2048;
static_assert(MOST_SLOTS * (sizeof(int32_t) + sizeof(spargo_scalar)) <= SHARED_BYTES);

struct row_list {
  int32_t *count, *rows; /* null for every row */
};

struct tier_arguments {
  product_phase phase;
  csr a, b, c;
  row_list given = {}, deferred = {};
  int slots = 0;
  int longest = 0; /* row of a that a team takes, one step after another */
  int width = 1;   /* in the last tier, the lanes that share a row of b */
};

DEVICE int64_t rows_given(const tier_arguments &a) {
  return a.given.rows ? *a.given.count : a.c.rows;
}

DEVICE int64_t row_given(const tier_arguments &a, int64_t i) {
  return a.given.rows ? a.given.rows[i] : i;
}

constexpr int32_t EMPTY = -1;
constexpr int MOST_PROBES = 32, CROWDED = 1 << 20;

constexpr __host__ __device__ bool has_values(product_phase phase) {
  return phase == FILL_ROWS || phase == SUM_VALUES;
}

constexpr __host__ __device__ int capacity_of(int slots) { return slots - slots / 4; }

/* The tables of a warp's teams are interleaved, so that teams never meet in a bank. */
template <typename scalar, int LANES, product_phase phase>
struct hash_table {
  static constexpr int TEAMS = WARP / LANES;
  int32_t *columns;
  scalar *sums;
  unsigned size;   /* the slots times TEAMS */
  int most_probes; /* while counting */
  int found;       /* by this lane, or at least CROWDED */

  DEVICE unsigned first_slot(int32_t column) const {
    return __umulhi((unsigned)column * 0x9e3779b1U, size) & ~(TEAMS - 1);
  }

  DEVICE unsigned next_slot(unsigned slot) const { return (slot + TEAMS) & (size - 1); }

  /* The column's slot, or an empty one. */
  DEVICE unsigned find(int32_t column) const {
    unsigned slot = first_slot(column);
    for (int32_t held; (held = columns[slot]) != column && held != EMPTY;) slot = next_slot(slot);
    return slot;
  }

  DEVICE unsigned insert(int32_t column) {
    unsigned slot = first_slot(column);
    for (int probes = 1;; slot = next_slot(slot), probes++) {
      int32_t held = columns[slot];
      if (held == EMPTY) {
        if (LANES == 1)
          columns[slot] = column;
        else
          held = atomicCAS(columns + slot, EMPTY, column);
      }
      if (phase == COUNT_COLUMNS) found += held == EMPTY;
      if (held == EMPTY || held == column) return slot;
      if (phase == COUNT_COLUMNS && probes == most_probes) return found = CROWDED;
    }
  }

  DEVICE void add(int32_t column, scalar term) {
    unsigned slot = phase == SUM_VALUES ? find(column) : insert(column);
    if (has_values(phase) && (phase != SUM_VALUES || columns[slot] == column))
      sums[slot] = sums[slot] + term;
  }
};

template <typename number>
DEVICE number from_lane(number value, int lane, int lanes) {
  return __shfl_sync(ALL_LANES, value, lane, lanes);
}
template <typename real>
DEVICE complex<real> from_lane(complex<real> value, int lane, int lanes) {
  return {from_lane(value.re, lane, lanes), from_lane(value.im, lane, lanes)};
}

template <int LANES>
DEVICE unsigned votes_of_team(bool vote) {
  return __ballot_sync(ALL_LANES, vote) >> (lane_number() / LANES * LANES) &
         ALL_LANES >> (WARP - LANES);
}

/* A row of b, and its factor from a. */
template <typename scalar>
struct scaled_row {
  uint32_t begin = 0, end = 0;
  scalar factor = 0;

  DEVICE void load(const tier_arguments &a, int64_t entry, bool with_factor) {
    const int64_t *bounds = a.b.offsets + load_constant(a.a.indices + entry);
    begin = load_constant((const uint32_t *)bounds);
    end = load_constant((const uint32_t *)(bounds + 1));
    if (with_factor) factor = load_constant((const scalar *)a.a.values + entry);
  }
};

/* Every lane of the warp calls it. The first loads of several rows of b overlap. */
template <typename scalar, int LANES, product_phase phase>
DEVICE void add_rows(const tier_arguments &a, hash_table<scalar, LANES, phase> &table, int64_t k,
                     int left) {
  constexpr int AHEAD = 4, BATCH = MAXIMUM(LANES, AHEAD);
  constexpr bool sums = has_values(phase);
  const scalar *values = (const scalar *)a.b.values;
  int lane = threadIdx.x % LANES;
  for (; __any_sync(ALL_LANES, left > 0); k += BATCH, left -= BATCH) {
    scaled_row<scalar> own;
    if (LANES >= AHEAD && lane < left) own.load(a, k + lane, sums);
#pragma unroll 1
    for (int first = 0; first < BATCH && (!first || __any_sync(ALL_LANES, first < left));
         first += AHEAD) {
      scaled_row<scalar> rows[AHEAD];
      int32_t columns[AHEAD];
      scalar numbers[AHEAD];
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        if (LANES >= AHEAD) {
          rows[i].begin = from_lane(own.begin, first + i, LANES);
          rows[i].end = from_lane(own.end, first + i, LANES);
        } else if (i < left) {
          rows[i].load(a, k + i, sums);
        }
      }
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        bool held = (rows[i].begin += lane) < rows[i].end;
        columns[i] = held ? load_constant(a.b.indices + rows[i].begin) : EMPTY;
        numbers[i] = sums && held ? load_constant(values + rows[i].begin) : (scalar)0;
      }
      UNROLLED for (int i = 0; i < AHEAD; i++) {
        if (sums && LANES >= AHEAD) rows[i].factor = from_lane(own.factor, first + i, LANES);
        int32_t column = columns[i];
        scalar number = numbers[i];
#pragma unroll 1
        for (uint32_t j = rows[i].begin + LANES; column != EMPTY; j += LANES) {
          bool goes_on = j < rows[i].end && (phase != COUNT_COLUMNS || table.found < CROWDED);
          int32_t next_column = goes_on ? load_constant(a.b.indices + j) : EMPTY;
          scalar next_number = sums && goes_on ? load_constant(values + j) : (scalar)0;
          table.add(column, rows[i].factor * number);
          column = next_column;
          number = next_number;
        }
        __syncwarp();
      }
    }
    if (phase == COUNT_COLUMNS && votes_of_team<LANES>(table.found >= CROWDED)) left = 0;
  }
}

DEVICE void defer(const tier_arguments &a, int64_t row) {
  a.deferred.rows[atomicAdd(a.deferred.count, 1)] = (int32_t)row;
}

/* Every lane of the warp calls it. Moves each table's entries to its front. */
template <typename scalar, int LANES, product_phase phase>
DEVICE void close_gaps(const hash_table<scalar, LANES, phase> &table) {
  constexpr int TEAMS = WARP / LANES;
  int lane = threadIdx.x % LANES, length = 0;
  for (unsigned slot = lane * TEAMS; slot < table.size; slot += WARP) {
    int32_t column = table.columns[slot];
    scalar sum = has_values(phase) ? table.sums[slot] : (scalar)0;
    unsigned held = votes_of_team<LANES>(column != EMPTY);
    int place = (length + __popc(held & ((1U << lane) - 1))) * TEAMS;
    __syncwarp();
    if (column != EMPTY) table.columns[place] = column;
    if (column != EMPTY && has_values(phase)) table.sums[place] = sum;
    length += __popc(held);
  }
  __syncwarp();
}

/* Writes a thread's share of a row of c. In a new row, a column's place is the number of smaller
 * ones. */
template <int THREADS, typename scalar, int LANES, product_phase phase>
DEVICE void write_row(const tier_arguments &a, const hash_table<scalar, LANES, phase> &table,
                      int64_t start, int length) {
  constexpr int TEAMS = WARP / LANES;
  int32_t *indices = a.c.indices + start;
  scalar *values = (scalar *)a.c.values + start;
  for (int ours = threadIdx.x % THREADS; ours < length; ours += THREADS) {
    if (phase == SUM_VALUES) {
      values[ours] = table.sums[table.find(indices[ours])];
      continue;
    }
    int32_t column = table.columns[ours * TEAMS], place = 0;
#pragma unroll 4
    for (int other = 0; other < length; other++) place += table.columns[other * TEAMS] < column;
    indices[place] = column;
    if (has_values(phase)) values[place] = table.sums[ours * TEAMS];
  }
}

/* A row of the product. Its place in c is not known while it is counted. */
struct product_row {
  int64_t number, first, start = 0;
  int terms, length = 0; /* the entries of a from `first`, and of c from `start` */

  DEVICE product_row(const tier_arguments &a, int64_t i, product_phase phase)
      : number(row_given(a, i)) {
    const int64_t *bounds = a.a.offsets + bodies<float>::mapped_row(&a.c, number);
    first = bounds[0];
    terms = (int)(bounds[1] - first);
    if (phase == COUNT_COLUMNS) return;
    start = a.c.offsets[number];
    length = (int)(a.c.offsets[number + 1] - start);
  }
};

template <typename scalar, int LANES, product_phase phase>
__global__ void __launch_bounds__(BLOCK,
                                  blocks_for<scalar>(sizeof(scalar) > 4 || LANES < 4 ? 1024 : 1536))
    hash_rows(const __grid_constant__ tier_arguments a) {
  extern __shared__ __align__(16) char shared[];
  constexpr int TEAMS = WARP / LANES;
  unsigned size = a.slots * TEAMS, own = threadIdx.x / WARP * size + lane_number() / LANES;
  unsigned sum_count = has_values(phase) ? blockDim.x / WARP * size : 0;
  hash_table<scalar, LANES, phase> table = {(int32_t *)((scalar *)shared + sum_count) + own,
                                            (scalar *)shared + own, size,
                                            MINIMUM(a.slots, MOST_PROBES)};
  int lane = threadIdx.x % LANES;
  for (int64_t i = thread_number() / LANES, count = rows_given(a); __any_sync(ALL_LANES, i < count);
       i += thread_count() / LANES) {
    product_row row(a, MINIMUM(i, count - 1), phase);
    bool fits = row.length <= capacity_of(a.slots) && row.terms <= a.longest;
    if (i >= count || !fits) row.terms = row.length = 0;
    for (unsigned slot = lane * TEAMS; slot < size; slot += WARP) {
      table.columns[slot] = EMPTY;
      if (has_values(phase)) table.sums[slot] = 0;
    }
    table.found = 0;
    __syncwarp();
    for (int k = lane; phase == SUM_VALUES && k < row.length; k += LANES)
      table.insert(a.c.indices[row.start + k]);
    __syncwarp();
    add_rows(a, table, row.first, row.terms);
    if (phase == COUNT_COLUMNS) {
      UNROLLED for (int distance = LANES / 2; distance; distance /= 2) table.found +=
          from_partner(table.found, distance);
      fits &= table.found < CROWDED;
      if (i < count && fits && !lane) a.c.offsets[row.number] = table.found;
    } else {
      if (phase != SUM_VALUES) close_gaps(table);
      write_row<LANES>(a, table, row.start, row.length);
    }
    if (i < count && !fits && !lane) defer(a, row.number);
    __syncwarp();
  }
}

/* A block takes a row. Its warps share the columns of one table, but each adds its stretch of a's
 * row to sums of its own, which are then added in order. */
template <typename scalar, product_phase phase>
__global__ void __launch_bounds__(BLOCK) hash_long_rows(const __grid_constant__ tier_arguments a) {
  __shared__ __align__(16) char shared[SHARED_BYTES];
  __shared__ int found;
  int warp = (int)threadIdx.x / WARP;
  for (int64_t i = blockIdx.x, count = rows_given(a); i < count; i += gridDim.x) {
    product_row row(a, i, phase);
    if (row.length > capacity_of(MOST_SLOTS)) {
      if (threadIdx.x == 0) defer(a, row.number);
      continue;
    }
    int slots = phase == COUNT_COLUMNS ? 2 * MOST_SLOTS
                                       : power_of_two_for(2 * row.length, WARP, MOST_SLOTS);
    int warps = has_values(phase)
                    ? min((SHARED_BYTES / slots - 4) / (int)sizeof(scalar), BLOCK / WARP)
                    : BLOCK / WARP;
    if (has_values(phase) && row.terms <= a.longest)
      warps = 1; /* in the order that a team would take */
    scalar *sums = (scalar *)((int32_t *)shared + slots);
    hash_table<scalar, WARP, phase> table = {(int32_t *)shared, sums + warp * slots,
                                             (unsigned)slots, a.deferred.rows ? MOST_PROBES : 0, 0};
    for (int slot = (int)threadIdx.x; slot < slots; slot += BLOCK) table.columns[slot] = EMPTY;
    for (int k = (int)threadIdx.x; has_values(phase) && k < warps * slots; k += BLOCK) sums[k] = 0;
    if (threadIdx.x == 0) found = 0;
    __syncthreads();
    for (int k = (int)threadIdx.x; phase == SUM_VALUES && k < row.length; k += BLOCK)
      table.insert(a.c.indices[row.start + k]);
    __syncthreads();
    int64_t share = DIVIDE_UP((int64_t)row.terms, warps), before = warp * share;
    if (before < row.terms)
      add_rows(a, table, row.first + before, (int)MINIMUM(share, row.terms - before));
    if (phase == COUNT_COLUMNS && table.found) atomicAdd(&found, table.found);
    __syncthreads();
    for (int slot = (int)threadIdx.x; has_values(phase) && slot < slots; slot += BLOCK)
      for (int other = 1; other < warps; other++)
        sums[slot] = sums[slot] + sums[other * slots + slot];
    table.sums = sums;
    __syncthreads();
    if (phase != COUNT_COLUMNS && phase != SUM_VALUES && warp == 0) close_gaps(table);
    __syncthreads();
    write_row<BLOCK>(a, table, row.start, row.length);
    if (phase == COUNT_COLUMNS && threadIdx.x == 0) {
      if (found < CROWDED)
        a.c.offsets[row.number] = found;
      else
        defer(a, row.number);
    }
    __syncthreads();
  }
}

constexpr int MOST_WORDS = 31; /* of the bitmap, for each thread; odd, so they meet other banks */

/* Marks the row's columns in [low, low + span), and lowers `next` to the first beyond. */
DEVICE void mark_window(const tier_arguments &a, int64_t row, int32_t low, int32_t span,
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
__global__ void __launch_bounds__(BLOCK) mark_rows(const __grid_constant__ tier_arguments a) {
  bool lists = a.phase != COUNT_COLUMNS;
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
      for (int word = 0; lists && word < words; word++)
        for (unsigned bits = ours[word]; bits; bits &= bits - 1)
          a.c.indices[a.c.offsets[row] + length + before++] =
              low + (threadIdx.x * words + word) * 32 + __ffs(bits) - 1;
      length += total;
      low = next;
      __syncthreads();
    }
    if (!lists && threadIdx.x == 0) a.c.offsets[row] = length;
  }
}

/* A block takes a row, and sums it where it lies. */
template <typename scalar>
__global__ void __launch_bounds__(BLOCK) sum_in_place(const __grid_constant__ tier_arguments a) {
  scalar *sums = (scalar *)a.c.values;
  for (int64_t i = blockIdx.x, count = rows_given(a); i < count; i += gridDim.x) {
    int64_t row = row_given(a, i), begin = a.c.offsets[row], end = a.c.offsets[row + 1];
    const int64_t *bounds = a.a.offsets + bodies<scalar>::mapped_row(&a.c, row);
    for (int64_t place = begin + threadIdx.x; place < end; place += BLOCK) sums[place] = 0;
    for (int64_t k = bounds[0]; k < bounds[1]; k++) {
      const int64_t *ends = a.b.offsets + a.a.indices[k];
      __syncthreads();
      for (int64_t j = ends[0] + threadIdx.x; j < ends[1]; j += BLOCK) {
        int64_t place = bodies<scalar>::find_32(a.c.indices, begin, end, a.b.indices[j]);
        if (place >= 0)
          sums[place] =
              sums[place] + bodies<scalar>::value_at(&a.a, k) * bodies<scalar>::value_at(&a.b, j);
      }
    }
  }
}

using tier_kernel = void (*)(tier_arguments);

template <typename scalar, product_phase phase, int LANES = 1>
static tier_kernel kernel_with(int lanes) {
  if (lanes == BLOCK) return hash_long_rows<scalar, phase>;
  if constexpr (LANES < WARP)
    if (lanes > LANES) return kernel_with<scalar, phase, 2 * LANES>(lanes);
  return hash_rows<scalar, LANES, phase>;
}

static tier_kernel kernel_for(const multiply_rows_arguments &product, int lanes) {
  if (product.phase == COUNT_COLUMNS) return kernel_with<float, COUNT_COLUMNS>(lanes);
  if (product.phase == LIST_COLUMNS) return kernel_with<float, LIST_COLUMNS>(lanes);
  tier_kernel kernel = nullptr;
  with_type(product.type, [&](auto zero) {
    kernel = product.phase == FILL_ROWS ? kernel_with<decltype(zero), FILL_ROWS>(lanes)
                                        : kernel_with<decltype(zero), SUM_VALUES>(lanes);
  });
  return kernel;
}

struct tier {
  int lanes, slots;
};

/* A warp waits for its longest run of probes, so tables are mostly empty. But a lane gets few
 * slots, which leaves room for many warps. Lone lanes are best where the rows of b are short. */
static tier first_tier(const backend_stream *stream, const multiply_rows_arguments &product) {
  double of_a = csr_mean_length(&product.a), of_b = csr_mean_length(&product.b),
         terms = of_a * of_b;
  int lanes = power_of_two_for(1024.0 * stream->width / (double)product.c.rows, 1, WARP);
  if (product.phase == COUNT_COLUMNS) {
    if (of_b > 4.5 || terms > 150)
      lanes = power_of_two_for(fmin(of_b / 2.2, terms / 8), MAXIMUM(lanes, 4), WARP);
    return {lanes, lanes == 1 && terms > 40 ? 64 : 32 * lanes};
  }
  double of_c = csr_mean_length(&product.c);
  int slots = of_c <= 10 ? 16 : power_of_two_for(3.5 * of_c, 16, MOST_SLOTS);
  if (4 * of_c <= MOST_SLOTS)
    slots = MINIMUM(slots, MOST_SLOTS / 2); /* the largest leave few warps */
  if (product.phase == SUM_VALUES && of_a > 18) lanes = MAXIMUM(lanes, 4);
  lanes = power_of_two_for(slots / 16.0, lanes, WARP);
  return {lanes, MAXIMUM(slots, (product.phase == SUM_VALUES ? 8 : 16) * lanes)};
}

/* A tier takes the rows that the one before it has deferred. */
static void enter_tier(tier_arguments &a, int32_t *scratch, int number, bool defers) {
  a.given = a.deferred;
  a.deferred = defers
                   ? row_list{scratch + number, scratch + PRODUCT_COUNTERS + number % 2 * a.c.rows}
                   : row_list{};
}

static void launch_teams(backend_stream *stream, const multiply_rows_arguments &product,
                         tier_arguments a, tier shape) {
  int table_bytes =
      shape.slots * (int)(sizeof(int32_t) + (has_values(a.phase) ? type_size(product.type) : 0));
  int lanes = power_of_two_for(table_bytes * WARP / (double)SHARED_BYTES, shape.lanes, WARP),
      threads = BLOCK;
  while (threads > WARP && threads / lanes * table_bytes > SHARED_BYTES / 2) threads /= 2;
  a.slots = shape.slots;
  launch(stream, kernel_for(product, lanes),
         {DIVIDE_UP(a.c.rows * lanes, threads), a.given.rows != nullptr, threads,
          (size_t)(threads / lanes * table_bytes)},
         a);
}

void spgpu_multiply_rows(backend_stream *stream, const multiply_rows_arguments *given) {
  const multiply_rows_arguments &product = *given;
  if (!product.c.rows) return;
  tier_arguments a = {product.phase, product.a, product.b, product.c};
  if (a.b.entries <= INT32_MAX) { /* as tables take it to be */
    int64_t columns = a.phase == COUNT_COLUMNS ? a.b.columns : a.c.columns;
    bool has_teams = a.c.rows > 16 * stream->width,
         may_overflow = columns > capacity_of(MOST_SLOTS);
    /* One step of a team takes as long as the whole GPU does over 30,000 terms. */
    double terms = (double)a.a.entries * csr_mean_length(&a.b);
    if (has_teams) a.longest = (int)fmin(96 + terms / 3e5, INT32_MAX);
    if (has_teams || may_overflow)
      note(stream, cudaMemsetAsync(product.scratch, 0, PRODUCT_COUNTERS * sizeof *product.scratch,
                                   (cudaStream_t)stream->native));
    int number = 0;
    for (tier shape = first_tier(stream, product); has_teams && number < 2;
         shape = {4 * shape.lanes, 4 * shape.slots}) {
      enter_tier(a, product.scratch, number++, true);
      launch_teams(stream, product, a, {MINIMUM(shape.lanes, WARP), shape.slots});
      if (shape.lanes == WARP) break;
    }
    enter_tier(a, product.scratch, number, may_overflow);
    launch(stream, kernel_for(product, BLOCK), {a.c.rows, true}, a);
    if (!may_overflow) return;
    a.given = a.deferred;
  }
  a.width = power_of_two_for(csr_mean_length(&a.b) / 4, 1, WARP);
  if (a.phase != SUM_VALUES) launch(stream, mark_rows, {a.c.rows, true}, a);
  if (has_values(a.phase))
    with_type(product.type, [&](auto zero) {
      launch(stream, sum_in_place<decltype(zero)>, {a.c.rows, true}, a);
    });
}
