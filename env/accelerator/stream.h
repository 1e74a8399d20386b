/* Streams, events and queues as the library sees them. */
#ifndef SPARGO_ENV_ACCELERATOR_STREAM_H
#define SPARGO_ENV_ACCELERATOR_STREAM_H

#include "env/backend.h"
#include "env/error.h"

/* A destroyed stream or event stays in its context's memory, for the next to reuse. The caller's
 * pointer carries the generation in its top bits, which no address uses, so an old one is refused.
 */
struct handle {
  spargo_context *context;
  bool alive;
  uint16_t generation;
  struct handle *next_spare;
};

struct spargo_stream {
  struct handle handle;
  struct backend_stream backend;
};

struct queue {
  int number;
  spargo_stream *stream;
  struct queue *next;
};

/* Takes a handle from the spares or from new memory. `result` is the address of a pointer. */
spargo_status handle_create(spargo_context *context, struct handle **spares, size_t size,
                            void *result);
void handle_retire(struct handle *handle, struct handle **spares);

/* The pointer that the caller is given for a stream or an event, or null for null. */
void *handle_to_caller(const void *object);
/* The stream or event behind a pointer of the caller's, or null if that has been destroyed. */
void *handle_from_caller(const void *given);

/* Replaces the caller's pointer by the stream or event behind it. */
#define REQUIRE_ALIVE(object)                                                                      \
  do {                                                                                             \
    REQUIRE(object, "%s: `%s` is null", __func__, #object);                                        \
    (object) = handle_from_caller(object);                                                         \
    REQUIRE(object, "%s: `%s` is destroyed", __func__, #object);                                   \
  } while (0)

#define REQUIRE_IN(owner, object)                                                                  \
  REQUIRE((object)->handle.context == (owner), "%s: `%s` belongs to another context", __func__,    \
          #object)

/* Returns, and forgets, the first failure of queued work that is known so far. */
spargo_status stream_check(struct backend_stream *stream);
/* The same, after waiting for the stream. */
spargo_status stream_wait(spargo_stream *stream);
/* On the CPU, gives the stream the context's present number of threads. */
void stream_update_width(spargo_stream *stream);

/* The lowest queue that has the stream, or SPARGO_QUEUE_SYNCHRONOUS. */
int queue_of(const spargo_stream *stream);
/* Takes an idle stream off its queues. */
void queues_forget(const spargo_stream *stream);

#endif
