#include "cuda/plugin.h"

/* Frees that are still queued count only once the stream has reached them. */
static void trim(struct backend_stream *stream) {
  stream_note(stream, cuda_outcome(cudaStreamSynchronize(stream->native)));
  cudaMemPool_t pool = state_of(stream)->pool;
  if (pool) stream_note(stream, cuda_outcome(cudaMemPoolTrimTo(pool, 0)));
}

static bool is_pooled(const struct backend_stream *stream, enum memory_kind kind) {
  return kind == MEMORY_BACKEND && state_of(stream)->pool;
}

static struct outcome allocate_on_device(struct backend_stream *stream, enum memory_kind kind,
                                         size_t bytes, void **pointer) {
  struct outcome outcome = cuda_outcome(
      is_pooled(stream, kind)
          ? cudaMallocFromPoolAsync(pointer, bytes, state_of(stream)->pool, stream->native)
          : cudaMalloc(pointer, bytes));
  if (outcome.status == SPARGO_OUT_OF_MEMORY) trim(stream);
  return outcome;
}

static struct outcome allocate(struct backend_stream *stream, enum memory_kind kind, size_t bytes,
                               void **pointer) {
  if (kind == MEMORY_PINNED)
    return cuda_outcome(cudaHostAlloc(pointer, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
  struct outcome outcome = allocate_on_device(stream, kind, bytes, pointer);
  if (outcome.status != SPARGO_OUT_OF_MEMORY) return outcome;
  return allocate_on_device(stream, kind, bytes, pointer);
}

static void release(struct backend_stream *stream, enum memory_kind kind, void *pointer) {
  if (is_pooled(stream, kind)) {
    stream_note(stream, cuda_outcome(cudaFreeAsync(pointer, stream->native)));
    return;
  }
  stream_note(stream, cuda_outcome(cudaStreamSynchronize(stream->native)));
  cuda_hold_recordings(); /* both may wait for the whole device */
  cudaError_t code = kind == MEMORY_PINNED ? cudaFreeHost(pointer) : cudaFree(pointer);
  cuda_allow_recordings();
  stream_note(stream, cuda_outcome(code));
}

static void copy(struct backend_stream *stream, void *target, const void *source, size_t bytes) {
  stream_note(stream, cuda_outcome(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault,
                                                   stream->native)));
}

static void set(struct backend_stream *stream, void *target, int byte, size_t bytes) {
  stream_note(stream, cuda_outcome(cudaMemsetAsync(target, byte, bytes, stream->native)));
}

static void copy_pitched(struct backend_stream *stream, const struct pitched_copy *runs) {
  stream_note(stream, cuda_outcome(cudaMemcpy2DAsync(runs->target, runs->target_pitch, runs->source,
                                                     runs->source_pitch, runs->width, runs->count,
                                                     cudaMemcpyDefault, stream->native)));
}

static int locate(const void *pointer) {
  struct cudaPointerAttributes found;
  if (cuda_outcome(cudaPointerGetAttributes(&found, pointer)).status) return LOCATION_HOST_ONLY;
  if (found.type == cudaMemoryTypeDevice) return found.device;
  bool reachable = found.type != cudaMemoryTypeUnregistered && found.devicePointer == pointer;
  return reachable ? LOCATION_EVERYWHERE : LOCATION_HOST_ONLY;
}

static struct outcome pin(void *pointer, size_t bytes, void **mapped) {
  RETURN_IF_FAILED(cuda_outcome(
      cudaHostRegister(pointer, bytes, cudaHostRegisterPortable | cudaHostRegisterMapped)));
  struct outcome outcome = cuda_outcome(cudaHostGetDevicePointer(mapped, pointer, 0));
  if (outcome.status) outcome_keep_first(&outcome, cuda_outcome(cudaHostUnregister(pointer)));
  return outcome;
}

static struct outcome unpin(void *pointer) { return cuda_outcome(cudaHostUnregister(pointer)); }

static struct outcome share(void *pointer, struct token *token) {
  _Static_assert(sizeof(cudaIpcMemHandle_t) <= sizeof *token, "a token holds a handle");
  return cuda_outcome(cudaIpcGetMemHandle((cudaIpcMemHandle_t *)token, pointer));
}

static struct outcome open_shared(const struct token *token, void **pointer) {
  return cuda_outcome(cudaIpcOpenMemHandle(pointer, *(const cudaIpcMemHandle_t *)token,
                                           cudaIpcMemLazyEnablePeerAccess));
}

static struct outcome close_shared(void *pointer) {
  cuda_hold_recordings();
  cudaError_t code = cudaIpcCloseMemHandle(pointer);
  cuda_allow_recordings();
  return cuda_outcome(code);
}

const struct memory_calls cuda_memory_calls = {.allocate = allocate,
                                               .free = release,
                                               .copy = copy,
                                               .set = set,
                                               .copy_pitched = copy_pitched,
                                               .locate = locate,
                                               .pin = pin,
                                               .unpin = unpin,
                                               .trim = trim,
                                               .share = share,
                                               .open = open_shared,
                                               .close = close_shared};
