/* A driver copies ordinary host memory on one thread, at an eighth of the speed of pinned memory.
 * So large copies pass through a ring of pinned pieces, which several threads fill or empty while
 * the device moves the others. */
#ifndef SPARGO_ENV_STAGING_H
#define SPARGO_ENV_STAGING_H

#include "env/context.h"

/* Queues the copy, or makes part of it. The caller then waits for the stream. */
spargo_status staging_copy(spargo_context *context, void *target, const void *source,
                           int64_t bytes);
void staging_end(spargo_context *context);

#endif
