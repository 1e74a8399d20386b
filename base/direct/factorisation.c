#include "base/direct/factorisation.h"

#include "env/communication.h"

spargo_status direct_refuse_singular(const struct part *part) {
  return FAIL(SPARGO_BAD_INPUT,
              "%s=direct meets a singular matrix; give the solver its null space, or set "
              "%s.singular=yes, which replaces a pivot that vanishes",
              part->path, part->path);
}

static spargo_status check(const struct direct_factors *factors, struct direct_outcome outcome) {
  const char *path = factors->part->path, *package = factors->module->calls->package;
  if (outcome.kind == DIRECT_DONE) return SPARGO_SUCCESS;
  if (outcome.kind == DIRECT_SINGULAR) return direct_refuse_singular(factors->part);
  if (outcome.kind == DIRECT_NO_MEMORY)
    return FAIL(SPARGO_OUT_OF_MEMORY, "%s=direct ran out of memory (%s gave the codes %d and %d)",
                path, package, outcome.code, outcome.detail);
  return FAIL(SPARGO_SYSTEM_FAILURE, "%s=direct failed: %s gave the codes %d and %d", path, package,
              outcome.code, outcome.detail);
}

static struct turn begin_turn(const struct direct_factors *factors) {
  return direct_begin_turn(factors->module, context_of(factors->part), factors->is_distributed);
}

static int handle_of(const struct direct_module *module, MPI_Comm communicator) {
  return module->uses_mpi ? (int)MPI_Comm_c2f(communicator) : 0;
}

spargo_status direct_factors_analyse(struct part *part, struct direct_problem problem,
                                     bool is_distributed, struct direct_factors *factors) {
  spargo_context *context = context_of(part);
  *factors = (struct direct_factors){.part = part, .is_distributed = is_distributed};
  spargo_status status = direct_module_open(is_distributed, &factors->module);
  if (status) return FAIL(status, "%s=direct %s", part->path, error_of_thread()->message);
  const struct direct_calls *calls = factors->module->calls;
  TRY(arena_allocate(&part->kept, MEMORY_HOST, 1, (int64_t)calls->state_size, &factors->state));
  if (is_distributed) TRY(ranks_agree(context, SPARGO_SUCCESS));
  problem.is_alone = !is_distributed;
  problem.communicator =
      handle_of(factors->module, is_distributed ? context->communicator : MPI_COMM_SELF);
  struct turn turn = begin_turn(factors);
  struct direct_outcome outcome = calls->analyse(factors->state, &problem, &factors->prediction);
  direct_end_turn(turn);
  return check(factors, outcome);
}

spargo_status direct_factors_compute(const struct direct_factors *factors, double most_growth,
                                     int64_t *null_pivots) {
  struct turn turn = begin_turn(factors);
  struct direct_outcome outcome =
      factors->module->calls->factor(factors->state, most_growth, null_pivots);
  direct_end_turn(turn);
  return check(factors, outcome);
}

struct outcome direct_factors_solve(const struct direct_factors *factors, bool transposed,
                                    int columns, double *x) {
  struct turn turn = begin_turn(factors);
  struct direct_outcome outcome =
      factors->module->calls->solve(factors->state, transposed, columns, x);
  direct_end_turn(turn);
  if (outcome.kind == DIRECT_NO_MEMORY)
    return (struct outcome){SPARGO_OUT_OF_MEMORY, "the direct solver ran out of memory"};
  return (struct outcome){outcome.kind ? SPARGO_SYSTEM_FAILURE : SPARGO_SUCCESS,
                          "the direct solver failed"};
}

/* After MPI_Finalize, or on a thread that may not call MPI, the parallel module's memory is lost.
 */
void direct_factors_release(struct direct_factors *factors) {
  const struct direct_module *module = factors->module;
  if (factors->state && (!module->uses_mpi || (mpi_is_running() && !mpi_begin_turn()))) {
    struct turn turn = direct_begin_turn(module, context_of(factors->part), false);
    module->calls->destroy(factors->state, handle_of(module, MPI_COMM_SELF));
    direct_end_turn(turn);
    if (module->uses_mpi) mpi_end_turn();
  }
  *factors = (struct direct_factors){.state = NULL};
}
