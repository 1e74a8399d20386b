#include "env/accelerator/call.h"

static void announce(const struct call *call, spargo_moment moment) {
  spargo_context *context = call->context;
  if (!context->callback || context->in_callback) return;
  context->in_callback = true;
  enum floating_point previous = floating_point_switch(FLOATING_POINT_CALLERS);
  context->callback(context->callback_user, moment, call->name, (int)context->device, call->queue);
  floating_point_switch(previous);
  context->in_callback = false;
}

struct call call_begin(spargo_context *context, const char *name, int queue) {
  struct call call = {.context = context, .name = name, .queue = queue};
  context->references++;
  announce(&call, SPARGO_CALL_START);
  call.entry = context_enter(context);
  return call;
}

struct call call_begin_on_stream(spargo_stream *stream, const char *name) {
  spargo_context *context = stream->handle.context;
  stream_update_width(stream);
  return call_begin(context, name, context->callback ? queue_of(stream) : SPARGO_QUEUE_SYNCHRONOUS);
}

void call_end(struct call *call) {
  context_leave(&call->entry);
  announce(call, SPARGO_CALL_END);
  context_release(call->context);
}

spargo_status spargo_profile_set_callback(spargo_context *context, spargo_profile_callback callback,
                                          void *user) {
  REQUIRE_GIVEN(context);
  context->callback = callback;
  context->callback_user = user;
  return SPARGO_SUCCESS;
}
