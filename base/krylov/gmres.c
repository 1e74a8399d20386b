/* GMRES, preconditioned on the right. A round is one cycle, so the driver does the restarts. It
 * orthogonalises by classical Gram-Schmidt, twice: step j moves about 4jn values besides A and M.
 */
#include "base/krylov/krylov.h"

/* The basis starts at the residual. Until the end, the correction holds z = M v. */
static void **basis_of(struct krylov *gmres) { return gmres->vectors + RESIDUAL; }

static spargo_status set_up(struct krylov *gmres, const struct settings *settings) {
  struct hessenberg *h = &gmres->hessenberg;
  h->size = MINIMUM(settings->restart, MAXIMUM(gmres->system->rows->global_size, 1));
  gmres->batch = (int)h->size;
  spargo_scalar **arrays[] = {&h->projections[0], &h->projections[1], &h->cosines, &h->sines,
                              &h->right_side};
  for (int i = 0; i < LENGTH_OF(arrays); i++)
    TRY(BACKEND_ARRAY(arena_of(gmres), *arrays[i], h->size + 1));
  TRY(BACKEND_ARRAY(arena_of(gmres), h->triangle, h->size * (h->size + 1)));
  return krylov_allocate(gmres, COMMON_VECTORS + gmres->batch);
}

/* Runs a group map on w and the first `count` of the basis, with one number for each of those. */
static void map_basis(struct krylov *gmres, enum map_name name, void *w, int64_t count,
                      spargo_scalar *numbers) {
  for (int64_t first = 0; first < count; first += MAP_GROUP) {
    int used = (int)MINIMUM(MAP_GROUP, count - first);
    struct map_arguments map = {gmres->type, gmres->count, name, .vectors = {w}};
    for (int k = 0; k < used; k++) map.vectors[1 + k] = basis_of(gmres)[first + k];
    bool dots = name == MAP_group_dots;
    map.coefficients = dots ? NULL : numbers + first;
    map.coefficient_count = dots ? 0 : used;
    map.sums = dots ? numbers + first : gmres->state->sums;
    map.sum_count = dots ? used : 1;
    map_launch(context_of(gmres), map);
  }
}

static spargo_status start(struct krylov *gmres) {
  void *r = gmres->vectors[RESIDUAL];
  KRYLOV_MAP(gmres, dot, .vectors = {r, r}, INTO_SUMS(gmres, 1));
  return krylov_decide(gmres, 1, GMRES_ROTATE, true);
}

static spargo_status step(struct krylov *gmres, int j) {
  void *v = basis_of(gmres)[j], *w = basis_of(gmres)[j + 1], *z = gmres->vectors[CORRECTION];
  /* v /= |v|,  w = A M v */
  KRYLOV_MAP(gmres, normalize, .vectors = {v, z, gmres->diagonal}, WITH_COEFFICIENTS(gmres));
  TRY(krylov_precondition(gmres, v, z, NULL));
  TRY(krylov_multiply(gmres, z, w, NULL));
  for (int pass = 0; pass < 2; pass++) {
    /* h = V* w,  w -= V h */
    spargo_scalar *h = gmres->hessenberg.projections[pass];
    map_basis(gmres, MAP_group_dots, w, j + 1, h);
    TRY(krylov_reduce(gmres, h, j + 1));
    map_basis(gmres, MAP_group_subtract, w, j + 1, h);
  }
  return krylov_decide(gmres, 1, GMRES_ROTATE, false);
}

/* e = M V y. The sum goes to the next vector of the basis, which is not needed. */
static spargo_status finish(struct krylov *gmres, int64_t iterations) {
  void *sum = basis_of(gmres)[iterations], *e = gmres->vectors[CORRECTION];
  TRY(krylov_decide(gmres, 0, GMRES_SOLVE, false));
  krylov_zero(gmres, sum);
  map_basis(gmres, MAP_group_subtract, sum, iterations, gmres->hessenberg.right_side);
  KRYLOV_MAP(gmres, multiply, .vectors = {e, sum, gmres->diagonal});
  return krylov_precondition(gmres, sum, e, NULL);
}

const struct method gmres_method = {set_up, start, step, finish};
