/* NVTX ranges, callbacks around calls, and the time spent in the library's phases. */
#ifndef SPARGO_PROFILE_H
#define SPARGO_PROFILE_H

#include "types.h"

/* Start and end a range on this thread. `level`, unless null, gets its depth from 0. Any thread may
 * make these calls, and the naming ones, at any time. */
SPARGO_API spargo_status spargo_range_push(spargo_context *context, const char *name, int *level);
SPARGO_API spargo_status spargo_range_pop(spargo_context *context, int *level);

/* Names this thread in a profiler. */
SPARGO_API spargo_status spargo_thread_set_name(spargo_context *context, const char *name);
/* Outside a parallel region: names the threads of this thread's OpenMP team "name 0", "name 1"...
 */
SPARGO_API spargo_status spargo_thread_set_team_name(spargo_context *context, const char *name);

typedef enum { SPARGO_CALL_START = 0, SPARGO_CALL_END = 1 } spargo_moment;

/* `call` is the function's name. `queue` is that of the call's stream, or SPARGO_QUEUE_SYNCHRONOUS
 * if it has no stream or its stream is in no queue. Calls made from a callback are not reported. */
typedef void (*spargo_profile_callback)(void *user, spargo_moment moment, const char *call,
                                        int device, int queue);

/* Reports the calls of device.h, stream.h, memory.h and blas.h on this context. NULL stops it. */
SPARGO_API spargo_status spargo_profile_set_callback(spargo_context *context,
                                                     spargo_profile_callback callback, void *user);

/* Collective. Sums up, over the ranks, the phases that were timed under "profile=yes". */
SPARGO_API spargo_status spargo_profile_collect(spargo_context *context, int *count);
/* A phase of the last collection, with the keys `phase`, `calls`, `least_seconds`, `most_seconds`,
 * `least_gb_s` and `most_gb_s`. The report lasts until the next collection. */
SPARGO_API spargo_status spargo_profile_get_phase(spargo_context *context, int index,
                                                  const spargo_report **phase);
/* Starts this rank's counts and times again from zero. */
SPARGO_API spargo_status spargo_profile_reset(spargo_context *context);

#endif
