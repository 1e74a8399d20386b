/* The caller's copies and fills. A blocking one is a queued one on the context's stream. */
#include "env/accelerator/call.h"
#include "env/accelerator/memory.h"
#include "spargo/memory.h"

static spargo_status queue_set(spargo_stream *stream, void *target, int byte, int64_t bytes) {
  spargo_context *context = stream->handle.context;
  TRY(memory_check_runs(context, "target", target, bytes, bytes, 1));
  if (!bytes) return SPARGO_SUCCESS;
  TRY(context_check_pointer(context, target, "target"));
  context->backend->memory->set(&stream->backend, target, byte, (size_t)bytes);
  return stream_check(&stream->backend);
}

static spargo_status queue_copy(spargo_stream *stream, void *target, int64_t target_pitch,
                                const void *source, int64_t source_pitch, int64_t width,
                                int64_t count) {
  const spargo_context *context = stream->handle.context;
  TRY(memory_check_runs(context, "target", target, target_pitch, width, count));
  TRY(memory_check_runs(context, "source", source, source_pitch, width, count));
  if (!width || !count) return SPARGO_SUCCESS;
  bool no_gaps = count == 1 || (target_pitch == width && source_pitch == width);
  size_t run = (size_t)(no_gaps ? width * count : width);
  uintptr_t to = (uintptr_t)target, from = (uintptr_t)source;
  REQUIRE(MAXIMUM(to, from) - MINIMUM(to, from) >= run, "a copy's source and target overlap");
  const struct memory_calls *calls = context->backend->memory;
  if (no_gaps)
    calls->copy(&stream->backend, target, source, run);
  else
    calls->copy_pitched(&stream->backend,
                        &(struct pitched_copy){target, source, (size_t)target_pitch,
                                               (size_t)source_pitch, run, (size_t)count});
  return stream_check(&stream->backend);
}

spargo_status spargo_memory_set(spargo_context *context, void *target, int byte, int64_t bytes) {
  REQUIRE_GIVEN(context);
  CALL(context);
  TRY(queue_set(context->queues.stream, target, byte, bytes));
  return context_wait(context);
}

spargo_status spargo_memory_copy(spargo_context *context, void *target, const void *source,
                                 int64_t bytes) {
  REQUIRE_GIVEN(context);
  CALL(context);
  TRY(queue_copy(context->queues.stream, target, bytes, source, bytes, bytes, 1));
  return context_wait(context);
}

spargo_status spargo_memory_copy_2d(spargo_context *context, void *target, int64_t target_pitch,
                                    const void *source, int64_t source_pitch, int64_t width,
                                    int64_t count) {
  REQUIRE_GIVEN(context);
  CALL(context);
  TRY(queue_copy(context->queues.stream, target, target_pitch, source, source_pitch, width, count));
  return context_wait(context);
}

spargo_status spargo_memory_set_async(spargo_stream *stream, void *target, int byte,
                                      int64_t bytes) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  return queue_set(stream, target, byte, bytes);
}

spargo_status spargo_memory_copy_async(spargo_stream *stream, void *target, const void *source,
                                       int64_t bytes) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  return queue_copy(stream, target, bytes, source, bytes, bytes, 1);
}

spargo_status spargo_memory_copy_2d_async(spargo_stream *stream, void *target, int64_t target_pitch,
                                          const void *source, int64_t source_pitch, int64_t width,
                                          int64_t count) {
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  return queue_copy(stream, target, target_pitch, source, source_pitch, width, count);
}
