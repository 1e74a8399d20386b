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

MPI_Datatype mpi_datatype_of(spargo_type type) {
  if (type_is_index(type)) return type == SPARGO_INT32 ? MPI_INT32_T : MPI_INT64_T;
  if (type_is_complex(type))
    return type_is_single(type) ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX;
  return type_is_single(type) ? MPI_FLOAT : MPI_DOUBLE;
}

struct outcome mpi_free_communicator(MPI_Comm *communicator) {
  struct outcome outcome = {SPARGO_SUCCESS, NULL};
  if (*communicator == MPI_COMM_NULL || !mpi_is_running() || mpi_begin_turn()) return outcome;
  if (MPI_Comm_free(communicator))
    outcome = (struct outcome){SPARGO_SYSTEM_FAILURE, "MPI_Comm_free failed"};
  mpi_end_turn();
  return outcome;
}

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
    int64_t rank; /* as the caller counts them */
    struct error error;
  } news = {status, context_whole(context)->rank, *error};
  TRY(mpi_check(MPI_Bcast(&news, sizeof news, MPI_BYTE, first_failed, context->communicator)));
  if (all_failed)
    error_format("%s", news.error.message);
  else
    error_format("%s (on rank %" PRId64 ")", news.error.message, news.rank);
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
