#include "cuda/plugin.h"

static struct outcome create(bool timed, void **event) {
  cudaEvent_t created = NULL;
  cudaError_t code = cudaEventCreateWithFlags(&created, timed ? 0 : cudaEventDisableTiming);
  *event = created;
  return cuda_outcome(code);
}

static struct outcome destroy(void *event) { return cuda_outcome(cudaEventDestroy(event)); }

static void record(struct backend_stream *stream, void *event) {
  stream_note(stream, cuda_outcome(cudaEventRecord(event, stream->native)));
}

static void wait_for_event(struct backend_stream *stream, void *event) {
  stream_note(stream, cuda_outcome(cudaStreamWaitEvent(stream->native, event, 0)));
}

static struct outcome query(void *event, bool *done) {
  cudaError_t code = cudaEventQuery(event);
  *done = code != cudaErrorNotReady;
  return cuda_outcome(*done ? code : cudaSuccess);
}

static struct outcome synchronize(void *event) { return cuda_outcome(cudaEventSynchronize(event)); }

static struct outcome elapsed(void *start, void *end, double *seconds) {
  float milliseconds = 0;
  cudaError_t code = cudaEventElapsedTime(&milliseconds, start, end);
  *seconds = 1e-3 * milliseconds;
  return cuda_outcome(code);
}

const struct event_calls cuda_event_calls = {.create = create,
                                             .destroy = destroy,
                                             .record = record,
                                             .wait = wait_for_event,
                                             .query = query,
                                             .synchronize = synchronize,
                                             .elapsed = elapsed};
