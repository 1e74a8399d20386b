#include "base/precond/preconditioner.h"

#include "env/communication.h"

#include <math.h>

enum { POWER_STEPS = 15 };
static const double MARGIN = 1.1; /* since the power method approaches from below */

static const struct format *local_format(const struct chebyshev *chebyshev) {
  return chebyshev->matrix ? chebyshev->matrix->storage.local.format : chebyshev->block;
}

/* r = b - A x, where a null b is zero. */
static spargo_status find_residual(const struct chebyshev *chebyshev, const void *b,
                                   const void *x) {
  spargo_context *context = context_of(local_format(chebyshev));
  struct product product = {x,
                            chebyshev->residual,
                            b,
                            {-1, 0},
                            {1, 0},
                            .columns = 1,
                            .skip = context->skip,
                            .workspace = context->workspace};
  if (chebyshev->matrix) return matrix_product(chebyshev->matrix, product);
  format_multiply(chebyshev->block, &product);
  return SPARGO_SUCCESS;
}

/* The largest entry, or the 2-norm, over the ranks that share A. */
static spargo_status measure(const struct chebyshev *chebyshev, bool largest, double *norm) {
  const struct format *format = local_format(chebyshev);
  spargo_context *context = context_of(format);
  spargo_scalar *sums = sums_on_host(context);
  int count = largest ? 1 : 3;
  map_launch(context, (struct map_arguments){format->type, format->source.rows,
                                             largest ? MAP_norm_maximum : MAP_norm_2,
                                             .vectors = {chebyshev->direction}, .sums = sums,
                                             .sum_count = count});
  TRY(chebyshev->matrix ? sums_collect(context, count, largest ? KEEP_LARGEST : ADD)
                        : context_wait(context));
  *norm = largest ? sums->re : norm_from_sums(sums);
  return SPARGO_SUCCESS;
}

/* Allocates the vectors, and sets `highest`.
 * Gershgorin's bound is safe, and loose for finite elements; the power method's is the reverse. */
static spargo_status chebyshev_bound(struct arena *arena, struct chebyshev *chebyshev) {
  spargo_context *context = arena->context;
  spargo_matrix *matrix = chebyshev->matrix;
  const struct csr *local = &local_format(chebyshev)->source;
  spargo_type type = local_format(chebyshev)->type;
  TRY(BACKEND_VALUES(arena, chebyshev->residual, local->rows, type));
  TRY(BACKEND_VALUES(arena, chebyshev->direction, local->rows, type));
  if (matrix) {
    TRY(operator_prepare(&matrix->op, type));
    TRY(ranks_agree(context, SPARGO_SUCCESS));
  }
  void *v = chebyshev->direction;
  double gershgorin, norm = 1;
  LAUNCH(context, add_magnitudes, .type = type, .count = local->rows, .local = *local,
         .remote = matrix ? matrix->storage.remote.csr : (struct csr){0},
         .diagonal_inverse = chebyshev->inverse, .relative = true, .sums = v);
  TRY(measure(chebyshev, true, &gershgorin));
  LAUNCH(context, scramble, .type = type, .count = local->rows, .seed = context->rank, .vector = v);
  for (int step = 0; step < POWER_STEPS && norm > 0; step++) {
    MAP(context, scale, type, local->rows, .vectors = {v, v}, .constants = {{1 / norm, 0}});
    TRY(find_residual(chebyshev, NULL, v));
    MAP(context, multiply, type, local->rows,
        .vectors = {v, chebyshev->residual, chebyshev->inverse});
    TRY(measure(chebyshev, false, &norm));
  }
  /* The eigenvalues' mean is 1. */
  chebyshev->highest = fmax(fmin(gershgorin, MARGIN * norm), 1);
  return SPARGO_SUCCESS;
}

spargo_status chebyshev_apply(const struct chebyshev *chebyshev, const void *b, void *x) {
  const struct format *format = local_format(chebyshev);
  spargo_context *context = context_of(format);
  double centre = (chebyshev->highest + chebyshev->lowest) / 2;
  double radius = centre - chebyshev->lowest, ratio = radius / centre;
  double keep = 0, take = 1 / centre;
  for (int64_t step = 0; step < chebyshev->degree; step++) {
    bool from_zero = step == 0;
    if (!from_zero) TRY(find_residual(chebyshev, b, x));
    LAUNCH(context, chebyshev_update, .type = format->type, .count = format->source.rows,
           .inverse = chebyshev->inverse, .r = from_zero ? b : chebyshev->residual,
           .d = chebyshev->direction, .x = x, .keep = keep, .take = take, .from_zero = from_zero,
           .skip = context->skip);
    double next = 1 / (2 * centre / radius - ratio);
    keep = next * ratio;
    take = 2 * next / radius;
    ratio = next;
  }
  return SPARGO_SUCCESS;
}

spargo_status build_chebyshev(struct preconditioner *built, const struct problem *problem) {
  struct chebyshev *chebyshev = &built->chebyshev;
  struct format_request request = {context_of(built), problem->type, 1};
  chebyshev->degree = problem->settings->precond_degree;
  chebyshev->matrix = object_retain(problem->matrix);
  if (!problem->matrix)
    TRY(format_create(&request, FORMAT_AUTO, &problem->local, &chebyshev->block));
  TRY(invert_diagonal(arena_of(built), problem, &problem->local, NULL, &chebyshev->inverse));
  TRY(chebyshev_bound(arena_of(built), chebyshev));
  /* A polynomial's reach grows with the square of its degree. */
  chebyshev->lowest = chebyshev->highest / (3.0 * (double)(chebyshev->degree * chebyshev->degree));
  return SPARGO_SUCCESS;
}
