/* Graphs are recorded on a private stream: the legacy stream cannot be captured, and a caller's may
 * be in use by another thread. */
#include "cuda/plugin.h"

#include <pthread.h>

/* A wait for the whole device fails, and spoils the graph, while any thread records in any mode. */
static pthread_rwlock_t recordings = PTHREAD_RWLOCK_INITIALIZER;

void cuda_hold_recordings(void) { pthread_rwlock_wrlock(&recordings); }

void cuda_allow_recordings(void) { pthread_rwlock_unlock(&recordings); }

static void begin(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  cudaError_t code = cudaSuccess;
  if (!state->capture) code = cudaStreamCreateWithFlags(&state->capture, cudaStreamNonBlocking);
  pthread_rwlock_rdlock(&recordings);
  /* Relaxed, so that neither a handle made on first use nor another thread's work is refused. */
  if (!code) code = cudaStreamBeginCapture(state->capture, cudaStreamCaptureModeRelaxed);
  if (code)
    pthread_rwlock_unlock(&recordings);
  else
    stream->native = state->capture;
  stream_note(stream, cuda_outcome(code));
}

static void join(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  if (!state->is_forked) return;
  for (int i = 0; i < MINIMUM(state->branch_count, BRANCH_STREAMS); i++) {
    stream_note(stream, cuda_outcome(cudaEventRecord(state->junction, state->branches[i])));
    stream_note(stream, cuda_outcome(cudaStreamWaitEvent(state->capture, state->junction, 0)));
  }
  state->is_forked = false;
  state->branch_count = 0;
  stream->native = state->capture;
}

static void open_fork(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  if (stream->native == state->stream) return;
  join(stream);
  cudaError_t code = cudaSuccess;
  if (!state->junction) code = cudaEventCreateWithFlags(&state->junction, cudaEventDisableTiming);
  if (!code) code = cudaEventRecord(state->junction, state->capture);
  state->is_forked = !code;
  stream_note(stream, cuda_outcome(code));
}

static void branch(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  if (!state->is_forked) return;
  cudaStream_t *next = &state->branches[state->branch_count % BRANCH_STREAMS];
  cudaError_t code = *next ? cudaSuccess : cudaStreamCreateWithFlags(next, cudaStreamNonBlocking);
  if (!code) code = cudaStreamWaitEvent(*next, state->junction, 0);
  stream_note(stream, cuda_outcome(code));
  if (code) return;
  state->branch_count++;
  stream->native = *next;
}

static void *end(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  if (stream->native == state->stream) return NULL; /* `begin` failed */
  join(stream);
  stream->native = state->stream;
  if (state->blas) cuda_blas_handle(stream); /* the caller may hold these too */
  if (state->sparse) cuda_sparse_handle(stream);
  cudaGraph_t recorded = NULL;
  cudaGraphExec_t graph = NULL;
  cudaError_t code = cudaStreamEndCapture(state->capture, &recorded);
  pthread_rwlock_unlock(&recordings);
  if (!code) code = cudaGraphInstantiate(&graph, recorded, 0);
  stream_note(stream, cuda_outcome(code));
  if (recorded) stream_note(stream, cuda_outcome(cudaGraphDestroy(recorded)));
  return code ? NULL : graph;
}

static void launch(struct backend_stream *stream, void *graph) {
  stream_note(stream, cuda_outcome(cudaGraphLaunch(graph, stream->native)));
}

static struct outcome destroy(void *graph) { return cuda_outcome(cudaGraphExecDestroy(graph)); }

const struct graph_calls cuda_graph_calls = {.begin = begin,
                                             .end = end,
                                             .launch = launch,
                                             .destroy = destroy,
                                             .fork = open_fork,
                                             .branch = branch,
                                             .join = join};
