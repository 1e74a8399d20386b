/* BiCGStab(l), after Sleijpen and Fokkema, on B = A M. A step is one of BiCG, with two products,
 * and every l-th ends by minimising the residual over a polynomial of degree l. */
#include "base/krylov/krylov.h"

static const struct field settings[] = {SETTING(struct method_settings, degree, "method.degree",
                                                INTEGER, "2", .least = 1, .most = 8,
                                                .help = "The l of bicgstabl."),
                                        {.key = NULL}};

/* r_i = B^i r_0 and u_i = B^i u_0, for i up to l. Until the end, the correction holds z = M v. */
static void **residuals_of(struct krylov *solver) { return solver->vectors + RESIDUAL; }
static void **directions_of(struct krylov *solver) {
  return residuals_of(solver) + solver->period + 1;
}
static void *shadow_of(struct krylov *solver) { return solver->vectors[solver->vector_count - 2]; }
static void *sum_of(struct krylov *solver) { return solver->vectors[solver->vector_count - 1]; }

static spargo_status set_up(struct krylov *solver) {
  TRY(krylov_allocate_small_problem(solver, solver->settings.degree));
  return krylov_allocate(solver, RESIDUAL + 2 * (solver->period + 1) + 2);
}

/* y = B x, with shadow . y */
static spargo_status multiply(struct krylov *solver, void *x, void *y) {
  void *z = solver->preconditioner || solver->diagonal ? solver->vectors[CORRECTION] : x;
  if (z != x) TRY(krylov_invert(solver, x, z));
  return krylov_multiply(solver, z, y, shadow_of(solver));
}

static spargo_status judge_residual(struct krylov *solver) {
  void *r = solver->vectors[RESIDUAL];
  krylov_dots(solver, r, (void *[]){shadow_of(solver), r}, 2, solver->state->sums);
  return krylov_decide(solver, 2, BICGSTAB_DIRECTION);
}

static spargo_status start(struct krylov *solver) {
  krylov_zero(solver, sum_of(solver));
  krylov_zero(solver, directions_of(solver)[0]);
  krylov_copy(solver, shadow_of(solver), solver->vectors[RESIDUAL]);
  return judge_residual(solver);
}

/* gamma minimises |r_0 - the sum of gamma_i r_i|. */
static spargo_status smooth(struct krylov *solver) {
  void **r = residuals_of(solver), **u = directions_of(solver);
  const struct hessenberg *h = &solver->hessenberg;
  int64_t l = h->size;
  for (int64_t i = 0; i <= l; i++) krylov_dots(solver, r[i], r + 1, l, h->triangle + i * l);
  TRY(krylov_reduce(solver, h->triangle, l * (l + 1)));
  TRY(krylov_decide(solver, 0, BICGSTABL_SMOOTHING));
  krylov_subtract(solver, sum_of(solver), r, l, h->projections[1], NULL);
  krylov_subtract(solver, r[0], r + 1, l, h->projections[0], NULL);
  krylov_subtract(solver, u[0], u + 1, l, h->projections[0], NULL);
  return judge_residual(solver);
}

static spargo_status step(struct krylov *solver, int j) {
  void **r = residuals_of(solver), **u = directions_of(solver);
  /* u_i = r_i + beta u_i,  u_j+1 = B u_j,  alpha = rho / shadow . u_j+1 */
  for (int i = 0; i <= j; i++)
    KRYLOV_MAP(solver, direction, .vectors = {u[i], r[i]}, WITH_COEFFICIENTS(solver));
  TRY(multiply(solver, u[j], u[j + 1]));
  TRY(krylov_decide(solver, 1, BICG_STEP_LENGTH));
  /* y += alpha u_0,  r_i -= alpha u_i+1,  r_j+1 = B r_j */
  KRYLOV_MAP(solver, advance, .vectors = {sum_of(solver), r[0], u[0], u[1]},
             WITH_COEFFICIENTS(solver), INTO_SUMS(solver, 2));
  for (int i = 1; i <= j; i++)
    krylov_subtract(solver, r[i], u + i + 1, 1, solver->state->coefficients + ALPHA, NULL);
  TRY(multiply(solver, r[j], r[j + 1]));
  return j + 1 < solver->period ? krylov_decide(solver, 2, BICGSTAB_DIRECTION) : smooth(solver);
}

static spargo_status finish(struct krylov *solver, const struct krylov_state *end) {
  (void)end;
  return krylov_invert(solver, sum_of(solver), solver->vectors[CORRECTION]);
}

const struct part_kind bicgstabl_kind =
    METHOD_KIND("bicgstabl", .set_up = set_up, .start = start, .step = step, .finish = finish,
                .settings = settings);
