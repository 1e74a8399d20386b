/* MINRES (Paige and Saunders, 1975), for a Hermitian matrix and a definite preconditioner. It
 * minimises the residual in M's norm, so the residual itself is kept too, for its 2-norm. A step
 * moves 14n values besides A and M.
 */
#include "base/krylov/krylov.h"

/* V and W are pairs, whose older one is overwritten by the next. */
enum { Z = COMMON_VECTORS, T, V, W = V + 2, VECTORS = W + 2 };

static spargo_status set_up(struct krylov *minres) {
  minres->period = 2;
  return krylov_allocate(minres, VECTORS);
}

static spargo_status advance(struct krylov *minres, int older) {
  void **v = minres->vectors, *next = v[V + older], *d = minres->diagonal;
  void *y = minres->preconditioner ? v[T] : next;
  /* v' = t - alpha v - beta v',  y = M v' */
  KRYLOV_MAP(minres, minres_lanczos, .vectors = {next, v[T], v[V + !older], d},
             WITH_COEFFICIENTS(minres), INTO_SUMS(minres, 1));
  TRY(krylov_precondition(minres, next, y, next));
  TRY(krylov_decide(minres, 1, MINRES_ROTATE));
  /* w' = (z - beta w - omega w') / pivot,  e += alpha w',  r follows,  z = y / |v'| */
  KRYLOV_MAP(minres, minres_update,
             .vectors = {v[CORRECTION], v[RESIDUAL], v[Z], v[W + older], v[W + !older], next, y, d},
             WITH_COEFFICIENTS(minres), INTO_SUMS(minres, 1));
  return krylov_decide(minres, 1, MINRES_JUDGE);
}

static spargo_status start(struct krylov *minres) {
  krylov_clear(minres);
  krylov_copy(minres, minres->vectors[T], minres->vectors[RESIDUAL]);
  return advance(minres, 1);
}

static spargo_status step(struct krylov *minres, int index) {
  void **v = minres->vectors;
  /* t = A z */
  TRY(krylov_multiply(minres, v[Z], v[T], v[Z]));
  TRY(krylov_decide(minres, 1, MINRES_LANCZOS));
  return advance(minres, index);
}

const struct part_kind minres_kind =
    METHOD_KIND("minres", .set_up = set_up, .start = start, .step = step, .needs_hermitian = true);
