/* Biconjugate gradients (Fletcher, 1976). A step moves 15n values besides A, M and their conjugate
 * transposes. */
#include "base/krylov/krylov.h"

/* Each z reuses its q, which is dead by then. */
enum { P = COMMON_VECTORS, Q, SHADOW, SHADOW_P, SHADOW_Q, VECTORS };

static spargo_status set_up(struct krylov *bicg) { return krylov_allocate(bicg, VECTORS); }

static spargo_status prepare_adjoints(struct krylov *bicg) {
  spargo_matrix *matrix = bicg->system->matrix;
  spargo_status status = operator_prepare(bicg->system, bicg->type, true);
  if (status == SPARGO_UNSUPPORTED)
    return FAIL(status, "bicg needs the system's conjugate transpose; give it with "
                        "spargo_operator_set_adjoint, or use method=bicgstab");
  if (status || !bicg->preconditioner) return status;
  status = operator_prepare(bicg->preconditioner, bicg->type, true);
  bicg->preconditioner_is_self_adjoint = status == SPARGO_UNSUPPORTED;
  if (status != SPARGO_UNSUPPORTED) return status;
  if (matrix) TRY(matrix_inspect(matrix));
  if (matrix && matrix->properties.hermitian_to_rounding) return SPARGO_SUCCESS;
  return FAIL(status, "bicg needs the preconditioner's conjugate transpose, and this one has "
                      "none; use method=bicgstab");
}

static spargo_status apply(struct krylov *bicg, spargo_operator *op, bool adjoint, const void *x,
                           void *y) {
  return operator_apply(op, bicg->type,
                        (struct request){.x = x, .y = y, .adjoint = adjoint, .skip = bicg->skip});
}

static spargo_status advance(struct krylov *bicg) {
  void **v = bicg->vectors, *r = v[RESIDUAL], *d = bicg->diagonal;
  void *z = bicg->preconditioner ? v[Q] : r;
  void *shadow_z = bicg->preconditioner ? v[SHADOW_Q] : v[SHADOW];
  /* e += alpha p,  r -= alpha q,  z = M r,  and their shadows,  rho' = shadow . z */
  KRYLOV_MAP(bicg, bicg_residuals,
             .vectors = {v[CORRECTION], r, v[SHADOW], v[P], v[Q], v[SHADOW_Q], d},
             WITH_COEFFICIENTS(bicg), INTO_SUMS(bicg, 2));
  TRY(krylov_precondition(bicg, r, z, v[SHADOW]));
  if (bicg->preconditioner)
    TRY(apply(bicg, bicg->preconditioner, !bicg->preconditioner_is_self_adjoint, v[SHADOW],
              shadow_z));
  /* beta = rho' / rho,  p = z + beta p,  and its shadow */
  TRY(krylov_decide(bicg, 2, BICG_DIRECTION));
  KRYLOV_MAP(bicg, bicg_directions, .vectors = {v[P], v[SHADOW_P], z, shadow_z, d},
             WITH_COEFFICIENTS(bicg));
  return SPARGO_SUCCESS;
}

static spargo_status start(struct krylov *bicg) {
  krylov_clear(bicg);
  krylov_copy(bicg, bicg->vectors[SHADOW], bicg->vectors[RESIDUAL]);
  return advance(bicg);
}

static spargo_status step(struct krylov *bicg, int index) {
  (void)index;
  void **v = bicg->vectors;
  /* q = A p,  and its shadow,  alpha = rho / shadow p . q */
  TRY(krylov_multiply(bicg, v[P], v[Q], v[SHADOW_P]));
  TRY(apply(bicg, bicg->system, true, v[SHADOW_P], v[SHADOW_Q]));
  TRY(krylov_decide(bicg, 1, BICG_STEP_LENGTH));
  return advance(bicg);
}

const struct part_kind bicg_kind = METHOD_KIND("bicg", .set_up = set_up, .start = start,
                                               .step = step, .refresh = prepare_adjoints);
