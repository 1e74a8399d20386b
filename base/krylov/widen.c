/* How many columns a method takes together. */
#include "base/krylov/krylov.h"

#include "env/communication.h"

/* A block takes at most half of the free memory. */
static spargo_status find_room(const struct krylov *krylov, int *width) {
  const double other_vectors = 6; /* of the driver and the preconditioner */
  spargo_context *context = context_of(krylov);
  int64_t unused_bytes, total;
  TRY(outcome_check(context->backend->device->get_memory(&unused_bytes, &total),
                    "measure the free memory"));
  double free_bytes = (double)unused_bytes;
  /* A pool's leader has its device to itself. */
  if (context->backend->uses_host_memory || (context->shares_devices && !context->whole))
    free_bytes /= (double)context->ranks_on_host;
  double column_bytes =
      (krylov->vector_count + other_vectors) * (double)(krylov->count * type_size(krylov->type));
  while (*width > 1 && *width * column_bytes > free_bytes / 2) --*width;
  return ranks_reduce(context, width, 1, MPI_INT, MPI_MIN);
}

static spargo_status create_wider(struct krylov *krylov, int width) {
  object_destroy(&krylov->wider);
  TRY(operator_widen(krylov->system, width));
  TRY(operator_widen(krylov->preconditioner, width));
  return krylov_create(krylov->system, krylov->method, &krylov->settings,
                       krylov->given_preconditioner, width, &krylov->wider);
}

/* A caller's function or an inner method would work on finished columns too. */
static bool suits_blocks(const spargo_operator *inverse) {
  return !inverse || (inverse->calls->widen && (inverse->only_queues || !inverse->varies));
}

spargo_status krylov_widen(struct krylov *krylov, int wanted, struct krylov **block) {
  spargo_context *context = context_of(krylov);
  int width = wanted, held = krylov->wider ? krylov->wider->most_columns : 1;
  *block = krylov;
  if (width == 1 || !krylov->method->takes_columns || !krylov->system->matrix ||
      !suits_blocks(krylov->preconditioner))
    return SPARGO_SUCCESS;
  if (width > held) TRY(ranks_agree(context, find_room(krylov, &width)));
  spargo_status status =
      width > held ? ranks_agree(context, create_wider(krylov, width)) : SPARGO_SUCCESS;
  if (status) object_destroy(&krylov->wider);
  if (krylov->wider) *block = krylov->wider;
  return status;
}
