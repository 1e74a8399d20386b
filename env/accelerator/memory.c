#include "env/accelerator/memory.h"

#include "env/accelerator/call.h"
#include "spargo/memory.h"

struct region {
  struct region *next;
  void *start;
  int64_t bytes;
  bool registered; /* not allocated */
};

static const struct region *region_overlapping(const spargo_context *context, const void *pointer,
                                               int64_t bytes) {
  uintptr_t first = (uintptr_t)pointer;
  for (const struct region *region = context->regions; region; region = region->next) {
    uintptr_t start = (uintptr_t)region->start;
    if (first < start + MAXIMUM(region->bytes, 1) && start < first + bytes) return region;
  }
  return NULL;
}

spargo_status memory_check_runs(const spargo_context *context, const char *name,
                                const void *pointer, int64_t pitch, int64_t width, int64_t count) {
  REQUIRE(width >= 0 && count >= 0, "the size of `%s` cannot be %" PRId64, name,
          MINIMUM(width, count));
  REQUIRE(pitch >= width, "the pitch of `%s`, %" PRId64 ", is less than the width, %" PRId64, name,
          pitch, width);
  if (!width || !count) return SPARGO_SUCCESS;
  REQUIRE(pointer, "`%s` is null", name);
  int64_t bytes;
  REQUIRE(!__builtin_mul_overflow(pitch, count - 1, &bytes) &&
              !__builtin_add_overflow(bytes, width, &bytes),
          "the size of `%s` overflows 64 bits", name);
  const struct region *region = region_overlapping(context, pointer, 1);
  int64_t left =
      region ? (const char *)region->start + region->bytes - (const char *)pointer : bytes;
  REQUIRE(bytes <= left, "`%s` needs %" PRId64 " bytes, but its allocation ends after %" PRId64,
          name, bytes, left);
  return SPARGO_SUCCESS;
}

/* Moves the region's record out of the scratch arena, into the context. */
static void keep(struct arena *scratch, struct region *region) {
  spargo_context *context = scratch->context;
  arena_move(scratch, &context->arena, region);
  region->next = context->regions;
  context->regions = region;
}

static spargo_status allocate(spargo_context *context, enum memory_kind kind, int64_t bytes,
                              void **pointer) {
  REQUIRE(bytes >= 0, "cannot allocate %" PRId64 " bytes: the size is negative", bytes);
  SCRATCH(scratch, context);
  struct region *region;
  TRY(HOST_ARRAY(&scratch, region, 1));
  TRY(arena_allocate(&scratch, kind, bytes, 1, &region->start));
  /* The pool may have handed out memory that work on the context's stream still uses. */
  if (kind == MEMORY_BACKEND) TRY(context_wait(context));
  region->bytes = bytes;
  arena_move(&scratch, &context->arena, region->start);
  keep(&scratch, region);
  *pointer = region->start;
  return SPARGO_SUCCESS;
}

spargo_status spargo_memory_allocate(spargo_context *context, int64_t bytes, void **pointer) {
  REQUIRE_GIVEN(pointer);
  *pointer = NULL;
  REQUIRE_GIVEN(context);
  CALL(context);
  return allocate(context, MEMORY_BACKEND, bytes, pointer);
}

spargo_status spargo_memory_allocate_pinned(spargo_context *context, int64_t bytes,
                                            void **pointer) {
  REQUIRE_GIVEN(pointer);
  *pointer = NULL;
  REQUIRE_GIVEN(context);
  CALL(context);
  return allocate(context, MEMORY_PINNED, bytes, pointer);
}

spargo_status spargo_memory_register(spargo_context *context, void *pointer, int64_t bytes,
                                     void **mapped) {
  REQUIRE_GIVEN(context);
  REQUIRE_GIVEN(pointer);
  CALL(context);
  REQUIRE(bytes > 0, "cannot register %" PRId64 " bytes: the size must be positive", bytes);
  REQUIRE(!region_overlapping(context, pointer, bytes),
          "cannot register memory that this context has allocated or registered already");
  SCRATCH(scratch, context);
  struct region *region;
  void *for_kernels;
  TRY(HOST_ARRAY(&scratch, region, 1));
  TRY(outcome_check(context->backend->memory->pin(pointer, (size_t)bytes, &for_kernels),
                    "register the memory"));
  *region = (struct region){.start = pointer, .bytes = bytes, .registered = true};
  keep(&scratch, region);
  if (mapped) *mapped = for_kernels;
  return SPARGO_SUCCESS;
}

static spargo_status give_up(spargo_context *context, void *pointer, bool registered) {
  struct region **link = &context->regions;
  while (*link && ((*link)->start != pointer || (*link)->registered != registered))
    link = &(*link)->next;
  struct region *region = *link;
  REQUIRE(region, "%p is not the start of memory that is %s through this context", pointer,
          registered ? "registered" : "allocated");
  stream_note(context->stream, context->backend->device->synchronize());
  if (registered)
    stream_note(context->stream, context->backend->memory->unpin(pointer));
  else
    arena_free(&context->arena, pointer);
  *link = region->next;
  arena_free(&context->arena, region);
  return context_check(context);
}

spargo_status spargo_memory_free(spargo_context *context, void *pointer) {
  REQUIRE_GIVEN(context);
  CALL(context);
  return pointer ? give_up(context, pointer, false) : SPARGO_SUCCESS;
}

spargo_status spargo_memory_unregister(spargo_context *context, void *pointer) {
  REQUIRE_GIVEN(context);
  CALL(context);
  return give_up(context, pointer, true);
}

void memory_unregister_all(spargo_context *context) {
  if (context->regions) stream_note(context->stream, context->backend->device->synchronize());
  for (const struct region *region = context->regions; region; region = region->next)
    if (region->registered)
      stream_note(context->stream, context->backend->memory->unpin(region->start));
}

spargo_status spargo_memory_trim(spargo_context *context) {
  REQUIRE_GIVEN(context);
  CALL(context);
  context->backend->memory->trim(context->stream);
  return context_check(context);
}
