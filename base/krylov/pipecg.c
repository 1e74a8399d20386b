/* Pipelined CG, after Ghysels and Vanroose. A step has one reduction, which travels while M and A
 * are applied. It moves 21n values besides those. */
#include "base/krylov/krylov.h"

/* u = M r, w = A u, m = M w and n = A m. Then p, s, q and z are their directions, in that order. */
enum { U = COMMON_VECTORS, W, M, N, P, S, Q, Z, VECTORS };

static spargo_status set_up(struct krylov *cg) {
  cg->period = type_is_single(cg->type) ? 8 : 64;
  return krylov_allocate(cg, VECTORS);
}

/* inverse = M vector,  image = A inverse */
static spargo_status find_images(struct krylov *cg, void *vector, void *inverse, void *image) {
  TRY(krylov_invert(cg, vector, inverse));
  return krylov_multiply(cg, inverse, image, NULL);
}

static spargo_status look_ahead(void *krylov) {
  struct krylov *cg = krylov;
  return find_images(cg, cg->vectors[W], cg->vectors[M], cg->vectors[N]);
}

/* The recurrences drift from what they stand for, so each period renews them from r and p. */
static spargo_status renew(struct krylov *cg) {
  void **v = cg->vectors;
  TRY(krylov_multiply(cg, v[P], v[S], NULL));
  TRY(find_images(cg, v[S], v[Q], v[Z]));
  TRY(find_images(cg, v[RESIDUAL], v[U], v[W]));
  return look_ahead(cg);
}

static spargo_status step(struct krylov *cg, int index) {
  if (index + 1 == cg->period) TRY(renew(cg));
  void **v = cg->vectors, *r = v[RESIDUAL];
  /* p = u + beta p,  s = w + beta s,  e += alpha p,  r -= alpha s */
  KRYLOV_MAP(cg, pipelined_cg_solution, .vectors = {v[CORRECTION], r, v[P], v[S], v[U], v[W]},
             WITH_COEFFICIENTS(cg));
  /* q = m + beta q,  z = n + beta z,  u -= alpha q,  w -= alpha z */
  KRYLOV_MAP(cg, pipelined_cg_images, .vectors = {v[U], v[W], v[Q], v[Z], v[M], v[N], r},
             WITH_COEFFICIENTS(cg), INTO_SUMS(cg, 3));
  TRY(krylov_reduce_during(cg, 3, look_ahead));
  return krylov_decide(cg, 0, PIPELINED_CG_DIRECTION);
}

static spargo_status start(struct krylov *cg) {
  void **v = cg->vectors;
  krylov_clear(cg);
  TRY(find_images(cg, v[RESIDUAL], v[U], v[W]));
  return step(cg, 0);
}

const struct part_kind pipecg_kind =
    METHOD_KIND("pipecg", .set_up = set_up, .start = start, .step = step, .needs_hermitian = true,
                .is_lanczos = true);
