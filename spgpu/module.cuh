/* DEFINE_MODULE turns a module's list of kernels into the GPU's table for it. The includer defines
 * MODULE_BODIES as the file of its bodies. */
#pragma once

#include "spgpu/map.cuh"

namespace {
template <typename scalar>
struct module_bodies {
#include "spgpu/members.cuh"

#include MODULE_BODIES
};
} // namespace

/* Where each thread walks a row of CSR, fewer threads are faster: their lines then stay in L1. */
template <typename arguments>
struct walks_rows : std::false_type {};
#define WALKS_ROWS(name)                                                                           \
  template <>                                                                                      \
  struct walks_rows<name##_arguments> : std::true_type {};

/* A step with few threads may have long ones, so its warps spread over the multiprocessors. */
template <typename arguments>
static grid step_grid(const backend_stream *stream, int64_t count) {
  int threads = count < (int64_t)BLOCK * stream->width ? WARP : BLOCK;
  int64_t blocks = DIVIDE_UP(count, threads), walking = 3 * BLOCK / threads * stream->width;
  return {walks_rows<arguments>::value ? MINIMUM(blocks, walking) : blocks, false, threads};
}

/* One thread for each index. */
#define STEP_KERNEL(name)                                                                          \
  template <typename scalar>                                                                       \
  __global__ void __launch_bounds__(BLOCK)                                                         \
      name##_step(const __grid_constant__ name##_arguments a) {                                    \
    for (int64_t i = thread_number(); i < a.count; i += thread_count())                            \
      module_bodies<scalar>::name(&a, i);                                                          \
  }

#define TEAM_KERNEL(name)                                                                          \
  template <typename scalar>                                                                       \
  __global__ void __launch_bounds__(BLOCK)                                                         \
      name##_step(const __grid_constant__ name##_arguments a) {                                    \
    int bits = __ffs(a.lanes) - 1;                                                                 \
    for (int64_t i = thread_number() >> bits; i < a.count; i += thread_count() >> bits)            \
      module_bodies<scalar>::name(&a, i, {(int)threadIdx.x & (a.lanes - 1), a.lanes});             \
  }

#define TYPED_LAUNCHER(name, threads)                                                              \
  static void spgpu_##name(backend_stream *stream, const name##_arguments *a) {                    \
    if (a->count)                                                                                  \
      with_type(a->type, [&](auto zero) {                                                          \
        launch(stream, name##_step<decltype(zero)>, step_grid<name##_arguments>(stream, threads),  \
               *a);                                                                                \
      });                                                                                          \
  }

#define UNTYPED_LAUNCHER(name, threads)                                                            \
  static void spgpu_##name(backend_stream *stream, const name##_arguments *a) {                    \
    if (a->count)                                                                                  \
      launch(stream, name##_step<float>, step_grid<name##_arguments>(stream, threads), *a);        \
  }

#define DEFINE_STEP(name) STEP_KERNEL(name) TYPED_LAUNCHER(name, a->count)
#define DEFINE_UNTYPED_STEP(name) STEP_KERNEL(name) UNTYPED_LAUNCHER(name, a->count)
#define DEFINE_TEAM_STEP(name) TEAM_KERNEL(name) TYPED_LAUNCHER(name, a->count * a->lanes)
#define DEFINE_UNTYPED_TEAM_STEP(name) TEAM_KERNEL(name) UNTYPED_LAUNCHER(name, a->count * a->lanes)

#define DEFINE_NATIVE(name) void spgpu_##name(backend_stream *, const name##_arguments *);
#define DEFINE_UNTYPED_NATIVE DEFINE_NATIVE

#define DEFINE_MAP_WITH_HOOKS(name, hooks, sum_count, kind)                                        \
  struct name##_map {                                                                              \
    static constexpr int reads = MAP_READS(name), writes = MAP_WRITES(name), sums = sum_count;     \
    static constexpr reduction reduces = kind;                                                     \
    template <typename scalar>                                                                     \
    static DEVICE void before(const map_arguments *a, int column, wide_of<scalar> *c) {            \
      module_bodies<scalar>::hooks##_before(a, column, c);                                         \
    }                                                                                              \
    template <typename scalar>                                                                     \
    static DEVICE void body(scalar *v, const wide_of<scalar> *c, wide_of<scalar> *s) {             \
      module_bodies<scalar>::map_##name(v, c, s);                                                  \
    }                                                                                              \
    template <typename scalar>                                                                     \
    static DEVICE void after(const map_arguments *a, int column) {                                 \
      module_bodies<scalar>::hooks##_after(a, column);                                             \
    }                                                                                              \
  };                                                                                               \
  static void spgpu_##name(backend_stream *stream, const map_arguments *a) {                       \
    with_type(a->type, [&](auto zero) { launch_map<name##_map, decltype(zero)>(stream, *a); });    \
  }
#define DEFINE_MAP(name, ...) DEFINE_MAP_WITH_HOOKS(name, plain_map, __VA_ARGS__)
#define DEFINE_HOOKED_MAP(name, ...) DEFINE_MAP_WITH_HOOKS(name, name, __VA_ARGS__)

#define DEFINE_KERNEL(kind, ...) DEFINE_##kind(__VA_ARGS__)
#define GPU_FUNCTION(name, arguments) spgpu_##name,
#define TABLE_ENTRY(...) WITH_SIGNATURE(GPU_FUNCTION, __VA_ARGS__)

#define DEFINE_MODULE(module, LIST)                                                                \
  LIST(DEFINE_KERNEL)                                                                              \
  const module##_kernels spgpu_##module##_kernels = {LIST(TABLE_ENTRY)};
