/* What the files of the CUDA plugin share. */
#ifndef SPARGO_CUDA_PLUGIN_H
#define SPARGO_CUDA_PLUGIN_H

#include "cuda/libraries.h"
#include "env/backend.h"
#include "spgpu/outcome.h"

#include <cuda_runtime_api.h>

enum { BRANCH_STREAMS = 4 };

struct stream_state {
  cudaMemPool_t pool; /* null on a device that has no memory pools */
  bool joined_pool, owns_stream;
  cudaStream_t stream;  /* `native`, except while a graph is recorded */
  cudaStream_t capture; /* this and the handles are made when first needed */
  cudaStream_t branches[BRANCH_STREAMS];
  cudaEvent_t junction; /* of the open fork */
  bool is_forked;
  int branch_count;
  const void *recorded_group; /* that the graph in hand communicates over; may be null */
  cublasHandle_t blas;
  cusparseHandle_t sparse;
};

static inline struct stream_state *state_of(const struct backend_stream *stream) {
  return stream->state;
}

struct outcome cuda_blas_outcome(cublasStatus_t code);
struct outcome cuda_sparse_outcome(cusparseStatus_t code);

#define RETURN_IF_FAILED(call)                                                                     \
  do {                                                                                             \
    struct outcome tried = (call);                                                                 \
    if (tried.status) return tried;                                                                \
  } while (0)

/* A handle that queues on the stream and reads scalars from the host. Ask again before each use.
 * Null on a failure, which is noted in the stream. */
cublasHandle_t cuda_blas_handle(struct backend_stream *stream);
cusparseHandle_t cuda_sparse_handle(struct backend_stream *stream);

/* The pool that the device's contexts share, or null if the device has no memory pools. */
struct outcome cuda_pool_join(int device, cudaMemPool_t *pool);
/* Gives back the pool's unused memory. The last to leave destroys it. */
struct outcome cuda_pool_leave(cudaMemPool_t pool);

/* This thread's CUcontext, or null if it has none. */
struct outcome cuda_current_context(void **context);

/* Around a call that waits for the whole device. Between them no thread records a graph. */
void cuda_hold_recordings(void);
void cuda_allow_recordings(void);

/* NCCL would wait for these graphs before it let the group go. */
void cuda_end_graphs_of(const void *group);

void cuda_dense(struct backend_stream *stream, const struct dense_call *call);

extern const struct device_calls cuda_device_calls;
extern const struct stream_calls cuda_stream_calls;
extern const struct event_calls cuda_event_calls;
extern const struct graph_calls cuda_graph_calls;
extern const struct collective_calls cuda_collective_calls;
extern const struct memory_calls cuda_memory_calls;
extern const struct vendor_calls cuda_vendor_calls;
extern const struct mark_calls cuda_mark_calls;

#endif
