/* What the methods' steps are made of. */
#include "base/krylov/null_space.h"

#include "base/vector/block_sums.h"

void krylov_map(const struct krylov *krylov, struct map_arguments map) {
  map.type = krylov->type;
  map.count = krylov->count;
  map.columns = krylov->columns;
  map.is_block = true;
  map.skip = krylov->skip;
  for (int k = 0; k < MAP_VECTORS; k++)
    map.strides[k] = map.vectors[k] == krylov->diagonal ? 0 : column_stride(krylov->count);
  map_launch(context_of(krylov), map);
}

void krylov_zero(struct krylov *krylov, void *vector) {
  KRYLOV_MAP(krylov, fill, .vectors = {vector});
}

void krylov_clear(struct krylov *krylov) {
  for (int i = 0; i < krylov->vector_count; i++)
    if (i != RESIDUAL) krylov_zero(krylov, krylov->vectors[i]);
}

void krylov_copy(struct krylov *krylov, void *target, const void *source) {
  int64_t count = block_length(krylov->columns, krylov->count);
  context_copy(context_of(krylov), target, source, count * type_size(krylov->type));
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
  int64_t stride = column_stride(krylov->count);
  return (struct request){.x = x,
                          .y = y,
                          .columns = krylov->columns,
                          .x_stride = stride,
                          .y_stride = stride,
                          .w = w,
                          .dot = krylov->state->sums,
                          .skip = krylov->skip};
}

spargo_status krylov_multiply_into(struct krylov *krylov, const void *x, void *y, const void *w,
                                   int sum) {
  struct request request = request_of(krylov, x, y, w);
  request.dot += sum;
  return operator_apply(krylov->system, krylov->type, request);
}

spargo_status krylov_multiply(struct krylov *krylov, const void *x, void *y, const void *w) {
  return krylov_multiply_into(krylov, x, y, w, 0);
}

/* The preconditioner of a singular matrix may blow up its null vectors, so they are taken out. */
spargo_status krylov_precondition(struct krylov *krylov, const void *r, void *z, const void *w) {
  if (!krylov->preconditioner) return SPARGO_SUCCESS;
  if (!krylov->null_space)
    return operator_apply(krylov->preconditioner, krylov->type, request_of(krylov, r, z, w));
  TRY(operator_apply(krylov->preconditioner, krylov->type, request_of(krylov, r, z, NULL)));
  for (int column = 0; column < krylov->columns; column++)
    TRY(basis_remove(krylov->columns > 1 ? &krylov->views[column] : krylov,
                     &krylov->null_space->right,
                     element_at(z, krylov->type, column * column_stride(krylov->count))));
  if (w) KRYLOV_MAP(krylov, dot, .vectors = {(void *)w, z}, INTO_SUMS(krylov, 1));
  return SPARGO_SUCCESS;
}

spargo_status krylov_invert(struct krylov *krylov, void *r, void *z) {
  if (!krylov->preconditioner) KRYLOV_MAP(krylov, multiply, .vectors = {z, r, krylov->diagonal});
  return krylov_precondition(krylov, r, z, NULL);
}

/* A monitor's wish to stop travels with the sums. */
spargo_status krylov_reduce(struct krylov *krylov, spargo_scalar *sums, int64_t count) {
  bool stops = krylov_monitor_has_asked(krylov);
  TRY(block_sums_reduce(context_of(krylov), (struct block_sums){sums, count, krylov->columns},
                        &stops));
  if (count && !context_of(krylov)->only_queues) krylov->block->is_asked_to_stop |= stops;
  return SPARGO_SUCCESS;
}

/* The work may use the context's buffer. Outside a graph only the first snapshot is taken. */
spargo_status krylov_reduce_during(struct krylov *krylov, int sums, spargo_status (*work)(void *)) {
  bool stops = krylov_monitor_has_asked(krylov);
  TRY(block_sums_reduce_during(context_of(krylov),
                               (struct block_sums){krylov->state->sums, sums, 1}, &stops,
                               krylov->snapshots[1]->sums, work, krylov));
  if (!context_of(krylov)->only_queues) krylov->is_asked_to_stop |= stops;
  return SPARGO_SUCCESS;
}

spargo_status krylov_decide(struct krylov *krylov, int sums, enum decision decision) {
  TRY(krylov_reduce(krylov, krylov->state->sums, sums));
  LAUNCH(context_of(krylov), decide, .type = krylov->type, .count = krylov->columns,
         .decision = decision, .state = krylov->state, .hessenberg = krylov->hessenberg,
         .interval = krylov->interval);
  return SPARGO_SUCCESS;
}
