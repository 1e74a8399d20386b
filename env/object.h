/* Reference counting. An object's struct starts with `struct object`, and keeps its context alive.
 */
#ifndef SPARGO_ENV_OBJECT_H
#define SPARGO_ENV_OBJECT_H

#include "env/context.h"

struct object {
  struct arena arena; /* holds the object itself too */
  int references;
  void (*finalize)(void *object); /* releases what the arena does not hold; may be null */
};

/* `object` is the address of the pointer to set. The struct starts at zero, with one reference. */
spargo_status object_create(spargo_context *context, size_t size, void (*finalize)(void *),
                            void *object);
/* Both accept null. */
void *object_retain(const void *object);
void object_release(const void *object);

/* For a local variable whose reference ends with its scope. */
void object_release_at(const void *variable);
#define RELEASED __attribute__((cleanup(object_release_at)))

/* Collective: ends a public create call. Agrees on the status, then stores the object in `*result`
 * or, if any rank failed, releases it and stores null. */
spargo_status object_deliver(spargo_context *context, spargo_status status, void *object,
                             void *result);
/* A public destroy call: releases `*handle` and clears it. */
spargo_status object_destroy(void *handle);

static inline spargo_context *context_of(const void *object) {
  return ((const struct object *)object)->arena.context;
}

static inline struct arena *arena_of(void *object) { return &((struct object *)object)->arena; }

#endif
