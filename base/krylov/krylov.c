/* A method's life. */
#include "base/krylov/krylov.h"

#include "base/matrix/matrix.h"

static const struct method *const methods[] = {
    [METHOD_CG] = &cg_method, [METHOD_BICGSTAB] = &bicgstab_method, [METHOD_GMRES] = &gmres_method};

bool method_settings_differ(const struct settings *a, const struct settings *b) {
  return a->method != b->method || a->restart != b->restart;
}

static void finalize(void *object) {
  struct krylov *krylov = object;
  if (krylov->graph) context_of(krylov)->backend->graph->destroy(krylov->graph);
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
  if (system->matrix) {
    TRY(BACKEND_VALUES(arena_of(krylov), krylov->row_sizes, krylov->count, krylov->type));
    matrix_measure_rows(system->matrix, krylov->row_sizes);
  }
  TRY(krylov->method->set_up(krylov, settings));
  return context_wait(context);
}
