/* Launches, loads and repeatable reductions. */
#pragma once

#include "spgpu/outcome.h"
#include "spgpu/scalar.cuh"

constexpr int WARP = 32, BLOCK = 256;
constexpr unsigned ALL_LANES = ~0U;

/* For __launch_bounds__: the blocks that hold this many threads on a multiprocessor, which sets the
 * registers that each may use. Complex numbers get twice as many. */
template <typename scalar>
constexpr int blocks_for(int threads) {
#if __CUDA_ARCH__ == 750
  threads = MINIMUM(threads, 1024); /* all that it holds */
#endif
  return threads / BLOCK / (std::is_floating_point_v<scalar> ? 1 : 2);
}

/* The least power of two that reaches `wanted`, within bounds. */
__host__ DEVICE int power_of_two_for(double wanted, int least, int most) {
  while (least < wanted && least < most) least *= 2;
  return least;
}

inline void note(backend_stream *stream, cudaError_t code) {
  stream_note(stream, cuda_outcome(code));
}

/* The most that a kernel may ask for. */
inline int shared_bytes_of_a_block(backend_stream *stream) {
  int device = 0, bytes = 0;
  note(stream, cudaGetDevice(&device));
  note(stream, cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  return bytes;
}

/* Kernels loop over their work, so any number of blocks is right. One that reduces runs as one
 * resident wave, which keeps its parts few. */
struct grid {
  int64_t blocks;
  bool resident = false;
  int threads = BLOCK;
  size_t shared_bytes = 0;
  int columns = 1;
};

template <typename arguments>
void launch(backend_stream *stream, void (*kernel)(arguments), grid shape, const arguments &a) {
  int64_t blocks = MINIMUM(shape.blocks, 1 << 30);
  if (shape.resident && blocks > stream->width / shape.columns) {
    int each = 1;
    note(stream, cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, shape.threads,
                                                               shape.shared_bytes));
    blocks = MINIMUM(blocks, each * stream->width / shape.columns);
  }
  void *parameters[] = {const_cast<arguments *>(&a)};
  note(stream, cudaLaunchKernel(kernel, dim3(MAXIMUM(blocks, 1), shape.columns), shape.threads,
                                parameters, shape.shared_bytes, (cudaStream_t)stream->native));
}

DEVICE int64_t thread_number() { return (int64_t)blockIdx.x * blockDim.x + threadIdx.x; }
DEVICE int64_t thread_count() { return (int64_t)gridDim.x * blockDim.x; }
DEVICE int lane_number() { return (int)(threadIdx.x % WARP); }

/* Defines a function on real numbers for complex ones too. */
#define BY_PARTS(name)                                                                             \
  template <typename real>                                                                         \
  DEVICE complex<real> name(const complex<real> *address) {                                        \
    return {name(&address->re), name(&address->im)};                                               \
  }

/* For what is read once, so that it does not push x out of the caches. */
template <typename item>
DEVICE item load_once(const item *address) {
  return __ldcs(address);
}
BY_PARTS(load_once)
/* For what no thread of the kernel writes. */
template <typename item>
DEVICE item load_constant(const item *address) {
  return __ldg(address);
}
BY_PARTS(load_constant)
/* For what another block wrote. */
template <typename item>
DEVICE item load_fresh(const item *address) {
  return __ldcg(address);
}
BY_PARTS(load_fresh)

template <typename real>
DEVICE real from_partner(real number, int distance) {
  return __shfl_xor_sync(ALL_LANES, number, distance);
}
template <typename real>
DEVICE complex<real> from_partner(complex<real> number, int distance) {
  return {from_partner(number.re, distance), from_partner(number.im, distance)};
}

/* Leaves the block's sums in its first thread. */
template <typename scalar, reduction kind, int count>
DEVICE void reduce_block(wide_of<scalar> (&sums)[count]) {
  __shared__ wide_of<scalar> of_warps[count][WARP];
  auto reduce_warp = [](wide_of<scalar> sum) {
    UNROLLED for (int distance = WARP / 2; distance; distance /= 2) sum =
        bodies<scalar>::reduce(kind, sum, from_partner(sum, distance));
    return sum;
  };
  UNROLLED for (int k = 0; k < count; k++) {
    sums[k] = reduce_warp(sums[k]);
    if (lane_number() == 0) of_warps[k][threadIdx.x / WARP] = sums[k];
  }
  __syncthreads();
  if (threadIdx.x >= WARP) return;
  UNROLLED for (int k = 0; k < count; k++) sums[k] =
      reduce_warp(threadIdx.x < blockDim.x / WARP ? of_warps[k][threadIdx.x] : 0);
}

/* The last block to finish adds the blocks' parts, in a fixed order. True in its first thread,
 * which then holds the sums over its row of the grid. */
template <typename scalar, reduction kind, int count>
DEVICE bool reduce_grid(wide_of<scalar> (&sums)[count], void *workspace) {
  reduce_block<scalar, kind>(sums);
  if (gridDim.x == 1) return threadIdx.x == 0;
  static_assert(MAP_COLUMNS * sizeof(unsigned) <= WORKSPACE_COUNTER_BYTES);
  unsigned *finished = (unsigned *)workspace + blockIdx.y;
  auto *parts = (wide_of<scalar> *)((unsigned *)workspace + MAP_COLUMNS) +
                (size_t)blockIdx.y * gridDim.x * count;
  bool last = false;
  if (threadIdx.x == 0) {
    UNROLLED for (int k = 0; k < count; k++) parts[k * gridDim.x + blockIdx.x] = sums[k];
    __threadfence();
    last = atomicInc(finished, gridDim.x - 1) == gridDim.x - 1; /* which wraps back to zero */
    if (last) __threadfence();
  }
  if (!__syncthreads_or(last)) return false;
  UNROLLED for (int k = 0; k < count; k++) sums[k] = 0;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x)
    UNROLLED for (int k = 0; k < count; k++) sums[k] =
        bodies<scalar>::reduce(kind, sums[k], load_fresh(parts + k * gridDim.x + block));
  reduce_block<scalar, kind>(sums);
  return threadIdx.x == 0;
}

DEVICE bool is_skipped(const int *skip) { return skip && *skip; }

/* Ends a product. Every thread of the grid calls it. */
template <typename scalar>
DEVICE void reduce_dot(const product &product, wide_of<scalar> dot) {
  wide_of<scalar> sums[] = {dot};
  if (product.w && reduce_grid<scalar, ADD>(sums, product.workspace))
    bodies<scalar>::finish_dot(&product, sums[0]);
}
