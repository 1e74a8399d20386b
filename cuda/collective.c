/* NCCL, which is opened when first needed. Its few calls are declared here, as they have stood
 * since release 2.9, so that a build needs no header of it. */
#include "cuda/plugin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum { NCCL_BYTE = 1, NCCL_DOUBLE = 8, NCCL_SUM = 0 };
enum { FIRST_VERSION = 20900 }; /* that can be recorded in a graph */

static struct {
  int (*GetVersion)(int *version);
  const char *(*GetErrorString)(int code);
  int (*GetUniqueId)(struct token *token);
  int (*CommInitRank)(void **communicator, int ranks, struct token token, int rank);
  int (*CommAbort)(void *communicator);
  int (*CommGetAsyncError)(void *communicator, int *code);
  int (*GroupStart)(void), (*GroupEnd)(void);
  int (*Send)(void *buffer, size_t count, int type, int rank, void *communicator,
              cudaStream_t stream);
  int (*Recv)(void *buffer, size_t count, int type, int rank, void *communicator,
              cudaStream_t stream);
  int (*AllReduce)(const void *source, void *target, size_t count, int type, int operation,
                   void *communicator, cudaStream_t stream);
} nccl;

static const char *why_missing;

/* The library stays open, since it leaves threads and handlers behind. */
static void open_library(void) {
  void *library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  int version = 0;
#define FIND(name) (*(void **)&nccl.name = dlsym(library, "nccl" #name))
  if (!library)
    why_missing = "libnccl.so.2 is not on the loader's path";
  else if (!FIND(GetVersion) || !FIND(GetErrorString) || !FIND(GetUniqueId) ||
           !FIND(CommInitRank) || !FIND(CommAbort) || !FIND(CommGetAsyncError) ||
           !FIND(GroupStart) || !FIND(GroupEnd) || !FIND(Send) || !FIND(Recv) || !FIND(AllReduce) ||
           nccl.GetVersion(&version) || version < FIRST_VERSION)
    why_missing = "this NCCL is older than 2.9";
#undef FIND
}

static struct outcome load(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_library);
  return (struct outcome){why_missing ? SPARGO_UNSUPPORTED : SPARGO_SUCCESS, why_missing};
}

static struct outcome nccl_outcome(int code) {
  if (!code) return (struct outcome){SPARGO_SUCCESS, NULL};
  return (struct outcome){SPARGO_DEVICE_FAILURE, nccl.GetErrorString(code)};
}

struct group {
  void *communicator;
  cudaStream_t stream; /* of all its work, which goes first so that it overlaps the rest */
  cudaStream_t left;   /* the caller's, while an exchange is open */
  cudaEvent_t event;
};

static struct outcome make_token(struct token *token) {
  return nccl_outcome(nccl.GetUniqueId(token));
}

static void destroy(void *handle) {
  struct group *group = handle;
  cuda_end_graphs_of(group);
  cuda_hold_recordings();
  if (group->communicator) nccl.CommAbort(group->communicator); /* which waits for no other rank */
  cuda_allow_recordings();
  if (group->event) cudaEventDestroy(group->event);
  if (group->stream) cudaStreamDestroy(group->stream);
  free(group);
}

static struct outcome create(const struct token *token, int rank, int ranks,
                             const void *communicator, void **result) {
  (void)communicator;
  struct group made = {.communicator = NULL};
  int least, most;
  /* It comes first, since the other ranks wait for this one in it. */
  struct outcome outcome = nccl_outcome(nccl.CommInitRank(&made.communicator, ranks, *token, rank));
  struct group *group = malloc(sizeof *group);
  if (!group && made.communicator) nccl.CommAbort(made.communicator);
  if (!group) return cuda_outcome(cudaErrorMemoryAllocation);
  *group = made;
  cudaError_t code = cudaDeviceGetStreamPriorityRange(&least, &most);
  if (!code) code = cudaStreamCreateWithPriority(&group->stream, cudaStreamNonBlocking, most);
  if (!code) code = cudaEventCreateWithFlags(&group->event, cudaEventDisableTiming);
  outcome_keep_first(&outcome, cuda_outcome(code));
  if (outcome.status)
    destroy(group);
  else
    *result = group;
  return outcome;
}

static struct outcome check(void *group) {
  int failure = 0, code = nccl.CommGetAsyncError(((struct group *)group)->communicator, &failure);
  return nccl_outcome(code ? code : failure);
}

static void order(struct backend_stream *stream, const struct group *group, cudaStream_t first,
                  cudaStream_t second) {
  state_of(stream)->recorded_group = group;
  stream_note(stream, cuda_outcome(cudaEventRecord(group->event, first)));
  stream_note(stream, cuda_outcome(cudaStreamWaitEvent(second, group->event, 0)));
}

static void open_exchange(struct backend_stream *stream, void *handle) {
  struct group *group = handle;
  order(stream, group, stream->native, group->stream);
  group->left = stream->native;
  stream->native = group->stream;
}

static void exchange(struct backend_stream *stream, void *handle, int count,
                     const struct transfer *transfers) {
  const struct group *group = handle;
  stream->native = group->left;
  stream_note(stream, nccl_outcome(nccl.GroupStart()));
  for (const struct transfer *each = transfers; each < transfers + count; each++)
    stream_note(stream, nccl_outcome((each->is_sent ? nccl.Send : nccl.Recv)(
                            each->buffer, each->bytes, NCCL_BYTE, each->rank, group->communicator,
                            group->stream)));
  stream_note(stream, nccl_outcome(nccl.GroupEnd()));
}

static void add(struct backend_stream *stream, void *handle, double *numbers, int count) {
  const struct group *group = handle;
  order(stream, group, stream->native, group->stream);
  stream_note(stream, nccl_outcome(nccl.AllReduce(numbers, numbers, (size_t)count, NCCL_DOUBLE,
                                                  NCCL_SUM, group->communicator, group->stream)));
}

static void await(struct backend_stream *stream, void *handle) {
  const struct group *group = handle;
  order(stream, group, group->stream, stream->native);
}

const struct collective_calls cuda_collective_calls = {.load = load,
                                                       .make_token = make_token,
                                                       .create = create,
                                                       .destroy = destroy,
                                                       .check = check,
                                                       .open_exchange = open_exchange,
                                                       .exchange = exchange,
                                                       .add = add,
                                                       .await = await};
