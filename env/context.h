#ifndef SPARGO_ENV_CONTEXT_H
#define SPARGO_ENV_CONTEXT_H

#include "env/accelerator/stream.h"
#include "env/arena.h"
#include "env/floating_point.h"
#include "env/settings.h"
#include "spargo/context.h"
#include "spargo/profile.h"

enum { RESULTS_BYTES = 32768, HOST_NAME_SIZE = 128 };

struct spargo_context {
  int references;
  MPI_Comm communicator; /* never used while `ranks` is 1 */
  int64_t rank, ranks;
  int64_t ranks_on_host; /* of the whole job, if the launcher tells */
  struct settings settings;
  struct settings_tree solver_settings;
  spargo_context *whole;           /* null, except in a context on some of another's ranks */
  struct pool *pool;               /* null unless ranks pool their solves */
  struct queued_transport *queued; /* null if MPI alone will ever carry its messages */

  const struct backend *backend;
  int64_t device;
  struct device_properties properties;
  struct backend_stream *stream;     /* that of the default queue */
  struct backend_stream host_stream; /* runs cpu_kernels on host memory, whatever the backend */

  struct arena arena;
  int64_t live_bytes, peak_bytes; /* backend memory */
  int64_t host_bytes;             /* host and pinned memory */

  /* So that reductions allocate nothing. */
  void *workspace;      /* WORKSPACE_BYTES of backend memory */
  void *results;        /* RESULTS_BYTES of backend memory */
  void *pinned_results; /* RESULTS_BYTES of pinned memory */

  bool direct_halos;   /* MPI gets backend memory, with no staging */
  bool is_subdomain;   /* its `whole` is set, and it is not the leaders' */
  bool shares_devices; /* anywhere among its ranks */
  int last_tag;        /* each halo has its own */

  int suspensions; /* the functions of the caller's that are running */
  /* As into a graph: nothing may wait or time itself, and NCCL has the messages. */
  bool only_queues;
  bool watched; /* by the `profile` setting or by an NVTX consumer */
  struct profile *profile;

  /* The rest is private to env/. */
  void *plugin;
  const struct mark_calls *mark; /* null unless a consumer listens */
  spargo_profile_callback callback;
  void *callback_user;
  bool in_callback;
  spargo_stream first_stream;
  struct queue queues;
  struct handle *spare_streams, *spare_events;
  struct region *regions;
  struct staging *staging; /* null until a large copy needs it */
  int64_t automatic_threads, threads, solves_on;
  double peak_bandwidth_gb_s;
  char host[HOST_NAME_SIZE], backend_name[16], halo_transport[16];
  char backend_reason[SPARGO_TEXT_SIZE], shared_with[SPARGO_TEXT_SIZE];
  char halo_transport_reason[SPARGO_TEXT_SIZE];
  spargo_report report, settings_report;
  struct settings_view solver_settings_view;
};

extern const struct field context_fields[];

/* Two more contexts lie behind a whole one of several ranks. They share its stream, its buffers,
 * its counts of memory and its references. */
enum { RANK_LOCAL_CONTEXT = 1, LEADERS_CONTEXT, CONTEXTS };

static inline spargo_context *context_whole(spargo_context *context) {
  return context->whole ? context->whole : context;
}
/* That of this rank alone, for work on a subdomain. */
static inline spargo_context *context_rank_local(spargo_context *context) {
  return context->ranks == 1 ? context : context_whole(context) + RANK_LOCAL_CONTEXT;
}
/* Has both follow a change of the whole context's stream or settings. */
void context_update_derived(spargo_context *context);

/* Whether its solves send messages. */
static inline bool context_has_neighbours(const spargo_context *context) {
  return context->ranks > 1 || context->settings.own_neighbour;
}

struct outcome context_release(spargo_context *context);

/* Makes the context's device current, and the floating-point environment the default one, until the
 * end of the scope. Starts every public call that reaches the backend or computes. */
struct entry {
  const struct backend *backend;
  void *previous;
  enum floating_point floating_point;
};
struct entry context_enter(spargo_context *context);
void context_leave(struct entry *entry);
#define ENTER(context)                                                                             \
  struct entry entered __attribute__((cleanup(context_leave), unused)) = context_enter(context)

/* Around a function of the caller's, which runs in the caller's floating-point environment, and may
 * use the context. */
struct suspended {
  struct outcome failure;
  enum floating_point floating_point;
};
struct suspended context_suspend(spargo_context *context);
void context_resume(spargo_context *context, struct suspended suspended);

/* Queues a kernel that a header of common/ declares. LAUNCH takes initialisers for its arguments,
 * and LAUNCH_WITH a pointer to them. */
#define LAUNCH(context, kernel, ...)                                                               \
  LAUNCH_WITH(context, kernel, (&(struct kernel##_arguments){__VA_ARGS__}))
#define LAUNCH_WITH(context, kernel, arguments)                                                    \
  launch_##kernel((context)->backend->kernels, (context)->stream, arguments)

/* In a graph, the branches of a fork may run at the same time. Elsewhere these do nothing. */
void context_fork(spargo_context *context);
void context_branch(spargo_context *context);
void context_join(spargo_context *context);
/* For a reduction. Branches cannot share it, so this joins them. */
void *context_take_workspace(spargo_context *context);

/* Queued, between backend and pinned memory. */
void context_copy(spargo_context *context, void *target, const void *source, int64_t bytes);
void context_set(spargo_context *context, void *target, int byte, int64_t bytes);

/* Returns, and forgets, the first failure of queued work that is known so far. */
spargo_status context_check(spargo_context *context);
/* The same, after waiting for the stream. */
spargo_status context_wait(spargo_context *context);
/* Copies between any two kinds of memory, and waits. */
spargo_status context_transfer(spargo_context *context, void *target, const void *source,
                               int64_t bytes);

/* Fails unless a caller's SPARGO_DEVICE pointer is memory that this context's kernels can use.
 * Null passes, as an empty array may be. */
spargo_status context_check_pointer(spargo_context *context, const void *pointer, const char *name);

/* A monotonic clock that needs no MPI. */
double seconds_now(void);

#endif
