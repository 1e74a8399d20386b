/* A method's life. */
#include "base/krylov/krylov.h"

#include "env/communication.h"

const struct field restart_settings[] = {
    SETTING(struct method_settings, restart, "restart", INTEGER, "30", .least = 1, .most = 1000,
            .help = "The iterations between restarts of gmres, fgmres and gcr."),
    {.key = NULL}};

spargo_status krylov_allocate(struct krylov *krylov, int vectors) {
  int64_t stride = column_stride(krylov->count);
  TRY(HOST_ARRAY(arena_of(krylov), krylov->vectors, (int64_t)vectors * krylov->columns));
  for (int i = 0; i < vectors; i++) {
    TRY(BACKEND_VALUES(arena_of(krylov), krylov->vectors[i],
                       block_length(krylov->columns, krylov->count), krylov->type));
    for (int column = 1; column < krylov->columns; column++)
      krylov->vectors[column * vectors + i] =
          element_at(krylov->vectors[i], krylov->type, column * stride);
  }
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

static void update_views(struct krylov *krylov) {
  for (int column = 0; column < krylov->columns; column++) {
    struct krylov *view = &krylov->views[column];
    struct trace *traces = view->traces;
    *view = *krylov;
    view->columns = 1;
    view->vectors += (int64_t)column * krylov->vector_count;
    view->state = OF_COLUMN(krylov->state, column);
    view->traces = traces;
    view->round.stop = STOP_CONVERGED;
  }
}

spargo_status krylov_refresh(struct krylov *krylov, int columns,
                             const struct null_space *null_space) {
  if (columns != krylov->columns) krylov_drop_graphs(krylov);
  krylov->columns = columns;
  krylov->is_asked_to_stop = false;
  if (krylov_operators_version(krylov) != krylov->version || null_space != krylov->null_space) {
    krylov_drop_graphs(krylov);
    krylov->null_space = null_space;
    krylov->version = -1;
    if (krylov->method->refresh)
      TRY(ranks_agree(context_of(krylov), krylov->method->refresh(krylov)));
    krylov->version = krylov_operators_version(krylov);
  }
  update_views(krylov);
  return SPARGO_SUCCESS;
}

static spargo_status allocate_columns(struct krylov *krylov) {
  _Static_assert(sizeof *krylov->state <= COLUMN_PITCH, "the columns' states overlap");
  struct arena *arena = arena_of(krylov);
  TRY(array_zeroed(arena, krylov->columns, COLUMN_PITCH, &krylov->state));
  TRY(HOST_ARRAY(arena, krylov->views, krylov->columns));
  for (int column = 0; krylov->method->is_lanczos && column < krylov->columns; column++)
    TRY(HOST_ARRAY(arena, krylov->views[column].traces, MOST_TRACES));
  return krylov->method->set_up(krylov);
}

static void finalize(void *object) {
  struct krylov *krylov = object;
  object_release(krylov->wider);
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
                            int columns, struct krylov **created) {
  spargo_context *context = context_of(system->owner);
  TRY(object_create(context, sizeof **created, finalize, created));
  struct krylov *krylov = *created;
  krylov->block = krylov;
  krylov->columns = krylov->most_columns = columns;
  krylov->method = method;
  krylov->settings = *settings;
  krylov->type = system->type;
  krylov->count = system->rows->local_size;
  krylov->system = system;
  TRY(take_preconditioner(krylov, preconditioner));
  krylov->period = 1;
  krylov->version = -1;
  TRY(ranks_agree(context, allocate_columns(krylov)));
  TRY(krylov_refresh(krylov, columns, NULL));
  TRY(krylov_prepare_rounds(krylov));
  return context_wait(context);
}
