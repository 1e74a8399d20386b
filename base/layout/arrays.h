/* Callers' arrays, and the primitives that set-up is written in. */
#ifndef SPARGO_BASE_ARRAYS_H
#define SPARGO_BASE_ARRAYS_H

#include "common/layout/kernels.h"
#include "env/context.h"

/* Checks a caller's array of `count` items, which will be converted from or to `type`. */
spargo_status array_check_input(spargo_context *context, spargo_array array, int64_t count,
                                spargo_type type, const char *name);
spargo_status array_check_output(spargo_context *context, spargo_array array, int64_t count,
                                 spargo_type type, const char *name);

static inline spargo_array array_from(spargo_array array, int64_t first) {
  array.data = element_at(array.data, array.type, first);
  return array;
}

/* Copies items that lie `stride` apart, and converts them. Waits only if host memory is involved.
 */
spargo_status array_copy(spargo_context *context, int64_t count, spargo_array source,
                         int64_t stride, spargo_array target);
/* Points `pointer` at the items in this type and space: the source's own, or a copy in the arena.
 */
spargo_status array_fetch(struct arena *arena, int64_t count, spargo_array source, int64_t stride,
                          spargo_type type, spargo_space space, void *pointer);

/* Copy `count` records of the pointer's type into a new array of the arena. */
#define UPLOAD(arena, pointer, source, count)                                                      \
  array_duplicate(arena, MEMORY_BACKEND, source, count, sizeof *(pointer), &(pointer))
#define DOWNLOAD(arena, pointer, source, count)                                                    \
  array_duplicate(arena, MEMORY_HOST, source, count, sizeof *(pointer), &(pointer))
spargo_status array_duplicate(struct arena *arena, enum memory_kind kind, const void *source,
                              int64_t count, int64_t size, void *pointer);

/* Moves `count` items to an array with room for `capacity`. `pointer` is its pointer's address. */
spargo_status array_grow(struct arena *arena, enum memory_kind kind, int64_t count,
                         int64_t capacity, int64_t size, void *pointer);

#define ZEROED_ARRAY(arena, pointer, count)                                                        \
  array_zeroed(arena, count, sizeof *(pointer), &(pointer))
spargo_status array_zeroed(struct arena *arena, int64_t count, int64_t size, void *pointer);

/* Turns `count` numbers into count + 1 starts, and waits for the last. */
spargo_status scan_total(spargo_context *context, int64_t count, int64_t *numbers, int64_t *total);

/* Sorts keys from 0 to `largest`, stably. Bits above those of `largest` only ride along. If `order`
 * is given, it gets each key's old position. */
spargo_status sort_keys(spargo_context *context, spargo_space space, int64_t count, int64_t largest,
                        int64_t *keys, int64_t *order);

static inline int bits_for(int64_t largest) {
  return largest > 0 ? 64 - __builtin_clzll((unsigned long long)largest) : 0;
}

/* A few counters in backend memory, which start at zero. One set is in use at a time. */
int64_t *tallies_start(spargo_context *context);
spargo_status tallies_read(spargo_context *context, int count, int64_t *tallies);

#endif
