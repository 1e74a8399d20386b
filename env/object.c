#include "env/object.h"

#include "env/communication.h"

#include <string.h>

static void *load_pointer(const void *address) {
  void *pointer;
  memcpy(&pointer, address, sizeof pointer);
  return pointer;
}

static void store_pointer(void *address, void *pointer) {
  memcpy(address, &pointer, sizeof pointer);
}

spargo_status object_create(spargo_context *context, size_t size, void (*finalize)(void *),
                            void *object) {
  struct arena arena = {.context = context};
  struct object *created;
  TRY(arena_allocate(&arena, MEMORY_HOST, 1, (int64_t)size, &created));
  *created = (struct object){.arena = arena, .references = 1, .finalize = finalize};
  context_whole(context)->references++;
  store_pointer(object, created);
  return SPARGO_SUCCESS;
}

void *object_retain(const void *object) {
  if (object) ((struct object *)object)->references++;
  return (void *)object;
}

void object_release(const void *object) {
  struct object *released = (struct object *)object;
  if (!released || --released->references) return;
  spargo_context *context = context_of(released);
  {
    ENTER(context);
    if (released->finalize) released->finalize(released);
    arena_release(&released->arena);
  }
  context_release(context);
}

void object_release_at(const void *variable) { object_release(load_pointer(variable)); }

spargo_status object_deliver(spargo_context *context, spargo_status status, void *object,
                             void *result) {
  if (!status && !result) status = FAIL(SPARGO_BAD_INPUT, "the output for the new object is null");
  status = ranks_agree(context, status);
  if (status) object_release(object);
  if (result) store_pointer(result, status ? NULL : object);
  return status;
}

spargo_status object_destroy(void *handle) {
  REQUIRE(handle, "a destroy call takes the address of a handle, and this is null");
  object_release_at(handle);
  store_pointer(handle, NULL);
  return SPARGO_SUCCESS;
}
