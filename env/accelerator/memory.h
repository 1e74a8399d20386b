/* The memory that the caller has allocated or registered through a context. */
#ifndef SPARGO_ENV_ACCELERATOR_MEMORY_H
#define SPARGO_ENV_ACCELERATOR_MEMORY_H

#include "env/context.h"

/* Fails unless `count` runs of `width` bytes, a pitch apart, can lie at the pointer: the sizes make
 * sense, and they do not run off the end of the caller's allocation. */
spargo_status memory_check_runs(const spargo_context *context, const char *name,
                                const void *pointer, int64_t pitch, int64_t width, int64_t count);

/* At a context's end. The allocations go with its arena. */
void memory_unregister_all(spargo_context *context);

#endif
