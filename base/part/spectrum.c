/* Bounds the spectrum of B = M A by the power method. It iterates with B - I / 2, which hastens it
 * when the eigenvalues lie about 1, and in the maximum norm, which sees a mode that lives in few
 * rows. */
#include "base/part/relaxation.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

enum { MEASUREMENTS = 3, STEPS_PER_MEASUREMENT = 4 };
static const double SHIFT = 0.5;
static const double MARGIN = 1.1; /* since the power method approaches from below */

struct power_method {
  spargo_matrix *matrix;
  struct part *inverse; /* null for the identity, on a unit diagonal */
  void *x, *y, *image;
};

/* x = factor (B - shift I) x */
static spargo_status step(struct power_method *power, double factor, double shift) {
  spargo_matrix *a = power->matrix;
  void *x = power->x, *y = power->y;
  power->x = y;
  power->y = x;
  if (!power->inverse)
    return multiply_add(
        a, (struct multiply_add){.alpha = factor, .x = x, .gamma = -shift * factor, .y = y});
  TRY(multiply_add(a, (struct multiply_add){.alpha = 1, .x = x, .y = power->image}));
  TRY(part_apply(power->inverse, (struct request){.x = power->image, .y = y}));
  MAP(context_of(a), axpby, a->op.type, a->op.rows->local_size, .vectors = {y, x},
      .constants = {{-shift * factor, 0}, {factor, 0}});
  return SPARGO_SUCCESS;
}

static spargo_status measure(const struct power_method *power, double *largest) {
  const spargo_operator *op = &power->matrix->op;
  return largest_entry(context_of(power->matrix), op->type, op->rows->local_size, power->x,
                       largest);
}

/* M may be any multiple of an inverse. Two plain steps give the size of a usual eigenvalue; the
 * first alone would show the scaling of the unknowns instead. */
static spargo_status find_scale(struct power_method *power, double *scale, double *size) {
  for (int k = 0; k < 2 && *size > 0; k++) {
    TRY(step(power, 1 / *size, 0));
    TRY(measure(power, size));
  }
  if (*size > 0) *scale = *size / 2;
  return SPARGO_SUCCESS;
}

static spargo_status estimate(spargo_matrix *matrix, struct part *inverse, double *bound) {
  spargo_context *context = context_of(matrix);
  PHASE(context, "spectrum", 0);
  SCRATCH(scratch, context);
  spargo_type type = matrix->op.type;
  int64_t rows = matrix->op.rows->local_size;
  struct power_method power = {.matrix = matrix, .inverse = inverse};
  TRY(BACKEND_VALUES(&scratch, power.x, rows, type));
  TRY(BACKEND_VALUES(&scratch, power.y, rows, type));
  if (inverse) TRY(BACKEND_VALUES(&scratch, power.image, rows, type));
  TRY(matrix_prepare(matrix, false));
  if (inverse) TRY(operator_prepare(&inverse->op, type, false));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  LAUNCH(context, scramble, .type = type, .count = rows, .seed = context->rank, .vector = power.x);
  double scale = 1, growth = 1;
  if (inverse) TRY(find_scale(&power, &scale, &growth));
  for (int i = 0; i < MEASUREMENTS && growth > 0; i++) {
    for (int k = 0; k < STEPS_PER_MEASUREMENT; k++)
      TRY(step(&power, (k ? 1 : 1 / growth) / scale, SHIFT * scale));
    TRY(measure(&power, &growth));
  }
  *bound = MARGIN * scale * fmax(pow(growth, 1.0 / STEPS_PER_MEASUREMENT) + SHIFT, 1);
  return SPARGO_SUCCESS;
}

spargo_status spectral_bound_of_matrix(spargo_matrix *matrix, double *bound) {
  if (!matrix->spectral_bound) TRY(estimate(matrix, NULL, &matrix->spectral_bound));
  *bound = matrix->spectral_bound;
  return SPARGO_SUCCESS;
}

spargo_status spectral_bound(struct part *inverse, double *bound) {
  return relaxation_is_fused(inverse) ? spectral_bound_of_matrix(matrix_of(inverse), bound)
                                      : estimate(matrix_of(inverse), inverse, bound);
}
