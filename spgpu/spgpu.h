/* Our CUDA kernels. They know streams and arrays, and nothing of MPI or of Spargo's objects. */
#ifndef SPARGO_SPGPU_H
#define SPARGO_SPGPU_H

#include "common/kernels.h"

#ifdef __cplusplus
extern "C" {
#endif

#define DECLARE(module) extern const struct module##_kernels spgpu_##module##_kernels;
MODULES(DECLARE)
#undef DECLARE

int64_t spgpu_scratch_bytes(int64_t count);
struct cost_model spgpu_cost_model(struct backend_stream *stream);

#ifdef __cplusplus
}
#endif

#endif
