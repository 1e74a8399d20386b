/* Devices, streams, events and queues, with no MPI. Usage: layer_streams SETTINGS */
#include "expect.h"

/* Large enough that on a GPU, work which lacks its ordering loses the race. */
enum { BYTES = 32 << 20 };

static spargo_context *context;
static spargo_stream *first, *second;
static char *data, *seen;

static void write_slowly(spargo_stream *stream, int value) {
  for (int i = 0; i < 3; i++) SUCCEEDS(spargo_memory_set_async(stream, data, 0, BYTES));
  SUCCEEDS(spargo_memory_set_async(stream, data + BYTES - 1, value, 1));
}

static void queue_read(spargo_stream *stream) {
  SUCCEEDS(spargo_memory_copy_async(stream, seen, data + BYTES - 1, 1));
}

static void write_and_read(spargo_stream *stream, int value) {
  write_slowly(stream, value);
  queue_read(stream);
}

static void devices(void) {
  int count = -1;
  SUCCEEDS(spargo_device_count(&count));
  EXPECT(count >= !on_cpu(context) && reported(context, "device") < (count ? count : 1));
  int64_t free_bytes, total_bytes;
  SUCCEEDS(spargo_device_get_memory(context, &free_bytes, &total_bytes));
  EXPECT(0 < free_bytes && free_bytes <= total_bytes - BYTES);
  SUCCEEDS(spargo_device_get_memory(context, NULL, NULL));
  SUCCEEDS(spargo_device_make_current(context));
  write_and_read(second, 1);
  SUCCEEDS(spargo_device_synchronize(context));
  EXPECT(*seen == 1);

  REFUSED(spargo_device_count(NULL), "`count` is null");
  REFUSED(spargo_device_get_memory(NULL, NULL, NULL), "`context` is null");
  REFUSED(spargo_device_synchronize(NULL), "`context` is null");
  REFUSED(spargo_device_make_current(NULL), "`context` is null");
}

static void streams(void) {
  write_and_read(first, 2);
  SUCCEEDS(spargo_stream_synchronize(first));
  EXPECT(*seen == 2);
  write_and_read(second, 3);
  for (int done = 0; !done;) SUCCEEDS(spargo_stream_query(second, &done));
  EXPECT(*seen == 3);

  void *native, *wrapped;
  spargo_stream *adopted;
  SUCCEEDS(spargo_stream_get_native(first, SPARGO_NATIVE_STREAM, &native));
  EXPECT(on_cpu(context) == !native);
  SUCCEEDS(spargo_stream_adopt(context, native, &adopted));
  SUCCEEDS(spargo_stream_get_native(adopted, SPARGO_NATIVE_STREAM, &wrapped));
  EXPECT(wrapped == native);
  write_slowly(first, 4);
  queue_read(adopted);
  SUCCEEDS(spargo_stream_destroy(&adopted));
  EXPECT(*seen == 4 && !adopted);
  write_and_read(first, 5); /* the wrapper left the stream alive */
  SUCCEEDS(spargo_stream_synchronize(first));
  EXPECT(*seen == 5);

  SUCCEEDS(spargo_stream_adopt(context, NULL, &adopted));
  write_and_read(adopted, 6);
  SUCCEEDS(spargo_stream_destroy(&adopted));
  EXPECT(*seen == 6);

  REFUSED(spargo_stream_create(context, -1, &adopted), "priority");
  REFUSED(spargo_stream_create(NULL, 0, &adopted), "`context` is null");
  REFUSED(spargo_stream_adopt(context, NULL, NULL), "`stream` is null");
  REFUSED(spargo_stream_query(first, NULL), "`done` is null");
  REFUSED(spargo_stream_get_native(first, (spargo_native)6, &native), "spargo_native");
}

static void events(void) {
  spargo_event *start, *end;
  SUCCEEDS(spargo_event_create(context, &start));
  SUCCEEDS(spargo_event_create(context, &end));
  int done = 0;
  double seconds = 0;
  SUCCEEDS(spargo_event_query(end, &done));
  EXPECT(done);
  SUCCEEDS(spargo_event_synchronize(end));
  SUCCEEDS(spargo_stream_wait_event(first, end));
  REFUSED(spargo_event_get_elapsed(start, end, &seconds), "never been recorded");

  write_slowly(first, 7);
  SUCCEEDS(spargo_event_record(start, first));
  SUCCEEDS(spargo_stream_wait_event(second, start));
  queue_read(second);
  SUCCEEDS(spargo_event_record(end, second));
  SUCCEEDS(spargo_event_synchronize(end));
  EXPECT(*seen == 7);

  write_and_read(first, 8);
  SUCCEEDS(spargo_event_record(end, first));
  for (done = 0; !done;) SUCCEEDS(spargo_event_query(end, &done));
  EXPECT(*seen == 8);

  SUCCEEDS(spargo_event_record(start, first));
  write_and_read(first, 9);
  SUCCEEDS(spargo_event_record(end, first));
  SUCCEEDS(spargo_event_get_elapsed(start, end, &seconds));
  EXPECT(*seen == 9 && seconds > 3.0 * BYTES / 2e13 && seconds < 20);

  SUCCEEDS(spargo_event_destroy(&start));
  SUCCEEDS(spargo_event_destroy(&end));
  EXPECT(!start && !end);
}

static spargo_stream *stream_of(int queue) {
  spargo_stream *stream;
  SUCCEEDS(spargo_queue_get_stream(context, queue, &stream));
  return stream;
}

static void context_stream(void) {
  spargo_stream *own, *now, *brief;
  SUCCEEDS(spargo_context_get_stream(context, &own));
  EXPECT(own && own == stream_of(SPARGO_QUEUE_DEFAULT));
  REFUSED(spargo_stream_destroy(&own), "own stream");

  write_slowly(own, 10);
  SUCCEEDS(spargo_context_set_stream(context, first));
  SUCCEEDS(spargo_context_get_stream(context, &now));
  queue_read(first);
  SUCCEEDS(spargo_context_synchronize(context));
  EXPECT(now == first && *seen == 10);

  SUCCEEDS(spargo_stream_create(context, 0, &brief));
  SUCCEEDS(spargo_queue_set_stream(context, SPARGO_QUEUE_DEFAULT, brief));
  write_and_read(brief, 11);
  SUCCEEDS(spargo_queue_wait(context, SPARGO_QUEUE_DEFAULT));
  EXPECT(*seen == 11);
  SUCCEEDS(spargo_stream_destroy(&brief));
  EXPECT(stream_of(SPARGO_QUEUE_DEFAULT) == own);
}

static void queues(void) {
  int64_t host_bytes = reported(context, "host_bytes");
  SUCCEEDS(spargo_queue_wait(context, 7));
  EXPECT(!stream_of(7) && !stream_of(7) && reported(context, "host_bytes") == host_bytes);

  SUCCEEDS(spargo_queue_set_stream(context, INT32_MAX, second));
  SUCCEEDS(spargo_queue_set_stream(context, 0, first));
  SUCCEEDS(spargo_queue_set_stream(context, 7, first));
  EXPECT(stream_of(0) == first && stream_of(7) == first && stream_of(INT32_MAX) == second);
  EXPECT(!stream_of(1) && !stream_of(8));
  write_and_read(stream_of(7), 12);
  SUCCEEDS(spargo_queue_wait(context, 7));
  EXPECT(*seen == 12);

  write_slowly(stream_of(7), 13);
  SUCCEEDS(spargo_queue_set_stream(context, 7, second));
  queue_read(stream_of(7));
  SUCCEEDS(spargo_queue_wait_all(context));
  EXPECT(*seen == 13);

  spargo_stream *stream;
  REFUSED(spargo_queue_set_stream(context, SPARGO_QUEUE_SYNCHRONOUS, first), "synchronous");
  REFUSED(spargo_queue_get_stream(context, SPARGO_QUEUE_SYNCHRONOUS, &stream), "synchronous");
  REFUSED(spargo_queue_wait(context, SPARGO_QUEUE_SYNCHRONOUS), "synchronous");
  REFUSED(spargo_queue_set_stream(context, -3, first), "queue -3 is invalid");
  REFUSED(spargo_queue_get_stream(context, -3, &stream), "queue -3 is invalid");
  REFUSED(spargo_queue_set_stream(context, 0, NULL), "`stream` is null");
  REFUSED(spargo_queue_wait_all(NULL), "`context` is null");

  SUCCEEDS(spargo_stream_destroy(&second));
  EXPECT(stream_of(0) == first && !stream_of(7) && !stream_of(INT32_MAX));
}

static void refuse_handles(spargo_stream *stream, spargo_event *event, const char *words) {
  int done;
  double seconds;
  void *native;
  spargo_event *good;
  REFUSED(spargo_stream_synchronize(stream), words);
  REFUSED(spargo_stream_query(stream, &done), words);
  REFUSED(spargo_stream_get_native(stream, SPARGO_NATIVE_STREAM, &native), words);
  REFUSED(spargo_stream_wait_event(first, event), words);
  REFUSED(spargo_context_set_stream(context, stream), words);
  REFUSED(spargo_queue_set_stream(context, 1, stream), words);
  REFUSED(spargo_memory_set_async(stream, data, 0, 1), words);
  REFUSED(spargo_memory_copy_async(stream, seen, data, 1), words);
  REFUSED(spargo_memory_copy_2d_async(stream, seen, 1, data, 1, 1, 1), words);
  REFUSED(spargo_event_record(event, first), words);
  REFUSED(spargo_event_query(event, &done), words);
  REFUSED(spargo_event_synchronize(event), words);
  REFUSED(spargo_event_get_elapsed(event, event, &seconds), words);
  SUCCEEDS(spargo_event_create(context, &good));
  REFUSED(spargo_event_record(good, stream), words);
  REFUSED(spargo_stream_wait_event(stream, good), words);
  SUCCEEDS(spargo_event_destroy(&good));
}

static void destroyed_handles(void) {
  int64_t host_bytes = 0;
  for (int round = 0; round < 3; round++) {
    spargo_stream *stream, *stale_stream;
    spargo_event *event, *stale_event;
    SUCCEEDS(spargo_stream_create(context, 0, &stream));
    SUCCEEDS(spargo_event_create(context, &event));
    stale_stream = stream, stale_event = event;
    SUCCEEDS(spargo_stream_destroy(&stream));
    SUCCEEDS(spargo_event_destroy(&event));
    SUCCEEDS(spargo_stream_destroy(&stream));
    SUCCEEDS(spargo_event_destroy(&event));
    REFUSED(spargo_stream_destroy(&stale_stream), "destroyed already");
    REFUSED(spargo_event_destroy(&stale_event), "destroyed already");
    refuse_handles(stale_stream, stale_event, "is destroyed");
    refuse_handles(stream, event, "is null");
    SUCCEEDS(spargo_stream_create(context, 0, &stream));
    SUCCEEDS(spargo_event_create(context, &event));
    refuse_handles(stale_stream, stale_event, "is destroyed");
    REFUSED(spargo_stream_destroy(&stale_stream), "destroyed already");
    REFUSED(spargo_event_destroy(&stale_event), "destroyed already");
    SUCCEEDS(spargo_queue_set_stream(context, 7, stream));
    SUCCEEDS(spargo_queue_get_stream(context, 7, &stale_stream));
    EXPECT(stale_stream == stream);
    SUCCEEDS(spargo_event_record(event, stream));
    SUCCEEDS(spargo_stream_destroy(&stream));
    SUCCEEDS(spargo_event_destroy(&event));
    if (round == 0) host_bytes = reported(context, "host_bytes");
  }
  EXPECT(reported(context, "host_bytes") == host_bytes);
}

/* More of them than a handle has generations. */
static void many_later_events(void) {
  spargo_event *event, *stale;
  SUCCEEDS(spargo_event_create(context, &event));
  stale = event;
  for (int round = 0; round < 70000; round++) {
    SUCCEEDS(spargo_event_destroy(&event));
    SUCCEEDS(spargo_event_create(context, &event));
    REFUSED(spargo_event_synchronize(stale), "is destroyed");
  }
  SUCCEEDS(spargo_event_destroy(&event));
}

static void two_contexts(const char *settings) {
  spargo_context *other = serial_context(settings);
  spargo_stream *stream;
  spargo_event *event;
  SUCCEEDS(spargo_context_configure(other, "fail_allocation=1"));
  FAILS(spargo_stream_create(other, 0, &stream), SPARGO_OUT_OF_MEMORY, "cannot allocate");
  SUCCEEDS(spargo_context_configure(other, "fail_allocation=1"));
  FAILS(spargo_event_create(other, &event), SPARGO_OUT_OF_MEMORY, "cannot allocate");
  EXPECT(!stream && !event);

  SUCCEEDS(spargo_stream_create(other, 0, &stream));
  SUCCEEDS(spargo_event_create(other, &event));
  SUCCEEDS(spargo_context_destroy(&other)); /* they keep it alive */
  REFUSED(spargo_context_set_stream(context, stream), "another context");
  REFUSED(spargo_event_record(event, first), "another context");
  write_slowly(stream, 14);
  SUCCEEDS(spargo_event_record(event, stream));
  SUCCEEDS(spargo_stream_wait_event(first, event));
  queue_read(first);
  SUCCEEDS(spargo_stream_synchronize(first));
  EXPECT(*seen == 14);
  SUCCEEDS(spargo_stream_destroy(&stream));
  SUCCEEDS(spargo_event_destroy(&event));
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  context = serial_context(arguments[1]);
  data = backend_memory(context, BYTES);
  seen = pinned_memory(context, 1);
  SUCCEEDS(spargo_memory_set(context, data, 0, BYTES));
  SUCCEEDS(spargo_stream_create(context, 0, &first));
  SUCCEEDS(spargo_stream_create(context, 100, &second));
  devices();
  streams();
  events();
  context_stream();
  queues();
  destroyed_handles();
  many_later_events();
  two_contexts(arguments[1]);
  SUCCEEDS(spargo_context_destroy(&context));
  SUCCEEDS(spargo_stream_destroy(&first));
  puts("passed");
}
