/* Orders the rows of tiles, and lists the columns that they stage. A block takes a tile, and finds
 * its distinct columns with a hash table. */
#include "common/matrix/conversion.h"
#include "spgpu/grid.cuh"

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

constexpr int32_t EMPTY = -1;
/* Each thread may add one more column after the list is full. */
constexpr int MOST_SLOTS = 22 * TILE_ROWS;
static_assert(MOST_SLOTS > LONGEST_TILE_LIST + TILE_ROWS);

template <int keys, typename payload = cub::NullType>
using block_sort = cub::BlockRadixSort<uint32_t, TILE_ROWS, keys, payload>;
using block_scan = cub::BlockScan<int, TILE_ROWS>;

/* Returns how many it has found, which may be over `room`. */
DEVICE int hash_columns(const arrange_tiles_arguments &a, int32_t *table, unsigned slots) {
  __shared__ int found;
  for (unsigned slot = threadIdx.x; slot < slots; slot += TILE_ROWS) table[slot] = EMPTY;
  if (threadIdx.x == 0) found = 0;
  __syncthreads();
  for (int i = (int)threadIdx.x / a.lanes; i < TILE_ROWS; i += TILE_ROWS / a.lanes) {
    int64_t row = (int64_t)blockIdx.x * TILE_ROWS + i;
    int length = (int)bodies<float>::sliced_length(&a.matrix, row, a.limit);
    const int32_t *columns = a.matrix.indices + (length ? a.matrix.offsets[row] : 0);
    for (int k = (int)threadIdx.x & (a.lanes - 1); k < length; k += a.lanes) {
      int32_t column = load_constant(columns + k);
      if ((unsigned)column / TILE_ROWS == blockIdx.x || *(volatile int *)&found > a.room) continue;
      for (unsigned slot = __umulhi(column * 0x9e3779b1U, slots);;
           slot = slot + 1 < slots ? slot + 1 : 0) {
        int32_t held = ((volatile int32_t *)table)[slot];
        if (held == EMPTY) held = atomicCAS(table + slot, EMPTY, column);
        if (held == EMPTY) atomicAdd(&found, 1);
        if (held == EMPTY || held == column) break;
      }
    }
  }
  __syncthreads();
  return found;
}

DEVICE int bits_of(int64_t largest) { return 64 - __clzll(largest); }

__global__ void __launch_bounds__(TILE_ROWS)
    order_and_count(const __grid_constant__ arrange_tiles_arguments a) {
  __shared__ union {
    int32_t table[MOST_SLOTS];
    block_sort<1, uint16_t>::TempStorage sorting;
  } shared;
  int64_t first = (int64_t)blockIdx.x * TILE_ROWS, row = first + threadIdx.x;
  int64_t entries =
      a.matrix.offsets[MINIMUM(first + TILE_ROWS, a.matrix.rows)] - a.matrix.offsets[first];
  int64_t limit = MINIMUM(a.limit, INT32_MAX);
  uint32_t keys[] = {(uint32_t)(limit - bodies<float>::sliced_length(&a.matrix, row, limit))};
  uint16_t rows[] = {(uint16_t)threadIdx.x};
  int found =
      hash_columns(a, shared.table, (unsigned)MINIMUM(entries + entries / 4 + 1, MOST_SLOTS));
  if (threadIdx.x == 0) a.layout.list_starts[blockIdx.x] = MINIMUM(found, a.room + 1);
  block_sort<1, uint16_t>(shared.sorting).Sort(keys, rows, 0, bits_of(limit));
  a.layout.order[row] = rows[0];
}

template <int each>
DEVICE void sort_list(int32_t *list, int length, int bits, void *storage) {
  uint32_t keys[each];
  UNROLLED for (int k = 0; k < each; k++) {
    int i = k * TILE_ROWS + (int)threadIdx.x;
    keys[k] = i < length ? load_fresh(list + i) : UINT32_MAX;
  }
  block_sort<each>(*(typename block_sort<each>::TempStorage *)storage)
      .SortBlockedToStriped(keys, 0, bits);
  UNROLLED for (int k = 0; k < each; k++) {
    int i = k * TILE_ROWS + (int)threadIdx.x;
    if (i < length) list[i] = (int32_t)keys[k];
  }
}

__global__ void __launch_bounds__(TILE_ROWS, 2)
    list_columns(const __grid_constant__ arrange_tiles_arguments a) {
  constexpr int most_each = LONGEST_TILE_LIST / TILE_ROWS;
  __shared__ block_scan::TempStorage scanning;
  __shared__ union {
    int32_t table[MOST_SLOTS - TILE_ROWS];
    block_sort<most_each>::TempStorage sorting;
  } shared;
  const int64_t *bounds = a.layout.list_starts + blockIdx.x;
  int32_t *list = a.layout.lists + bounds[0];
  int length = (int)(bounds[1] - bounds[0]), place = 0;
  if (!length || length > a.room) return;
  int slots = MINIMUM(3 * length, LENGTH_OF(shared.table)), bits = bits_of(a.matrix.columns);
  hash_columns(a, shared.table, slots);
  for (int slot = (int)threadIdx.x; slot < slots; slot += TILE_ROWS)
    place += shared.table[slot] != EMPTY;
  block_scan(scanning).ExclusiveSum(place, place);
  for (int slot = (int)threadIdx.x; slot < slots; slot += TILE_ROWS)
    if (shared.table[slot] != EMPTY) list[place++] = shared.table[slot];
  __syncthreads();
  if (length <= 2 * TILE_ROWS)
    sort_list<2>(list, length, bits, &shared);
  else if (length <= 6 * TILE_ROWS)
    sort_list<6>(list, length, bits, &shared);
  else
    sort_list<most_each>(list, length, bits, &shared);
}

void spgpu_arrange_tiles(backend_stream *stream, const arrange_tiles_arguments *a) {
  if (a->layout.count)
    launch(stream, a->layout.lists ? list_columns : order_and_count,
           {a->layout.count / TILE_SLICES, false, TILE_ROWS}, *a);
}
