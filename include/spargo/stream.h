/* Streams, events and numbered queues. All calls are local. On the CPU backend work runs as it is
 * queued, so a stream is always idle.
 *
 * A stream or an event keeps its context alive. For as long as that lasts, a copy of a destroyed
 * handle is refused. */
#ifndef SPARGO_STREAM_H
#define SPARGO_STREAM_H

#include "types.h"

typedef struct spargo_event spargo_event;
typedef struct spargo_stream spargo_stream;

typedef enum {
  SPARGO_NATIVE_DEVICE = 0,   /* a CUdevice, cast to a pointer */
  SPARGO_NATIVE_CONTEXT = 1,  /* a CUcontext */
  SPARGO_NATIVE_STREAM = 2,   /* a cudaStream_t */
  SPARGO_NATIVE_CUBLAS = 3,   /* a cublasHandle_t that queues on the stream */
  SPARGO_NATIVE_CUSPARSE = 4, /* a cusparseHandle_t, likewise */
  SPARGO_NATIVE_SPGPU = 5     /* opaque: what Spargo's own kernels run on */
} spargo_native;

/* Queues are numbered from 0. These are OpenACC's acc_async_noval and acc_async_sync. */
enum { SPARGO_QUEUE_DEFAULT = -1, SPARGO_QUEUE_SYNCHRONOUS = -2 };

/* Priority 0 is ordinary and larger is more urgent, up to the device's limit. The stream does not
 * wait for CUDA's legacy default stream. */
SPARGO_API spargo_status spargo_stream_create(spargo_context *context, int priority,
                                              spargo_stream **stream);
/* Wraps a cudaStream_t, which stays the caller's and must outlive the wrapper. NULL is CUDA's
 * legacy default stream. */
SPARGO_API spargo_status spargo_stream_adopt(spargo_context *context, void *native,
                                             spargo_stream **stream);
/* Waits for the stream and takes it off its queues. A context that used it goes back to its own. */
SPARGO_API spargo_status spargo_stream_destroy(spargo_stream **stream);

/* Both also return any failure of the work queued so far. */
SPARGO_API spargo_status spargo_stream_synchronize(spargo_stream *stream);
SPARGO_API spargo_status spargo_stream_query(spargo_stream *stream, int *done);

/* Later work on the stream waits for the event's latest record. The host does not. */
SPARGO_API spargo_status spargo_stream_wait_event(spargo_stream *stream, spargo_event *event);

/* The handle stays the stream's. The CPU backend gives NULL, or the stream that was adopted. */
SPARGO_API spargo_status spargo_stream_get_native(spargo_stream *stream, spargo_native which,
                                                  void **handle);

/* The stream on which a context's vectors, matrices and solvers work. After a change, new work
 * waits for the old, and the host does not. To go back, set the stream that the context gave first,
 * which is its own and cannot be destroyed. */
SPARGO_API spargo_status spargo_context_set_stream(spargo_context *context, spargo_stream *stream);
SPARGO_API spargo_status spargo_context_get_stream(spargo_context *context, spargo_stream **stream);

/* An event that has never been recorded counts as done. */
SPARGO_API spargo_status spargo_event_create(spargo_context *context, spargo_event **event);
SPARGO_API spargo_status spargo_event_destroy(spargo_event **event);
SPARGO_API spargo_status spargo_event_record(spargo_event *event, spargo_stream *stream);
SPARGO_API spargo_status spargo_event_query(spargo_event *event, int *done);
SPARGO_API spargo_status spargo_event_synchronize(spargo_event *event);
/* Waits for both events, which must have been recorded. */
SPARGO_API spargo_status spargo_event_get_elapsed(spargo_event *start, spargo_event *end,
                                                  double *seconds);

/* A queue is a number for a stream; the default queue's is the context's stream. Setting a queue
 * creates it, or orders its new stream after its old one. Asking for one that does not exist gives
 * NULL, and waiting for it returns at once. The synchronous queue has no stream, and is refused. */
SPARGO_API spargo_status spargo_queue_set_stream(spargo_context *context, int queue,
                                                 spargo_stream *stream);
SPARGO_API spargo_status spargo_queue_get_stream(spargo_context *context, int queue,
                                                 spargo_stream **stream);
SPARGO_API spargo_status spargo_queue_wait(spargo_context *context, int queue);
SPARGO_API spargo_status spargo_queue_wait_all(spargo_context *context);

#endif
