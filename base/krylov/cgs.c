/* Conjugate gradients squared (Sonneveld, 1989), preconditioned on the right. A step moves 19n
 * values besides A and M, twice each. */
#include "base/krylov/krylov.h"

enum { SHADOW = COMMON_VECTORS, U, P, Q, V, Y, VECTORS };

static spargo_status set_up(struct krylov *cgs) { return krylov_allocate(cgs, VECTORS); }

static spargo_status start(struct krylov *cgs) {
  void **v = cgs->vectors;
  krylov_clear(cgs);
  krylov_copy(cgs, v[SHADOW], v[RESIDUAL]);
  KRYLOV_MAP(cgs, dot_and_square, .vectors = {v[SHADOW], v[RESIDUAL]}, INTO_SUMS(cgs, 2));
  return krylov_decide(cgs, 2, BICG_DIRECTION);
}

static spargo_status step(struct krylov *cgs, int index) {
  (void)index;
  void **v = cgs->vectors, *r = v[RESIDUAL], *d = cgs->diagonal;
  /* u = r + beta q,  p = u + beta (q + beta p),  y = M p */
  KRYLOV_MAP(cgs, cgs_direction, .vectors = {v[U], v[P], v[Y], r, v[Q], d}, WITH_COEFFICIENTS(cgs));
  TRY(krylov_precondition(cgs, v[P], v[Y], NULL));
  /* v = A y,  alpha = rho / shadow . v */
  TRY(krylov_multiply(cgs, v[Y], v[V], v[SHADOW]));
  TRY(krylov_decide(cgs, 1, BICG_STEP_LENGTH));
  /* q = u - alpha v,  u += q,  y = M u */
  KRYLOV_MAP(cgs, cgs_half_step, .vectors = {v[U], v[Q], v[Y], v[V], d}, WITH_COEFFICIENTS(cgs));
  TRY(krylov_precondition(cgs, v[U], v[Y], NULL));
  /* e += alpha y,  r -= alpha A y,  beta = shadow . r / rho */
  TRY(krylov_multiply(cgs, v[Y], v[V], NULL));
  KRYLOV_MAP(cgs, advance, .vectors = {v[CORRECTION], r, v[Y], v[V], v[SHADOW]},
             WITH_COEFFICIENTS(cgs), INTO_SUMS(cgs, 2));
  return krylov_decide(cgs, 2, BICG_DIRECTION);
}

const struct part_kind cgs_kind =
    METHOD_KIND("cgs", .set_up = set_up, .start = start, .step = step);
