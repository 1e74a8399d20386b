/* Biconjugate gradients. A step moves 15n values besides A, M and their conjugate transposes. */
#include "base/krylov/krylov.h"

#include "base/matrix/matrix.h"

/* Each z reuses its q, which is dead by then. */
enum { P = COMMON_VECTORS, Q, SHADOW, SHADOW_P, SHADOW_Q, VECTORS };

static spargo_status set_up(struct krylov *bicg, const struct settings *settings) {
  (void)settings;
  return krylov_allocate(bicg, VECTORS);
}

/* Leaves null if the operator has none to give. */
static spargo_status keep_adjoint(spargo_operator *op, spargo_type type, spargo_operator **kept) {
  spargo_operator *adjoint = NULL;
  if (op->matrix) {
    spargo_matrix *transposed;
    TRY(matrix_transposed(op->matrix, type_is_complex(op->type), &transposed));
    adjoint = &transposed->op;
  } else if (op->calls->adjoint) {
    TRY(op->calls->adjoint(op->owner, &adjoint));
  }
  operator_keep(kept, adjoint);
  return adjoint ? operator_prepare(adjoint, type) : SPARGO_SUCCESS;
}

static spargo_status find_adjoints(struct krylov *bicg) {
  spargo_matrix *matrix = bicg->system->matrix;
  TRY(keep_adjoint(bicg->system, bicg->type, &bicg->adjoint_system));
  if (!bicg->adjoint_system)
    return FAIL(SPARGO_UNSUPPORTED, "method=bicg needs the system's conjugate transpose; give it "
                                    "with spargo_operator_set_adjoint, or use method=bicgstab");
  if (!bicg->preconditioner) return SPARGO_SUCCESS;
  TRY(keep_adjoint(bicg->preconditioner, bicg->type, &bicg->adjoint_preconditioner));
  if (bicg->adjoint_preconditioner) return SPARGO_SUCCESS;
  if (matrix) TRY(matrix_inspect(matrix));
  if (!matrix || !matrix->properties.hermitian_to_rounding)
    return FAIL(SPARGO_UNSUPPORTED, "method=bicg needs the preconditioner's conjugate transpose, "
                                    "and this one has none; use method=bicgstab");
  operator_keep(&bicg->adjoint_preconditioner, bicg->preconditioner);
  return SPARGO_SUCCESS;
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
    TRY(operator_apply(bicg->adjoint_preconditioner, bicg->type, v[SHADOW], shadow_z, NULL, NULL));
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
  TRY(operator_apply(bicg->adjoint_system, bicg->type, v[SHADOW_P], v[SHADOW_Q], NULL, NULL));
  TRY(krylov_decide(bicg, 1, BICG_STEP_LENGTH));
  return advance(bicg);
}

const struct method bicg_method = {set_up, start, step, .refresh = find_adjoints};
