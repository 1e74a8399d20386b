#include "env/arena.h"

#include "env/context.h"

#include <stdlib.h>
#include <string.h>

struct allocation {
  struct allocation *next;
  void *pointer;
  int64_t bytes;
  enum memory_kind kind;
};

static bool is_backend(enum memory_kind kind) {
  return kind == MEMORY_BACKEND || kind == MEMORY_SENDABLE;
}

static void count_bytes(spargo_context *context, enum memory_kind kind, int64_t bytes) {
  *(is_backend(kind) ? &context->live_bytes : &context->host_bytes) += bytes;
  context->peak_bytes = MAXIMUM(context->peak_bytes, context->live_bytes);
}

static struct outcome obtain(spargo_context *context, struct allocation *allocation) {
  int64_t *countdown = &context->settings.fail_allocation;
  if (*countdown && !--*countdown)
    return (struct outcome){SPARGO_OUT_OF_MEMORY, "the fail_allocation setting asked for this"};
  size_t bytes = (size_t)MAXIMUM(allocation->bytes, 1);
  if (allocation->kind != MEMORY_HOST)
    return context->backend->memory->allocate(context->stream, allocation->kind, bytes,
                                              &allocation->pointer);
  allocation->pointer = calloc(bytes, 1);
  return (struct outcome){allocation->pointer ? SPARGO_SUCCESS : SPARGO_OUT_OF_MEMORY,
                          "out of memory"};
}

spargo_status arena_allocate(struct arena *arena, enum memory_kind kind, int64_t count,
                             int64_t size, void *pointer) {
  spargo_context *context = context_whole(arena->context);
  struct allocation wanted = {.next = arena->first, .kind = kind};
  struct allocation *allocation = malloc(sizeof wanted);
  struct outcome outcome = {SPARGO_OUT_OF_MEMORY, "out of memory"};
  if (allocation && count >= 0 && !__builtin_mul_overflow(count, size, &wanted.bytes))
    outcome = obtain(context, &wanted);
  if (!allocation || outcome.status) {
    free(allocation);
    bool on_device = is_backend(kind) && !context->backend->uses_host_memory;
    return FAIL(outcome.status == SPARGO_DEVICE_FAILURE ? outcome.status : SPARGO_OUT_OF_MEMORY,
                "cannot allocate %.0f bytes of %s memory with %" PRId64
                " in use: %s; use more ranks or a smaller problem",
                (double)count * (double)size, on_device ? "device" : "host",
                is_backend(kind) ? context->live_bytes : context->host_bytes, outcome.text);
  }
  *allocation = wanted;
  arena->first = allocation;
  count_bytes(context, kind, wanted.bytes);
  if (is_backend(kind) && context->settings.poison)
    context_set(context, wanted.pointer, 0xff, wanted.bytes);
  memcpy(pointer, &wanted.pointer, sizeof wanted.pointer);
  return SPARGO_SUCCESS;
}

static void dispose(spargo_context *context, struct allocation *allocation) {
  context = context_whole(context);
  if (allocation->kind == MEMORY_HOST)
    free(allocation->pointer);
  else
    context->backend->memory->free(context->stream, allocation->kind, allocation->pointer);
  count_bytes(context, allocation->kind, -allocation->bytes);
  free(allocation);
}

static struct allocation *detach(struct arena *arena, const void *pointer) {
  struct allocation **link = &arena->first;
  while (*link && (*link)->pointer != pointer) link = &(*link)->next;
  struct allocation *allocation = *link;
  if (allocation) *link = allocation->next;
  return allocation;
}

bool arena_free(struct arena *arena, const void *pointer) {
  struct allocation *allocation = detach(arena, pointer);
  if (!allocation) return false;
  dispose(arena->context, allocation);
  return true;
}

bool arena_move(struct arena *from, struct arena *to, const void *pointer) {
  struct allocation *allocation = detach(from, pointer);
  if (!allocation) return false;
  allocation->next = to->first;
  to->first = allocation;
  return true;
}

void arena_release(struct arena *arena) {
  struct arena held = *arena; /* an arena may lie in memory that it holds */
  arena->first = NULL;
  while (held.first) {
    struct allocation *allocation = held.first;
    held.first = allocation->next;
    dispose(held.context, allocation);
  }
}
