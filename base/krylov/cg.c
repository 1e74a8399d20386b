/* Conjugate gradients. A step moves 8n values besides A and M, and 2n more with a diagonal M. */
#include "base/krylov/krylov.h"

/* z reuses q, which is dead by then. */
enum { P = COMMON_VECTORS, Q, VECTORS };

static spargo_status set_up(struct krylov *cg, const struct settings *settings) {
  (void)settings;
  cg->batch = USUAL_BATCH;
  return krylov_allocate(cg, VECTORS);
}

static spargo_status advance(struct krylov *cg, bool starting) {
  void *e = cg->vectors[CORRECTION], *r = cg->vectors[RESIDUAL], *p = cg->vectors[P];
  void *q = cg->vectors[Q], *z = cg->preconditioner ? q : r;
  /* r -= alpha q,  z = M r,  rho' = r . z */
  KRYLOV_MAP(cg, cg_residual, .vectors = {r, q, cg->diagonal}, WITH_COEFFICIENTS(cg),
             INTO_SUMS(cg, 2));
  TRY(krylov_precondition(cg, r, z, r));
  /* beta = rho' / rho */
  TRY(krylov_decide(cg, 2, CG_DIRECTION, starting));
  /* e += alpha p,  p = z + beta p */
  KRYLOV_MAP(cg, cg_direction, .vectors = {e, p, z, cg->diagonal}, WITH_COEFFICIENTS(cg));
  return SPARGO_SUCCESS;
}

static spargo_status start(struct krylov *cg) {
  krylov_zero(cg, cg->vectors[CORRECTION]);
  krylov_zero(cg, cg->vectors[P]);
  krylov_zero(cg, cg->vectors[Q]);
  return advance(cg, true);
}

static spargo_status step(struct krylov *cg, int index) {
  (void)index;
  /* q = A p,  alpha = rho / p . q */
  TRY(krylov_multiply(cg, cg->vectors[P], cg->vectors[Q], cg->vectors[P]));
  TRY(krylov_decide(cg, 1, CG_STEP_LENGTH, false));
  return advance(cg, false);
}

/* The stop came before the last e += alpha p. */
static spargo_status finish(struct krylov *cg, int64_t iterations) {
  (void)iterations;
  KRYLOV_MAP(cg, axpby, .vectors = {cg->vectors[CORRECTION], cg->vectors[P]},
             .constants = {cg->pinned_state->coefficients[ALPHA], {1, 0}});
  return SPARGO_SUCCESS;
}

const struct method cg_method = {set_up, start, step, finish};
