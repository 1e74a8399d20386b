/* The next level's matrix, which is the Galerkin product R (A P). */
#include "base/amg/multigrid.h"

#include "env/profile.h"

#include <math.h>

static struct product_shape shape_of_next(const struct level *level) {
  struct block_shape p = level->transfer_blocks;
  return (struct product_shape){p.columns, p.rows, p.columns};
}

/* Meshes need up to about 5 terms of a sparse product for each entry of the matrix and each
 * near-null vector. */
static spargo_status create_product_if_sparse(const struct multigrid *multigrid,
                                              const spargo_matrix *a, const spargo_matrix *b,
                                              struct product_shape shape, spargo_matrix **product) {
  const struct hints *hints = multigrid->part->system.hints;
  const double most_terms = 15.0 * (has_near_null_space(hints) ? hints->near_null_count : 1),
               least_that_matters = 1e7;
  struct allowance *allowance = part_allowance(multigrid->part);
  double terms =
      (double)a->summary.entries * (double)b->summary.entries / (double)MAXIMUM(b->summary.rows, 1);
  if (allowance && isfinite(allowance->seconds) && terms > least_that_matters &&
      terms > most_terms * (double)matrix_of(multigrid->part)->summary.entries) {
    allowance->is_exceeded = true;
    allowance->setup_seconds = 10 * allowance->seconds;
    return FAIL(SPARGO_BAD_INPUT, "multigrid's levels grow dense");
  }
  spargo_context *context = context_of(a);
  const double entries_per_term = 10;
  TRY(part_poll(multigrid->part, terms * entries_per_term / (double)context->ranks *
                                     cost_model_of(context).entry_seconds));
  return update_product_in_blocks(a, b, shape, product);
}

spargo_status level_create_next(const struct multigrid *multigrid, struct level *level) {
  PHASE(context_of(level->matrix), "galerkin", 0);
  spargo_matrix *a_times_p RELEASED = NULL;
  TRY(create_product_if_sparse(multigrid, level->matrix, level->prolongator,
                               shape_of_a_times_p(level), &a_times_p));
  return create_product_if_sparse(multigrid, level->restrictor, a_times_p, shape_of_next(level),
                                  &level[1].matrix);
}

spargo_status level_refresh_next(struct multigrid *multigrid, struct level *level) {
  SCRATCH(scratch, context_of(level->matrix));
  struct blocks unscaled = blocks_of(level[1].matrix);
  TRY(update_product_in_blocks(level->matrix, level->prolongator, shape_of_a_times_p(level),
                               &level->a_times_p));
  TRY(derive_product_values(&scratch, level->restrictor, level->a_times_p, shape_of_next(level),
                            &unscaled));
  TRY(level_scale(multigrid, level + 1, &unscaled));
  return level_prepare(multigrid, level + 1);
}
