/* Graphs are recorded on a private stream: the legacy stream cannot be captured, and a caller's may
 * be in use by another thread. */
#include "cuda/plugin.h"

#include <pthread.h>
#include <stdlib.h>

/* A wait for the whole device fails, and spoils the graph, while any thread records in any mode. */
static pthread_rwlock_t recordings = PTHREAD_RWLOCK_INITIALIZER;

struct graph {
  cudaGraphExec_t executable; /* null once its group has gone */
  const void *group;
  struct graph *next;
};

static struct graph *graphs;
static pthread_mutex_t graphs_lock = PTHREAD_MUTEX_INITIALIZER;

void cuda_end_graphs_of(const void *group) {
  pthread_mutex_lock(&graphs_lock);
  for (struct graph *graph = graphs; graph; graph = graph->next) {
    if (graph->group != group) continue;
    cudaGraphExecDestroy(graph->executable);
    graph->executable = NULL;
    graph->group = NULL;
  }
  pthread_mutex_unlock(&graphs_lock);
}

void cuda_hold_recordings(void) { pthread_rwlock_wrlock(&recordings); }

void cuda_allow_recordings(void) { pthread_rwlock_unlock(&recordings); }

static void begin(struct backend_stream *stream) {
  struct stream_state *state = state_of(stream);
  cudaError_t code = cudaSuccess;
  if (!state->capture) code = cudaStreamCreateWithFlags(&state->capture, cudaStreamNonBlocking);
  state->recorded_group = NULL;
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
  struct graph *graph = calloc(1, sizeof *graph);
  cudaError_t code = cudaStreamEndCapture(state->capture, &recorded);
  pthread_rwlock_unlock(&recordings);
  /* Without their priority, messages would wait for the product that they should overlap. */
  unsigned flags = state->recorded_group ? cudaGraphInstantiateFlagUseNodePriority : 0;
  if (!code)
    code = graph ? cudaGraphInstantiate(&graph->executable, recorded, flags)
                 : cudaErrorMemoryAllocation;
  stream_note(stream, cuda_outcome(code));
  if (recorded) stream_note(stream, cuda_outcome(cudaGraphDestroy(recorded)));
  if (code) {
    free(graph);
    return NULL;
  }
  pthread_mutex_lock(&graphs_lock);
  graph->group = state->recorded_group;
  graph->next = graphs;
  graphs = graph;
  pthread_mutex_unlock(&graphs_lock);
  return graph;
}

static void launch(struct backend_stream *stream, void *graph) {
  stream_note(stream,
              cuda_outcome(cudaGraphLaunch(((struct graph *)graph)->executable, stream->native)));
}

static struct outcome destroy(void *handle) {
  struct graph *graph = handle, **link = &graphs;
  pthread_mutex_lock(&graphs_lock);
  while (*link != graph) link = &(*link)->next;
  *link = graph->next;
  pthread_mutex_unlock(&graphs_lock);
  cudaError_t code = graph->executable ? cudaGraphExecDestroy(graph->executable) : cudaSuccess;
  free(graph);
  return cuda_outcome(code);
}

const struct graph_calls cuda_graph_calls = {.begin = begin,
                                             .end = end,
                                             .launch = launch,
                                             .destroy = destroy,
                                             .fork = open_fork,
                                             .branch = branch,
                                             .join = join};
