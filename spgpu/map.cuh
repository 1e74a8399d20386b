/* The maps of common/maps.h, by loads and stores of 16 bytes wherever the vectors allow them. */
#pragma once

#include "spgpu/grid.cuh"

constexpr int PACK_BYTES = 16;

template <typename scalar, int size, size_t alignment>
struct alignas(alignment) pack {
  scalar entries[size];
};

/* Takes the packs from `begin` to below `end`, in turns with the other threads. */
template <typename map, typename scalar, int size, size_t alignment, int depth>
DEVICE void map_packs(const map_arguments &a, int64_t begin, int64_t end, const wide_of<scalar> *c,
                      wide_of<scalar> *sums) {
  using packed = pack<scalar, size, alignment>;
  auto vector = [&](int k) {
    return (packed *)((scalar *)a.vectors[k] + blockIdx.y * a.strides[k]);
  };
  for (int64_t first = begin + (int64_t)blockIdx.x * BLOCK * depth + threadIdx.x; first < end;
       first += (int64_t)gridDim.x * BLOCK * depth) {
    packed packs[depth][MAP_VECTORS];
    UNROLLED for (int turn = 0; turn < depth; turn++) {
      UNROLLED for (int k = 0; k < MAP_VECTORS; k++) {
        UNROLLED for (int i = 0; i < size; i++) packs[turn][k].entries[i] = 1;
        if (map::reads >> k & 1 && a.vectors[k] && first + turn * BLOCK < end)
          packs[turn][k] = vector(k)[first + turn * BLOCK];
      }
    }
    UNROLLED for (int turn = 0; turn < depth; turn++) {
      if (first + turn * BLOCK >= end) break;
      UNROLLED for (int i = 0; i < size; i++) {
        scalar v[MAP_VECTORS];
        wide_of<scalar> s[MAP_GROUP];
        UNROLLED for (int k = 0; k < MAP_VECTORS; k++) v[k] = packs[turn][k].entries[i];
        map::body(v, c, s);
        UNROLLED for (int k = 0; k < MAP_VECTORS; k++) packs[turn][k].entries[i] = v[k];
        UNROLLED for (int k = 0; k < map::sums; k++) sums[k] =
            bodies<scalar>::reduce(map::reduces, sums[k], s[k]);
      }
      UNROLLED for (int k = 0; k < MAP_VECTORS; k++) {
        if (map::writes >> k & 1) vector(k)[first + turn * BLOCK] = packs[turn][k];
      }
    }
  }
}

struct map_launch {
  map_arguments arguments;
  int64_t packs; /* whole and aligned ones; the rest of the entries go one by one */
};

template <typename map, typename scalar, int depth>
__global__ void __launch_bounds__(BLOCK) map_kernel(const __grid_constant__ map_launch launched) {
  const map_arguments &a = launched.arguments;
  int column = (int)blockIdx.y;
  if (IS_SKIPPED(a.skip, column)) return;
  constexpr int size = PACK_BYTES / sizeof(scalar);
  wide_of<scalar> c[MAP_GROUP], sums[MAXIMUM(map::sums, 1)];
  bodies<scalar>::load_coefficients(&a, column, c);
  map::template before<scalar>(&a, column, c);
  for (auto &sum : sums) sum = 0;
  map_packs<map, scalar, size, PACK_BYTES, depth>(a, 0, launched.packs, c, sums);
  map_packs<map, scalar, 1, alignof(scalar), 1>(a, launched.packs * size, a.count, c, sums);
  if constexpr (map::sums > 0) {
    if (!reduce_grid<scalar, map::reduces>(sums, a.workspace)) return;
    UNROLLED for (int k = 0; k < map::sums; k++) {
      if (k < a.sum_count) bodies<scalar>::store_sum(&a, column, k, sums[k]);
    }
    map::template after<scalar>(&a, column);
  }
}

template <typename map, typename scalar>
static void launch_map(backend_stream *stream, const map_arguments &a) {
  constexpr int size = PACK_BYTES / sizeof(scalar);
  uintptr_t addresses = 0;
  for (int k = 0; k < MAP_VECTORS; k++)
    addresses |= (uintptr_t)a.vectors[k] | (a.columns > 1 ? a.strides[k] * sizeof(scalar) : 0);
  int64_t packs = addresses % PACK_BYTES ? 0 : a.count / size;
  /* A map that only reads a vector or two needs more loads in flight from each thread. */
  constexpr int depth = !map::writes && map::reads <= 0x3 ? 4 : 1;
  launch(stream, map_kernel<map, scalar, depth>,
         {DIVIDE_UP(a.count, BLOCK * size * depth), map::sums > 0, BLOCK, 0, a.columns},
         map_launch{a, packs});
}
