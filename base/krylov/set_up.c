/* Chooses a solver's method and preconditioner, and keeps them up to date with the matrix. */
#include "base/krylov/solver.h"

#include "base/precond/jacobi.h"
#include "env/communication.h"
#include "env/profile.h"

static spargo_matrix *source_of(const spargo_solver *solver) {
  return solver->given_matrix ? solver->given_matrix : solver->system->matrix;
}

static int64_t assemblies_of(const spargo_matrix *matrix) {
  return matrix ? matrix->assemblies : 0;
}

void solver_forget(spargo_solver *solver, bool keep_preconditioner) {
  ENTER(context_of(solver));
  object_destroy(&solver->krylov);
  if (keep_preconditioner) return;
  arena_free(arena_of(solver), solver->diagonal);
  solver->diagonal = NULL;
  solver->precond = PRECOND_AUTO;
}

static spargo_status build_preconditioner(spargo_solver *solver) {
  spargo_matrix *source = source_of(solver);
  int precond = solver->given_preconditioner ? PRECOND_OPERATOR : solver->settings.precond;
  if (precond == PRECOND_AUTO) {
    if (source) TRY(matrix_inspect(source));
    precond = source && !source->properties.zero_diagonals ? PRECOND_JACOBI : PRECOND_NONE;
  }
  if (precond == PRECOND_JACOBI) {
    REQUIRE(source, "precond=jacobi needs a matrix; give one with "
                    "spargo_solver_set_preconditioner_matrix, or use precond=none");
    TRY(matrix_check_assembled(source));
    TRY(jacobi_set_up(arena_of(solver), source, solver->op.type, &solver->diagonal));
  }
  solver->precond = precond;
  return SPARGO_SUCCESS;
}

/* CG needs the preconditioner to be Hermitian too, which is unknown of the caller's. */
static spargo_status choose_method(spargo_solver *solver) {
  spargo_matrix *matrix = solver->system->matrix;
  solver->method = solver->settings.method;
  if (solver->method != METHOD_AUTO) return SPARGO_SUCCESS;
  solver->method = METHOD_GMRES;
  if (!matrix || solver->given_preconditioner) return SPARGO_SUCCESS;
  TRY(matrix_inspect(matrix));
  if (matrix->properties.hermitian_to_rounding && matrix->properties.positive_diagonal)
    solver->method = METHOD_CG;
  return SPARGO_SUCCESS;
}

static spargo_status set_up(spargo_solver *solver) {
  PHASE(context_of(solver), "set-up", 0);
  TRY(choose_method(solver));
  if (solver->precond == PRECOND_AUTO) TRY(build_preconditioner(solver));
  return krylov_create(solver->system, solver->method, &solver->settings,
                       solver->given_preconditioner, solver->diagonal, &solver->krylov);
}

spargo_status solver_solve_column(spargo_solver *solver, const struct goal *goal, const void *b,
                                  void *x, struct result *result) {
  return krylov_solve(solver->krylov, goal, b, x, result);
}

spargo_status solver_prepare(spargo_solver *solver) {
  TRY(operator_prepare(solver->system, solver->op.type));
  if (solver->given_preconditioner)
    TRY(operator_prepare(solver->given_preconditioner, solver->op.type));
  int64_t system = assemblies_of(solver->system->matrix), source = assemblies_of(source_of(solver));
  bool keep = source == solver->source_assemblies || solver->settings.reuse == REUSE_KEEP;
  if (solver->krylov && keep && system == solver->system_assemblies) return SPARGO_SUCCESS;

  double start = seconds_now();
  solver_forget(solver, keep);
  if (solver->precond == PRECOND_AUTO) solver->source_assemblies = source;
  solver->system_assemblies = system;
  spargo_status status = ranks_agree(context_of(solver), set_up(solver));
  if (status) solver_forget(solver, false);
  solver->setup_seconds = seconds_now() - start;
  return status;
}

spargo_status spargo_solver_set_up(spargo_solver *solver) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  solver_forget(solver, false);
  return ranks_agree(context_of(solver), solver_prepare(solver));
}
