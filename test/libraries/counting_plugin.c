/* A plugin over the one that SPARGO_COUNTED_PLUGIN names. It counts what that one holds. */
#include "env/backend.h"

#include <dlfcn.h>
#include <stdlib.h>

SPARGO_API int64_t live_streams, live_events, live_graphs, live_allocations;

static const struct backend *counted;

static struct outcome tally(struct outcome outcome, int64_t *count) {
  *count += !outcome.status;
  return outcome;
}

static struct outcome create_stream(const struct stream_request *request,
                                    struct backend_stream *stream) {
  return tally(counted->stream->create(request, stream), &live_streams);
}

static struct outcome destroy_stream(struct backend_stream *stream) {
  live_streams--;
  return counted->stream->destroy(stream);
}

static struct outcome create_event(bool timed, void **event) {
  return tally(counted->event->create(timed, event), &live_events);
}

static struct outcome destroy_event(void *event) {
  live_events--;
  return counted->event->destroy(event);
}

static void *end_graph(struct backend_stream *stream) {
  void *graph = counted->graph->end(stream);
  live_graphs += graph != NULL;
  return graph;
}

static struct outcome destroy_graph(void *graph) {
  live_graphs--;
  return counted->graph->destroy(graph);
}

static struct outcome allocate(struct backend_stream *stream, enum memory_kind kind, size_t bytes,
                               void **pointer) {
  return tally(counted->memory->allocate(stream, kind, bytes, pointer), &live_allocations);
}

static void release(struct backend_stream *stream, enum memory_kind kind, void *pointer) {
  live_allocations--;
  counted->memory->free(stream, kind, pointer);
}

const struct backend *spargo_plugin_backend(void) {
  static struct backend backend;
  static struct stream_calls stream;
  static struct event_calls event;
  static struct graph_calls graph;
  static struct memory_calls memory;
  if (counted) return &backend;
  void *plugin = dlopen(getenv("SPARGO_COUNTED_PLUGIN"), RTLD_NOW | RTLD_LOCAL);
  if (!plugin) abort();
  counted = ((const struct backend *(*)(void))dlsym(plugin, __func__))();

  backend = *counted;
  stream = *counted->stream;
  stream.create = create_stream;
  stream.destroy = destroy_stream;
  backend.stream = &stream;
  event = *counted->event;
  event.create = create_event;
  event.destroy = destroy_event;
  backend.event = &event;
  graph = *counted->graph;
  graph.end = end_graph;
  graph.destroy = destroy_graph;
  backend.graph = &graph;
  memory = *counted->memory;
  memory.allocate = allocate;
  memory.free = release;
  backend.memory = &memory;
  return &backend;
}
