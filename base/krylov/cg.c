/* Conjugate gradients (Hestenes and Stiefel, 1952). A step moves 8n values besides A and M, and 2n
 * more with a diagonal M. The flexible form makes each direction conjugate to the last explicitly,
 * so M may vary (Notay, 2000). */
#include "base/krylov/krylov.h"

/* z reuses q, which is dead by then, unless the method is flexible. */
enum { P = COMMON_VECTORS, Q, Z };

/* A diagonal cannot vary. */
static bool is_flexible(const struct krylov *cg) {
  return cg->method->is_flexible && cg->preconditioner;
}

static spargo_status set_up(struct krylov *cg) { return krylov_allocate(cg, Z + is_flexible(cg)); }

static spargo_status advance(struct krylov *cg) {
  void **v = cg->vectors, *r = v[RESIDUAL], *q = v[Q];
  void *z = is_flexible(cg) ? v[Z] : cg->preconditioner ? q : r;
  bool alone = !context_has_neighbours(context_of(cg)),
       sums_are_final = alone && !cg->preconditioner;
  /* Queued messages are cheap enough to test r . r before the last application of M. */
  bool tests_early = !alone && cg->preconditioner && context_of(cg)->only_queues;
  /* alpha = rho / p . q,  r -= alpha q,  z = M r,  rho' = z . r,  beta = rho' / rho */
  KRYLOV_MAP(cg, cg_residual, .vectors = {r, q, cg->diagonal}, .state = cg->state,
             .decides = sums_are_final, .may_converge = alone, INTO_SUMS(cg, 2));
  if (tests_early) TRY(krylov_decide(cg, 2, CG_EARLY_STOP));
  if (is_flexible(cg)) {
    /* beta = -q . z / p . q */
    TRY(krylov_precondition(cg, r, z, NULL));
    KRYLOV_MAP(cg, flexible_cg_dots, .vectors = {r, z, q}, INTO_SUMS(cg, 3));
    TRY(krylov_decide(cg, 3, FLEXIBLE_CG_DIRECTION));
  } else if (!sums_are_final) {
    TRY(krylov_precondition(cg, r, z, r));
    TRY(krylov_decide(cg, tests_early ? 1 : 2, CG_DIRECTION));
  }
  /* e += alpha p,  p = z + beta p */
  KRYLOV_MAP(cg, cg_direction, .vectors = {v[CORRECTION], v[P], z, cg->diagonal},
             WITH_COEFFICIENTS(cg));
  return SPARGO_SUCCESS;
}

static spargo_status start(struct krylov *cg) {
  krylov_clear(cg);
  return advance(cg);
}

static spargo_status step(struct krylov *cg, int index) {
  (void)index;
  void *p = cg->vectors[P];
  /* q = A p,  p . q */
  TRY(krylov_multiply_into(cg, p, cg->vectors[Q], p, CURVATURE));
  TRY(krylov_reduce(cg, cg->state->sums + CURVATURE, 1));
  return advance(cg);
}

/* A stop comes before the last e += alpha p. */
static spargo_status finish(struct krylov *cg, const struct krylov_state *end) {
  if (end->stop)
    KRYLOV_MAP(cg, axpby, .vectors = {cg->vectors[CORRECTION], cg->vectors[P]},
               .constants = {end->coefficients[ALPHA], {1, 0}});
  return SPARGO_SUCCESS;
}

const struct part_kind cg_kind =
    METHOD_KIND("cg", .set_up = set_up, .start = start, .step = step, .finish = finish,
                .takes_columns = true, .needs_hermitian = true, .is_lanczos = true);
const struct part_kind fcg_kind =
    METHOD_KIND("fcg", .set_up = set_up, .start = start, .step = step, .finish = finish,
                .takes_columns = true, .needs_hermitian = true, .is_flexible = true);
