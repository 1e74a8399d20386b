/* Queued communication, acted out over MPI. It is posted when the stream reaches it, through copies
 * in host memory, and it changes device memory only when the stream reaches the wait for it. */
#include "test/checking/checking.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PENDING = 256 };

/* Never freed, since queued work may outlive it. */
struct group {
  struct group *next;
  MPI_Comm communicator;
  bool is_destroyed, is_open;
  int count;
  struct transfer pending[MOST_PENDING];
  void *copies[MOST_PENDING];
  MPI_Request requests[MOST_PENDING];
};

static struct group *groups;

struct order {
  struct group *group;
  struct transfer transfer; /* to or from no rank, for a sum */
};

enum { ALL_RANKS = -1 };

static struct outcome load(void) {
  if (!variable("SPARGO_CHECKING_NO_NCCL", 0)) return success;
  return (struct outcome){SPARGO_UNSUPPORTED, "libnccl.so.2 is not on the loader's path"};
}

static struct outcome make_token(struct token *token) {
  memset(token, 'n', sizeof *token);
  return success;
}

static struct outcome create(const struct token *token, int rank, int ranks,
                             const void *communicator, void **result) {
  LOCK;
  current_device();
  INSIST(token->bytes[0] == 'n' && rank < ranks, "a group was made without its first rank's token");
  struct group *group = must_allocate(sizeof *group);
  MPI_Comm_dup(*(const MPI_Comm *)communicator, &group->communicator);
  group->next = groups;
  *result = groups = group;
  return success;
}

static void destroy(void *handle) {
  LOCK;
  struct group *group = handle;
  int is_finalized;
  group->is_destroyed = true;
  MPI_Finalized(&is_finalized);
  if (!group->count && !is_finalized) MPI_Comm_free(&group->communicator);
}

static struct outcome check(void *group) {
  INSIST(!((struct group *)group)->is_destroyed, "a group was used after its end");
  return success;
}

static void run_post(const void *arguments) {
  const struct order *order = arguments;
  struct group *group = order->group;
  struct transfer transfer = order->transfer;
  if (group->is_destroyed) return;
  INSIST(group->count < MOST_PENDING, "too much communication is under way");
  group->pending[group->count] = transfer;
  void *copy = group->copies[group->count] = must_allocate(transfer.bytes);
  MPI_Request *request = &group->requests[group->count++];
  memcpy(copy, transfer.buffer, transfer.bytes);
  if (transfer.rank == ALL_RANKS)
    MPI_Iallreduce(MPI_IN_PLACE, copy, (int)(transfer.bytes / sizeof(double)), MPI_DOUBLE, MPI_SUM,
                   group->communicator, request);
  else if (transfer.is_sent)
    MPI_Isend(copy, (int)transfer.bytes, MPI_BYTE, transfer.rank, 0, group->communicator, request);
  else
    MPI_Irecv(copy, (int)transfer.bytes, MPI_BYTE, transfer.rank, 0, group->communicator, request);
  if (!transfer.is_sent) memset(transfer.buffer, 0xff, transfer.bytes);
}

static bool has_arrived(const void *arguments) {
  struct group *group = *(struct group *const *)arguments;
  int done = group->is_destroyed;
  if (!done) MPI_Testall(group->count, group->requests, &done, MPI_STATUSES_IGNORE);
  return done;
}

static void run_deliver(const void *arguments) {
  struct group *group = *(struct group *const *)arguments;
  while (!group->is_destroyed && group->count) {
    struct transfer transfer = group->pending[--group->count];
    if (!transfer.is_sent) memcpy(transfer.buffer, group->copies[group->count], transfer.bytes);
    free(group->copies[group->count]);
  }
}

static void open_exchange(struct backend_stream *stream, void *handle) {
  (void)stream;
  struct group *group = handle;
  INSIST(!group->is_open, "an exchange was opened twice");
  group->is_open = true;
}

static void exchange(struct backend_stream *stream, void *group, int count,
                     const struct transfer *transfers) {
  static const struct task task = {"post", run_post, false, NULL};
  check(group);
  INSIST(((struct group *)group)->is_open, "an exchange was not opened");
  ((struct group *)group)->is_open = false;
  for (int i = 0; i < count; i++) {
    INSIST(transfers[i].bytes, "an empty message was queued");
    check_pointers("a message", &transfers[i].buffer, sizeof transfers[i].buffer);
    enqueue(stream, &task, &(struct order){group, transfers[i]}, sizeof(struct order));
  }
}

static void add(struct backend_stream *stream, void *group, double *numbers, int count) {
  open_exchange(stream, group);
  exchange(stream, group, 1,
           &(struct transfer){
               .rank = ALL_RANKS, .buffer = numbers, .bytes = sizeof *numbers * (size_t)count});
}

static void await(struct backend_stream *stream, void *group) {
  static const struct task task = {"deliver", run_deliver, false, has_arrived};
  enqueue(stream, &task, &group, sizeof group);
}

const struct collective_calls checking_collective_calls = {.load = load,
                                                           .make_token = make_token,
                                                           .create = create,
                                                           .destroy = destroy,
                                                           .check = check,
                                                           .open_exchange = open_exchange,
                                                           .exchange = exchange,
                                                           .add = add,
                                                           .await = await};
