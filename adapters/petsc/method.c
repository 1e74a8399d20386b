/* -ksp_type spargo: the whole solve, with PETSc's tolerances, monitors and reasons. */
#include "adapter.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A program may name another PC at any time. */
static PetscErrorCode take_preconditioner(KSP ksp) {
  PC pc;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, TYPE_NAME));
  ((struct adapter *)pc->data)->serves_method = true;
  return 0;
}

/* One solve, as its monitors hear of it. */
struct progress {
  KSP ksp;
  PetscReal b_norm;
  int64_t heard; /* the last iteration, since the start may be announced again */
  PetscErrorCode error;
};

static PetscErrorCode announce(KSP ksp, PetscInt iteration, PetscReal residual) {
  ksp->its = iteration;
  ksp->rnorm = residual;
  if (!iteration) ksp->rnorm0 = residual;
  PetscCall(KSPLogResidualHistory(ksp, residual));
  return KSPMonitor(ksp, iteration, residual);
}

static int hear(void *user, int column, int64_t iteration, double residual) {
  struct progress *progress = user;
  (void)column;
  if (iteration > progress->heard && !progress->error)
    progress->error =
        announce(progress->ksp, (PetscInt)iteration, (PetscReal)residual * progress->b_norm);
  progress->heard = PetscMax(progress->heard, iteration);
  return progress->error != 0;
}

static KSPConvergedReason reason_of(KSP ksp, const char *reason) {
  static const struct {
    const char *ours;
    KSPConvergedReason theirs;
  } reasons[] = {
      {"converged", KSP_CONVERGED_RTOL},     {"applied", KSP_CONVERGED_ITS},
      {"limit", KSP_DIVERGED_ITS},           {"divergence", KSP_DIVERGED_DTOL},
      {"non-finite", KSP_DIVERGED_NANORINF}, {"indefinite", KSP_DIVERGED_INDEFINITE_MAT}};
  if (!strcmp(reason, "converged") && islessequal(ksp->rnorm, ksp->abstol))
    return KSP_CONVERGED_ATOL;
  if (!strcmp(reason, "limit") && ksp->normtype == KSP_NORM_NONE) return KSP_CONVERGED_ITS;
  for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++)
    if (!strcmp(reason, reasons[i].ours)) return reasons[i].theirs;
  return KSP_DIVERGED_BREAKDOWN;
}

/* With no norm, the caller wants a number of steps. A locale may print a decimal comma. */
static PetscErrorCode take_tolerances(KSP ksp, spargo_solver *solver) {
  char settings[SPARGO_TEXT_SIZE];
  snprintf(settings, sizeof settings,
           "rtol=%.17g atol=%.17g max_iterations=%lld guess=%s on_failure=%s", (double)ksp->rtol,
           (double)ksp->abstol, (long long)ksp->max_it, ksp->guess_zero ? "zero" : "given",
           ksp->normtype == KSP_NORM_NONE ? "last" : "best");
  for (char *comma = settings; (comma = strchr(comma, ','));) *comma = '.';
  CHECK(spargo_solver_configure(solver, settings));
  return 0;
}

static PetscErrorCode take_outcome(KSP ksp, const spargo_report *report, PetscReal b_norm) {
  char reason[SPARGO_TEXT_SIZE];
  int64_t iterations;
  double residual;
  CHECK(spargo_report_get_text(report, "reason", sizeof reason, reason));
  CHECK(spargo_report_get_integer(report, "iterations", &iterations));
  CHECK(spargo_report_get_real(report, "relative_residual", &residual));
  ksp->its = (PetscInt)iterations;
  ksp->rnorm = (PetscReal)residual * b_norm;
  ksp->reason = reason_of(ksp, reason);
  return 0;
}

static PetscErrorCode solve(KSP ksp) {
  PetscCheck(!ksp->transpose_solve, PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
             "-ksp_type spargo needs -ksp_use_explicittranspose to solve with a transpose");
  PetscCall(take_preconditioner(ksp));
  PetscCall(adapter_update(ksp->pc));
  const struct adapter *adapter = ksp->pc->data;
  struct progress progress = {ksp, .heard = -1};
  PetscCall(take_tolerances(ksp, adapter->solver));
  PetscCall(VecNorm(ksp->vec_rhs, NORM_2, &progress.b_norm));
  PetscCall(vector_from_petsc(ksp->vec_rhs, adapter->input));
  if (!ksp->guess_zero) PetscCall(vector_from_petsc(ksp->vec_sol, adapter->output));

  CHECK(spargo_solver_set_monitor(adapter->solver, hear, &progress));
  ksp->data = &progress;
  spargo_status status = spargo_solver_solve(adapter->solver, adapter->input, adapter->output);
  ksp->data = NULL;
  spargo_solver_set_monitor(adapter->solver, NULL, NULL);
  PetscCall(progress.error);
  if (status != SPARGO_NOT_CONVERGED) CHECK(status);
  if (status) PetscCall(PetscInfo(ksp, "%s\n", spargo_last_error()));

  MatNullSpace null_space;
  PetscCall(vector_to_petsc(adapter->output, ksp->vec_sol));
  PetscCall(MatGetNullSpace(ksp->pc->mat, &null_space));
  if (null_space && ksp->guess_zero) PetscCall(MatNullSpaceRemove(null_space, ksp->vec_sol));
  return take_outcome(ksp, spargo_solver_report(adapter->solver), progress.b_norm);
}

static PetscErrorCode build_solution(KSP ksp, Vec room, Vec *solution) {
  PetscCheck(!ksp->data, PetscObjectComm((PetscObject)ksp), PETSC_ERR_SUP,
             "-ksp_type spargo has no x until its solve ends, so a monitor cannot ask for one. Use "
             "-ksp_monitor, or -pc_type spargo");
  if (solution) *solution = room ? room : ksp->vec_sol;
  return room ? VecCopy(ksp->vec_sol, room) : 0;
}

static PetscErrorCode build_residual(KSP ksp, Vec work, Vec room, Vec *residual) {
  PetscCall(build_solution(ksp, work, NULL));
  *residual = room;
  return MatResidual(ksp->pc->mat, ksp->vec_rhs, work, room);
}

/* Another method may go on with the PC, which must then be set up as a preconditioner. */
static PetscErrorCode destroy(KSP ksp) {
  PetscBool is_ours = PETSC_FALSE;
  if (ksp->pc) PetscCall(PetscObjectTypeCompare((PetscObject)ksp->pc, TYPE_NAME, &is_ours));
  if (!is_ours) return 0;
  ((struct adapter *)ksp->pc->data)->serves_method = false;
  ksp->pc->setupcalled = PETSC_FALSE;
  return 0;
}

PetscErrorCode create_method(KSP ksp) {
  enum { ACCEPTED = 1, PREFERRED };
  for (KSPNormType norm = KSP_NORM_NONE; norm <= KSP_NORM_NATURAL; norm++) {
    PetscCall(KSPSetSupportedNorm(ksp, norm, PC_LEFT, ACCEPTED));
    PetscCall(KSPSetSupportedNorm(ksp, norm, PC_RIGHT,
                                  norm == KSP_NORM_UNPRECONDITIONED ? PREFERRED : ACCEPTED));
  }
  ksp->data = NULL;
  ksp->ops->setup = take_preconditioner;
  ksp->ops->solve = solve;
  ksp->ops->buildsolution = build_solution;
  ksp->ops->buildresidual = build_residual;
  ksp->ops->destroy = destroy;
  return take_preconditioner(ksp);
}
