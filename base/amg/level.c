/* What a level's values decide: its scales, its format, its spectral bound and its smoother. */
#include "base/amg/multigrid.h"

#include "base/precond/preconditioner.h"
#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

/* A smaller matrix would not win back the time of finding a format, and nor would a coarse one. */
enum { FORMATTED_ENTRIES = 1 << 21 };
/* Added to the diagonal, so that rounding cannot make a singular matrix indefinite. */
enum { SHIFT_IN_ROUNDINGS = 4 };
/* Residuals only fall from a norm near 1, so they enter high in the range of single precision. */
static const double HEADROOM = 0x1p30;

static spargo_status allocate(struct multigrid *multigrid, struct level *level) {
  struct arena *arena = arena_of(multigrid);
  spargo_type type = multigrid->type, wide = type_widened(type);
  struct index_map ghosts = ghosts_of(level->matrix).host;
  TRY(BACKEND_VALUES(arena, level->scales, rows_of(level) + ghosts.count, wide));
  if (arena->context->ranks == 1) return SPARGO_SUCCESS;
  return halo_create_listed(level->matrix->op.rows, wide, 1, ghosts.count, ghosts.globals,
                            &level->halo);
}

static spargo_status find_level_scales(struct multigrid *multigrid, struct level *level,
                                       struct outer source, void *ratios) {
  spargo_context *context = context_of(multigrid);
  spargo_type type = multigrid->type, wide = type_widened(type);
  bool first = level == multigrid->levels;
  int64_t rows = rows_of(level), singular = 0;
  LAUNCH(context, find_scales, type, rows, level->matrix->storage.local.csr, source, level->scales,
         ratios, tallies_start(context));
  /* Further down, a zero belongs to an unknown that no candidate needs. */
  if (first) TRY(tallies_read(context, 1, &singular));
  if (singular)
    return problem_refuse(&(struct problem){.kind = PRECOND_AMG, .layout = level->matrix->op.rows},
                          "a zero or missing diagonal entry", rows - singular);
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  if (level->halo) {
    TRY(halo_begin(level->halo, level->scales));
    TRY(halo_end_into(level->halo, element_at(level->scales, wide, rows)));
  }
  if (!first) return SPARGO_SUCCESS;
  double largest;
  TRY(largest_entry(context, wide, rows, level->scales, &largest));
  multigrid->gain = HEADROOM / largest;
  return SPARGO_SUCCESS;
}

spargo_status level_scale(struct multigrid *multigrid, struct level *level,
                          const struct blocks *unscaled) {
  spargo_context *context = context_of(multigrid);
  PHASE(context, "scale_level", 0);
  SCRATCH(scratch, context);
  spargo_type type = multigrid->type;
  struct blocks target = blocks_of(level->matrix);
  bool is_wide = level == multigrid->levels && multigrid->source->op.type != type;
  struct outer local = {unscaled->local.values, is_wide},
               remote = {unscaled->remote.values, is_wide};
  void *ratios = NULL;
  bool fresh = !level->scales;
  if (fresh) TRY(allocate(multigrid, level));
  if (level->prolongator) TRY(BACKEND_VALUES(&scratch, ratios, rows_of(level), type));
  TRY(find_level_scales(multigrid, level, local, ratios));
  int lane_bits = csr_lane_bits(context, &target.local);
  LAUNCH(context, scale_rows, type, target.local.rows << lane_bits, lane_bits, target.local, local,
         level->scales, level->scales, 1 + SHIFT_IN_ROUNDINGS * type_epsilon(type));
  LAUNCH(context, scale_rows, type, target.remote.rows, 0, target.remote, remote, level->scales,
         element_at(level->scales, type_widened(type), rows_of(level)), 0);
  if (!fresh) TRY(matrix_values_changed(level->matrix));
  if (!ratios) return SPARGO_SUCCESS;
  TRY(matrix_scale(level->prolongator, spargo_real(1), ratios, false, NULL));
  return matrix_scale(level->restrictor, spargo_real(1), NULL, true, ratios);
}

/* By the power method, shifted to hasten it. The largest entry sees a mode that lives in few rows.
 */
static spargo_status bound_spectrum(struct level *level) {
  enum { LOOKS = 3, STEPS_A_LOOK = 4 };
  const double shift = 0.5, margin = 1.1;
  spargo_context *context = context_of(level->matrix);
  PHASE(context, "spectrum", 0);
  SCRATCH(scratch, context);
  spargo_type type = level->matrix->op.type;
  int64_t rows = rows_of(level);
  void *v[2];
  for (int i = 0; i < 2; i++) TRY(BACKEND_VALUES(&scratch, v[i], rows, type));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  LAUNCH(context, scramble, .type = type, .count = rows, .seed = context->rank, .vector = v[0]);
  double growth = 1;
  for (int look = 0; look < LOOKS && growth > 0; look++) {
    for (int step = 0; step < STEPS_A_LOOK; step++) {
      double factor = step ? 1 : 1 / growth;
      TRY(multiply_add(level->matrix, factor, v[step % 2], 0, NULL, -shift * factor,
                       v[1 - step % 2]));
    }
    TRY(largest_entry(context, type, rows, v[0], &growth));
  }
  /* The eigenvalues' mean is 1. */
  level->highest = margin * fmax(pow(growth, 1.0 / STEPS_A_LOOK) + shift, 1);
  return SPARGO_SUCCESS;
}

static spargo_status build_smoother(const struct multigrid *multigrid, struct level *level) {
  static const int kinds[] = {[SMOOTHER_L1_JACOBI] = PRECOND_L1_JACOBI,
                              [SMOOTHER_SGS] = PRECOND_SGS,
                              [SMOOTHER_ILU] = PRECOND_ILU};
  if (multigrid->settings.precond_smoother == SMOOTHER_CHEBYSHEV) return SPARGO_SUCCESS;
  struct preconditioner *earlier RELEASED = level->smoother;
  struct settings settings = multigrid->settings;
  settings.precond = kinds[settings.precond_smoother];
  level->smoother = NULL;
  return preconditioner_create(level->matrix, &settings, NULL, earlier, &level->smoother);
}

spargo_status level_prepare(const struct multigrid *multigrid, struct level *level) {
  SCRATCH(nothing_new, context_of(multigrid));
  spargo_matrix *matrix = level->matrix;
  if (level == multigrid->levels && matrix->settings.format == FORMAT_CSR &&
      matrix->summary.entries >= FORMATTED_ENTRIES) {
    matrix->settings.format = FORMAT_AUTO;
    TRY(matrix_adopt(matrix, &nothing_new, matrix->storage, FORMAT_AUTO));
  }
  if (matrix->summary.rows <= DIRECT_ROWS) TRY(level_invert(level));
  if (level->inverse) return SPARGO_SUCCESS;
  TRY(bound_spectrum(level));
  if (!multigrid->hermitian) TRY(matrix_survey_skew(matrix, &level->skew));
  return build_smoother(multigrid, level);
}
