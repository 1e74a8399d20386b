/* Builds the levels one after another, and gives them new values. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

static void finalize(void *object) {
  struct multigrid *multigrid = object;
  for (const struct level *level = multigrid->levels; level < multigrid->levels + MOST_LEVELS;
       level++) {
    const void *parts[] = {level->matrix,     level->halo, level->smoother, level->prolongator,
                           level->restrictor, level->half, level->inverse};
    for (int i = 0; i < LENGTH_OF(parts); i++) object_release(parts[i]);
  }
  object_release(multigrid->source);
}

/* A matrix with room for values, on the source's pattern. */
static spargo_status create_twin(const spargo_matrix *source, spargo_type type,
                                 spargo_matrix **twin) {
  SCRATCH(scratch, context_of(source));
  struct halo *halo RELEASED = NULL;
  struct index_map ghosts = ghosts_of(source).host;
  struct storage storage = {.local.csr = source->storage.local.csr,
                            .remote.csr = source->storage.remote.csr};
  int64_t *wanted;
  TRY(HOST_ARRAY(&scratch, wanted, ghosts.count));
  for (int64_t i = 0; i < ghosts.count; i++) wanted[i] = ghosts.globals[i];
  if (source->storage.halo) TRY(halo_create(source->op.columns, type, ghosts.count, wanted, &halo));
  storage.halo = halo;
  TRY(BACKEND_VALUES(&scratch, storage.local.csr.values, storage.local.csr.entries, type));
  TRY(BACKEND_VALUES(&scratch, storage.remote.csr.values, storage.remote.csr.entries, type));
  TRY(matrix_create_plain(source->op.rows, source->op.columns, type, twin));
  (*twin)->assemblies = 1;
  return matrix_adopt(*twin, &scratch, storage, FORMAT_CSR);
}

static spargo_status create_next(struct level *level) {
  const spargo_matrix *p = level->prolongator;
  PHASE(context_of(p), "galerkin", 0);
  TRY(matrix_create_plain(p->op.columns, p->op.columns, p->op.type, &level[1].matrix));
  return derive_galerkin(level->matrix, p, SPARGO_CONJUGATE_TRANSPOSE, &level->restrictor,
                         level[1].matrix);
}

static spargo_status allocate_vectors(struct multigrid *multigrid, struct level *level) {
  struct arena *arena = arena_of(multigrid);
  void **vectors[] = {&level->b,        &level->first.x,  &level->first.spare,
                      &level->second_b, &level->second.x, &level->second.spare};
  bool twice = multigrid->settings.precond_cycle != CYCLE_V && level != multigrid->levels &&
               level->prolongator;
  for (int i = 0; i < LENGTH_OF(vectors) / (twice ? 1 : 2); i++)
    TRY(BACKEND_VALUES(arena, *vectors[i], rows_of(level), multigrid->type));
  if (multigrid->settings.precond_smoother != SMOOTHER_CHEBYSHEV)
    TRY(BACKEND_VALUES(arena, level->change, rows_of(level), multigrid->type));
  if (!twice || multigrid->settings.precond_cycle != CYCLE_K) return SPARGO_SUCCESS;
  return ZEROED_ARRAY(arena, level->dots, 2 * DOTS_OF_A_CORRECTION);
}

static spargo_status add_levels(struct multigrid *multigrid, struct coarsening *state) {
  struct blocks unscaled = blocks_of(multigrid->source);
  for (struct level *level = multigrid->levels;; level++) {
    TRY(level_scale(multigrid, level, &unscaled));
    /* Where it can, a level's format waits until the products' scratch memory is free again. */
    bool waits = state->candidates.count == 1 && level->matrix->summary.rows > DIRECT_ROWS;
    if (!waits) TRY(level_prepare(multigrid, level));
    if (++multigrid->count < MOST_LEVELS && !level->inverse)
      TRY(level_coarsen(multigrid, level, state));
    if (level->prolongator) TRY(create_next(level));
    if (waits) TRY(level_prepare(multigrid, level));
    if (!level->prolongator) return SPARGO_SUCCESS;
    unscaled = blocks_of(level[1].matrix);
  }
}

spargo_status multigrid_create(spargo_matrix *source, const struct settings *settings,
                               const struct modes *modes, struct multigrid **created) {
  spargo_context *context = context_of(source);
  TRY(object_create(context, sizeof **created, finalize, created));
  struct multigrid *multigrid = *created;
  multigrid->source = object_retain(source);
  multigrid->settings = *settings;
  multigrid->type = source->op.type;
  if (settings->precond_precision != PRECISION_MATRIX)
    multigrid->type = type_is_complex(source->op.type) ? SPARGO_COMPLEX64 : SPARGO_REAL32;

  multigrid->hermitian = method_is_hermitian(settings->method);
  if (!multigrid->hermitian) TRY(matrix_inspect(source));
  multigrid->hermitian |= source->properties.hermitian_to_rounding;
  struct survey survey = {modes ? modes->block_size : 0, false};
  if (!survey.block_size) TRY(matrix_survey(source, &survey));
  multigrid->elliptic = survey.elliptic || modes;
  struct coarsening state = {{.context = context}, {.count = 1}, survey.block_size};
  if (modes) state.candidates = modes->candidates;
  TRY(create_twin(source, multigrid->type, &multigrid->levels->matrix));
  spargo_status status = add_levels(multigrid, &state);
  arena_release(&state.arena);
  TRY(status);
  for (int i = 0; i < multigrid->count; i++)
    TRY(allocate_vectors(multigrid, &multigrid->levels[i]));
  return SPARGO_SUCCESS;
}

static spargo_status create_product(const spargo_matrix *a, const spargo_matrix *b,
                                    spargo_matrix **product) {
  TRY(matrix_create_plain(a->op.rows, b->op.columns, a->op.type, product));
  return derive_product(a, b, *product);
}

static spargo_status refresh_next(struct multigrid *multigrid, struct level *level) {
  SCRATCH(scratch, context_of(multigrid));
  struct blocks unscaled = blocks_of(level[1].matrix);
  if (level->half)
    TRY(matrix_refresh_product(level->matrix, level->prolongator, level->half));
  else
    TRY(create_product(level->matrix, level->prolongator, &level->half));
  TRY(derive_product_values(&scratch, level->restrictor, level->half, &unscaled));
  TRY(level_scale(multigrid, level + 1, &unscaled));
  return level_prepare(multigrid, level + 1);
}

spargo_status multigrid_refresh(struct multigrid *multigrid) {
  struct blocks unscaled = blocks_of(multigrid->source);
  TRY(level_scale(multigrid, multigrid->levels, &unscaled));
  TRY(level_prepare(multigrid, multigrid->levels));
  for (struct level *level = multigrid->levels; level->prolongator; level++)
    TRY(refresh_next(multigrid, level));
  return SPARGO_SUCCESS;
}

double multigrid_complexity(const struct multigrid *multigrid) {
  int64_t entries = 0;
  for (int i = 0; i < multigrid->count; i++)
    entries += multigrid->levels[i].matrix->summary.entries;
  return (double)entries / (double)MAXIMUM(multigrid->source->summary.entries, 1);
}
