/* What a level's values decide: its scales, its format and its skew. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

/* A smaller matrix would not win back the time of finding a format. */
enum { FORMATTED_ENTRIES = 1 << 21 };
/* Of a coarse row's other entries, over its diagonal. Jacobi's steps would blow up a heavier one.
 */
static const double MOST_WEIGHT = 3;
/* Residuals only fall from a norm near 1, so they enter high in the range of single precision. */
static const double HEADROOM = 0x1p30;

static spargo_status allocate(struct multigrid *multigrid, struct level *level) {
  struct arena *arena = &multigrid->vectors;
  spargo_type type = multigrid->type, wide = type_widened(type);
  struct index_map ghosts = ghosts_of(level->matrix).host;
  TRY(BACKEND_VALUES(arena, level->scales, level_rows(level) + ghosts.count, wide));
  if (arena->context->ranks == 1) return SPARGO_SUCCESS;
  return halo_create_listed(level->matrix->op.rows, wide, 1, ghosts.count, ghosts.globals,
                            &level->halo);
}

static spargo_status find_level_scales(struct multigrid *multigrid, struct level *level,
                                       struct mixed_precision_values source,
                                       const struct csr *remote, void *ratios) {
  spargo_context *context = context_of(level->matrix);
  spargo_type type = multigrid->type, wide = type_widened(type);
  bool first = level == multigrid->levels;
  int64_t rows = level_rows(level), singular = 0;
  LAUNCH(context, find_scales, .type = type, .count = rows,
         .pattern = level->matrix->storage.local.csr, .remote = *remote, .source = source,
         .scales = level->scales, .ratios = ratios,
         .most_weight = !first && level[-1].may_cancel_diagonals ? MOST_WEIGHT : 0,
         .singular = tallies_start(context));
  /* Further down, a zero belongs to an unknown that no near-null vector needs. */
  if (first) TRY(tallies_read(context, 1, &singular));
  if (singular) return part_refuse(multigrid->part, ZERO_DIAGONAL, rows - singular);
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  if (level->halo)
    TRY(halo_exchange(level->halo, level->scales, element_at(level->scales, wide, rows)));
  if (!first) return SPARGO_SUCCESS;
  double largest;
  TRY(largest_entry(context, wide, rows, level->scales, &largest));
  multigrid->gain = HEADROOM / largest;
  return SPARGO_SUCCESS;
}

spargo_status level_scale(struct multigrid *multigrid, struct level *level,
                          const struct blocks *unscaled) {
  spargo_context *context = context_of(level->matrix);
  PHASE(context, "scale_level", 0);
  SCRATCH(scratch, context);
  spargo_type type = multigrid->type;
  struct blocks target = blocks_of(level->matrix);
  bool is_wide = level == multigrid->levels && multigrid->part->op.type != type;
  struct mixed_precision_values local = {unscaled->local.values, is_wide},
                                remote = {unscaled->remote.values, is_wide};
  void *ratios = NULL;
  bool fresh = !level->scales;
  if (fresh) TRY(allocate(multigrid, level));
  if (level->prolongator) TRY(BACKEND_VALUES(&scratch, ratios, level_rows(level), type));
  TRY(find_level_scales(multigrid, level, local, &unscaled->remote, ratios));
  LAUNCH(context, scale_rows, .type = type, .count = target.local.rows,
         .lanes = csr_lanes(context, &target.local), .target = target.local, .source = local,
         .row_scales = level->scales, .column_scales = level->scales,
         .diagonal = 1 + diagonal_shift(type));
  LAUNCH(context, scale_rows, .type = type, .count = target.remote.rows, .lanes = 1,
         .target = target.remote, .source = remote, .row_scales = level->scales,
         .column_scales = element_at(level->scales, type_widened(type), level_rows(level)));
  if (!fresh) TRY(matrix_values_changed(level->matrix));
  if (fresh || !multigrid->hermitian) TRY(level_survey(level, multigrid->hermitian));
  if (!ratios) return SPARGO_SUCCESS;
  TRY(matrix_scale(level->prolongator, spargo_real(1), ratios, false, NULL));
  return matrix_scale(level->restrictor, spargo_real(1), NULL, true, ratios);
}

spargo_status level_prepare(const struct multigrid *multigrid, struct level *level) {
  SCRATCH(nothing_new, context_of(level->matrix));
  spargo_matrix *matrix = level->matrix;
  bool is_first = level == multigrid->levels, insists = multigrid->precision == PRECISION_HALF;
  if (matrix->settings.format != FORMAT_CSR ||
      (!insists && matrix->summary.entries < FORMATTED_ENTRIES))
    return SPARGO_SUCCESS;
  /* The Galerkin products read the singles. So rounding only perturbs the smoother, and its effect
   * on the energy of a smooth error is of second order: less than the diagonal's shift. */
  bool may_round = insists || multigrid->precision == PRECISION_AUTO;
  if (!is_first && !insists &&
      !(may_round && multigrid->type == SPARGO_REAL32 &&
        cost_model_of(context_of(matrix)).cache_bytes))
    return SPARGO_SUCCESS;
  const struct format *twin = is_first ? matrix_of(multigrid->part)->storage.local.format : NULL;
  matrix->settings.format = insists ? FORMAT_TILES : FORMAT_AUTO;
  matrix->format_hints = (struct format_hints){
      .may_round = may_round, .is_unstructured = !twin || twin->name == FORMAT_TILES, .twin = twin};
  spargo_status status =
      matrix_adopt(matrix, &nothing_new, matrix->storage, matrix->settings.format);
  matrix->format_hints.twin = NULL;
  return status;
}

/* The unit diagonal has nearly undone the scaling. Jacobi's sweeps on A v = 0, from ones, smooth
 * away the rest. */
spargo_status level_find_near_null_vector(const struct level *level, struct handover *handover) {
  enum { SWEEPS = 6 };
  spargo_matrix *a = level->matrix;
  spargo_context *context = context_of(a);
  SCRATCH(scratch, context);
  spargo_type type = a->op.type, wide = type_widened(type);
  int64_t rows = level_rows(level);
  void *v[2];
  double highest;
  for (int i = 0; i < 2; i++) TRY(BACKEND_VALUES(&scratch, v[i], rows, type));
  TRY(BACKEND_VALUES(&handover->arena, handover->near_null_space.values, rows, wide));
  TRY(spectral_bound_of_matrix(a, &highest));
  MAP(context, fill, type, rows, .vectors = {v[0]}, .constants = {{1, 0}});
  for (int k = 0; k < SWEEPS; k++)
    TRY(multiply_add(a, (struct multiply_add){
                            .alpha = -1 / highest, .x = v[k % 2], .gamma = 1, .y = v[1 - k % 2]}));
  LAUNCH(context, cross_scaling, .type = type, .count = rows,
         .outer = {.values = handover->near_null_space.values, .is_wide = wide != type},
         .inner = v[SWEEPS % 2], .scales = level->scales, .factor = 1, .columns = 1,
         .leaving = true);
  return SPARGO_SUCCESS;
}
