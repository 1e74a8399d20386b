/* Runs a method's steps: as replayed graphs where it can, and one by one where it must. */
#include "base/krylov/krylov.h"

#include "env/communication.h"
#include "env/queued_transport.h"

#include <math.h>

/* The steps in a graph: enough to hide its launch, and few enough to waste little after the last.
 * With a preconditioning operator a step is long, and may not all be emptied by the stop flag. */
enum { USUAL_BATCH = 8, HEAVY_BATCH = 2 };

static bool only_queues(const spargo_operator *op) { return !op || op->only_queues; }

static bool suits_graphs(const struct krylov *krylov) {
  const spargo_context *context = context_of(krylov);
  return context->backend->graph->begin && !context->settings.profile &&
         krylov->period <= MOST_GRAPHS * krylov->batch && only_queues(krylov->system) &&
         only_queues(krylov->preconditioner);
}

/* Collective. A rank's own subdomain may be all that waits. */
static spargo_status find_if_replayable(const struct krylov *krylov, bool *replays) {
  spargo_context *context = context_of(krylov);
  *replays = suits_graphs(krylov) &&
             (!context_has_neighbours(context) || context_may_queue_messages(context));
  if (!context_may_queue_messages(context)) return SPARGO_SUCCESS;
  TRY(ranks_reduce(context, replays, 1, MPI_C_BOOL, MPI_LAND));
  if (*replays) TRY(queued_transport_consider(context));
  *replays &= context_queues_messages(context);
  return SPARGO_SUCCESS;
}

/* The graph of the batch that starts at this index, recorded when it is first needed. */
static spargo_status find_graph(struct krylov *krylov, int first, void **found) {
  spargo_context *context = context_of(krylov);
  void **graph = &krylov->graphs[first / krylov->batch];
  spargo_status status = SPARGO_SUCCESS;
  if (!*graph) {
    int end = first + krylov->batch;
    if (krylov->method->restarts) end = MINIMUM(end, krylov->period);
    context->only_queues = true;
    context->backend->graph->begin(context->stream);
    for (int i = first; !status && i < end; i++)
      status = krylov->method->step(krylov, i % krylov->period);
    *graph = context->backend->graph->end(context->stream);
    context->only_queues = false;
    if (!status && !context_has_neighbours(context)) status = context_check(context);
    if (status) krylov_drop_graphs(krylov);
  }
  *found = *graph;
  return status;
}

void krylov_drop_graphs(struct krylov *krylov) {
  for (int i = 0; i < MOST_GRAPHS; i++) {
    if (krylov->graphs[i]) context_of(krylov)->backend->graph->destroy(krylov->graphs[i]);
    krylov->graphs[i] = NULL;
  }
}

#define EACH_VIEW(view, krylov)                                                                    \
  for (struct krylov *view = (krylov)->views; (view) < (krylov)->views + (krylov)->columns;        \
       (view)++)

static void set_flags(struct krylov *krylov, bool are_heeded) {
  krylov->skip = are_heeded ? &krylov->state->stop : NULL;
  EACH_VIEW(view, krylov) view->skip = are_heeded ? &view->state->stop : NULL;
}

static int64_t bytes_of_states(const struct krylov *krylov) {
  return (krylov->columns - 1) * (int64_t)COLUMN_PITCH + (int64_t)sizeof *krylov->state;
}

spargo_status krylov_prepare_rounds(struct krylov *krylov) {
  spargo_context *context = context_of(krylov);
  TRY(arena_allocate(arena_of(krylov), MEMORY_PINNED, (int64_t)SNAPSHOTS * krylov->columns,
                     COLUMN_PITCH, krylov->snapshots));
  for (int i = 0; i < SNAPSHOTS; i++) {
    krylov->snapshots[i] = OF_COLUMN(krylov->snapshots[0], i * krylov->columns);
    TRY(outcome_check(context->backend->event->create(false, &krylov->events[i]), "make an event"));
  }
  krylov->batch = krylov->preconditioner ? HEAVY_BATCH : USUAL_BATCH;
  if (!krylov->method->restarts && krylov->period % krylov->batch)
    krylov->batch = DIVIDE_UP(krylov->batch, krylov->period) * krylov->period;
  TRY(find_if_replayable(krylov, &krylov->is_replaying));
  if (!krylov->is_replaying) return SPARGO_SUCCESS;
  void *graph;
  set_flags(krylov, true);
  spargo_status status = find_graph(krylov, 0, &graph);
  set_flags(krylov, false);
  return status;
}

void krylov_tell(struct krylov *krylov, int64_t iteration, double residual) {
  spargo_context *context = context_of(krylov);
  struct watch *watch = &krylov->watch;
  pace_note(&watch->pace, iteration - watch->before_solve, residual);
  if (!watch->monitor.function) return;
  volatile double computed = residual; /* now, and not under the caller's traps */
  struct suspended suspended = context_suspend(context);
  if (watch->monitor.function(watch->monitor.user, watch->monitor.column, iteration, computed))
    *watch->monitor.asked = true;
  context_resume(context, suspended);
}

/* By a kernel, since a copy between two graphs would hand the stream to another engine and back. */
static void request_snapshot(struct krylov *krylov, int snapshot) {
  spargo_context *context = context_of(krylov);
  LAUNCH(context, convert, .count = bytes_of_states(krylov) / (int64_t)sizeof(int64_t),
         .source = {krylov->state, SPARGO_INT64, 1},
         .target = {krylov->snapshots[snapshot], SPARGO_INT64, 1});
  context->backend->event->record(context->stream, krylov->events[snapshot]);
}

static void hear(struct krylov *view, const struct krylov_state *state) {
  int64_t known = view->round.iterations;
  view->round = *state;
  for (int64_t i = known + 1; i <= state->iterations; i++) {
    struct trace trace = state->traces[i % TRACES];
    if (view->traces && i <= MOST_TRACES) view->traces[i - 1] = trace;
    krylov_tell(view, view->watch.earlier + i, view->watch.scale * sqrt(trace.square));
  }
}

/* Brings the views up to the snapshot. Under MPI a failure waits for the next reduction, which
 * tells all ranks. */
static spargo_status await_snapshot(struct krylov *krylov, int snapshot) {
  spargo_context *context = context_of(krylov);
  if (context_has_neighbours(context) && krylov->is_replaying) {
    krylov->is_asked_to_stop |= krylov_monitor_has_asked(krylov);
    TRY(queued_transport_await(context, krylov->events[snapshot], &krylov->is_asked_to_stop));
  } else {
    stream_note(context->stream, context->backend->event->synchronize(krylov->events[snapshot]));
    if (!context_has_neighbours(context)) TRY(context_check(context));
  }
  EACH_VIEW(view, krylov) {
    if (view->round.stop) continue;
    hear(view, OF_COLUMN(krylov->snapshots[snapshot], view - krylov->views));
    if (!view->round.stop && view->watch.pace.iterations_left) TRY(krylov_decide(view, 0, HALT));
  }
  return SPARGO_SUCCESS;
}

static bool is_running(const struct krylov *view) {
  return !view->round.stop && !view->watch.pace.iterations_left;
}

static bool goes_on(const struct krylov *krylov) {
  bool alone = !context_has_neighbours(context_of(krylov)), any = false;
  EACH_VIEW(view, krylov) any |= is_running(view);
  return any && !(alone ? krylov_monitor_has_asked(krylov) : krylov->is_asked_to_stop);
}

static spargo_status take_steps(struct krylov *krylov) {
  for (int i = 0;; i = (i + 1) % krylov->period) {
    request_snapshot(krylov, 0);
    TRY(await_snapshot(krylov, 0));
    if (!goes_on(krylov)) return SPARGO_SUCCESS;
    TRY(krylov->method->step(krylov, i));
  }
}

/* On several ranks a failure stays in the stream, for the wait at which the others are. */
static spargo_status launch_batch(struct krylov *krylov, int first) {
  spargo_context *context = context_of(krylov);
  void *graph = NULL;
  spargo_status status =
      krylov->version == krylov_operators_version(krylov)
          ? find_graph(krylov, first, &graph)
          : FAIL(SPARGO_BAD_INPUT, "the system or its preconditioner was changed during a solve");
  if (status && !context_has_neighbours(context)) return status;
  if (status)
    stream_note(
        context->stream,
        (struct outcome){
            status,
            "the system or its preconditioner was changed during a solve, or cannot be recorded"});
  if (!context->stream->failure.status) context->backend->graph->launch(context->stream, graph);
  return SPARGO_SUCCESS;
}

/* Whether, at the last iteration's rate, the graph that runs now will not be the column's last. */
static bool will_go_on(const struct krylov *view) {
  const struct krylov_state *state = &view->round;
  if (!is_running(view) || state->iterations < 2) return false;
  double now = state->traces[state->iterations % TRACES].square;
  double before = state->traces[(state->iterations - 1) % TRACES].square;
  return now * pow(fmin(now / before, 1), view->block->batch + 1) > state->target;
}

/* The next graph is queued before the last one's state is read, so that the device never waits for
 * the host. Where steps are long, an emptied one costs more than that, so the end is foreseen. */
static spargo_status replay(struct krylov *krylov) {
  int64_t most = 0;
  EACH_VIEW(view, krylov) if (!view->round.stop) most = MAXIMUM(most, view->round.limit);
  if (krylov->method->restarts) most = MINIMUM(most, krylov->period);
  for (int64_t queued = 0, seen = 0;; seen++) {
    int depth = krylov->preconditioner ? 1 : SNAPSHOTS;
    EACH_VIEW(view, krylov) if (will_go_on(view)) depth = SNAPSHOTS;
    for (; goes_on(krylov) && queued - seen < depth && queued * krylov->batch < most; queued++) {
      TRY(launch_batch(krylov, (int)(queued * krylov->batch % krylov->period)));
      request_snapshot(krylov, (int)(queued % SNAPSHOTS));
    }
    if (seen == queued) return SPARGO_SUCCESS;
    TRY(await_snapshot(krylov, (int)(seen % SNAPSHOTS)));
  }
}

void krylov_load(struct krylov *krylov) {
  for (int k = 0; k < krylov->columns; k++)
    *OF_COLUMN(krylov->snapshots[0], k) = krylov->views[k].round;
  context_copy(context_of(krylov), krylov->state, krylov->snapshots[0], bytes_of_states(krylov));
  set_flags(krylov, true);
}

void krylov_unload(struct krylov *krylov) { set_flags(krylov, false); }

static spargo_status end_round(struct krylov *view) {
  struct krylov_state *end = &view->round;
  if (end->stop == STOP_INTERRUPTED) end->stop = STOP_NOT_YET; /* it was halted between steps */
  if (view->method->finish) TRY(view->method->finish(view, end));
  if (!end->stop) end->stop = view->watch.pace.iterations_left ? STOP_STAGNATION : STOP_INTERRUPTED;
  return SPARGO_SUCCESS;
}

spargo_status krylov_round(struct krylov *krylov) {
  spargo_context *context = context_of(krylov);
  bool takes_part[BLOCK_COLUMNS] = {false};
  EACH_VIEW(view, krylov) takes_part[view - krylov->views] = !view->round.stop;
  TRY(find_if_replayable(krylov, &krylov->is_replaying));
  krylov_load(krylov);
  context->only_queues = krylov->is_replaying && context_has_neighbours(context);
  spargo_status status = krylov->method->start(krylov);
  context->only_queues = false;
  if (!status) status = (krylov->is_replaying ? replay : take_steps)(krylov);
  krylov_unload(krylov);
  EACH_VIEW(view, krylov) if (!status && takes_part[view - krylov->views]) status = end_round(view);
  return status;
}
