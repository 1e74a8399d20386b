/* BiCGStab (van der Vorst, 1992), preconditioned on the right. A step moves 20n values besides A
 * and M, twice each. */
#include "base/krylov/krylov.h"

enum { SHADOW = COMMON_VECTORS, P, V, Y, Z, T, VECTORS };

static spargo_status set_up(struct krylov *solver) { return krylov_allocate(solver, VECTORS); }

static spargo_status start(struct krylov *solver) {
  void **v = solver->vectors;
  krylov_zero(solver, v[CORRECTION]);
  krylov_zero(solver, v[P]);
  krylov_zero(solver, v[V]);
  krylov_copy(solver, v[SHADOW], v[RESIDUAL]);
  KRYLOV_MAP(solver, dot_and_square, .vectors = {v[SHADOW], v[RESIDUAL]}, INTO_SUMS(solver, 2));
  return krylov_decide(solver, 2, BICGSTAB_DIRECTION);
}

static spargo_status step(struct krylov *solver, int index) {
  (void)index;
  void **v = solver->vectors, *e = v[CORRECTION], *r = v[RESIDUAL], *d = solver->diagonal;
  /* p = r + beta (p - omega v),  y = M p */
  KRYLOV_MAP(solver, bicgstab_direction, .vectors = {v[P], v[Y], r, v[V], d},
             WITH_COEFFICIENTS(solver));
  TRY(krylov_precondition(solver, v[P], v[Y], NULL));
  /* v = A y,  alpha = rho / shadow . v */
  TRY(krylov_multiply(solver, v[Y], v[V], v[SHADOW]));
  TRY(krylov_decide(solver, 1, BICG_STEP_LENGTH));
  /* r -= alpha v,  z = M r */
  KRYLOV_MAP(solver, bicgstab_half_step, .vectors = {r, v[Z], v[V], d}, WITH_COEFFICIENTS(solver));
  TRY(krylov_precondition(solver, r, v[Z], NULL));
  /* t = A z,  omega = t . r / t . t */
  TRY(krylov_multiply(solver, v[Z], v[T], NULL));
  KRYLOV_MAP(solver, dot_and_square, .vectors = {v[T], r}, INTO_SUMS(solver, 2));
  TRY(krylov_decide(solver, 2, BICGSTAB_SMOOTHING));
  /* e += alpha y + omega z,  r -= omega t,  beta = (shadow . r / rho) (alpha / omega) */
  KRYLOV_MAP(solver, bicgstab_update, .vectors = {e, r, v[Y], v[Z], v[T], v[SHADOW]},
             WITH_COEFFICIENTS(solver), INTO_SUMS(solver, 2));
  return krylov_decide(solver, 2, BICGSTAB_DIRECTION);
}

const struct part_kind bicgstab_kind =
    METHOD_KIND("bicgstab", .set_up = set_up, .start = start, .step = step, .takes_columns = true);
