#include "env/stream.h"

#include "env/call.h"

#include <string.h>

spargo_status handle_create(spargo_context *context, struct handle **spares, size_t size,
                            void *result) {
  struct handle *handle = *spares;
  if (handle)
    *spares = handle->next_spare;
  else
    TRY(arena_allocate(&context->arena, MEMORY_HOST, 1, (int64_t)size, &handle));
  *handle = (struct handle){.context = context, .alive = true};
  context->references++;
  memcpy(result, &handle, sizeof handle);
  return SPARGO_SUCCESS;
}

void handle_retire(struct handle *handle, struct handle **spares) {
  handle->alive = false;
  handle->next_spare = *spares;
  *spares = handle;
  context_release(handle->context);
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
  spargo_status status = handle_create(context, &context->spare_streams, sizeof **result, result);
  if (status)
    context->backend->stream->destroy(&created);
  else
    (*result)->backend = created;
  return status;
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
  spargo_stream *ending = *stream;
  if (!ending) return SPARGO_SUCCESS;
  REQUIRE(ending->handle.alive, "the stream is destroyed already");
  CALL_ON_STREAM(ending);
  spargo_context *context = call.context;
  REQUIRE(ending != &context->first_stream, "a context's own stream ends only with the context");
  spargo_status status = stream_wait(ending);
  queues_forget(ending);
  context->backend->stream->destroy(&ending->backend);
  handle_retire(&ending->handle, &context->spare_streams);
  *stream = NULL;
  return status;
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
