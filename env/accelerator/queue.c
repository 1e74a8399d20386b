/* Numbered queues. The first in a context's list is the default queue: the context's stream. */
#include "env/accelerator/call.h"

#define REQUIRE_QUEUE(number)                                                                      \
  REQUIRE((number) >= SPARGO_QUEUE_DEFAULT,                                                        \
          "%s: queue %d is %s; give a number from 0, or "                                          \
          "SPARGO_QUEUE_DEFAULT",                                                                  \
          __func__, number,                                                                        \
          (number) == SPARGO_QUEUE_SYNCHRONOUS ? "synchronous, and has no stream" : "invalid")

/* The list ascends, so this is the queue with the number, or the one that it would follow. */
static struct queue *queue_up_to(spargo_context *context, int number) {
  struct queue *queue = &context->queues;
  while (queue->next && queue->next->number <= number) queue = queue->next;
  return queue;
}

static spargo_stream *stream_of(spargo_context *context, int number) {
  const struct queue *queue = queue_up_to(context, number);
  return queue->number == number ? queue->stream : NULL;
}

int queue_of(const spargo_stream *stream) {
  const struct queue *queue = &stream->handle.context->queues;
  while (queue && queue->stream != stream) queue = queue->next;
  return queue ? queue->number : SPARGO_QUEUE_SYNCHRONOUS;
}

static void assign(struct queue *queue, spargo_stream *stream) {
  spargo_context *context = stream->handle.context;
  queue->stream = stream;
  context->stream = &context->queues.stream->backend;
  stream_update_width(stream);
  context_update_derived(context);
}

void queues_forget(const spargo_stream *stream) {
  spargo_context *context = stream->handle.context;
  if (context->queues.stream == stream) assign(&context->queues, &context->first_stream);
  for (struct queue **link = &context->queues.next; *link;) {
    struct queue *queue = *link;
    if (queue->stream == stream) {
      *link = queue->next;
      arena_free(&context->arena, queue);
    } else {
      link = &queue->next;
    }
  }
}

static spargo_status order_after(spargo_stream *earlier, spargo_stream *later) {
  const struct event_calls *calls = later->handle.context->backend->event;
  void *event;
  TRY(outcome_check(calls->create(false, &event), "create an event"));
  calls->record(&earlier->backend, event);
  calls->wait(&later->backend, event);
  stream_note(&later->backend, calls->destroy(event));
  TRY(stream_check(&earlier->backend));
  return stream_check(&later->backend);
}

static spargo_status set_stream(spargo_context *context, int number, spargo_stream *stream) {
  REQUIRE(stream->handle.context == context, "the stream belongs to another context");
  struct queue *queue = queue_up_to(context, number);
  if (queue->number == number) {
    TRY(order_after(queue->stream, stream));
  } else {
    struct queue *added;
    TRY(HOST_ARRAY(&context->arena, added, 1));
    *added = (struct queue){.number = number, .next = queue->next};
    queue->next = added;
    queue = added;
  }
  assign(queue, stream);
  return SPARGO_SUCCESS;
}

spargo_status spargo_context_set_stream(spargo_context *context, spargo_stream *stream) {
  REQUIRE_GIVEN(context);
  REQUIRE_ALIVE(stream);
  CALL_ON_QUEUE(context, SPARGO_QUEUE_DEFAULT);
  return set_stream(context, SPARGO_QUEUE_DEFAULT, stream);
}

spargo_status spargo_context_get_stream(spargo_context *context, spargo_stream **stream) {
  REQUIRE_GIVEN(context);
  REQUIRE_GIVEN(stream);
  CALL_ON_QUEUE(context, SPARGO_QUEUE_DEFAULT);
  *stream = handle_to_caller(context->queues.stream);
  return SPARGO_SUCCESS;
}

spargo_status spargo_queue_set_stream(spargo_context *context, int queue, spargo_stream *stream) {
  REQUIRE_GIVEN(context);
  REQUIRE_QUEUE(queue);
  REQUIRE_ALIVE(stream);
  CALL_ON_QUEUE(context, queue);
  return set_stream(context, queue, stream);
}

spargo_status spargo_queue_get_stream(spargo_context *context, int queue, spargo_stream **stream) {
  REQUIRE_GIVEN(context);
  REQUIRE_QUEUE(queue);
  REQUIRE_GIVEN(stream);
  CALL_ON_QUEUE(context, queue);
  *stream = handle_to_caller(stream_of(context, queue));
  return SPARGO_SUCCESS;
}

spargo_status spargo_queue_wait(spargo_context *context, int queue) {
  REQUIRE_GIVEN(context);
  REQUIRE_QUEUE(queue);
  CALL_ON_QUEUE(context, queue);
  spargo_stream *stream = stream_of(context, queue);
  return stream ? stream_wait(stream) : SPARGO_SUCCESS;
}

spargo_status spargo_queue_wait_all(spargo_context *context) {
  REQUIRE_GIVEN(context);
  CALL(context);
  for (const struct queue *queue = &context->queues; queue; queue = queue->next)
    context->backend->stream->synchronize(&queue->stream->backend);
  for (const struct queue *queue = &context->queues; queue; queue = queue->next)
    TRY(stream_check(&queue->stream->backend));
  return SPARGO_SUCCESS;
}
