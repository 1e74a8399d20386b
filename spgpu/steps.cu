/* One thread for each index of a step. */
#include "spgpu/grid.cuh"

#define DEFINE_STEP(name)                                                                          \
  template <typename scalar>                                                                       \
  __global__ void __launch_bounds__(BLOCK)                                                         \
      name##_step(const __grid_constant__ name##_arguments a) {                                    \
    for (int64_t i = thread_number(); i < a.count; i += thread_count())                            \
      bodies<scalar>::name(&a, i);                                                                 \
  }                                                                                                \
  void spgpu_##name(backend_stream *stream, const name##_arguments *a) {                           \
    if (a->count)                                                                                  \
      with_type(a->type, [&](auto zero) {                                                          \
        launch(stream, name##_step<decltype(zero)>, step_grid(stream, *a), *a);                    \
      });                                                                                          \
  }

/* Where each thread walks a row of CSR, fewer threads are faster: their lines then stay in L1. */
template <typename arguments, typename... listed>
constexpr bool is_among = (std::is_same_v<arguments, listed> || ...);
template <typename arguments>
constexpr bool walks_rows =
    is_among<arguments, fill_slices_arguments, fill_diagonals_arguments, check_mirrors_arguments,
             measure_rows_arguments, combine_rows_arguments, reduce_rows_arguments,
             filter_rows_arguments, survey_couplings_arguments, compensated_residual_arguments>;

/* A step with few indices may have long ones, so its warps spread over the multiprocessors. */
template <typename arguments>
static grid step_grid(const backend_stream *stream, const arguments &a) {
  int threads = a.count < (int64_t)BLOCK * stream->width ? WARP : BLOCK;
  int64_t blocks = DIVIDE_UP(a.count, threads), walking = 3 * BLOCK / threads * stream->width;
  return {walks_rows<arguments> ? MINIMUM(blocks, walking) : blocks, false, threads};
}

STEPS(DEFINE_STEP)
