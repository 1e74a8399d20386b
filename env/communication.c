#include "env/communication.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

spargo_status mpi_check(int code) {
  if (code == MPI_SUCCESS) return SPARGO_SUCCESS;
  char text[MPI_MAX_ERROR_STRING];
  int length;
  if (MPI_Error_string(code, text, &length) != MPI_SUCCESS)
    return FAIL(SPARGO_SYSTEM_FAILURE, "MPI failed with the code %d", code);
  return FAIL(SPARGO_SYSTEM_FAILURE, "MPI failed: %s", text);
}

bool mpi_is_running(void) {
  int initialized, finalized;
  return MPI_Initialized(&initialized) == MPI_SUCCESS && initialized &&
         MPI_Finalized(&finalized) == MPI_SUCCESS && !finalized;
}

/* Of all MPI's calls, this one has the same binary interface in every implementation. */
static spargo_status name_mpi(int (*get_version)(char *, int *), char name[SPARGO_TEXT_SIZE]) {
  char text[1 << 14] = ""; /* more than any implementation's MPI_MAX_LIBRARY_VERSION_STRING */
  int length;
  if (get_version(text, &length)) return FAIL(SPARGO_SYSTEM_FAILURE, "MPI cannot give its version");
  snprintf(name, SPARGO_TEXT_SIZE, "%.*s", (int)strcspn(text, ",\n"), text);
  return SPARGO_SUCCESS;
}

/* The loader binds our calls to the first MPI in the process, which is the program's. A search
 * from this library finds the one that it was linked with. */
spargo_status mpi_require_same(void) {
  static const char symbol[] = "MPI_Get_library_version";
  Dl_info place;
  void *library = dladdr(symbol, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return SPARGO_SUCCESS; /* Spargo is part of the program */
  int (*linked)(char *, int *) = (int (*)(char *, int *))dlsym(library, symbol);
  dlclose(library);
  char ours[SPARGO_TEXT_SIZE], theirs[SPARGO_TEXT_SIZE];
  TRY(name_mpi(linked ? linked : MPI_Get_library_version, ours));
  TRY(name_mpi(MPI_Get_library_version, theirs));
  REQUIRE(!strcmp(ours, theirs),
          "Spargo was built with \"%s\", but the program runs on \"%s\"; build both with the same "
          "mpicc",
          ours, theirs);
  return SPARGO_SUCCESS;
}

/* Global, as MPI's thread level is. Set only under MPI_THREAD_SERIALIZED. */
static atomic_bool mpi_is_taken;

spargo_status mpi_begin_turn(void) {
  int finalized, level, is_main;
  TRY(mpi_check(MPI_Finalized(&finalized)));
  REQUIRE(!finalized, "a collective call came after MPI_Finalize");
  TRY(mpi_check(MPI_Query_thread(&level)));
  TRY(mpi_check(MPI_Is_thread_main(&is_main)));
  REQUIRE(is_main || level >= MPI_THREAD_SERIALIZED,
          "MPI's thread level lets only the thread that started it communicate; ask "
          "MPI_Init_thread for MPI_THREAD_MULTIPLE, or give this thread a serial context");
  REQUIRE(level != MPI_THREAD_SERIALIZED || !atomic_exchange(&mpi_is_taken, true),
          "two threads communicate at once, and MPI's thread level is MPI_THREAD_SERIALIZED; ask "
          "MPI_Init_thread for MPI_THREAD_MULTIPLE");
  return SPARGO_SUCCESS;
}

void mpi_end_turn(void) { mpi_is_taken = false; }

spargo_status mpi_require_usable(const spargo_context *context) {
  if (context->ranks == 1) return SPARGO_SUCCESS;
  TRY(mpi_begin_turn());
  mpi_end_turn();
  return SPARGO_SUCCESS;
}

static spargo_status agree(spargo_context *context, spargo_status status) {
  struct error *error = error_of_thread();
  int least[2] = {status ? (int)context->rank : INT_MAX, status != SPARGO_SUCCESS};
  TRY(mpi_check(MPI_Allreduce(MPI_IN_PLACE, least, 2, MPI_INT, MPI_MIN, context->communicator)));
  int first_failed = least[0], all_failed = least[1];
  if (first_failed == INT_MAX) return status;

  struct {
    spargo_status status;
    struct error error;
  } news = {status, *error};
  TRY(mpi_check(MPI_Bcast(&news, sizeof news, MPI_BYTE, first_failed, context->communicator)));
  if (all_failed)
    error_format("%s", news.error.message);
  else
    error_format("%s (on rank %d)", news.error.message, first_failed);
  error->agreed_in = context;
  return news.status;
}

spargo_status ranks_agree(spargo_context *context, spargo_status status) {
  if (context->ranks == 1 || (status && error_of_thread()->agreed_in == context)) return status;
  spargo_status refusal = mpi_begin_turn();
  if (refusal) {
    error_of_thread()->agreed_in = context; /* so that the call does not try MPI again */
    return refusal;
  }
  status = agree(context, status);
  mpi_end_turn();
  return status;
}

spargo_status ranks_broadcast(spargo_context *context, int root, void *data, size_t bytes) {
  if (context->ranks == 1) return SPARGO_SUCCESS;
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  return mpi_check(MPI_Bcast(data, (int)bytes, MPI_BYTE, root, context->communicator));
}

spargo_status ranks_reduce(spargo_context *context, void *data, int count, MPI_Datatype type,
                           MPI_Op operation) {
  if (context->ranks == 1) return SPARGO_SUCCESS;
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  return mpi_check(
      MPI_Allreduce(MPI_IN_PLACE, data, count, type, operation, context->communicator));
}

spargo_status ranks_gather(spargo_context *context, const void *ours, size_t bytes, void *all) {
  if (context->ranks == 1) {
    memcpy(all, ours, bytes);
    return SPARGO_SUCCESS;
  }
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  return mpi_check(
      MPI_Allgather(ours, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, context->communicator));
}

static spargo_status require_mpi_count(int64_t count) {
  if (count <= INT_MAX) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED,
              "one rank would exchange %" PRId64 " items, and MPI allows %d; use more ranks", count,
              INT_MAX);
}

spargo_status route_plan(struct arena *arena, int64_t count, const int *destinations,
                         struct route *route) {
  spargo_context *context = arena->context;
  int64_t ranks = context->ranks;
  *route = (struct route){.context = context, .sent = count};
  TRY(require_mpi_count(count));
  TRY(HOST_ARRAY(arena, route->order, count));
  TRY(HOST_ARRAY(arena, route->send_counts, 4 * ranks));
  route->send_starts = route->send_counts + ranks;
  route->receive_counts = route->send_starts + ranks;
  route->receive_starts = route->receive_counts + ranks;

  for (int64_t i = 0; i < count; i++) route->send_counts[destinations[i]]++;
  for (int rank = 0, end = 0; rank < ranks; rank++)
    route->send_starts[rank] = end += route->send_counts[rank];
  for (int64_t i = count - 1; i >= 0; i--) route->order[--route->send_starts[destinations[i]]] = i;

  route->receive_counts[0] = route->send_counts[0];
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  if (ranks > 1)
    TRY(mpi_check(MPI_Alltoall(route->send_counts, 1, MPI_INT, route->receive_counts, 1, MPI_INT,
                               context->communicator)));
  for (int rank = 0; rank < ranks; rank++) {
    route->receive_starts[rank] = (int)route->received;
    route->received += route->receive_counts[rank];
  }
  return require_mpi_count(route->received);
}

static spargo_status exchange(const struct route *route, int64_t size, const void *source,
                              void *target) {
  spargo_context *context = route->context;
  if (context->ranks == 1) {
    if (route->sent) memcpy(target, source, (size_t)(route->sent * size));
    return SPARGO_SUCCESS;
  }
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  MPI_Datatype record;
  TRY(mpi_check(MPI_Type_contiguous((int)size, MPI_BYTE, &record)));
  int code = MPI_Type_commit(&record);
  if (code == MPI_SUCCESS)
    code =
        MPI_Alltoallv(source, route->send_counts, route->send_starts, record, target,
                      route->receive_counts, route->receive_starts, record, context->communicator);
  int freed = MPI_Type_free(&record);
  return mpi_check(code == MPI_SUCCESS ? freed : code);
}

spargo_status route_send(struct arena *arena, const struct route *route, int64_t size,
                         const void *records, void *received) {
  SCRATCH(scratch, route->context);
  char *packed, *arrived;
  TRY(arena_allocate(&scratch, MEMORY_HOST, route->sent, size, &packed));
  TRY(arena_allocate(arena, MEMORY_HOST, route->received, size, &arrived));
  memcpy(received, &arrived, sizeof arrived);
  for (int64_t i = 0; i < route->sent; i++)
    memcpy(packed + i * size, (const char *)records + route->order[i] * size, (size_t)size);
  return exchange(route, size, packed, arrived);
}

spargo_status route_answer(const struct route *route, int64_t size, const void *answers,
                           void *returned) {
  SCRATCH(scratch, route->context);
  char *packed;
  TRY(arena_allocate(&scratch, MEMORY_HOST, route->sent, size, &packed));
  struct route back = {.context = route->context,
                       .sent = route->received,
                       .send_counts = route->receive_counts,
                       .send_starts = route->receive_starts,
                       .receive_counts = route->send_counts,
                       .receive_starts = route->send_starts};
  TRY(exchange(&back, size, answers, packed));
  for (int64_t i = 0; i < route->sent; i++)
    memcpy((char *)returned + route->order[i] * size, packed + i * size, (size_t)size);
  return SPARGO_SUCCESS;
}
