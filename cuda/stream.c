/* Streams, with the memory pool and the library handles that go with them. */
#include "cuda/plugin.h"

#include <stdlib.h>

static struct outcome adopt(int device, cudaStream_t native, struct stream_state *state) {
  state->stream = native;
  int its_device;
  RETURN_IF_FAILED(cuda_outcome(cudaStreamGetDevice(native, &its_device)));
  if (its_device != device)
    return (struct outcome){SPARGO_BAD_INPUT, "the stream is on another device than the context"};
  return cuda_outcome(cudaSuccess);
}

static struct outcome start(const struct stream_request *request, struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  int device;
  RETURN_IF_FAILED(cuda_outcome(cudaGetDevice(&device)));
  RETURN_IF_FAILED(
      cuda_outcome(cudaDeviceGetAttribute(&stream->width, cudaDevAttrMultiProcessorCount, device)));
  if (request->first) {
    state->pool = state_of(request->first)->pool;
  } else {
    RETURN_IF_FAILED(cuda_pool_join(device, &state->pool));
    state->joined_pool = state->pool != NULL;
  }
  if (request->adopt) return adopt(device, request->native, state);
  /* CUDA counts priorities downwards, and clamps them to the device's range. */
  int priority = -MAXIMUM(request->priority, 0);
  RETURN_IF_FAILED(
      cuda_outcome(cudaStreamCreateWithPriority(&state->stream, cudaStreamNonBlocking, priority)));
  state->owns_stream = true;
  return cuda_outcome(cudaSuccess);
}

static void release_resources(struct backend_stream *stream) {
  const struct stream_state *state = state_of(stream);
  cuda_hold_recordings(); /* destroying a handle waits for the device */
  if (state->blas) stream_note(stream, cuda_blas_outcome(cublas.cublasDestroy(state->blas)));
  if (state->sparse)
    stream_note(stream, cuda_sparse_outcome(cusparse.cusparseDestroy(state->sparse)));
  cuda_allow_recordings();
  for (int i = 0; i < BRANCH_STREAMS; i++)
    if (state->branches[i])
      stream_note(stream, cuda_outcome(cudaStreamDestroy(state->branches[i])));
  if (state->junction) stream_note(stream, cuda_outcome(cudaEventDestroy(state->junction)));
  if (state->capture) stream_note(stream, cuda_outcome(cudaStreamDestroy(state->capture)));
  if (state->owns_stream) stream_note(stream, cuda_outcome(cudaStreamDestroy(state->stream)));
  if (state->joined_pool) stream_note(stream, cuda_pool_leave(state->pool));
}

static struct outcome destroy(struct backend_stream *stream) {
  cudaError_t code = cudaStreamSynchronize(state_of(stream)->stream);
  /* In an exit handler CUDA may be gone already, with all that we held. */
  bool gone = code == cudaErrorCudartUnloading;
  stream_note(stream, cuda_outcome(code));
  if (!gone) release_resources(stream);
  free(stream->state);
  return gone ? cuda_outcome(cudaSuccess) : stream->failure;
}

static struct outcome create(const struct stream_request *request, struct backend_stream *stream) {
  struct stream_state *state = calloc(1, sizeof *state);
  if (!state) return cuda_outcome(cudaErrorMemoryAllocation);
  *stream = (struct backend_stream){.state = state};
  struct outcome outcome = start(request, stream);
  stream->native = state->stream;
  if (outcome.status) {
    if (state->joined_pool) outcome_keep_first(&outcome, cuda_pool_leave(state->pool));
    free(state);
  }
  return outcome;
}

static void synchronize(struct backend_stream *stream) {
  stream_note(stream, cuda_outcome(cudaStreamSynchronize(stream->native)));
}

static bool query(struct backend_stream *stream) {
  cudaError_t code = cudaStreamQuery(stream->native);
  if (code == cudaErrorNotReady) return false;
  stream_note(stream, cuda_outcome(code));
  return true;
}

static struct outcome prepare_blas(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  cublasHandle_t handle = state->blas;
  RETURN_IF_FAILED(cuda_open_blas());
  if (!handle) RETURN_IF_FAILED(cuda_blas_outcome(cublas.cublasCreate(&handle)));
  state->blas = handle;
  RETURN_IF_FAILED(
      cuda_blas_outcome(cublas.cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST)));
  return cuda_blas_outcome(cublas.cublasSetStream(handle, stream->native));
}

static struct outcome prepare_sparse(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  cusparseHandle_t handle = state->sparse;
  RETURN_IF_FAILED(cuda_open_sparse());
  if (!handle) RETURN_IF_FAILED(cuda_sparse_outcome(cusparse.cusparseCreate(&handle)));
  state->sparse = handle;
  RETURN_IF_FAILED(
      cuda_sparse_outcome(cusparse.cusparseSetPointerMode(handle, CUSPARSE_POINTER_MODE_HOST)));
  return cuda_sparse_outcome(cusparse.cusparseSetStream(handle, stream->native));
}

cublasHandle_t cuda_blas_handle(struct backend_stream *stream) {
  struct outcome outcome = prepare_blas(stream);
  stream_note(stream, outcome);
  return outcome.status ? NULL : state_of(stream)->blas;
}

cusparseHandle_t cuda_sparse_handle(struct backend_stream *stream) {
  struct outcome outcome = prepare_sparse(stream);
  stream_note(stream, outcome);
  return outcome.status ? NULL : state_of(stream)->sparse;
}

static void *get_native(struct backend_stream *stream, spargo_native which) {
  int device = 0;
  void *context;
  switch (which) {
  case SPARGO_NATIVE_DEVICE:
    stream_note(stream, cuda_outcome(cudaGetDevice(&device)));
    return (void *)(intptr_t)device; // NOLINT(performance-no-int-to-ptr)
  case SPARGO_NATIVE_CONTEXT: stream_note(stream, cuda_current_context(&context)); return context;
  case SPARGO_NATIVE_STREAM: return stream->native;
  case SPARGO_NATIVE_CUBLAS: return cuda_blas_handle(stream);
  case SPARGO_NATIVE_CUSPARSE: return cuda_sparse_handle(stream);
  default: return stream;
  }
}

const struct stream_calls cuda_stream_calls = {.create = create,
                                               .destroy = destroy,
                                               .synchronize = synchronize,
                                               .query = query,
                                               .get_native = get_native};
