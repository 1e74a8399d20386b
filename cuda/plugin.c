/* The plugin's entry point, and its translation of errors. */
#include "cuda/plugin.h"

#include "spgpu/spgpu.h"

#define LIST(module) .module = &spgpu_##module##_kernels,
static const struct kernels spgpu_kernels = {.scratch_bytes = spgpu_scratch_bytes,
                                             .cost_model = spgpu_cost_model,
                                             .hashes_rows = true,
                                             MODULES(LIST)};

static struct outcome failure(bool out_of_memory, const char *text) {
  return (struct outcome){out_of_memory ? SPARGO_OUT_OF_MEMORY : SPARGO_DEVICE_FAILURE, text};
}

struct outcome cuda_blas_outcome(cublasStatus_t code) {
  if (code == CUBLAS_STATUS_SUCCESS) return (struct outcome){SPARGO_SUCCESS, NULL};
  return failure(code == CUBLAS_STATUS_ALLOC_FAILED, cublas.cublasGetStatusName(code));
}

struct outcome cuda_sparse_outcome(cusparseStatus_t code) {
  if (code == CUSPARSE_STATUS_SUCCESS) return (struct outcome){SPARGO_SUCCESS, NULL};
  if (code == CUSPARSE_STATUS_NOT_SUPPORTED)
    return (struct outcome){SPARGO_UNSUPPORTED, "cuSPARSE does not support this"};
  return failure(code == CUSPARSE_STATUS_ALLOC_FAILED ||
                     code == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES,
                 cusparse.cusparseGetErrorName(code));
}

const struct backend *spargo_plugin_backend(void) {
  static const struct backend backend = {.version = SPARGO_VERSION,
                                         .size = sizeof backend,
                                         .interface = PLUGIN_INTERFACE,
                                         .name = "cuda",
                                         .device = &cuda_device_calls,
                                         .stream = &cuda_stream_calls,
                                         .event = &cuda_event_calls,
                                         .memory = &cuda_memory_calls,
                                         .graph = &cuda_graph_calls,
                                         .collective = &cuda_collective_calls,
                                         .vendor = &cuda_vendor_calls,
                                         .mark = &cuda_mark_calls,
                                         .kernels = &spgpu_kernels,
                                         .dense = cuda_dense};
  return &backend;
}
