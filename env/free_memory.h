#ifndef SPARGO_ENV_FREE_MEMORY_H
#define SPARGO_ENV_FREE_MEMORY_H

/* The bytes of host memory that this process can still take without swapping or being killed: the
 * least that the kernel and its control groups leave. Infinite if nothing is known. */
double free_host_bytes(void);

#endif
