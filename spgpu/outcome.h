/* What a code of the CUDA runtime means to Spargo, for the kernels and for the plugin. */
#ifndef SPARGO_SPGPU_OUTCOME_H
#define SPARGO_SPGPU_OUTCOME_H

#include "common/types.h"

#include <cuda_runtime_api.h>

static inline struct outcome cuda_outcome(cudaError_t code) {
  struct outcome outcome = {SPARGO_SUCCESS, NULL};
  if (code == cudaSuccess) return outcome;
  cudaGetLastError(); /* or the next kernel launch would report it again */
  outcome.status = code == cudaErrorMemoryAllocation ? SPARGO_OUT_OF_MEMORY : SPARGO_DEVICE_FAILURE;
  outcome.text = code == cudaErrorNoKernelImageForDevice
                     ? "the plugin has no code for this GPU; build it with configure's "
                       "--architectures, or set backend=cpu"
                     : cudaGetErrorString(code);
  return outcome;
}

#endif
