#include "base/part/relaxation.h"

#include "env/communication.h"

spargo_status multiply_add(spargo_matrix *a, struct multiply_add terms) {
  return matrix_product(a, (struct product){.x = terms.x,
                                            .y = terms.y,
                                            .z = terms.z,
                                            .alpha = {terms.alpha, 0},
                                            .beta = {terms.beta, 0},
                                            .gamma = terms.gamma,
                                            .columns = MAXIMUM(terms.columns, 1),
                                            .x_stride = column_stride(a->op.columns->local_size),
                                            .y_stride = column_stride(a->op.rows->local_size),
                                            .skip = terms.skip});
}

static spargo_status relax_fused(spargo_matrix *a, int64_t steps, const double *t,
                                 const struct relaxation *relaxation) {
  struct double_buffer *iterate = relaxation->iterate;
  const void *b = relaxation->b;
  const int *skip = relaxation->skip;
  int columns = relaxation->columns;
  int64_t rows = a->op.rows->local_size;
  if (relaxation->from_zero && steps == 1)
    MAP(context_of(a), scale, a->op.type, rows, IN_BLOCK(columns, rows),
        .vectors = {iterate->x, (void *)b}, .constants = {{t[0], 0}}, .skip = skip);
  else if (relaxation->from_zero) /* two steps in one product */
    TRY(multiply_add(a, (struct multiply_add){.alpha = -t[0] * t[1],
                                              .x = b,
                                              .gamma = t[0] + t[1],
                                              .y = iterate->x,
                                              .columns = columns,
                                              .skip = skip}));
  for (int64_t k = relaxation->from_zero ? 2 : 0; k < steps; k++) {
    TRY(multiply_add(a, (struct multiply_add){.alpha = -t[k],
                                              .x = iterate->x,
                                              .beta = t[k],
                                              .z = b,
                                              .gamma = 1,
                                              .y = iterate->spare,
                                              .columns = columns,
                                              .skip = skip}));
    *iterate = (struct double_buffer){.x = iterate->spare, .spare = iterate->x};
  }
  return SPARGO_SUCCESS;
}

spargo_status relax(struct part *inverse, int64_t steps, const double *lengths, void *change,
                    const struct relaxation *relaxation) {
  spargo_context *context = context_of(inverse);
  spargo_type type = inverse->op.type;
  spargo_matrix *a;
  TRY(matrix_or_adjoint(matrix_of(inverse), relaxation->adjoint, &a));
  if (relaxation_is_fused(inverse)) return relax_fused(a, steps, lengths, relaxation);
  void *x = relaxation->iterate->x, *r = relaxation->iterate->spare;
  const int *skip = relaxation->skip;
  int columns = MAXIMUM(relaxation->columns, 1);
  int64_t rows = rows_of(inverse);
  for (int64_t k = 0; k < steps; k++) {
    bool from_zero = relaxation->from_zero && k == 0;
    if (!from_zero)
      TRY(multiply_add(a, (struct multiply_add){.alpha = -1,
                                                .x = x,
                                                .beta = 1,
                                                .z = relaxation->b,
                                                .y = r,
                                                .columns = columns,
                                                .skip = skip}));
    struct request request = {.x = from_zero ? relaxation->b : r,
                              .y = x,
                              .columns = columns,
                              .x_stride = column_stride(rows),
                              .y_stride = column_stride(rows),
                              .adjoint = relaxation->adjoint,
                              .skip = skip};
    if (inverse->kind->apply_scaled) {
      inverse->kind->apply_scaled(inverse, &request, lengths[k], !from_zero);
      continue;
    }
    if (!from_zero) request.y = change;
    TRY(part_apply(inverse, request));
    if (!from_zero)
      MAP(context, axpby, type, rows, IN_BLOCK(columns, rows), .vectors = {x, change},
          .constants = {{lengths[k], 0}, {1, 0}}, .skip = skip);
    else if (lengths[k] != 1)
      MAP(context, scale, type, rows, IN_BLOCK(columns, rows), .vectors = {x, x},
          .constants = {{lengths[k], 0}}, .skip = skip);
  }
  return SPARGO_SUCCESS;
}

/* The damping 4 / (3 rho) is the best for the upper half of a spectrum that ends at rho, and
 * 8 / (5 rho) for the upper three quarters, which a lone sweep has to cover. */
spargo_status smoother_set_up(struct part *smoother) {
  if (smoother->kind->smooth) return SPARGO_SUCCESS;
  if (!smoother->change && relaxation_needs_vector(smoother))
    TRY(part_allocate_columns(smoother, &smoother->kept, rows_of(smoother), smoother->op.type,
                              &smoother->change));
  smoother->damping = 1;
  if (smoother->smooths_undamped || smoother->slot.is_undamped) return SPARGO_SUCCESS;
  double bound;
  TRY(spectral_bound(smoother, &bound));
  smoother->damping = (smoother->kind->sweeps_once ? 8.0 / 5 : 4.0 / 3) / bound;
  return SPARGO_SUCCESS;
}

static spargo_status sweep(struct part *smoother, struct relaxation relaxation) {
  for (int k = 0; k < sweeps_of(smoother); k++, relaxation.from_zero = false)
    TRY(relax(smoother, 1, &smoother->damping, smoother->change, &relaxation));
  return SPARGO_SUCCESS;
}

spargo_status part_smooth(struct part *smoother, const struct relaxation *relaxation) {
  double before = smoother->summary.apply_seconds, start = part_start_timing(smoother);
  spargo_status status = smoother->kind->smooth ? smoother->kind->smooth(smoother, relaxation)
                                                : sweep(smoother, *relaxation);
  smoother->summary.apply_seconds = before; /* the sweeps' own applications count once */
  part_end_timing(smoother, start);
  return status;
}
