/* V-, W- and K-cycles. On one rank they only queue work, so a whole cycle is part of one graph. */
#include "base/amg/multigrid.h"

#include "base/precond/preconditioner.h"
#include "env/profile.h"

#include <math.h>

static void swap(struct pair *pair) { *pair = (struct pair){pair->spare, pair->x}; }

/* One over a root of the Chebyshev polynomial for the top of the spectrum. Small and large roots
 * take turns, so that no error grows far on the way. */
static double step_length(const struct level *level, int64_t steps, int64_t step) {
  double lowest = level->highest / (1 + 1.5 * (double)(steps * steps));
  /* Long steps would amplify eigenvalues that lie off the real axis. */
  lowest = fmax(lowest, level->skew * level->highest / 2);
  int64_t root = step % 2 ? steps - 1 - step / 2 : step / 2;
  double angle = M_PI * ((double)root + 0.5) / (double)steps;
  return 2 / (level->highest + lowest + (level->highest - lowest) * cos(angle));
}

static spargo_status smooth_by_polynomial(const struct level *level, int64_t steps, void *b,
                                          bool from_zero, struct pair *pair) {
  spargo_matrix *a = level->matrix;
  double first = step_length(level, steps, 0), second = step_length(level, steps, 1);
  if (from_zero && steps == 1)
    MAP(context_of(a), scale, a->op.type, rows_of(level), .vectors = {pair->x, b},
        .constants = {{first, 0}});
  else if (from_zero) /* two steps in one product */
    TRY(multiply_add(a, -first * second, b, 0, NULL, first + second, pair->x));
  for (int64_t step = from_zero ? 2 : 0; step < steps; step++, swap(pair)) {
    double length = step_length(level, steps, step);
    TRY(multiply_add(a, -length, pair->x, length, b, 1, pair->spare));
  }
  return SPARGO_SUCCESS;
}

static spargo_status smooth(const struct multigrid *multigrid, const struct level *level, void *b,
                            bool from_zero, struct pair *pair) {
  int64_t steps = multigrid->settings.precond_sweeps;
  if (!level->smoother) return smooth_by_polynomial(level, steps, b, from_zero, pair);
  if (from_zero) TRY(apply_locally(level->smoother, b, pair->x));
  for (int64_t step = from_zero; step < steps; step++) {
    TRY(multiply_add(level->matrix, -1, pair->x, 1, b, 0, pair->spare));
    TRY(apply_locally(level->smoother, pair->spare, level->change));
    MAP(context_of(multigrid), axpby, multigrid->type, rows_of(level),
        .vectors = {pair->x, level->change}, .constants = {{1, 0}, {1, 0}});
  }
  return SPARGO_SUCCESS;
}

static spargo_status correct(const struct multigrid *multigrid, const struct level *level,
                             struct outer r, struct outer z, double gain);

/* NOLINTNEXTLINE(misc-no-recursion) */
static spargo_status cycle(const struct multigrid *multigrid, const struct level *level, void *b,
                           struct pair *pair) {
  if (level->inverse) return multiply_add(level->inverse, 1, b, 0, NULL, 0, pair->x);
  TRY(smooth(multigrid, level, b, true, pair));
  if (level->prolongator) {
    struct outer coarse = {level[1].b, false};
    TRY(multiply_add(level->matrix, -1, pair->x, 1, b, 0, pair->spare));
    TRY(multiply_add(level->restrictor, 1, pair->spare, 0, NULL, 0, coarse.values));
    TRY(correct(multigrid, level + 1, coarse, coarse, 1));
    TRY(multiply_add(level->prolongator, 1, coarse.values, 1, pair->x, 0, pair->x));
  }
  return smooth(multigrid, level, b, false, pair);
}

/* Of a correction with b and with the images. */
static spargo_status find_dots(const struct level *level, void *correction, void *first_image,
                               void *second_image, spargo_scalar *dots) {
  spargo_context *context = context_of(level->matrix);
  spargo_scalar *sums = context->ranks > 1 ? sums_on_host(context) : dots;
  MAP(context, group_dots, level->matrix->op.type, rows_of(level),
      .vectors = {correction, level->b, first_image, second_image}, .sums = sums,
      .sum_count = DOTS_OF_A_CORRECTION);
  if (context->ranks == 1) return SPARGO_SUCCESS;
  TRY(sums_collect(context, DOTS_OF_A_CORRECTION, ADD));
  context_copy(context, dots, sums, DOTS_OF_A_CORRECTION * (int64_t)sizeof *sums);
  return SPARGO_SUCCESS;
}

/* A K-cycle is a W-cycle whose two corrections have the best weights. */
static spargo_status cycle_again(const struct multigrid *multigrid, const struct level *level,
                                 const struct pair *first) {
  spargo_context *context = context_of(multigrid);
  spargo_scalar *dots = level->dots;
  struct pair second = level->second;
  TRY(multiply_add(level->matrix, 1, first->x, 0, NULL, 0, first->spare));
  if (dots) TRY(find_dots(level, first->x, first->spare, NULL, dots));
  LAUNCH(context, combine_corrections, multigrid->type, rows_of(level), level->b, first->spare,
         .dots = dots, .result = level->second_b, .skip = context->skip);
  TRY(cycle(multigrid, level, level->second_b, &second));
  if (dots) {
    TRY(multiply_add(level->matrix, 1, second.x, 0, NULL, 0, second.spare));
    TRY(find_dots(level, first->x, first->spare, second.spare, dots));
    TRY(find_dots(level, second.x, first->spare, second.spare, dots + DOTS_OF_A_CORRECTION));
  }
  LAUNCH(context, combine_corrections, multigrid->type, rows_of(level), .c = first->x,
         .d = second.x, .dots = dots, .result = first->x, .skip = context->skip);
  return SPARGO_SUCCESS;
}

/* z from r, in the level's unscaled unknowns. */
static spargo_status correct(const struct multigrid *multigrid, const struct level *level,
                             struct outer r, struct outer z, double gain) {
  spargo_context *context = context_of(multigrid);
  struct pair pair = level->first;
  LAUNCH(context, cross_scaling, multigrid->type, rows_of(level), r, level->b, level->scales, gain,
         .skip = context->skip);
  TRY(cycle(multigrid, level, level->b, &pair));
  if (level->second_b) TRY(cycle_again(multigrid, level, &pair));
  LAUNCH(context, cross_scaling, multigrid->type, rows_of(level), z, pair.x, level->scales,
         1 / gain, .leaving = true, .skip = context->skip);
  return SPARGO_SUCCESS;
}

spargo_status multigrid_apply(struct multigrid *multigrid, const void *r, void *z) {
  PHASE(context_of(multigrid), "cycle", 0);
  bool is_wide = multigrid->source->op.type != multigrid->type;
  return correct(multigrid, multigrid->levels, (struct outer){(void *)r, is_wide},
                 (struct outer){z, is_wide}, multigrid->gain);
}
