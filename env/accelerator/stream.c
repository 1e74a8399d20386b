#include "env/accelerator/stream.h"

#include "env/accelerator/call.h"

#include <string.h>

enum { GENERATION_SHIFT = 48 };

spargo_status handle_create(spargo_context *context, struct handle **spares, size_t size,
                            void *result) {
  struct handle *handle = *spares;
  if (handle)
    *spares = handle->next_spare;
  else
    TRY(arena_allocate(&context->arena, MEMORY_HOST, 1, (int64_t)size, &handle));
  *handle = (struct handle){.context = context, .alive = true, .generation = handle->generation};
  context->references++;
  memcpy(result, &handle, sizeof handle);
  return SPARGO_SUCCESS;
}

void handle_retire(struct handle *handle, struct handle **spares) {
  handle->alive = false;
  /* One that has been through every generation is not used again. */
  if (++handle->generation) {
    handle->next_spare = *spares;
    *spares = handle;
  }
  context_release(handle->context);
}

void *handle_to_caller(const void *object) {
  uintptr_t generation = object ? ((const struct handle *)object)->generation : 0;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  return (void *)((uintptr_t)object | generation << GENERATION_SHIFT);
}

void *handle_from_caller(const void *given) {
  uintptr_t generation = (uintptr_t)given >> GENERATION_SHIFT;
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  struct handle *handle = (void *)((uintptr_t)given ^ generation << GENERATION_SHIFT);
  return handle->alive && handle->generation == generation ? handle : NULL;
}

spargo_status stream_check(struct backend_stream *stream) {
  struct outcome failure = stream->failure;
  stream->failure.status = SPARGO_SUCCESS;
  return outcome_check(failure, "finish the work on the device");
}

spargo_status stream_wait(spargo_stream *stream) {
  stream->handle.context->backend->stream->synchronize(&stream->backend);
  return stream_check(&stream->backend);
}

void stream_update_width(spargo_stream *stream) {
  const spargo_context *context = stream->handle.context;
  if (context->backend->uses_host_memory) stream->backend.width = (int)context->threads;
}

static spargo_status create(spargo_context *context, struct stream_request request,
                            spargo_stream **result) {
  request.first = &context->first_stream.backend;
  struct backend_stream created;
  TRY(outcome_check(context->backend->stream->create(&request, &created),
                    request.adopt ? "adopt the stream" : "create a stream"));
  spargo_stream *stream;
  spargo_status status = handle_create(context, &context->spare_streams, sizeof *stream, &stream);
  if (status) {
    stream_note(context->stream, context->backend->stream->destroy(&created));
    return status;
  }
  stream->backend = created;
  *result = handle_to_caller(stream);
  return SPARGO_SUCCESS;
}

spargo_status spargo_stream_create(spargo_context *context, int priority, spargo_stream **stream) {
  REQUIRE_GIVEN(stream);
  *stream = NULL;
  REQUIRE_GIVEN(context);
  CALL(context);
  REQUIRE(priority >= 0,
          "a stream's priority cannot be %d; 0 is ordinary and larger is more urgent", priority);
  return create(context, (struct stream_request){.priority = priority}, stream);
}

spargo_status spargo_stream_adopt(spargo_context *context, void *native, spargo_stream **stream) {
  REQUIRE_GIVEN(stream);
  *stream = NULL;
  REQUIRE_GIVEN(context);
  CALL(context);
  return create(context, (struct stream_request){.adopt = true, .native = native}, stream);
}

spargo_status spargo_stream_destroy(spargo_stream **stream) {
  REQUIRE_GIVEN(stream);
  if (!*stream) return SPARGO_SUCCESS;
  spargo_stream *ending = handle_from_caller(*stream);
  REQUIRE(ending, "the stream is destroyed already");
  CALL_ON_STREAM(ending);
  spargo_context *context = call.context;
  REQUIRE(ending != &context->first_stream, "a context's own stream ends only with the context");
  spargo_status status = stream_wait(ending);
  queues_forget(ending);
  struct outcome outcome = context->backend->stream->destroy(&ending->backend);
  handle_retire(&ending->handle, &context->spare_streams);
  *stream = NULL;
  return status ? status : outcome_check(outcome, "destroy the stream");
}

spargo_status spargo_stream_synchronize(spargo_stream *stream) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  return stream_wait(stream);
}

spargo_status spargo_stream_query(spargo_stream *stream, int *done) {
  REQUIRE_ALIVE(stream);
  REQUIRE_GIVEN(done);
  CALL_ON_STREAM(stream);
  *done = call.context->backend->stream->query(&stream->backend);
  return stream_check(&stream->backend);
}

spargo_status spargo_stream_get_native(spargo_stream *stream, spargo_native which, void **handle) {
  REQUIRE_ALIVE(stream);
  REQUIRE_GIVEN(handle);
  CALL_ON_STREAM(stream);
  REQUIRE((unsigned)which <= SPARGO_NATIVE_SPGPU, "%d is not a spargo_native", which);
  *handle = call.context->backend->stream->get_native(&stream->backend, which);
  return stream_check(&stream->backend);
}
