/* Generalised conjugate residuals (Eisenstat, Elman and Schultz, 1983), restarted. M may vary. Step
 * j moves about 3jn values besides A and M. */
#include "base/krylov/krylov.h"

/* The directions z, and q = A z, which are orthogonal. */
static void **directions_of(struct krylov *gcr) { return gcr->vectors + COMMON_VECTORS; }
static void **images_of(struct krylov *gcr) { return directions_of(gcr) + gcr->period; }

static spargo_status set_up(struct krylov *gcr) {
  TRY(krylov_allocate_small_problem(gcr, krylov_restart(gcr)));
  return krylov_allocate(gcr, COMMON_VECTORS + 2 * gcr->period);
}

static spargo_status start(struct krylov *gcr) {
  void *r = gcr->vectors[RESIDUAL];
  krylov_zero(gcr, gcr->vectors[CORRECTION]);
  KRYLOV_MAP(gcr, dot_and_square, .vectors = {r, r}, INTO_SUMS(gcr, 2));
  return krylov_decide(gcr, 2, GCR_JUDGE);
}

static spargo_status step(struct krylov *gcr, int j) {
  void *r = gcr->vectors[RESIDUAL], **z = directions_of(gcr), **q = images_of(gcr);
  spargo_scalar *h = gcr->hessenberg.projections[0];
  /* z = M r,  q = A z */
  TRY(krylov_invert(gcr, r, z[j]));
  TRY(krylov_multiply(gcr, z[j], q[j], NULL));
  /* h_i = q_i . q / q_i . q_i,  q -= Q h,  z -= Z h;  twice in single precision */
  for (int pass = 0; pass < 1 + type_is_single(gcr->type); pass++) {
    krylov_dots(gcr, q[j], q, j, h);
    TRY(krylov_reduce(gcr, h, j));
    TRY(krylov_decide(gcr, 0, GCR_PROJECT));
    krylov_subtract(gcr, q[j], q, j, h, NULL);
    krylov_subtract(gcr, z[j], z, j, h, NULL);
  }
  /* alpha = q . r / q . q,  e += alpha z,  r -= alpha q */
  KRYLOV_MAP(gcr, dot_and_square, .vectors = {q[j], r}, INTO_SUMS(gcr, 2));
  TRY(krylov_decide(gcr, 2, GCR_STEP_LENGTH));
  KRYLOV_MAP(gcr, advance, .vectors = {gcr->vectors[CORRECTION], r, z[j], q[j]},
             WITH_COEFFICIENTS(gcr), INTO_SUMS(gcr, 2));
  return krylov_decide(gcr, 2, GCR_JUDGE);
}

const struct part_kind gcr_kind =
    METHOD_KIND("gcr", .set_up = set_up, .start = start, .step = step, .settings = restart_settings,
                .restarts = true, .is_flexible = true);
