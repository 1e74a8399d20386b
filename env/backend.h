/* What a backend provides. The library validates; a backend only computes. Every call that
 * depends on a device is made with that device current. */
#ifndef SPARGO_ENV_BACKEND_H
#define SPARGO_ENV_BACKEND_H

#include "common/kernels.h"
#include "spargo/blas.h"

/* For steps that must all run, whichever of them fail. */
static inline void outcome_keep_first(struct outcome *kept, struct outcome next) {
  if (!kept->status) *kept = next;
}

/* What does not apply to a backend stays zero. */
struct device_properties {
  char name[256];
  char uuid[48];
  int64_t compute_capability; /* 90 stands for 9.0 */
  int64_t warp_size;
  int64_t multiprocessors;
  int64_t threads_per_multiprocessor;
  int64_t registers_per_block;
  int64_t memory_clock_khz;
  int64_t memory_bus_bits;
  bool unified_addressing;
};

struct device_calls {
  struct outcome (*count)(int *count);
  struct outcome (*describe)(int device, struct device_properties *properties);
  struct outcome (*get_current)(int *device);
  /* `enter` makes a device current on this thread, and `leave` undoes that. */
  struct outcome (*enter)(int device, void **previous);
  void (*leave)(void *previous);
  /* Another thread may be recording a graph. */
  struct outcome (*synchronize)(void);
  struct outcome (*get_memory)(int64_t *free_bytes, int64_t *total_bytes);
};

struct stream_request {
  const struct backend_stream *first; /* holds the memory pool and outlives the rest; null for it */
  int priority;                       /* larger is more urgent */
  bool adopt;                         /* use `native`, which stays the caller's */
  void *native;
};

struct stream_calls {
  /* Fills in `native`, `state` and, where the backend decides it, `width`. */
  struct outcome (*create)(const struct stream_request *request, struct backend_stream *stream);
  struct outcome (*destroy)(struct backend_stream *stream);
  void (*synchronize)(struct backend_stream *stream);
  bool (*query)(struct backend_stream *stream);
  void *(*get_native)(struct backend_stream *stream, spargo_native which);
};

struct event_calls {
  struct outcome (*create)(bool timed, void **event);
  struct outcome (*destroy)(void *event);
  void (*record)(struct backend_stream *stream, void *event);
  void (*wait)(struct backend_stream *stream, void *event);
  struct outcome (*query)(void *event, bool *done);
  struct outcome (*synchronize)(void *event);
  /* Between two timed events that are done. */
  struct outcome (*elapsed)(void *start, void *end, double *seconds);
};

enum memory_kind {
  MEMORY_HOST,    /* from the C library; no backend sees it */
  MEMORY_BACKEND, /* from a pool if there is one, and freed in stream order */
  MEMORY_PINNED,  /* host memory that kernels and queued copies may use too */
  MEMORY_SENDABLE /* backend memory from no pool, which a GPU-aware MPI can be given */
};

/* `count` runs of `width` bytes, whose starts lie a pitch apart. */
struct pitched_copy {
  void *target;
  const void *source;
  size_t target_pitch, source_pitch, width, count;
};

/* Where a pointer leads, unless to one device's memory. */
enum { LOCATION_HOST_ONLY = -1, LOCATION_EVERYWHERE = -2 };

/* What one process hands to others, so that they can find what it has made. */
struct token {
  char bytes[128];
};

struct memory_calls {
  struct outcome (*allocate)(struct backend_stream *stream, enum memory_kind kind, size_t bytes,
                             void **pointer);
  /* Work that is already queued on the stream may still use the memory. */
  void (*free)(struct backend_stream *stream, enum memory_kind kind, void *pointer);
  /* Queued, between any two kinds of memory. */
  void (*copy)(struct backend_stream *stream, void *target, const void *source, size_t bytes);
  void (*set)(struct backend_stream *stream, void *target, int byte, size_t bytes);
  void (*copy_pitched)(struct backend_stream *stream, const struct pitched_copy *copy);
  /* A device's number, or LOCATION_... */
  int (*locate)(const void *pointer);
  struct outcome (*pin)(void *pointer, size_t bytes, void **mapped);
  struct outcome (*unpin)(void *pointer);
  /* Gives the pool's unused memory back to the system. */
  void (*trim)(struct backend_stream *stream);
  /* These may be null. They let other processes on the same device map a sendable allocation. */
  struct outcome (*share)(void *pointer, struct token *token);
  struct outcome (*open)(const struct token *token, void **pointer);
  struct outcome (*close)(void *pointer);
};

/* Between `begin` and `end`, work queued on the stream is recorded instead of run. A backend that
 * gains nothing from replay leaves the table empty. */
struct graph_calls {
  void (*begin)(struct backend_stream *stream);
  void *(*end)(struct backend_stream *stream);
  void (*launch)(struct backend_stream *stream, void *graph);
  struct outcome (*destroy)(void *graph);
  /* These may be null, and do nothing outside a recording. After `fork`, each `branch` starts work
   * that need only follow what came before the fork. `join` ends that, and so does another fork. */
  void (*fork)(struct backend_stream *stream);
  void (*branch)(struct backend_stream *stream);
  void (*join)(struct backend_stream *stream);
};

/* Bytes of backend memory that go to another rank, or come from it. */
struct transfer {
  int rank;
  bool is_sent;
  void *buffer;
  size_t bytes;
};

/* Communication between devices that is queued, and so can be recorded in a graph: NCCL. A backend
 * that has none leaves the table empty. A group is its communicator.
 *
 * Exchanges and sums follow the work that is on the stream, and run beside what comes after them
 * until `await`. So does the packing between `open_exchange` and `exchange`. All ranks queue theirs
 * in one order. */
struct collective_calls {
  struct outcome (*load)(void); /* of the library; it starts nothing */
  struct outcome (*make_token)(struct token *token);
  /* Collective. `communicator` points to the ranks' MPI_Comm. */
  struct outcome (*create)(const struct token *token, int rank, int ranks, const void *communicator,
                           void **group);
  /* Local. Ends what is under way. No graph that uses the group may be launched afterwards. */
  void (*destroy)(void *group);
  struct outcome (*check)(void *group);
  void (*open_exchange)(struct backend_stream *stream, void *group);
  void (*exchange)(struct backend_stream *stream, void *group, int count,
                   const struct transfer *transfers);
  void (*add)(struct backend_stream *stream, void *group, double *numbers, int count);
  void (*await)(struct backend_stream *stream, void *group);
};

/* The vendor's sparse products, whose x and y start at a multiple of VENDOR_ALIGNMENT bytes. A
 * backend that has none leaves the table empty. */
enum { VENDOR_ALIGNMENT = 16 };

struct product;
struct vendor_matrix;

struct vendor_calls {
  struct outcome (*create)(struct backend_stream *stream, const struct vendor_matrix *matrix,
                           void **handle, size_t *workspace_bytes);
  struct outcome (*prepare)(struct backend_stream *stream, void *handle, void *workspace);
  void (*multiply)(struct backend_stream *stream, void *handle, const struct product *product);
  struct outcome (*destroy)(void *handle);
};

enum dense_routine { DENSE_GEMM, DENSE_GEMV, DENSE_TRMM, DENSE_TRSM };

struct dense_array {
  void *data;
  int stride; /* a matrix's leading dimension, or a vector's increment */
};

/* The arguments of a BLAS routine, of which m and n are positive. gemv's x and y are b and c. */
struct dense_call {
  enum dense_routine routine;
  spargo_type type;
  spargo_side side;
  spargo_triangle triangle;
  spargo_diagonal diagonal;
  spargo_transpose transpose_a, transpose_b;
  int m, n, k;
  spargo_scalar alpha, beta;
  struct dense_array a, b, c;
};

/* Marks for an NVTX consumer. They need no device. A backend that has none leaves the table empty.
 */
struct mark_calls {
  void (*push)(const char *name);
  void (*pop)(void);
  void (*name_thread)(const char *name);
};

/* Raise it when a plugin built before a change would misread the tables or a kernel's arguments. */
enum { PLUGIN_INTERFACE = 10 };

struct backend {
  /* SPARGO_VERSION, sizeof(struct backend) and PLUGIN_INTERFACE, which a plugin must match. */
  const char *version;
  size_t size;
  int interface;
  const char *name;
  bool uses_host_memory;
  const struct device_calls *device;
  const struct stream_calls *stream;
  const struct event_calls *event;
  const struct memory_calls *memory;
  const struct graph_calls *graph;
  const struct collective_calls *collective;
  const struct vendor_calls *vendor;
  const struct mark_calls *mark;
  const struct kernels *kernels;
  void (*dense)(struct backend_stream *stream, const struct dense_call *call);
};

extern const struct backend cpu_backend;
extern const struct kernels cpu_kernels;
void cpu_dense(struct backend_stream *stream, const struct dense_call *call);

/* The one symbol that a plugin exports. */
SPARGO_API const struct backend *spargo_plugin_backend(void);

#endif
