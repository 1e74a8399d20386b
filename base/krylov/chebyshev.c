/* Chebyshev iteration over an interval that holds the eigenvalues of M A. Richardson's is the same
 * over the one point 1 / damping. A step moves 9n values besides A and M. */
#include "base/krylov/null_space.h"

#include "env/communication.h"

#include <math.h>

enum { P = COMMON_VECTORS, Q, VECTORS };
enum { ESTIMATING_ITERATIONS = 100 };

extern const struct part_kind cg_kind;

static const struct field chebyshev_settings[] = {
    SETTING(struct method_settings, lowest, "method.lowest", REAL, "auto", .choices = "auto",
            .least = 1e-300, .most = 1e300,
            .help = "For chebyshev: the preconditioned matrix's lowest eigenvalue."),
    SETTING(struct method_settings, highest, "method.highest", REAL, "auto", .choices = "auto",
            .least = 1e-300, .most = 1e300,
            .help = "For chebyshev: a bound on its highest. auto estimates either by cg."),
    {.key = NULL}};

static const struct field richardson_settings[] = {
    SETTING(struct method_settings, damping, "method.damping", REAL, "1", .least = 1e-300,
            .most = 1e300, .help = "The step length of richardson."),
    {.key = NULL}};

/* By CG on noise. An eigenvalue above the interval can diverge, so that end is moved out; one below
 * it is only slow. Where CG cannot take a step, the solve will say what is wrong. */
static spargo_status estimate(struct krylov *solver) {
  spargo_context *context = context_of(solver);
  struct krylov *cg RELEASED = NULL;
  TRY(ranks_agree(context, krylov_create(solver->system, cg_kind.variant, &solver->settings,
                                         solver->given_preconditioner, 1, &cg)));
  LAUNCH(context, scramble, .type = cg->type, .count = cg->count, .vector = cg->vectors[RESIDUAL],
         .seed = context->rank);
  TRY(krylov_refresh(cg, 1, solver->null_space));
  if (cg->null_space) TRY(basis_remove(cg, &cg->null_space->left, cg->vectors[RESIDUAL]));
  struct krylov_state *round = &cg->views->round;
  *round = (struct krylov_state){.limit = ESTIMATING_ITERATIONS, .target = 1e-10};
  TRY(krylov_round(cg));
  solver->interval = (struct interval){1, 1};
  if (round->iterations) solver->interval = ritz_interval(cg->views->traces, round->iterations);
  solver->interval.highest += (solver->interval.highest - solver->interval.lowest) / 20;
  return SPARGO_SUCCESS;
}

static spargo_status find_interval(struct krylov *solver) {
  double lowest = solver->settings.lowest, highest = solver->settings.highest;
  if (lowest == AUTOMATIC || highest == AUTOMATIC) TRY(estimate(solver));
  struct interval *interval = &solver->interval;
  if (lowest != AUTOMATIC) interval->lowest = lowest;
  if (highest != AUTOMATIC) interval->highest = highest;
  REQUIRE(!(fabs(interval->lowest) > fabs(interval->highest)),
          "method.lowest is %g, which is above method.highest, %g", interval->lowest,
          interval->highest);
  return SPARGO_SUCCESS;
}

static spargo_status set_up_chebyshev(struct krylov *solver) {
  return krylov_allocate(solver, VECTORS);
}

static spargo_status set_up_richardson(struct krylov *solver) {
  solver->interval.lowest = solver->interval.highest = 1 / solver->settings.damping;
  return krylov_allocate(solver, VECTORS);
}

static spargo_status start(struct krylov *solver) {
  void *r = solver->vectors[RESIDUAL];
  krylov_clear(solver);
  KRYLOV_MAP(solver, dot_and_square, .vectors = {r, r}, INTO_SUMS(solver, 2));
  return krylov_decide(solver, 2, CHEBYSHEV_DIRECTION);
}

static spargo_status step(struct krylov *solver, int index) {
  (void)index;
  void **v = solver->vectors, *r = v[RESIDUAL], *z = solver->preconditioner ? v[Q] : r;
  /* p = M r + beta p */
  TRY(krylov_precondition(solver, r, z, NULL));
  KRYLOV_MAP(solver, direction, .vectors = {v[P], z, solver->diagonal}, WITH_COEFFICIENTS(solver));
  /* e += alpha p,  r -= alpha A p */
  TRY(krylov_multiply(solver, v[P], v[Q], NULL));
  KRYLOV_MAP(solver, advance, .vectors = {v[CORRECTION], r, v[P], v[Q]}, WITH_COEFFICIENTS(solver),
             INTO_SUMS(solver, 2));
  return krylov_decide(solver, 2, CHEBYSHEV_DIRECTION);
}

const struct part_kind chebyshev_method_kind =
    METHOD_KIND("chebyshev", .set_up = set_up_chebyshev, .start = start, .step = step,
                .refresh = find_interval, .settings = chebyshev_settings, .needs_hermitian = true);
const struct part_kind richardson_kind =
    METHOD_KIND("richardson", .set_up = set_up_richardson, .start = start, .step = step,
                .settings = richardson_settings, .is_flexible = true);
