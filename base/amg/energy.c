/* Lowers the energy trace(P^H A P) of a prolongator by Jacobi's sweeps, which keep its pattern and
 * its image of the coarse near-null space (Mandel, Brezina and Vanek, 1999). */
#include "base/amg/multigrid.h"

#include "env/profile.h"

spargo_status level_lower_energy(struct level *level, struct near_null_space coarse,
                                 int64_t sweeps) {
  spargo_matrix *a = level->matrix, *p = level->prolongator;
  spargo_context *context = context_of(a);
  if (!sweeps || coarse.count > MOST_CONSTRAINTS) return SPARGO_SUCCESS;
  PHASE(context, "energy", 0);
  SCRATCH(scratch, context);
  struct index_map ghosts = ghosts_of(p).host;
  /* The spectrum of a scalar problem ends below this, which saves finding its bound so early. */
  double highest = 2.8;
  if (coarse.count > 1) TRY(spectral_bound_of_matrix(a, &highest));
  TRY(extend_to_ghosts(&scratch, p->op.columns, &ghosts, type_widened(a->op.type), coarse.count,
                       &coarse.values));
  for (int64_t k = 0; k < sweeps; k++) {
    struct blocks gradient = blocks_of(p);
    TRY(derive_product_values(&scratch, a, p, shape_of_a_times_p(level), &gradient));
    matrix_open_values(p);
    struct lower_energy_arguments sweep = {
        .type = a->op.type,
        .count = level_rows(level),
        .prolongator = {p->storage.local.csr, p->storage.remote.csr},
        .gradient = {gradient.local.values, gradient.remote.values},
        .coarse = coarse,
        .step = 2 / highest};
    if (coarse.count == 1)
      LAUNCH_WITH(context, lower_scalar_energy, &sweep);
    else
      LAUNCH_WITH(context, lower_energy, &sweep);
    TRY(matrix_values_changed(p));
    arena_free(&scratch, gradient.local.values);
  }
  return SPARGO_SUCCESS;
}
