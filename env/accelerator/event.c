#include "env/accelerator/call.h"

struct spargo_event {
  struct handle handle;
  void *native;
  bool recorded;
};

static const struct event_calls *calls_of(const spargo_event *event) {
  return event->handle.context->backend->event;
}

spargo_status spargo_event_create(spargo_context *context, spargo_event **event) {
  REQUIRE_GIVEN(event);
  *event = NULL;
  REQUIRE_GIVEN(context);
  CALL(context);
  void *native;
  TRY(outcome_check(context->backend->event->create(true, &native), "create an event"));
  spargo_event *created;
  spargo_status status = handle_create(context, &context->spare_events, sizeof *created, &created);
  if (status) {
    stream_note(context->stream, context->backend->event->destroy(native));
    return status;
  }
  *created = (spargo_event){.handle = created->handle, .native = native};
  *event = handle_to_caller(created);
  return SPARGO_SUCCESS;
}

spargo_status spargo_event_destroy(spargo_event **event) {
  REQUIRE_GIVEN(event);
  if (!*event) return SPARGO_SUCCESS;
  spargo_event *ending = handle_from_caller(*event);
  REQUIRE(ending, "the event is destroyed already");
  CALL(ending->handle.context);
  struct outcome outcome = calls_of(ending)->destroy(ending->native);
  handle_retire(&ending->handle, &call.context->spare_events);
  *event = NULL;
  return outcome_check(outcome, "destroy the event");
}

spargo_status spargo_event_record(spargo_event *event, spargo_stream *stream) {
  REQUIRE_ALIVE(event);
  REQUIRE_ALIVE(stream);
  CALL_ON_STREAM(stream);
  REQUIRE_IN(call.context, event);
  calls_of(event)->record(&stream->backend, event->native);
  event->recorded = true;
  return stream_check(&stream->backend);
}

/* An event of another context orders work between two devices, but only within one backend. */
spargo_status spargo_stream_wait_event(spargo_stream *stream, spargo_event *event) {
  REQUIRE_ALIVE(stream);
  REQUIRE_ALIVE(event);
  CALL_ON_STREAM(stream);
  REQUIRE(calls_of(event) == call.context->backend->event,
          "a stream cannot wait for an event of another backend");
  calls_of(event)->wait(&stream->backend, event->native);
  return stream_check(&stream->backend);
}

spargo_status spargo_event_query(spargo_event *event, int *done) {
  REQUIRE_ALIVE(event);
  REQUIRE_GIVEN(done);
  CALL(event->handle.context);
  bool passed;
  TRY(outcome_check(calls_of(event)->query(event->native, &passed), "query the event"));
  *done = passed;
  return SPARGO_SUCCESS;
}

static spargo_status wait_for(const spargo_event *event) {
  return outcome_check(calls_of(event)->synchronize(event->native), "wait for the event");
}

spargo_status spargo_event_synchronize(spargo_event *event) {
  REQUIRE_ALIVE(event);
  CALL(event->handle.context);
  return wait_for(event);
}

spargo_status spargo_event_get_elapsed(spargo_event *start, spargo_event *end, double *seconds) {
  REQUIRE_ALIVE(start);
  REQUIRE_ALIVE(end);
  REQUIRE_GIVEN(seconds);
  CALL(start->handle.context);
  REQUIRE_IN(call.context, end);
  REQUIRE(start->recorded && end->recorded, "cannot time an event that has never been recorded");
  TRY(wait_for(start));
  TRY(wait_for(end));
  return outcome_check(calls_of(start)->elapsed(start->native, end->native, seconds),
                       "time the events");
}
