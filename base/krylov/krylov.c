/* A method's life. */
#include "base/krylov/krylov.h"

#include "env/communication.h"

const struct field restart_settings[] = {
    SETTING(struct method_settings, restart, "restart", INTEGER, "30", .least = 1, .most = 1000,
            .help = "The iterations between restarts of gmres, fgmres and gcr."),
    {.key = NULL}};

spargo_status krylov_allocate(struct krylov *krylov, int vectors) {
  TRY(HOST_ARRAY(arena_of(krylov), krylov->vectors, vectors));
  for (int i = 0; i < vectors; i++)
    TRY(BACKEND_VALUES(arena_of(krylov), krylov->vectors[i], krylov->count, krylov->type));
  krylov->vector_count = vectors;
  return SPARGO_SUCCESS;
}

spargo_status krylov_allocate_small_problem(struct krylov *krylov, int64_t size) {
  struct hessenberg *h = &krylov->hessenberg;
  h->size = size;
  krylov->period = (int)size;
  spargo_scalar **arrays[] = {&h->projections[0], &h->projections[1], &h->cosines, &h->sines,
                              &h->right_side};
  for (int i = 0; i < LENGTH_OF(arrays); i++)
    TRY(ZEROED_ARRAY(arena_of(krylov), *arrays[i], size + 1));
  return BACKEND_ARRAY(arena_of(krylov), h->triangle, size * (size + 1));
}

int64_t krylov_restart(const struct krylov *krylov) {
  return MINIMUM(krylov->settings.restart, MAXIMUM(krylov->system->rows->global_size, 1));
}

int64_t krylov_operators_version(const struct krylov *krylov) {
  return krylov->system->version + (krylov->preconditioner ? krylov->preconditioner->version : 0);
}

spargo_status krylov_refresh(struct krylov *krylov, const struct null_space *null_space) {
  if (krylov_operators_version(krylov) == krylov->version && null_space == krylov->null_space)
    return SPARGO_SUCCESS;
  krylov_drop_graphs(krylov);
  krylov->null_space = null_space;
  krylov->version = -1;
  if (krylov->method->refresh)
    TRY(ranks_agree(context_of(krylov), krylov->method->refresh(krylov)));
  krylov->version = krylov_operators_version(krylov);
  return SPARGO_SUCCESS;
}

static void finalize(void *object) {
  struct krylov *krylov = object;
  krylov_drop_graphs(krylov);
  for (int i = 0; i < SNAPSHOTS; i++)
    if (krylov->events[i]) context_of(krylov)->backend->event->destroy(krylov->events[i]);
}

/* The maps take a diagonal in their own pass, in the method's precision. */
static spargo_status take_preconditioner(struct krylov *krylov, spargo_operator *op) {
  krylov->given_preconditioner = op;
  if (!op || op->is_identity) return SPARGO_SUCCESS;
  if (op->diagonal)
    return array_fetch(arena_of(krylov), krylov->count, spargo_device_array(op->diagonal, op->type),
                       1, krylov->type, SPARGO_DEVICE, &krylov->diagonal);
  krylov->preconditioner = op;
  return SPARGO_SUCCESS;
}

spargo_status krylov_create(spargo_operator *system, const struct method *method,
                            const struct method_settings *settings, spargo_operator *preconditioner,
                            struct krylov **created) {
  spargo_context *context = context_of(system->owner);
  TRY(object_create(context, sizeof **created, finalize, created));
  struct krylov *krylov = *created;
  krylov->method = method;
  krylov->settings = *settings;
  krylov->type = system->type;
  krylov->count = system->rows->local_size;
  krylov->system = system;
  TRY(take_preconditioner(krylov, preconditioner));
  krylov->period = 1;
  krylov->version = -1;
  if (krylov->method->is_lanczos) TRY(HOST_ARRAY(arena_of(krylov), krylov->traces, MOST_TRACES));
  TRY(ranks_agree(context, krylov->method->set_up(krylov)));
  TRY(krylov_refresh(krylov, NULL));
  TRY(krylov_prepare_rounds(krylov));
  return context_wait(context);
}
