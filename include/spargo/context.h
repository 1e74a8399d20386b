/* A context is a communicator, a backend, a device, a stream and settings.
 *
 * One thread at a time may use a context and its objects, and different contexts may be used at
 * once. A serial context needs nothing of MPI. Collective calls on any other need this level from
 * MPI_Init_thread:
 *
 *   only on the thread that started MPI    any; Spargo's own threads never call MPI
 *   on any thread, one at a time           MPI_THREAD_SERIALIZED
 *   on several threads at once             MPI_THREAD_MULTIPLE, and contexts that are created at
 *                                          once need different communicators
 *
 * With too low a level, a call that would communicate gives SPARGO_BAD_INPUT on each rank that sees
 * the breach, which cannot tell the others. Two threads at once are seen only if their checks meet.
 * A thread that may not call MPI can still destroy a context, whose communicator then lasts until
 * MPI_Finalize.
 *
 * On a GPU a solve records CUDA graphs, during which CUDA forbids cudaDeviceSynchronize on every
 * thread. While another thread may be solving, call spargo_device_synchronize in its place.
 *
 * Calls compute with no floating-point traps and round to nearest. They leave the caller's modes
 * and flags as they were, on OpenMP's threads too, and callbacks run under them. In a forked child,
 * the CPU backend uses one thread. */
#ifndef SPARGO_CONTEXT_H
#define SPARGO_CONTEXT_H

#include "types.h"

#include <mpi.h>

/* Collective. Duplicates the communicator and takes this rank's GPU, if there is one. `settings`
 * may hold those of matrices and solvers too, which become the defaults in this context. */
SPARGO_API spargo_status spargo_context_create(MPI_Comm communicator, const char *settings,
                                               spargo_context **context);
/* Collective. The same, from a Fortran communicator handle. */
SPARGO_API spargo_status spargo_context_create_from_fortran(MPI_Fint communicator,
                                                            const char *settings,
                                                            spargo_context **context);
/* A context of one rank that never calls MPI, so it needs no MPI_Init. */
SPARGO_API spargo_status spargo_context_create_serial(const char *settings,
                                                      spargo_context **context);
/* Collective. Safe after MPI_Finalize. */
SPARGO_API spargo_status spargo_context_destroy(spargo_context **context);

/* Collective. Changes settings, or on an error none. `backend`, `device`, `halo_transport` and
 * `pool_ranks` cannot change. */
SPARGO_API spargo_status spargo_context_configure(spargo_context *context, const char *settings);

/* Waits for the work queued on the context's stream, and returns any failure of it. */
SPARGO_API spargo_status spargo_context_synchronize(spargo_context *context);

/* Starts the report's `peak_bytes` again from `live_bytes`. */
SPARGO_API spargo_status spargo_context_reset_peak(spargo_context *context);

/* This rank's place, device and memory use. Both return NULL for a null context. */
SPARGO_API const spargo_report *spargo_context_report(const spargo_context *context);
SPARGO_API const spargo_report *spargo_context_settings(const spargo_context *context);

#endif
