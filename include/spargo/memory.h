/* Backend memory, pinned host memory, and copies. All calls are local, and sizes are in bytes. What
 * is still allocated or registered ends with the context. The context's report has `live_bytes`
 * and `peak_bytes`. */
#ifndef SPARGO_MEMORY_H
#define SPARGO_MEMORY_H

#include "stream.h"

/* Backend memory, from the device's pool. It is ready for any stream, and its contents are
 * undefined. A size of zero still gives a pointer of its own. */
SPARGO_API spargo_status spargo_memory_allocate(spargo_context *context, int64_t bytes,
                                                void **pointer);
/* Host memory that kernels can use too, and whose copies overlap other work. */
SPARGO_API spargo_status spargo_memory_allocate_pinned(spargo_context *context, int64_t bytes,
                                                       void **pointer);
/* Frees either kind, after waiting for the device. Accepts NULL. */
SPARGO_API spargo_status spargo_memory_free(spargo_context *context, void *pointer);
/* The pool keeps freed memory for reuse. This gives it back, for other libraries or ranks. */
SPARGO_API spargo_status spargo_memory_trim(spargo_context *context);

/* Pins the caller's host memory for every device. `mapped`, unless null, gets its address for
 * kernels. Unregistering waits for the device. */
SPARGO_API spargo_status spargo_memory_register(spargo_context *context, void *pointer,
                                                int64_t bytes, void **mapped);
SPARGO_API spargo_status spargo_memory_unregister(spargo_context *context, void *pointer);

/* The rest take any address, and find a copy's direction from its pointers. A range that starts in
 * memory from the calls above must end there too. Source and target must not overlap.
 *
 * These follow the work on the context's stream, and are complete on return. */
SPARGO_API spargo_status spargo_memory_set(spargo_context *context, void *target, int byte,
                                           int64_t bytes);
SPARGO_API spargo_status spargo_memory_copy(spargo_context *context, void *target,
                                            const void *source, int64_t bytes);
/* Copies `count` runs of `width` bytes, whose starts lie a pitch apart. */
SPARGO_API spargo_status spargo_memory_copy_2d(spargo_context *context, void *target,
                                               int64_t target_pitch, const void *source,
                                               int64_t source_pitch, int64_t width, int64_t count);

/* These are queued. Leave their host memory alone until the stream has passed them. */
SPARGO_API spargo_status spargo_memory_set_async(spargo_stream *stream, void *target, int byte,
                                                 int64_t bytes);
SPARGO_API spargo_status spargo_memory_copy_async(spargo_stream *stream, void *target,
                                                  const void *source, int64_t bytes);
SPARGO_API spargo_status spargo_memory_copy_2d_async(spargo_stream *stream, void *target,
                                                     int64_t target_pitch, const void *source,
                                                     int64_t source_pitch, int64_t width,
                                                     int64_t count);

#endif
