/* A context's device. Its number and properties are keys of spargo_context_report(). With a serial
 * context, made with "device=N", none of this needs MPI_Init. */
#ifndef SPARGO_DEVICE_H
#define SPARGO_DEVICE_H

#include "types.h"

/* The GPUs that this process can use. With no plugin or no driver that is 0, and not an error. */
SPARGO_API spargo_status spargo_device_count(int *count);

/* On the CPU backend, the host memory that this process can still take, and the host's total.
 * Outputs that are null are skipped. */
SPARGO_API spargo_status spargo_device_get_memory(spargo_context *context, int64_t *free_bytes,
                                                  int64_t *total_bytes);

/* Waits for all of this process's work on the device, the caller's own included. */
SPARGO_API spargo_status spargo_device_synchronize(spargo_context *context);

/* Leaves the context's device current on this thread, for the caller's own kernels. Every other
 * call restores the device that it found. */
SPARGO_API spargo_status spargo_device_make_current(spargo_context *context);

#endif
