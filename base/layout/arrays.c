#include "base/layout/arrays.h"

#include <string.h>

enum { MOST_TALLIES = 16, FEW_CONVERSIONS = 1 << 17 };

static spargo_status check(spargo_context *context, spargo_array array, int64_t count,
                           spargo_type type, const char *name) {
  REQUIRE(count >= 0, "the length of `%s` cannot be %" PRId64, name, count);
  if (!count) return SPARGO_SUCCESS;
  REQUIRE(array.data, "`%s` is null, but should hold %" PRId64 " items", name, count);
  REQUIRE(type_is_index(type) ? type_is_index(array.type) : type_is_scalar(array.type),
          "`%s` holds %s, but should hold %s", name, type_name(array.type),
          type_is_index(type) ? "int32 or int64" : "a scalar type");
  REQUIRE(array.space == SPARGO_HOST || array.space == SPARGO_DEVICE,
          "`%s` is in neither SPARGO_HOST nor SPARGO_DEVICE memory", name);
  return array.space == SPARGO_HOST ? SPARGO_SUCCESS
                                    : context_check_pointer(context, array.data, name);
}

spargo_status array_check_input(spargo_context *context, spargo_array array, int64_t count,
                                spargo_type type, const char *name) {
  TRY(check(context, array, count, type, name));
  REQUIRE(!count || type_is_complex(type) || !type_is_complex(array.type),
          "`%s` is complex, and would lose its imaginary parts as %s", name, type_name(type));
  return SPARGO_SUCCESS;
}

spargo_status array_check_output(spargo_context *context, spargo_array array, int64_t count,
                                 spargo_type type, const char *name) {
  TRY(check(context, array, count, type, name));
  REQUIRE(!count || !type_is_complex(type) || type_is_complex(array.type),
          "`%s` is real, and cannot hold %s values", name, type_name(type));
  return SPARGO_SUCCESS;
}

static bool on_host(const spargo_context *context, spargo_space space) {
  return space == SPARGO_HOST || context->backend->uses_host_memory;
}

static enum memory_kind kind_of(spargo_space space) {
  return space == SPARGO_HOST ? MEMORY_HOST : MEMORY_BACKEND;
}

static const struct kernels *kernels_of(const spargo_context *context, spargo_space space) {
  return space == SPARGO_HOST ? &cpu_kernels : context->backend->kernels;
}

static struct backend_stream *stream_of(spargo_context *context, spargo_space space) {
  return space == SPARGO_HOST ? &context->host_stream : context->stream;
}

spargo_status array_copy(spargo_context *context, int64_t count, spargo_array source,
                         int64_t stride, spargo_array target) {
  if (!count) return SPARGO_SUCCESS;
  bool plain = source.type == target.type && stride == 1;
  bool from_host = on_host(context, source.space), to_host = on_host(context, target.space);
  int64_t bytes = count * type_size(target.type);
  if (from_host != to_host) {
    if (plain) return context_transfer(context, target.data, source.data, bytes);
    /* Gaps are closed before the crossing; otherwise the far side converts. */
    SCRATCH(scratch, context);
    spargo_array staged = {.type = stride > 1 ? target.type : source.type,
                           .space = stride > 1 ? source.space : target.space};
    TRY(array_fetch(&scratch, count, source, stride, staged.type, staged.space, &staged.data));
    return array_copy(context, count, staged, 1, target);
  }
  /* To wake threads takes long on a busy host. */
  struct backend_stream alone = {.width = 1};
  bool is_brief = target.space == SPARGO_HOST && count < FEW_CONVERSIONS;
  if (plain && to_host)
    memmove(target.data, source.data, (size_t)bytes);
  else if (plain)
    context_copy(context, target.data, source.data, bytes);
  else
    launch_convert(kernels_of(context, target.space),
                   is_brief ? &alone : stream_of(context, target.space),
                   &(struct convert_arguments){.type = type_is_scalar(target.type) ? target.type
                                                                                   : SPARGO_REAL32,
                                               .count = count,
                                               .source = {source.data, source.type, stride},
                                               .target = {target.data, target.type, 1}});
  return SPARGO_SUCCESS;
}

spargo_status array_fetch(struct arena *arena, int64_t count, spargo_array source, int64_t stride,
                          spargo_type type, spargo_space space, void *pointer) {
  spargo_context *context = arena->context;
  spargo_array target = {source.data, type, space};
  if (source.type != type || stride != 1 || !count ||
      on_host(context, source.space) != on_host(context, space)) {
    TRY(arena_allocate(arena, kind_of(space), count, type_size(type), &target.data));
    TRY(array_copy(context, count, source, stride, target));
  }
  memcpy(pointer, &target.data, sizeof target.data);
  return SPARGO_SUCCESS;
}

spargo_status array_duplicate(struct arena *arena, enum memory_kind kind, const void *source,
                              int64_t count, int64_t size, void *pointer) {
  void *copy;
  TRY(arena_allocate(arena, kind, count, size, &copy));
  memcpy(pointer, &copy, sizeof copy);
  return context_transfer(arena->context, copy, source, count * size);
}

spargo_status array_grow(struct arena *arena, enum memory_kind kind, int64_t count,
                         int64_t capacity, int64_t size, void *pointer) {
  void *old, *grown;
  memcpy(&old, pointer, sizeof old);
  TRY(arena_allocate(arena, kind, capacity, size, &grown));
  if (kind == MEMORY_BACKEND)
    context_copy(arena->context, grown, old, count * size);
  else if (old)
    memcpy(grown, old, (size_t)(count * size));
  arena_free(arena, old);
  memcpy(pointer, &grown, sizeof grown);
  return SPARGO_SUCCESS;
}

spargo_status array_zeroed(struct arena *arena, int64_t count, int64_t size, void *pointer) {
  void *zeros;
  TRY(arena_allocate(arena, MEMORY_BACKEND, count, size, &zeros));
  memcpy(pointer, &zeros, sizeof zeros);
  context_set(arena->context, zeros, 0, count * size);
  return SPARGO_SUCCESS;
}

spargo_status scan_total(spargo_context *context, int64_t count, int64_t *numbers, int64_t *total) {
  SCRATCH(scratch, context);
  char *room;
  TRY(BACKEND_ARRAY(&scratch, room, context->backend->kernels->scratch_bytes(count + 1)));
  context_set(context, numbers + count, 0, sizeof *numbers);
  LAUNCH(context, scan, .count = count + 1, .numbers = numbers, .scratch = room);
  return context_transfer(context, total, numbers + count, sizeof *total);
}

spargo_status sort_keys(spargo_context *context, spargo_space space, int64_t count, int64_t largest,
                        int64_t *keys, int64_t *order) {
  SCRATCH(scratch, context);
  const struct kernels *kernels = kernels_of(context, space);
  struct backend_stream *stream = stream_of(context, space);
  enum memory_kind kind = kind_of(space);
  struct sort_arguments sort = {
      .count = count, .bits = bits_for(largest), .keys = keys, .payload = order};
  TRY(arena_allocate(&scratch, kind, kernels->scratch_bytes(count), 1, &sort.scratch));
  TRY(arena_allocate(&scratch, kind, count, sizeof *keys, &sort.spare_keys));
  if (order) {
    TRY(arena_allocate(&scratch, kind, count, sizeof *order, &sort.spare_payload));
    launch_enumerate(kernels, stream,
                     &(struct enumerate_arguments){.count = count, .numbers = order});
  }
  if (count && sort.bits) launch_sort(kernels, stream, &sort);
  return SPARGO_SUCCESS;
}

int64_t *tallies_start(spargo_context *context) {
  context_set(context, context->results, 0, MOST_TALLIES * sizeof(int64_t));
  return context->results;
}

spargo_status tallies_read(spargo_context *context, int count, int64_t *tallies) {
  return context_transfer(context, tallies, context->results, count * (int64_t)sizeof *tallies);
}
