/* What the methods' steps are made of. */
#include "base/krylov/null_space.h"

#include "env/communication.h"
#include "env/profile.h"
#include "env/queued_transport.h"

void krylov_zero(struct krylov *krylov, void *vector) {
  KRYLOV_MAP(krylov, fill, .vectors = {vector});
}

void krylov_clear(struct krylov *krylov) {
  for (int i = 0; i < krylov->vector_count; i++)
    if (i != RESIDUAL) krylov_zero(krylov, krylov->vectors[i]);
}

void krylov_copy(struct krylov *krylov, void *target, const void *source) {
  context_copy(context_of(krylov), target, source, krylov->count * type_size(krylov->type));
}

/* A group map on w and the vectors from `first`. Returns how many of those it takes. */
static int fill_group(struct map_arguments *map, void *const *vectors, int64_t first,
                      int64_t count) {
  int used = (int)MINIMUM(MAP_GROUP, count - first);
  for (int k = 0; k < used; k++) map->vectors[1 + k] = vectors[first + k];
  return used;
}

void krylov_dots(struct krylov *krylov, void *w, void *const *vectors, int64_t count,
                 spargo_scalar *dots) {
  for (int64_t first = 0; first < count; first += MAP_GROUP) {
    struct map_arguments map = {krylov->type,   krylov->count,        MAP_group_dots,
                                .vectors = {w}, .sums = dots + first, .skip = krylov->skip};
    map.sum_count = fill_group(&map, vectors, first, count);
    map_launch(context_of(krylov), map);
  }
}

void krylov_subtract(struct krylov *krylov, void *w, void *const *vectors, int64_t count,
                     const spargo_scalar *factors, spargo_scalar *square) {
  for (int64_t first = 0; first < count; first += MAP_GROUP) {
    struct map_arguments map = {krylov->type,
                                krylov->count,
                                MAP_group_subtract,
                                .vectors = {w},
                                .coefficients = factors + first,
                                .sums = square,
                                .sum_count = square != NULL,
                                .skip = krylov->skip};
    map.coefficient_count = fill_group(&map, vectors, first, count);
    map_launch(context_of(krylov), map);
  }
}

static struct request request_of(const struct krylov *krylov, const void *x, void *y,
                                 const void *w) {
  return (struct request){.x = x, .y = y, .w = w, .dot = krylov->state->sums, .skip = krylov->skip};
}

spargo_status krylov_multiply(struct krylov *krylov, const void *x, void *y, const void *w) {
  return operator_apply(krylov->system, krylov->type, request_of(krylov, x, y, w));
}

/* The preconditioner of a singular matrix may blow up its null vectors, so they are taken out. */
spargo_status krylov_precondition(struct krylov *krylov, const void *r, void *z, const void *w) {
  if (!krylov->preconditioner) return SPARGO_SUCCESS;
  if (!krylov->null_space)
    return operator_apply(krylov->preconditioner, krylov->type, request_of(krylov, r, z, w));
  TRY(operator_apply(krylov->preconditioner, krylov->type, request_of(krylov, r, z, NULL)));
  TRY(basis_remove(krylov, &krylov->null_space->right, z));
  if (w) KRYLOV_MAP(krylov, dot, .vectors = {(void *)w, z}, INTO_SUMS(krylov, 1));
  return SPARGO_SUCCESS;
}

spargo_status krylov_invert(struct krylov *krylov, void *r, void *z) {
  if (!krylov->preconditioner) KRYLOV_MAP(krylov, multiply, .vectors = {z, r, krylov->diagonal});
  return krylov_precondition(krylov, r, z, NULL);
}

/* One more number travels with the sums: this rank's failure, and its monitor's wish to stop. */
static void fetch_sums(struct krylov *krylov, const spargo_scalar *sums, int64_t count,
                       spargo_scalar *pinned) {
  spargo_context *context = context_of(krylov);
  context_count_host_wait(context);
  context_copy(context, pinned, sums, count * (int64_t)sizeof *sums);
  context->backend->stream->synchronize(context->stream);
  pinned[count] =
      spargo_complex(context->stream->failure.status, monitor_has_asked(krylov->watch.monitor));
}

static spargo_status return_sums(struct krylov *krylov, spargo_scalar *sums, int64_t count,
                                 const spargo_scalar *pinned) {
  spargo_context *context = context_of(krylov);
  if (pinned[count].re) return ranks_agree(context, context_check(context));
  if (pinned[count].im) krylov->watch.agreed = true;
  context_copy(context, sums, pinned, count * (int64_t)sizeof *sums);
  return SPARGO_SUCCESS;
}

spargo_status krylov_reduce(struct krylov *krylov, spargo_scalar *sums, int64_t count) {
  spargo_context *context = context_of(krylov);
  if (!context_has_neighbours(context) || !count) return SPARGO_SUCCESS;
  if (context->only_queues) {
    queued_sum(context, sums, count);
    queued_wait(context);
    return SPARGO_SUCCESS;
  }
  spargo_scalar *pinned = sums_on_host(context);
  fetch_sums(krylov, sums, count, pinned);
  PHASE(context, "reduce", 0);
  TRY(mpi_check(MPI_Allreduce(MPI_IN_PLACE, pinned, 2 * ((int)count + 1), MPI_DOUBLE, MPI_SUM,
                              context->communicator)));
  return return_sums(krylov, sums, count, pinned);
}

spargo_status krylov_reduce_during(struct krylov *krylov, int sums,
                                   spargo_status (*work)(struct krylov *)) {
  spargo_context *context = context_of(krylov);
  if (!context_has_neighbours(context)) return work(krylov);
  if (context->only_queues) {
    queued_sum(context, krylov->state->sums, sums);
    spargo_status status = work(krylov);
    queued_wait(context);
    return status;
  }
  /* The work may use the context's buffer. Outside a graph only the first snapshot is taken. */
  spargo_scalar *pinned = krylov->snapshots[1].sums;
  fetch_sums(krylov, krylov->state->sums, sums, pinned);
  MPI_Request request = MPI_REQUEST_NULL;
  int started = MPI_Iallreduce(MPI_IN_PLACE, pinned, 2 * (sums + 1), MPI_DOUBLE, MPI_SUM,
                               context->communicator, &request);
  spargo_status status = work(krylov);
  int ended = MPI_Wait(&request, MPI_STATUS_IGNORE);
  TRY(status);
  TRY(mpi_check(started ? started : ended));
  return return_sums(krylov, krylov->state->sums, sums, pinned);
}

spargo_status krylov_decide(struct krylov *krylov, int sums, enum decision decision) {
  TRY(krylov_reduce(krylov, krylov->state->sums, sums));
  LAUNCH(context_of(krylov), decide, .type = krylov->type, .count = 1, .decision = decision,
         .state = krylov->state, .hessenberg = krylov->hessenberg, .interval = krylov->interval);
  return SPARGO_SUCCESS;
}
