/* Streams that hold their work back, with their events and graphs. Waiting runs no more than it
 * must, so work that lacks an ordering sees the worst one. */
#include "test/checking/checking.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

struct work {
  struct work *next;
  const struct task *task;
  size_t size;
  bool is_replayed;
  max_align_t arguments[];
};

/* What a cudaStream_t points to, and also a graph. */
struct line {
  struct work *first, *last;
  int device;
  struct line *next;
};

struct state {
  struct line *line, *graph; /* the graph while one is recorded */
  bool owns_line;
};

/* One record of an event, which later records do not change. */
struct marker {
  int references;
  struct line *line; /* null once passed */
  double time;
};

struct event {
  struct marker *marker;
  bool timed;
};

static struct line *lines, legacy_lines[MOST_DEVICES];

static struct state *state_of(const struct backend_stream *stream) {
  struct state *state = stream->state;
  INSIST(state->line->device == current_device(), "a stream of device %d was used on device %d",
         state->line->device, current_device());
  return state;
}

void forbid_in_graph(const struct backend_stream *stream, const char *what) {
  INSIST(!state_of(stream)->graph, "%s while a graph is recorded", what);
}

void enqueue(struct backend_stream *stream, const struct task *task, const void *arguments,
             size_t size) {
  LOCK;
  struct state *state = state_of(stream);
  if (task->reads_pointers) check_pointers(task->name, arguments, size);
  struct work *work = must_allocate(sizeof *work + size);
  work->task = task;
  work->size = size;
  memcpy(work->arguments, arguments, size);
  struct line *line = state->graph ? state->graph : state->line;
  *(line->first ? &line->last->next : &line->first) = work;
  line->last = work;
}

static void run_next(struct line *line) {
  struct work *work = line->first;
  if (work->task->is_ready && !work->task->is_ready(work->arguments)) return;
  line->first = work->next;
  work->task->run(work->arguments);
  free(work);
}

static void finish(struct line *line) {
  if (!line->first) return;
  set_memory_readable(true);
  while (line->first) run_next(line);
  set_memory_readable(false);
}

/* A query runs some work, so that polling ends: one piece, or all of a graph that it can. */
static void nudge(struct line *line) {
  set_memory_readable(true);
  for (const struct work *first = NULL; line->first && line->first != first;) {
    first = line->first;
    bool goes_on = first->is_replayed;
    run_next(line);
    if (!goes_on) break;
  }
  set_memory_readable(false);
}

void finish_stream(struct backend_stream *stream) {
  LOCK;
  forbid_in_graph(stream, "a stream was waited for");
  finish(state_of(stream)->line);
}

struct outcome finish_device(void) {
  LOCK;
  for (struct line *line = lines; line; line = line->next)
    if (line->device == current_device()) finish(line);
  finish(&legacy_lines[current_device()]);
  return success;
}

static struct outcome create_stream(const struct stream_request *request,
                                    struct backend_stream *stream) {
  LOCK;
  struct line *line = request->native;
  if (line && line->device != current_device())
    return (struct outcome){SPARGO_BAD_INPUT, "the stream is on another device than the context"};
  if (!request->adopt) {
    line = must_allocate(sizeof *line);
    line->next = lines;
    lines = line;
  }
  struct state *state = must_allocate(sizeof *state);
  *state = (struct state){.line = line ? line : &legacy_lines[current_device()],
                          .owns_line = !request->adopt};
  state->line->device = current_device();
  *stream = (struct backend_stream){.native = line, .state = state, .width = 1};
  return success;
}

static struct outcome destroy_stream(struct backend_stream *stream) {
  LOCK;
  finish_stream(stream);
  struct state *state = stream->state;
  if (state->owns_line) {
    struct line **link = &lines;
    while (*link != state->line) link = &(*link)->next;
    *link = state->line->next;
    free(state->line);
  }
  free(state);
  return stream->failure;
}

static bool query_stream(struct backend_stream *stream) {
  LOCK;
  struct line *line = state_of(stream)->line;
  bool idle = !line->first;
  if (!idle) nudge(line);
  return idle;
}

static void *get_native(struct backend_stream *stream, spargo_native which) {
  return which == SPARGO_NATIVE_STREAM ? stream->native : NULL;
}

static void release_marker(struct marker *marker) {
  if (marker && !--marker->references) free(marker);
}

static void reach(const struct marker *marker) {
  if (!marker || !marker->line) return;
  set_memory_readable(true);
  while (marker->line) run_next(marker->line);
  set_memory_readable(false);
}

static void run_record(const void *arguments) {
  struct marker *marker = *(struct marker *const *)arguments;
  marker->line = NULL;
  marker->time = omp_get_wtime();
  release_marker(marker);
}

static void run_wait(const void *arguments) {
  struct marker *marker = *(struct marker *const *)arguments;
  reach(marker);
  release_marker(marker);
}

static struct outcome create_event(bool timed, void **result) {
  struct event *event = must_allocate(sizeof *event);
  event->timed = timed;
  *result = event;
  return success;
}

static struct outcome destroy_event(void *event) {
  LOCK;
  release_marker(((struct event *)event)->marker);
  free(event);
  return success;
}

static void record(struct backend_stream *stream, void *handle) {
  static const struct task task = {"record", run_record, false, NULL};
  LOCK;
  forbid_in_graph(stream, "an event was recorded");
  struct event *event = handle;
  release_marker(event->marker);
  event->marker = must_allocate(sizeof *event->marker);
  *event->marker = (struct marker){.references = 2, .line = state_of(stream)->line};
  enqueue(stream, &task, &event->marker, sizeof event->marker);
}

static void wait_for_event(struct backend_stream *stream, void *event) {
  static const struct task task = {"wait", run_wait, false, NULL};
  LOCK;
  forbid_in_graph(stream, "an event was waited for");
  struct marker *marker = ((struct event *)event)->marker;
  if (!marker) return;
  marker->references++;
  enqueue(stream, &task, &marker, sizeof marker);
}

static struct outcome query_event(void *event, bool *done) {
  LOCK;
  const struct marker *marker = ((struct event *)event)->marker;
  *done = !marker || !marker->line;
  if (!*done) nudge(marker->line);
  return success;
}

static struct outcome synchronize_event(void *event) {
  LOCK;
  reach(((struct event *)event)->marker);
  return success;
}

static double time_of(const struct event *event) {
  INSIST(event->timed && event->marker && !event->marker->line,
         "an event that is untimed or not done was asked for its time");
  return event->marker->time;
}

static struct outcome elapsed(void *start, void *end, double *seconds) {
  LOCK;
  *seconds = time_of(end) - time_of(start);
  return success;
}

static void begin_graph(struct backend_stream *stream) {
  forbid_in_graph(stream, "a graph was begun");
  state_of(stream)->graph = must_allocate(sizeof(struct line));
}

static void *end_graph(struct backend_stream *stream) {
  struct line *graph = state_of(stream)->graph;
  INSIST(graph, "a graph was ended that was never begun");
  state_of(stream)->graph = NULL;
  return graph;
}

/* Queuing checks the pointers again, which catches a graph that has outlived its memory. */
static void launch_graph(struct backend_stream *stream, void *graph) {
  static int launches;
  LOCK;
  if (++launches == variable("SPARGO_CHECKING_FAILED_LAUNCH", 0)) {
    stream_note(stream, (struct outcome){SPARGO_DEVICE_FAILURE, "the launch was made to fail"});
    return;
  }
  for (const struct work *work = ((struct line *)graph)->first; work; work = work->next) {
    enqueue(stream, work->task, work->arguments, work->size);
    state_of(stream)->line->last->is_replayed = true;
  }
}

static struct outcome destroy_graph(void *graph) {
  for (struct work *work = ((struct line *)graph)->first, *next; work; work = next) {
    next = work->next;
    free(work);
  }
  free(graph);
  return success;
}

const struct stream_calls checking_stream_calls = {.create = create_stream,
                                                   .destroy = destroy_stream,
                                                   .synchronize = finish_stream,
                                                   .query = query_stream,
                                                   .get_native = get_native};

const struct event_calls checking_event_calls = {.create = create_event,
                                                 .destroy = destroy_event,
                                                 .record = record,
                                                 .wait = wait_for_event,
                                                 .query = query_event,
                                                 .synchronize = synchronize_event,
                                                 .elapsed = elapsed};

const struct graph_calls checking_graph_calls = {
    .begin = begin_graph, .end = end_graph, .launch = launch_graph, .destroy = destroy_graph};
