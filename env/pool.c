#include "env/pool.h"

#include "env/communication.h"
#include "env/profile.h"

/* A turn at a mapped window costs each rank in it a time slice on the GPU. */
enum { MAPPED_WINDOW_BYTES = 64 << 20, HOST_WINDOW_BYTES = 1 << 20 };

spargo_status pool_create(spargo_context *context, int leader) {
  TRY(HOST_ARRAY(&context->arena, context->pool, 1));
  struct pool *pool = context->pool;
  int rank = (int)context->rank;
  pool->members = pool->leaders = MPI_COMM_NULL;
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  TRY(mpi_check(MPI_Comm_split(context->communicator, leader, rank, &pool->members)));
  TRY(mpi_check(MPI_Comm_split(context->communicator, rank == leader ? 0 : MPI_UNDEFINED, rank,
                               &pool->leaders)));
  TRY(mpi_check(MPI_Comm_rank(pool->members, &pool->member)));
  TRY(mpi_check(MPI_Comm_size(pool->members, &pool->size)));
  if (rank == leader) TRY(mpi_check(MPI_Comm_rank(pool->leaders, &pool->number)));
  int counts[] = {rank == leader, rank != leader + pool->member};
  TRY(ranks_reduce(context, counts, LENGTH_OF(counts), MPI_INT, MPI_SUM));
  pool->count = counts[0];
  pool->is_in_order = !counts[1];
  return SPARGO_SUCCESS;
}

static void close_window(spargo_context *context) {
  struct pool *pool = context->pool;
  if (pool->member && pool->is_mapped) context->backend->memory->close(pool->window);
  arena_free(&context->arena, pool->window);
  pool->window = NULL;
  pool->is_mapped = false;
}

/* Containers and schedulers may keep processes from mapping each other's memory. */
static spargo_status map_window(spargo_context *context) {
  struct pool *pool = context->pool;
  const struct memory_calls *memory = context->backend->memory;
  struct {
    struct token token;
    bool is_shared;
  } offer = {.is_shared = false};
  pool->window_bytes = MAPPED_WINDOW_BYTES;
  if (!pool->member && pool->size > 1) {
    TRY(arena_allocate(&context->arena, MEMORY_SENDABLE, pool->window_bytes, 1, &pool->window));
    offer.is_shared = !memory->share(pool->window, &offer.token).status;
  }
  TRY(pool_broadcast(context, &offer, sizeof offer));
  pool->is_mapped = offer.is_shared &&
                    (!pool->member || !memory->open(&offer.token, (void **)&pool->window).status);
  int have_all = pool->is_mapped;
  TRY(mpi_check(MPI_Allreduce(MPI_IN_PLACE, &have_all, 1, MPI_INT, MPI_MIN, pool->members)));
  if (!have_all) close_window(context);
  return SPARGO_SUCCESS;
}

spargo_status pool_open_window(spargo_context *context) {
  struct pool *pool = context->pool;
  if (!pool) return SPARGO_SUCCESS;
  if (context->backend->memory->share) TRY(map_window(context));
  if (pool->is_mapped) return SPARGO_SUCCESS;
  pool->window_bytes = HOST_WINDOW_BYTES;
  return arena_allocate(&context->arena, MEMORY_PINNED, pool->window_bytes, 1, &pool->window);
}

void pool_end(spargo_context *context) {
  if (!context->pool) return;
  close_window(context);
  mpi_free_communicator(&context->pool->members);
  mpi_free_communicator(&context->pool->leaders);
}

spargo_status pool_list(struct arena *arena, int count, const int64_t *ours, int64_t **all) {
  const struct pool *pool = arena->context->pool;
  TRY(HOST_ARRAY(arena, *all, pool->size * count));
  TRY(ranks_agree(arena->context, SPARGO_SUCCESS));
  return mpi_check(
      MPI_Allgather(ours, count, MPI_INT64_T, *all, count, MPI_INT64_T, pool->members));
}

spargo_status pool_agree(spargo_context *context, spargo_status status) {
  MPI_Comm members = context->pool->members;
  struct error *error = error_of_thread();
  if (pool_leaders(context)) status = ranks_agree(pool_leaders(context), status);
  TRY(mpi_check(MPI_Bcast(&status, sizeof status, MPI_BYTE, 0, members)));
  if (!status) return SPARGO_SUCCESS;
  TRY(mpi_check(MPI_Bcast(error->message, sizeof error->message, MPI_BYTE, 0, members)));
  error->agreed_in = context;
  return status;
}

spargo_status pool_broadcast(spargo_context *context, void *data, size_t bytes) {
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  return mpi_check(MPI_Bcast(data, (int)bytes, MPI_BYTE, 0, context->pool->members));
}

/* The arrays of all members but the leader form one stream, member by member, which passes through
 * the window in turns. */
struct move {
  spargo_context *context;
  int count;
  const struct shared_array *arrays;
  const int64_t *sizes; /* of each member's arrays */
};

/* Copies this rank's side of the turn that starts at that byte of the stream. A window on the host
 * also needs a message for each piece, which the one side sends and the other receives. */
static spargo_status copy_turn(const struct move *move, int64_t start, bool into_window) {
  spargo_context *context = move->context;
  const struct pool *pool = context->pool;
  bool has_copied = false;
  int64_t position = 0;
  for (int member = 1; member < pool->size; member++)
    for (int k = 0; k < move->count; position += move->sizes[member * move->count + k++]) {
      int64_t first = MAXIMUM(position, start), skipped = first - position;
      int64_t bytes =
          MINIMUM(position + move->sizes[member * move->count + k], start + pool->window_bytes) -
          first;
      if (bytes <= 0 || (pool->member && pool->member != member)) continue;
      for (int before = 0; !pool->member && before < member; before++)
        skipped += move->sizes[before * move->count + k];
      char *array = (char *)(pool->member ? move->arrays[k].own : move->arrays[k].pooled) + skipped;
      char *window = pool->window + first - start;
      int other = pool->member ? 0 : member;
      if (!pool->is_mapped && !into_window)
        TRY(mpi_check(MPI_Recv(window, (int)bytes, MPI_BYTE, other, ROUTE_TAG, pool->members,
                               MPI_STATUS_IGNORE)));
      context_copy(context, into_window ? window : array, into_window ? array : window, bytes);
      has_copied = true;
      if (pool->is_mapped || !into_window) continue;
      context->backend->stream->synchronize(context->stream);
      TRY(mpi_check(MPI_Send(window, (int)bytes, MPI_BYTE, other, ROUTE_TAG, pool->members)));
    }
  if (has_copied) context->backend->stream->synchronize(context->stream);
  return pool->is_mapped ? mpi_check(MPI_Barrier(pool->members)) : SPARGO_SUCCESS;
}

/* A failure of the backend stays in the stream until all turns are done. */
static spargo_status move_arrays(spargo_context *context, bool gathers, int count,
                                 const struct shared_array *arrays) {
  PHASE(context, "pool", 0);
  SCRATCH(scratch, context);
  const struct pool *pool = context->pool;
  int64_t *ours, *sizes, total = 0;
  TRY(HOST_ARRAY(&scratch, ours, count));
  for (int k = 0; k < count; k++) ours[k] = arrays[k].bytes;
  TRY(pool_list(&scratch, count, ours, &sizes));
  for (int i = count; i < pool->size * count; i++) total += sizes[i];
  for (int k = 0; !pool->member && k < count; k++)
    context_copy(context, gathers ? arrays[k].pooled : arrays[k].own,
                 gathers ? arrays[k].own : arrays[k].pooled, arrays[k].bytes);
  struct move move = {context, count, arrays, sizes};
  bool sends = gathers == (pool->member != 0);
  for (int64_t start = 0; start < total; start += pool->window_bytes) {
    if (!sends && pool->is_mapped) TRY(mpi_check(MPI_Barrier(pool->members)));
    TRY(copy_turn(&move, start, sends));
    if (sends && pool->is_mapped) TRY(mpi_check(MPI_Barrier(pool->members)));
  }
  return ranks_agree(context, pool->member ? context_check(context) : context_wait(context));
}

spargo_status pool_gather(spargo_context *context, int count, const struct shared_array *arrays) {
  return move_arrays(context, true, count, arrays);
}

spargo_status pool_scatter(spargo_context *context, int count, const struct shared_array *arrays) {
  return move_arrays(context, false, count, arrays);
}
