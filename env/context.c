/* A context's life, and the library's own work on its stream. */
#include "env/context.h"

#include "env/accelerator/memory.h"
#include "env/communication.h"
#include "env/placement.h"
#include "env/plugin.h"
#include "env/pool.h"
#include "env/profile.h"
#include "env/queued_transport.h"
#include "env/staging.h"
#include "env/threads.h"
#include "env/transport.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

void context_update_derived(spargo_context *context) {
  if (context->ranks == 1) return;
  spargo_context *local = context + RANK_LOCAL_CONTEXT, *leaders = context + LEADERS_CONTEXT;
  *local = *context;
  local->whole = context;
  local->pool = NULL;
  local->queued = NULL;
  local->communicator = MPI_COMM_NULL;
  local->rank = 0;
  local->ranks = 1;
  const struct pool *pool = context->pool;
  if (pool) {
    int last_tag = leaders->last_tag;
    *leaders = *local;
    leaders->last_tag = last_tag;
    leaders->communicator = pool->leaders;
    leaders->rank = pool->number;
    leaders->ranks = pool->count;
    leaders->ranks_on_host = MAXIMUM(context->ranks_on_host / pool->size, 1);
    leaders->queued = context->queued;
  }
  local->is_subdomain = true;
}

static void apply_settings(spargo_context *context) {
  int64_t threads = context->settings.threads;
  context->threads =
      threads_usable((int)(threads == AUTOMATIC ? context->automatic_threads : threads));
  context->host_stream.width = (int)context->threads;
  stream_update_width(context->queues.stream);
  context->watched = context->settings.profile || context->mark;
  settings_view_update(&context->solver_settings_view, &context->solver_settings);
  context_update_derived(context);
}

static spargo_status start_device(spargo_context *context) {
  const struct backend *backend = context->backend;
  struct entry entry __attribute__((cleanup(context_leave))) = {
      .backend = backend, .floating_point = floating_point_switch(FLOATING_POINT_DEFAULT)};
  TRY(outcome_check(backend->device->enter((int)context->device, &entry.previous),
                    "use the device"));
  struct backend_stream *stream = &context->first_stream.backend;
  TRY(outcome_check(backend->stream->create(&(struct stream_request){.first = NULL}, stream),
                    "create a stream"));
  context->stream = stream;
  context->first_stream.handle = (struct handle){.context = context, .alive = true};
  context->queues = (struct queue){SPARGO_QUEUE_DEFAULT, &context->first_stream, NULL};
  apply_settings(context);

  struct arena *arena = &context->arena;
  TRY(arena_allocate(arena, MEMORY_BACKEND, WORKSPACE_BYTES, 1, &context->workspace));
  TRY(arena_allocate(arena, MEMORY_BACKEND, RESULTS_BYTES, 1, &context->results));
  TRY(arena_allocate(arena, MEMORY_PINNED, RESULTS_BYTES, 1, &context->pinned_results));
  context_set(context, context->workspace, 0, WORKSPACE_COUNTER_BYTES);
  TRY(context_wait(context));
  TRY(transport_decide(context));
  TRY(pool_open_window(context));
  TRY(queued_transport_plan(context));
  context_update_derived(context);
  if (context->settings.halo_transport != TRANSPORT_NCCL) return SPARGO_SUCCESS;
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  spargo_context *solving = context->pool ? pool_leaders(context) : context;
  return solving ? queued_transport_consider(solving) : SPARGO_SUCCESS;
}

static spargo_status start(spargo_context *context, const char *settings) {
  context->arena.context = context;
  context->report = (spargo_report){.fields = context_fields, .values = context};
  context->settings_report = (spargo_report){.fields = settings_fields,
                                             .values = &context->settings,
                                             .objects = FOR_ALL,
                                             .next = &context->solver_settings_view.report};
  settings_initialize(&context->settings);
  TRY(settings_parse_context(&context->settings, &context->solver_settings, settings));
  TRY(settings_compare(context, &context->settings));
  TRY(settings_tree_compare(context, &context->solver_settings));
  REQUIRE(!context->settings.own_neighbour ||
              (context->ranks == 1 && context->communicator != MPI_COMM_NULL),
          "own_neighbour=yes needs a communicator of one rank");
  int device_count;
  TRY(plugin_choose_backend(context, &device_count));
  TRY(placement_decide(context, device_count));
  TRY(profile_create(context));
  return start_device(context);
}

static struct outcome stop(spargo_context *context) {
  DEFAULT_FLOATING_POINT;
  struct outcome outcome = {SPARGO_SUCCESS, NULL};
  if (context->stream) {
    ENTER(context);
    queued_transport_end(context);
    pool_end(context);
    staging_end(context);
    memory_unregister_all(context);
    arena_release(&context->arena);
    outcome = context->backend->stream->destroy(&context->first_stream.backend);
  } else {
    pool_end(context);
    arena_release(&context->arena);
  }
  outcome_keep_first(&outcome, mpi_free_communicator(&context->communicator));
  plugin_close(context->plugin);
  return outcome;
}

/* Takes over the communicator. */
static spargo_status create(MPI_Comm communicator, int rank, int ranks, const char *settings,
                            spargo_context **result) {
  DEFAULT_FLOATING_POINT;
  /* A rank with no memory for a context must still tell the others. */
  spargo_context bare = {.references = 1,
                         .communicator = communicator,
                         .rank = rank,
                         .ranks = ranks,
                         .backend = &cpu_backend};
  spargo_context *context = result ? calloc(ranks > 1 ? CONTEXTS : 1, sizeof *context) : NULL;
  if (!context) {
    spargo_status status = result ? FAIL(SPARGO_OUT_OF_MEMORY, "no host memory for a context")
                                  : FAIL(SPARGO_BAD_INPUT, "the output for the context is null");
    status = ranks_agree(&bare, status);
    stop(&bare);
    return status;
  }
  *context = bare;
  spargo_status status = ranks_agree(context, start(context, settings));
  if (status) context_release(context);
  *result = status ? NULL : context;
  return status;
}

static spargo_status require_mpi(spargo_context **context) {
  if (context) *context = NULL;
  TRY(mpi_require_same());
  REQUIRE(mpi_is_running(), "a context on a communicator must be made between MPI_Init and "
                            "MPI_Finalize; spargo_context_create_serial needs neither");
  return SPARGO_SUCCESS;
}

static spargo_status duplicate(MPI_Comm communicator, MPI_Comm *ours, int *rank, int *ranks) {
  REQUIRE(communicator && communicator != MPI_COMM_NULL, "the communicator is null");
  int joins_two_groups;
  TRY(mpi_check(MPI_Comm_test_inter(communicator, &joins_two_groups)));
  REQUIRE(!joins_two_groups, "a context cannot be made on an intercommunicator; merge it first");
  TRY(mpi_check(MPI_Comm_dup(communicator, ours)));
  TRY(mpi_check(MPI_Comm_set_errhandler(*ours, MPI_ERRORS_RETURN)));
  TRY(mpi_check(MPI_Comm_rank(*ours, rank)));
  return mpi_check(MPI_Comm_size(*ours, ranks));
}

spargo_status spargo_context_create(MPI_Comm communicator, const char *settings,
                                    spargo_context **context) {
  DEFAULT_FLOATING_POINT;
  TRY(require_mpi(context));
  TRY(mpi_begin_turn());
  MPI_Comm ours;
  int rank, ranks;
  spargo_status status = duplicate(communicator, &ours, &rank, &ranks);
  mpi_end_turn();
  return status ? status : create(ours, rank, ranks, settings, context);
}

spargo_status spargo_context_create_from_fortran(MPI_Fint communicator, const char *settings,
                                                 spargo_context **context) {
  TRY(require_mpi(context));
  return spargo_context_create(MPI_Comm_f2c(communicator), settings, context);
}

spargo_status spargo_context_create_serial(const char *settings, spargo_context **context) {
  if (context) *context = NULL;
  return create(MPI_COMM_NULL, 0, 1, settings, context);
}

struct outcome context_release(spargo_context *context) {
  context = context_whole(context);
  if (--context->references) return (struct outcome){SPARGO_SUCCESS, NULL};
  struct outcome outcome = stop(context);
  free(context);
  return outcome;
}

spargo_status spargo_context_destroy(spargo_context **context) {
  REQUIRE_GIVEN(context);
  spargo_context *ending = *context;
  *context = NULL;
  return ending ? outcome_check(context_release(ending), "end the context") : SPARGO_SUCCESS;
}

static spargo_status parse_changes(spargo_context *context, const char *text,
                                   struct settings *changed, struct settings_tree *changed_tree) {
  TRY(settings_parse_context(changed, changed_tree, text));
  REQUIRE(changed->backend == context->settings.backend &&
              changed->device == context->settings.device,
          "a context's backend and device cannot change; create another context");
  REQUIRE(changed->pool_ranks == context->settings.pool_ranks,
          "a context's pool_ranks cannot change; create another context");
  REQUIRE(changed->halo_transport == context->settings.halo_transport,
          "a context's halo_transport cannot change; create another context");
  REQUIRE(changed->own_neighbour == context->settings.own_neighbour,
          "a context's own_neighbour cannot change; create another context");
  TRY(settings_compare(context, changed));
  return settings_tree_compare(context, changed_tree);
}

spargo_status spargo_context_configure(spargo_context *context, const char *settings) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  struct settings changed = context->settings;
  struct settings_tree changed_tree = context->solver_settings;
  TRY(ranks_agree(context, parse_changes(context, settings, &changed, &changed_tree)));
  context->solver_settings = changed_tree;
  context->settings = changed;
  apply_settings(context);
  return SPARGO_SUCCESS;
}

spargo_status spargo_context_synchronize(spargo_context *context) {
  REQUIRE_GIVEN(context);
  ENTER(context);
  return context_wait(context);
}

spargo_status spargo_context_reset_peak(spargo_context *context) {
  REQUIRE_GIVEN(context);
  context->peak_bytes = context->live_bytes;
  return SPARGO_SUCCESS;
}

const spargo_report *spargo_context_report(const spargo_context *context) {
  return context ? &context->report : NULL;
}

const spargo_report *spargo_context_settings(const spargo_context *context) {
  return context ? &context->settings_report : NULL;
}

struct entry context_enter(spargo_context *context) {
  struct entry entry = {.backend = context->backend,
                        .floating_point = floating_point_switch(FLOATING_POINT_DEFAULT)};
  stream_note(context->stream, entry.backend->device->enter((int)context->device, &entry.previous));
  return entry;
}

void context_leave(struct entry *entry) {
  entry->backend->device->leave(entry->previous);
  floating_point_switch(entry->floating_point);
}

struct suspended context_suspend(spargo_context *context) {
  struct suspended suspended = {context->stream->failure,
                                floating_point_switch(FLOATING_POINT_CALLERS)};
  context->suspensions++;
  return suspended;
}

void context_resume(spargo_context *context, struct suspended suspended) {
  floating_point_switch(suspended.floating_point);
  context->suspensions--;
  stream_note(context->stream, suspended.failure);
}

void context_copy(spargo_context *context, void *target, const void *source, int64_t bytes) {
  if (bytes) context->backend->memory->copy(context->stream, target, source, (size_t)bytes);
}

void context_set(spargo_context *context, void *target, int byte, int64_t bytes) {
  if (bytes) context->backend->memory->set(context->stream, target, byte, (size_t)bytes);
}

spargo_status context_check(spargo_context *context) { return stream_check(context->stream); }

void context_fork(spargo_context *context) {
  if (context->backend->graph->fork) context->backend->graph->fork(context->stream);
}

void context_branch(spargo_context *context) {
  if (context->backend->graph->branch) context->backend->graph->branch(context->stream);
}

void context_join(spargo_context *context) {
  if (context->backend->graph->join) context->backend->graph->join(context->stream);
}

void *context_take_workspace(spargo_context *context) {
  context_join(context);
  return context->workspace;
}

spargo_status context_wait(spargo_context *context) { return stream_wait(context->queues.stream); }

spargo_status context_transfer(spargo_context *context, void *target, const void *source,
                               int64_t bytes) {
  TRY(staging_copy(context, target, source, bytes));
  return context_wait(context);
}

spargo_status context_check_pointer(spargo_context *context, const void *pointer,
                                    const char *name) {
  int location = pointer ? context->backend->memory->locate(pointer) : LOCATION_EVERYWHERE;
  REQUIRE(location != LOCATION_HOST_ONLY,
          "`%s` is in host memory, and the context is on device %" PRId64
          "; pass device, managed or pinned memory",
          name, context->device);
  REQUIRE(location == LOCATION_EVERYWHERE || location == context->device,
          "`%s` is on device %d, and the context is on device %" PRId64, name, location,
          context->device);
  return SPARGO_SUCCESS;
}

double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
