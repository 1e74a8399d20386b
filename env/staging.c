#include "env/staging.h"

#include "env/threads.h"

#include <stdlib.h>
#include <string.h>

enum { PIECES = 3, PIECE_BYTES = 4 << 20, THREAD_BYTES = 128 << 10, FEWEST_BYTES = 2 << 20 };
enum { MOST_THREADS = 8 }; /* which fill the memory's channels; 16 were slower */

struct staging {
  char *ring;
  void *moved[PIECES]; /* events */
};

/* The ring is kept until the context ends, and is no part of the memory that its objects hold. */
static spargo_status start(spargo_context *context) {
  if (!context->staging) context->staging = calloc(1, sizeof *context->staging);
  struct staging *staging = context->staging;
  if (!staging) return FAIL(SPARGO_OUT_OF_MEMORY, "no host memory for a copy");
  for (int i = 0; i < PIECES; i++)
    if (!staging->moved[i])
      TRY(outcome_check(context->backend->event->create(false, &staging->moved[i]),
                        "create an event"));
  if (staging->ring) return SPARGO_SUCCESS;
  return outcome_check(context->backend->memory->allocate(context->stream, MEMORY_PINNED,
                                                          (size_t)PIECES * PIECE_BYTES,
                                                          (void **)&staging->ring),
                       "pin memory for a copy");
}

void staging_end(spargo_context *context) {
  struct staging *staging = context->staging;
  if (!staging) return;
  if (staging->ring) context->backend->memory->free(context->stream, MEMORY_PINNED, staging->ring);
  for (int i = 0; i < PIECES; i++)
    if (staging->moved[i]) context->backend->event->destroy(staging->moved[i]);
  free(staging);
}

struct piece {
  char *pinned;
  void *moved;
  int64_t start, bytes;
};

static struct piece piece_of(const struct staging *staging, int64_t number, int64_t bytes) {
  int64_t start = number * PIECE_BYTES;
  return (struct piece){staging->ring + number % PIECES * PIECE_BYTES,
                        staging->moved[number % PIECES], start,
                        MINIMUM(bytes - start, PIECE_BYTES)};
}

static void copy_on_host(const spargo_context *context, char *target, const char *source,
                         int64_t bytes) {
  PARALLEL_FOR((int)MINIMUM(context->threads, MOST_THREADS))
  for (int64_t at = 0; at < bytes; at += THREAD_BYTES)
    memcpy(target + at, source + at, (size_t)MINIMUM(bytes - at, THREAD_BYTES));
}

static void queue_copy(spargo_context *context, void *target, const void *source,
                       struct piece piece) {
  context_copy(context, target, source, piece.bytes);
  context->backend->event->record(context->stream, piece.moved);
}

static void await_copy(spargo_context *context, struct piece piece) {
  stream_note(context->stream, context->backend->event->synchronize(piece.moved));
}

static void upload(spargo_context *context, char *target, const char *source, int64_t bytes) {
  for (int64_t number = 0; number < DIVIDE_UP(bytes, PIECE_BYTES); number++) {
    struct piece piece = piece_of(context->staging, number, bytes);
    if (number >= PIECES) await_copy(context, piece);
    copy_on_host(context, piece.pinned, source + piece.start, piece.bytes);
    queue_copy(context, target + piece.start, piece.pinned, piece);
  }
}

static void download(spargo_context *context, char *target, const char *source, int64_t bytes) {
  int64_t count = DIVIDE_UP(bytes, PIECE_BYTES);
  for (int64_t number = 0, queued = 0; number < count; number++) {
    for (; queued < MINIMUM(number + PIECES, count); queued++) {
      struct piece next = piece_of(context->staging, queued, bytes);
      queue_copy(context, next.pinned, source + next.start, next);
    }
    struct piece piece = piece_of(context->staging, number, bytes);
    await_copy(context, piece);
    copy_on_host(context, target + piece.start, piece.pinned, piece.bytes);
  }
}

static bool is_ordinary(const spargo_context *context, const void *pointer) {
  return context->backend->memory->locate(pointer) == LOCATION_HOST_ONLY;
}

spargo_status staging_copy(spargo_context *context, void *target, const void *source,
                           int64_t bytes) {
  if (bytes < FEWEST_BYTES || context->backend->uses_host_memory ||
      is_ordinary(context, source) == is_ordinary(context, target)) {
    context_copy(context, target, source, bytes);
    return SPARGO_SUCCESS;
  }
  context = context_whole(context);
  TRY(start(context));
  /* Queued work may still be writing the host's array. */
  context->backend->stream->synchronize(context->stream);
  (is_ordinary(context, source) ? upload : download)(context, target, source, bytes);
  return SPARGO_SUCCESS;
}
