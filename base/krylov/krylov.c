/* A method's life. */
#include "base/krylov/krylov.h"

#include "env/communication.h"

static const struct method *const methods[] = {[METHOD_CG] = &cg_method,
                                               [METHOD_FCG] = &fcg_method,
                                               [METHOD_PIPECG] = &pipecg_method,
                                               [METHOD_MINRES] = &minres_method,
                                               [METHOD_BICG] = &bicg_method,
                                               [METHOD_CGS] = &cgs_method,
                                               [METHOD_BICGSTAB] = &bicgstab_method,
                                               [METHOD_BICGSTABL] = &bicgstabl_method,
                                               [METHOD_GMRES] = &gmres_method,
                                               [METHOD_FGMRES] = &fgmres_method,
                                               [METHOD_GCR] = &gcr_method,
                                               [METHOD_RICHARDSON] = &richardson_method,
                                               [METHOD_CHEBYSHEV] = &chebyshev_method};

bool method_settings_differ(const struct settings *a, const struct settings *b) {
  return a->method != b->method || a->restart != b->restart ||
         a->method_degree != b->method_degree || a->method_damping != b->method_damping ||
         a->method_lowest != b->method_lowest || a->method_highest != b->method_highest;
}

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

int64_t krylov_restart(const struct krylov *krylov, const struct settings *settings) {
  return MINIMUM(settings->restart, MAXIMUM(krylov->system->rows->global_size, 1));
}

spargo_status krylov_refresh(struct krylov *krylov, const struct null_space *null_space) {
  int64_t version = krylov->system->version;
  if (krylov->preconditioner) version += krylov->preconditioner->version;
  if (version == krylov->version && null_space == krylov->null_space) return SPARGO_SUCCESS;
  krylov_drop_graphs(krylov);
  krylov->null_space = null_space;
  krylov->version = -1;
  if (krylov->method->refresh)
    TRY(ranks_agree(context_of(krylov), krylov->method->refresh(krylov)));
  krylov->version = version;
  return SPARGO_SUCCESS;
}

static void finalize(void *object) {
  struct krylov *krylov = object;
  krylov_drop_graphs(krylov);
  for (int i = 0; i < LOOKS; i++)
    if (krylov->events[i]) context_of(krylov)->backend->event->destroy(krylov->events[i]);
  operator_keep(&krylov->adjoint_system, NULL);
  operator_keep(&krylov->adjoint_preconditioner, NULL);
}

spargo_status krylov_create(spargo_operator *system, int method, const struct settings *settings,
                            spargo_operator *preconditioner, void *diagonal,
                            struct krylov **created) {
  spargo_context *context = context_of(system->owner);
  TRY(object_create(context, sizeof **created, finalize, created));
  struct krylov *krylov = *created;
  krylov->method = methods[method];
  krylov->type = system->type;
  krylov->count = system->rows->local_size;
  krylov->system = system;
  krylov->preconditioner = preconditioner;
  krylov->diagonal = diagonal;
  krylov->period = 1;
  krylov->version = -1;
  if (krylov->method->is_lanczos) TRY(HOST_ARRAY(arena_of(krylov), krylov->traces, MOST_TRACES));
  TRY(ranks_agree(context, krylov->method->set_up(krylov, settings)));
  TRY(krylov_refresh(krylov, NULL));
  TRY(krylov_prepare_rounds(krylov));
  return context_wait(context);
}
