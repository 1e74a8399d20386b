/* Runs a method's steps: as a replayed graph where it can, and one by one where it must. */
#include "base/krylov/krylov.h"

enum { LONGEST_GRAPH = 64 }; /* in steps; a longer one takes too long to record */

spargo_status krylov_allocate(struct krylov *krylov, int vectors) {
  struct arena *arena = arena_of(krylov);
  TRY(BACKEND_ARRAY(arena, krylov->state, 1));
  TRY(arena_allocate(arena, MEMORY_PINNED, 1, sizeof *krylov->state, &krylov->pinned_state));
  TRY(HOST_ARRAY(arena, krylov->vectors, vectors));
  for (int i = 0; i < vectors; i++)
    TRY(BACKEND_VALUES(arena, krylov->vectors[i], krylov->count, krylov->type));
  return SPARGO_SUCCESS;
}

void krylov_zero(struct krylov *krylov, void *vector) {
  KRYLOV_MAP(krylov, fill, .vectors = {vector});
}

spargo_status krylov_multiply(struct krylov *krylov, const void *x, void *y, const void *w) {
  return operator_apply(krylov->system, krylov->type, x, y, w, krylov->state->sums);
}

spargo_status krylov_precondition(struct krylov *krylov, const void *r, void *z, const void *w) {
  if (!krylov->preconditioner) return SPARGO_SUCCESS;
  return operator_apply(krylov->preconditioner, krylov->type, r, z, w, krylov->state->sums);
}

spargo_status krylov_reduce(struct krylov *krylov, spargo_scalar *sums, int count) {
  spargo_context *context = context_of(krylov);
  if (context->ranks == 1 || !count) return SPARGO_SUCCESS;
  int64_t bytes = count * (int64_t)sizeof *sums;
  context_copy(context, sums_on_host(context), sums, bytes);
  TRY(sums_collect(context, count, ADD));
  context_copy(context, sums, sums_on_host(context), bytes);
  return SPARGO_SUCCESS;
}

spargo_status krylov_decide(struct krylov *krylov, int sums, enum decision decision,
                            bool starting) {
  TRY(krylov_reduce(krylov, krylov->state->sums, sums));
  LAUNCH(context_of(krylov), decide, .type = krylov->type, .count = 1, .decision = decision,
         .starting = starting, .state = krylov->state, .hessenberg = krylov->hessenberg);
  return SPARGO_SUCCESS;
}

static bool can_replay(const struct krylov *krylov) {
  const spargo_context *context = context_of(krylov);
  return context->backend->graph->begin && context->ranks == 1 && !context->settings.profile &&
         krylov->batch <= LONGEST_GRAPH && krylov->system->calls->only_queues &&
         (!krylov->preconditioner || krylov->preconditioner->calls->only_queues);
}

static spargo_status record(struct krylov *krylov) {
  spargo_context *context = context_of(krylov);
  const struct graph_calls *graph = context->backend->graph;
  int64_t version = krylov->system->version;
  if (krylov->preconditioner) version += krylov->preconditioner->version;
  if (krylov->graph && krylov->graph_version == version) return SPARGO_SUCCESS;
  if (krylov->graph) graph->destroy(krylov->graph);
  spargo_status status = SPARGO_SUCCESS;
  context->recording = true;
  graph->begin(context->stream);
  for (int i = 0; !status && i < krylov->batch; i++) status = krylov->method->step(krylov, i);
  krylov->graph = graph->end(context->stream);
  krylov->graph_version = version;
  context->recording = false;
  return status ? status : context_check(context);
}

/* On several ranks a failure waits for the next reduction, which tells them all. */
static spargo_status read_state(struct krylov *krylov) {
  spargo_context *context = context_of(krylov);
  context_copy(context, krylov->pinned_state, krylov->state, sizeof *krylov->state);
  context->backend->stream->synchronize(context->stream);
  return context->ranks == 1 ? context_check(context) : SPARGO_SUCCESS;
}

static spargo_status iterate(struct krylov *krylov) {
  spargo_context *context = context_of(krylov);
  bool replayed = can_replay(krylov);
  TRY(krylov->method->start(krylov));
  if (replayed)
    TRY(record(krylov));
  else
    TRY(read_state(krylov));
  for (int i = 0; !krylov->pinned_state->stop; i = (i + 1) % krylov->batch) {
    if (replayed)
      context->backend->graph->launch(context->stream, krylov->graph);
    else
      TRY(krylov->method->step(krylov, i));
    TRY(read_state(krylov));
  }
  return SPARGO_SUCCESS;
}

spargo_status krylov_round(struct krylov *krylov, double target, int64_t limit) {
  spargo_context *context = context_of(krylov);
  *krylov->pinned_state = (struct krylov_state){.limit = limit, .target = target * target};
  context_copy(context, krylov->state, krylov->pinned_state, sizeof *krylov->state);
  context->skip = &krylov->state->stop;
  spargo_status status = iterate(krylov);
  context->skip = NULL;
  if (status || !krylov->method->finish) return status;
  return krylov->method->finish(krylov, krylov->pinned_state->iterations);
}
