/* What a backend provides. The library validates; a backend only computes. Every call but those of
 * `struct device_calls` is made with the right device current. */
#ifndef SPARGO_ENV_BACKEND_H
#define SPARGO_ENV_BACKEND_H

#include "common/kernels.h"

struct device_properties {
  char name[256];
  char uuid[48];
  int64_t warp_size;
  int64_t multiprocessors;
  int64_t threads_per_multiprocessor;
  double peak_bandwidth_gb_s;
};

struct device_calls {
  struct outcome (*count)(int *count);
  struct outcome (*describe)(int device, struct device_properties *properties);
  struct outcome (*get_current)(int *device);
  struct outcome (*set_current)(int device);
};

struct stream_calls {
  /* Fills in `native`, `state` and, where the backend decides it, `width`. */
  struct outcome (*create)(int priority, struct backend_stream *stream);
  void (*destroy)(struct backend_stream *stream);
  void (*synchronize)(struct backend_stream *stream);
};

struct event_calls {
  struct outcome (*create)(bool timed, void **event);
  void (*destroy)(void *event);
  void (*record)(struct backend_stream *stream, void *event);
  struct outcome (*query)(void *event, bool *done);
  struct outcome (*synchronize)(void *event);
};

enum memory_kind {
  MEMORY_HOST,    /* from the C library; no backend sees it */
  MEMORY_BACKEND, /* pooled, and allocated and freed in stream order */
  MEMORY_PINNED   /* host memory that kernels and queued copies may use too */
};

struct memory_calls {
  struct outcome (*allocate)(struct backend_stream *stream, enum memory_kind kind, size_t bytes,
                             void **pointer);
  /* Work that is already queued on the stream may still use the memory. */
  void (*free)(struct backend_stream *stream, enum memory_kind kind, void *pointer);
  /* Queued, between any two kinds of memory. */
  void (*copy)(struct backend_stream *stream, void *target, const void *source, size_t bytes);
  void (*set)(struct backend_stream *stream, void *target, int byte, size_t bytes);
};

/* Between `begin` and `end`, work queued on the stream is recorded instead of run. A backend that
 * gains nothing from replay leaves the table empty. */
struct graph_calls {
  void (*begin)(struct backend_stream *stream);
  void *(*end)(struct backend_stream *stream);
  void (*launch)(struct backend_stream *stream, void *graph);
  void (*destroy)(void *graph);
};

/* The vendor's sparse products. A backend that has none leaves the table empty. */
struct vendor_calls {
  struct outcome (*create)(struct backend_stream *stream, const struct vendor_matrix *matrix,
                           void **handle, size_t *workspace_bytes);
  struct outcome (*prepare)(struct backend_stream *stream, void *handle, void *workspace);
  void (*multiply)(struct backend_stream *stream, void *handle, const struct product *product);
  void (*destroy)(void *handle);
};

struct backend {
  /* SPARGO_VERSION and sizeof(struct backend): a plugin must come from the same release. */
  const char *version;
  size_t size;
  const char *name;
  bool uses_host_memory;
  const struct device_calls *device;
  const struct stream_calls *stream;
  const struct event_calls *event;
  const struct memory_calls *memory;
  const struct graph_calls *graph;
  const struct vendor_calls *vendor;
  const struct kernels *kernels;
};

extern const struct backend cpu_backend;
extern const struct kernels cpu_kernels;

/* The one symbol that a plugin exports. */
SPARGO_API const struct backend *spargo_plugin_backend(void);

#endif
