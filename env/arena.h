/* Counted memory. Every allocation belongs to an arena, which frees all of its own at once, so an
 * early return leaks nothing. */
#ifndef SPARGO_ENV_ARENA_H
#define SPARGO_ENV_ARENA_H

#include "env/backend.h"

struct arena {
  spargo_context *context;
  struct allocation *first;
};

/* `pointer` is the address of a pointer of any type. Host memory starts at zero. A count of zero
 * still gives a pointer of its own. */
spargo_status arena_allocate(struct arena *arena, enum memory_kind kind, int64_t count,
                             int64_t size, void *pointer);
/* Both return false, and do nothing, for a pointer that the arena does not hold. */
bool arena_free(struct arena *arena, const void *pointer);
bool arena_move(struct arena *from, struct arena *to, const void *pointer);
void arena_release(struct arena *arena);

/* An arena that is released when its scope ends. */
#define SCRATCH(name, owner)                                                                       \
  struct arena name __attribute__((cleanup(arena_release))) = {.context = (owner)}

#define HOST_ARRAY(arena, pointer, count)                                                          \
  arena_allocate(arena, MEMORY_HOST, count, sizeof *(pointer), &(pointer))
#define BACKEND_ARRAY(arena, pointer, count)                                                       \
  arena_allocate(arena, MEMORY_BACKEND, count, sizeof *(pointer), &(pointer))
#define BACKEND_VALUES(arena, pointer, count, type)                                                \
  arena_allocate(arena, MEMORY_BACKEND, count, type_size(type), &(pointer))

#endif
