/* Collective steps that cannot hang on an error.
 *
 * Every function here starts with an agreement, and every public collective call ends with one. So
 * a rank may leave with TRY at any point: its closing agreement meets the others' next one, and
 * from then on all ranks know the error and none communicates again in that call.
 *
 * Halo exchanges and the reductions of vectors do not agree. Put ranks_agree between them and
 * anything that may fail on one rank. */
#ifndef SPARGO_ENV_COMMUNICATION_H
#define SPARGO_ENV_COMMUNICATION_H

#include "env/context.h"

/* Gives every rank the status and message of the first rank that failed. */
spargo_status ranks_agree(spargo_context *context, spargo_status status);

spargo_status ranks_broadcast(spargo_context *context, int root, void *data, size_t bytes);
/* In place. */
spargo_status ranks_reduce(spargo_context *context, void *data, int count, MPI_Datatype type,
                           MPI_Op operation);
/* `all` gets `bytes` from each rank, in rank order. */
spargo_status ranks_gather(spargo_context *context, const void *ours, size_t bytes, void *all);

/* Halos take the tags from FIRST_HALO_TAG on. */
enum { ROUTE_TAG, ALARM_TAG, FIRST_HALO_TAG };

spargo_status mpi_check(int code);
MPI_Datatype mpi_datatype_of(spargo_type type);

/* Local. Accepts MPI_COMM_NULL, and leaves one that MPI may not be asked to free. */
struct outcome mpi_free_communicator(MPI_Comm *communicator);

/* Between MPI_Init and MPI_Finalize. */
bool mpi_is_running(void);
/* Refuses a program that runs on another MPI than Spargo was built with. Any other call of MPI may
 * crash in such a program. */
spargo_status mpi_require_same(void);

/* Fails unless MPI runs and its thread level lets this thread call it. End a turn that began. */
spargo_status mpi_begin_turn(void);
void mpi_end_turn(void);
/* The same check, for a step that starts with no agreement. */
spargo_status mpi_require_usable(const spargo_context *context);

#endif
