/* Ranges, thread names and callbacks, with no MPI. Usage: layer_profile SETTINGS */
#include "expect.h"

#include <omp.h>

static void ranges(spargo_context *context) {
  int level = -1;
  SUCCEEDS(spargo_thread_set_name(context, "main"));
  SUCCEEDS(spargo_thread_set_team_name(context, "worker"));
  SUCCEEDS(spargo_range_push(context, "outer", &level));
  EXPECT(level == 0);
  SUCCEEDS(spargo_range_push(context, "inner", &level));
  EXPECT(level == 1);
  SUCCEEDS(spargo_range_pop(context, &level));
  EXPECT(level == 1);
#pragma omp parallel num_threads(2) private(level)
  if (omp_get_thread_num() == 1) {
    SUCCEEDS(spargo_range_push(context, "other thread", &level));
    EXPECT(level == 0);
    SUCCEEDS(spargo_range_pop(context, NULL));
  }
  SUCCEEDS(spargo_range_pop(context, &level));
  EXPECT(level == 0);
  REFUSED(spargo_range_pop(context, &level), "none open");
  REFUSED(spargo_range_push(context, NULL, NULL), "`name` is null");
  REFUSED(spargo_thread_set_name(NULL, "main"), "`context` is null");
  REFUSED(spargo_thread_set_team_name(context, NULL), "`name` is null");
}

struct listener {
  spargo_context *context;
  char heard[1024];
};

static void note_call(void *user, spargo_moment moment, const char *call, int device, int queue) {
  struct listener *listener = user;
  EXPECT(device == reported(listener->context, "device"));
  SUCCEEDS(spargo_queue_wait(listener->context, 99));
  size_t used = strlen(listener->heard);
  snprintf(listener->heard + used, sizeof listener->heard - used, "%c%s %d ",
           moment == SPARGO_CALL_START ? '+' : '-', call + strlen("spargo_"), queue);
}

static void expect_heard(struct listener *listener, const char *call, int queue) {
  char wanted[256];
  snprintf(wanted, sizeof wanted, "+%s %d -%s %d ", call, queue, call, queue);
  EXPECT(!strcmp(listener->heard, wanted));
  *listener->heard = '\0';
}

static void callbacks(spargo_context *context) {
  struct listener listener = {.context = context};
  spargo_stream *stream;
  SUCCEEDS(spargo_profile_set_callback(context, note_call, &listener));
  char *data = backend_memory(context, 8);
  expect_heard(&listener, "memory_allocate", SPARGO_QUEUE_SYNCHRONOUS);
  SUCCEEDS(spargo_context_get_stream(context, &stream));
  expect_heard(&listener, "context_get_stream", SPARGO_QUEUE_DEFAULT);
  SUCCEEDS(spargo_memory_set_async(stream, data, 0, 8));
  expect_heard(&listener, "memory_set_async", SPARGO_QUEUE_DEFAULT);
  SUCCEEDS(spargo_stream_create(context, 0, &stream));
  expect_heard(&listener, "stream_create", SPARGO_QUEUE_SYNCHRONOUS);
  SUCCEEDS(spargo_queue_set_stream(context, 5, stream));
  expect_heard(&listener, "queue_set_stream", 5);
  REFUSED(spargo_memory_set_async(stream, data, 0, 9), "allocation ends");
  expect_heard(&listener, "memory_set_async", 5);
  SUCCEEDS(spargo_stream_destroy(&stream));
  expect_heard(&listener, "stream_destroy", 5);

  SUCCEEDS(spargo_profile_set_callback(context, NULL, NULL));
  SUCCEEDS(spargo_memory_free(context, data));
  EXPECT(!*listener.heard);
  REFUSED(spargo_profile_set_callback(NULL, note_call, NULL), "`context` is null");
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  spargo_context *context = serial_context(arguments[1]);
  ranges(context);
  callbacks(context);
  SUCCEEDS(spargo_context_destroy(&context));
  puts("passed");
}
