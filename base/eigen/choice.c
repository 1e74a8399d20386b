/* The ladder's costs are those of one solve. A block applies the preconditioner to many columns,
 * and adds dense work to each iteration, so it repays a dearer set-up. */
#include "base/eigen/choice.h"

#include "base/solver/pooling.h"
#include "env/communication.h"

#include <math.h>
#include <string.h>

static double block_seconds(const struct ladder *ladder, int rung) {
  /* The second are the iterations that even an exact inverse needs. */
  const double columns = 12, least_iterations = 10;
  struct cost cost = ladder_cost(ladder, rung);
  double dense = 3 * cost_of_method(&ladder->situation, &gmres_kind);
  return columns * (cost.iterations + least_iterations) * (cost.iteration + dense);
}

/* Where a solver has noticed a null space, its factors replace the pivots that vanish. They then
 * hold some unknowns at zero, which no eigenvector could be built from. */
static spargo_status prepare_regular(spargo_solver *solver) {
  TRY(ranks_agree(context_of(solver), solver_prepare(solver)));
  const struct part *root = solver->root;
  REQUIRE(!root || root->kind != &direct_kind || root->sees_contrast,
          "precond=direct meets a singular matrix, and the eigensolver needs a regular one, such "
          "as A - s B");
  return SPARGO_SUCCESS;
}

spargo_status choose_for_block(spargo_solver *solver) {
  if (solver_pools(solver)) return pooled_set_up(solver, choose_for_block);
  TRY(prepare_regular(solver));
  struct ladder *ladder = &solver->ladder;
  if (!ladder_chooses_precond(&ladder->situation)) return SPARGO_SUCCESS;
  int best = NO_RUNG;
  /* The model is too rough to be worth following for less than half. */
  double present = block_seconds(ladder, solver->rung), least = present / 2;
  for (int rung = 0; rung < MOST_RUNGS; rung++) {
    const struct part_kind *precond = ladder_precond(rung);
    if (!has_levels(precond) && precond != &direct_kind) continue;
    double total = ladder_cost(ladder, rung).setup + block_seconds(ladder, rung);
    if (total >= least || !ladder_is_open(ladder, rung)) continue;
    best = rung;
    least = total;
  }
  if (best == NO_RUNG) return SPARGO_SUCCESS;
  ladder->rungs[best].regret = present / 2; /* which lets its set-up take as long as `present` */
  solver->settled_length = strlen(solver->tried);
  TRY(solver_climb(solver, best, "a block of eigenvectors repays a dearer set-up"));
  return prepare_regular(solver);
}

spargo_status choose_again(spargo_solver *solver) {
  const double slow = 100, growth = 2;
  if (solver_pools(solver)) return pooled_set_up(solver, choose_again);
  struct ladder *ladder = &solver->ladder;
  if (ladder_chooses_precond(&ladder->situation) && ladder_precond(solver->rung) != &direct_kind)
    ladder->rungs[solver->rung].cost.iterations =
        growth * fmax(ladder_cost(ladder, solver->rung).iterations, slow);
  return choose_for_block(solver);
}
