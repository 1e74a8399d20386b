/* GMRES (Saad and Schultz, 1986), preconditioned on the right. A round is one cycle, so the driver
 * does the restarts. It orthogonalises by classical Gram-Schmidt: step j moves about 2jn values
 * besides A and M, and as many again if it needs a second pass. The flexible form keeps each M v,
 * so M may vary. */
#include "base/krylov/krylov.h"

/* A diagonal cannot vary. */
static bool is_flexible(const struct krylov *gmres) {
  return gmres->method->is_flexible && gmres->preconditioner;
}

/* The basis starts at the residual. Each z = M v follows it, or else is held by the correction. */
static void **basis_of(struct krylov *gmres) { return gmres->vectors + RESIDUAL; }
static void **images_of(struct krylov *gmres) { return basis_of(gmres) + gmres->period + 1; }

static spargo_status set_up(struct krylov *gmres) {
  TRY(krylov_allocate_small_problem(gmres, krylov_restart(gmres)));
  return krylov_allocate(gmres, COMMON_VECTORS + gmres->period * (1 + is_flexible(gmres)));
}

static spargo_status start(struct krylov *gmres) {
  void *r = gmres->vectors[RESIDUAL];
  KRYLOV_MAP(gmres, dot, .vectors = {r, r}, INTO_SUMS(gmres, 1));
  return krylov_decide(gmres, 1, GMRES_ROTATE);
}

/* h = V* w,  w -= V h */
static spargo_status orthogonalize(struct krylov *gmres, int count, spargo_scalar *h,
                                   spargo_scalar *square) {
  void **basis = basis_of(gmres);
  krylov_dots(gmres, basis[count], basis, count, h);
  TRY(krylov_reduce(gmres, h, count));
  krylov_subtract(gmres, basis[count], basis, count, h, square);
  return SPARGO_SUCCESS;
}

static spargo_status step(struct krylov *gmres, int j) {
  void *v = basis_of(gmres)[j], *w = basis_of(gmres)[j + 1];
  void *z = is_flexible(gmres) ? images_of(gmres)[j] : gmres->vectors[CORRECTION];
  /* v /= |v|,  w = A M v */
  KRYLOV_MAP(gmres, normalize, .vectors = {v, z, gmres->diagonal}, WITH_COEFFICIENTS(gmres));
  TRY(krylov_precondition(gmres, v, z, NULL));
  TRY(krylov_multiply(gmres, z, w, NULL));
  TRY(orthogonalize(gmres, j + 1, gmres->hessenberg.projections[0], gmres->state->sums));
  TRY(krylov_decide(gmres, 1, GMRES_COUNT_PASSES));
  gmres->skip = &gmres->state->one_pass;
  spargo_status status = orthogonalize(gmres, j + 1, gmres->hessenberg.projections[1], NULL);
  gmres->skip = &gmres->state->stop;
  return status ? status : krylov_decide(gmres, 0, GMRES_ROTATE);
}

/* e = Z y, or M V y. That sum goes to the next vector of the basis, which is not needed. */
static spargo_status finish(struct krylov *gmres, const struct krylov_state *end) {
  bool flexible = is_flexible(gmres);
  void *e = gmres->vectors[CORRECTION], *sum = flexible ? e : basis_of(gmres)[end->iterations];
  TRY(krylov_decide(gmres, 0, GMRES_SOLVE));
  krylov_zero(gmres, sum);
  krylov_subtract(gmres, sum, flexible ? images_of(gmres) : basis_of(gmres), end->iterations,
                  gmres->hessenberg.right_side, NULL);
  return flexible ? SPARGO_SUCCESS : krylov_invert(gmres, sum, e);
}

const struct part_kind gmres_kind =
    METHOD_KIND("gmres", .set_up = set_up, .start = start, .step = step, .finish = finish,
                .settings = restart_settings, .restarts = true);
const struct part_kind fgmres_kind =
    METHOD_KIND("fgmres", .set_up = set_up, .start = start, .step = step, .finish = finish,
                .settings = restart_settings, .restarts = true, .is_flexible = true);
