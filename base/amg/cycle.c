/* V-, W- and K-cycles (Notay and Vassilevski, "Recursive Krylov-based multigrid cycles", 2008). On
 * each level, from x = 0: smooth, x += P C R (b - A x) with C the next level's cycle, and smooth
 * again. The adjoint is the same with A^H, P^H in place of R, and R^H in place of P. On one rank or
 * over NCCL a cycle only queues work, so all of it is part of one graph. */
#include "base/amg/multigrid.h"

#include "base/vector/block_sums.h"
#include "env/communication.h"
#include "env/profile.h"

struct visit {
  const struct multigrid *multigrid;
  const struct level *level;
  int columns;
  bool adjoint;
  const int *skip;
};

/* Vectors in a level's unscaled unknowns. */
struct unscaled {
  struct mixed_precision_values block;
  int64_t stride;
};

static struct unscaled right_side_of(const struct level *level) {
  return (struct unscaled){.block.values = level->b, .stride = column_stride(level_rows(level))};
}

static void *column_of(struct visit visit, void *block, int column) {
  return element_at(block, visit.multigrid->type, column * column_stride(level_rows(visit.level)));
}

static spargo_status multiply(struct visit visit, spargo_matrix *matrix,
                              struct multiply_add terms) {
  TRY(matrix_or_adjoint(matrix, visit.adjoint, &matrix));
  terms.columns = visit.columns;
  terms.skip = visit.skip;
  return multiply_add(matrix, terms);
}

static spargo_status correct(struct visit visit, struct unscaled r, struct unscaled z, double gain);

/* NOLINTNEXTLINE(misc-no-recursion) */
static spargo_status add_coarse_correction(struct visit visit, const void *b,
                                           const struct double_buffer *iterate) {
  const struct level *level = visit.level;
  struct unscaled coarse = right_side_of(level + 1);
  void *x = iterate->x, *r = iterate->spare;
  struct visit next = visit;
  next.level++;
  TRY(multiply(visit, level->matrix,
               (struct multiply_add){.alpha = -1, .x = x, .beta = 1, .z = b, .y = r}));
  TRY(multiply(visit, visit.adjoint ? level->prolongator : level->restrictor,
               (struct multiply_add){.alpha = 1, .x = r, .y = level[1].b}));
  TRY(correct(next, coarse, coarse, 1));
  return multiply(visit, visit.adjoint ? level->restrictor : level->prolongator,
                  (struct multiply_add){.alpha = 1, .x = level[1].b, .beta = 1, .z = x, .y = x});
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static spargo_status cycle(struct visit visit, const void *b, struct double_buffer *iterate) {
  const struct level *level = visit.level;
  int64_t stride = column_stride(level_rows(level));
  if (!level->smoother)
    return part_apply(visit.multigrid->coarse_solver, (struct request){.x = b,
                                                                       .y = iterate->x,
                                                                       .columns = visit.columns,
                                                                       .x_stride = stride,
                                                                       .y_stride = stride,
                                                                       .adjoint = visit.adjoint,
                                                                       .skip = visit.skip});
  struct relaxation sweeps = {.b = b,
                              .iterate = iterate,
                              .columns = visit.columns,
                              .from_zero = true,
                              .adjoint = visit.adjoint,
                              .skip = visit.skip};
  TRY(part_smooth(level->smoother, &sweeps));
  if (level->prolongator) TRY(add_coarse_correction(visit, b, iterate));
  sweeps.from_zero = false;
  return part_smooth(level->smoother, &sweeps);
}

/* The dot products of a correction with b and with the two corrections' images under A. */
static spargo_status find_dots(struct visit visit, void *correction, void *first_image,
                               void *second_image, spargo_scalar *dots) {
  const struct level *level = visit.level;
  spargo_context *context = context_of(level->matrix);
  int64_t stride = column_stride(level_rows(level));
  MAP(context, group_dots, level->matrix->op.type, level_rows(level),
      .vectors = {correction, level->b, first_image, second_image}, .columns = visit.columns,
      .strides = {stride, stride, stride, stride}, .is_block = true, .sums = dots,
      .sum_count = DOTS_OF_A_CORRECTION, .skip = visit.skip);
  return block_sums_reduce(context, (struct block_sums){dots, DOTS_OF_A_CORRECTION, visit.columns},
                           &(bool){false});
}

static void combine(struct visit visit, struct combine_corrections_arguments first) {
  for (int k = 0; k < visit.columns; k++)
    LAUNCH(context_of(visit.level->matrix), combine_corrections, .type = visit.multigrid->type,
           .count = level_rows(visit.level), .b = column_of(visit, (void *)first.b, k),
           .image = column_of(visit, (void *)first.image, k),
           .c = column_of(visit, (void *)first.c, k), .d = column_of(visit, (void *)first.d, k),
           .dots = OF_COLUMN_IF_ANY(visit.level->dots, k),
           .result = column_of(visit, first.result, k), .skip = OF_COLUMN_IF_ANY(visit.skip, k));
}

static spargo_status find_image(struct visit visit, const struct double_buffer *correction) {
  return multiply(visit, visit.level->matrix,
                  (struct multiply_add){.alpha = 1, .x = correction->x, .y = correction->spare});
}

/* A K-cycle is a W-cycle whose two corrections have the best weights. */
static spargo_status cycle_again(struct visit visit, const struct double_buffer *first) {
  const struct level *level = visit.level;
  spargo_scalar *dots = level->dots;
  struct double_buffer second = level->second;
  TRY(find_image(visit, first));
  if (dots) TRY(find_dots(visit, first->x, first->spare, NULL, dots));
  combine(visit, (struct combine_corrections_arguments){
                     .b = level->b, .image = first->spare, .result = level->second_b});
  TRY(cycle(visit, level->second_b, &second));
  if (dots) {
    TRY(find_image(visit, &second));
    TRY(find_dots(visit, first->x, first->spare, second.spare, dots));
    TRY(find_dots(visit, second.x, first->spare, second.spare, dots + DOTS_OF_A_CORRECTION));
  }
  combine(visit,
          (struct combine_corrections_arguments){.c = first->x, .d = second.x, .result = first->x});
  return SPARGO_SUCCESS;
}

/* z from r, both in the level's unscaled unknowns. */
static spargo_status correct(struct visit visit, struct unscaled r, struct unscaled z,
                             double gain) {
  const struct level *level = visit.level;
  spargo_context *context = context_of(level->matrix);
  spargo_type type = visit.multigrid->type;
  struct double_buffer iterate = level->first;
  int64_t stride = column_stride(level_rows(level));
  LAUNCH(context, cross_scaling, .type = type, .count = level_rows(level), .outer = r.block,
         .columns = visit.columns, .outer_stride = r.stride, .inner_stride = stride,
         .inner = level->b, .scales = level->scales, .factor = gain, .adjoint = visit.adjoint,
         .skip = visit.skip);
  TRY(cycle(visit, level->b, &iterate));
  if (level->second_b) TRY(cycle_again(visit, &iterate));
  LAUNCH(context, cross_scaling, .type = type, .count = level_rows(level), .outer = z.block,
         .columns = visit.columns, .outer_stride = z.stride, .inner_stride = stride,
         .inner = iterate.x, .scales = level->scales, .factor = 1 / gain, .leaving = true,
         .adjoint = visit.adjoint, .skip = visit.skip);
  return SPARGO_SUCCESS;
}

spargo_status multigrid_apply(struct part *part, const struct request *request) {
  PHASE(context_of(part), "cycle", 0);
  const struct multigrid *multigrid = part->state;
  bool is_wide = part->op.type != multigrid->type;
  struct visit visit = {.multigrid = multigrid,
                        .level = multigrid->levels,
                        .columns = request->columns,
                        .adjoint = request->adjoint,
                        .skip = request->skip};
  return correct(visit, (struct unscaled){{(void *)request->x, is_wide}, request->x_stride},
                 (struct unscaled){{request->y, is_wide}, request->y_stride}, multigrid->gain);
}

/* A coarse correction multiplies such a mode by the inverse of the shift, and all others by far
 * less. So its image of random numbers counts them (Hutchinson, 1990). */
spargo_status multigrid_count_blurred_modes(const struct multigrid *multigrid, double *modes) {
  const double variance = 1.0 / 3; /* of those numbers */
  const struct level *first = multigrid->levels;
  spargo_operator *op = &multigrid->part->op;
  spargo_context *context = context_of(first->matrix);
  PHASE(context, "spectrum", 0);
  spargo_type type = multigrid->type;
  struct unscaled coarse = right_side_of(first + 1);
  void *probe = first->b;
  double norm;
  TRY(ranks_agree(context, operator_prepare(op, op->type, false)));
  LAUNCH(context, scramble, .type = type, .count = level_rows(first), .seed = context->rank,
         .vector = probe);
  TRY(multiply_add(first->restrictor,
                   (struct multiply_add){.alpha = 1, .x = probe, .y = first[1].b}));
  TRY(correct((struct visit){.multigrid = multigrid, .level = first + 1, .columns = 1}, coarse,
              coarse, 1));
  TRY(multiply_add(
      first->prolongator,
      (struct multiply_add){.alpha = diagonal_shift(type), .x = first[1].b, .y = probe}));
  TRY(norm_of_entries(context, type, level_rows(first), probe, &norm));
  *modes = norm * norm / variance;
  return SPARGO_SUCCESS;
}
