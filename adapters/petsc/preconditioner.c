/* -pc_type spargo, and what PETSc calls when it loads the library. */
#include "adapter.h"

static PetscErrorCode set_up(PC pc) {
  const struct adapter *adapter = pc->data;
  PetscCall(adapter_update(pc));
  CHECK(spargo_solver_set_up(adapter->solver));
  return 0;
}

/* An inner method may stop short. */
static PetscErrorCode apply_with(PC pc, Vec x, Vec y,
                                 spargo_status (*call)(spargo_operator *, const spargo_vector *,
                                                       spargo_vector *)) {
  const struct adapter *adapter = pc->data;
  spargo_solver *solver = adapter->solver;
  PetscCall(vector_from_petsc(x, adapter->input));
  spargo_status status = call(adapter->serves_method ? spargo_solver_preconditioner(solver)
                                                     : spargo_solver_operator(solver),
                              adapter->input, adapter->output);
  if (status != SPARGO_NOT_CONVERGED) CHECK(status);
  return vector_to_petsc(adapter->output, y);
}

static PetscErrorCode apply(PC pc, Vec x, Vec y) {
  return apply_with(pc, x, y, spargo_operator_apply);
}

static PetscErrorCode apply_transpose(PC pc, Vec x, Vec y) {
  PetscCall(VecCopy(x, y));
  PetscCall(VecConjugate(y));
  PetscCall(apply_with(pc, y, y, spargo_operator_apply_adjoint));
  return VecConjugate(y);
}

/* PETSc gives a point for each node, or the same one for each of a node's unknowns. */
static PetscErrorCode set_coordinates(PC pc, PetscInt axes, PetscInt count, PetscReal *points) {
  struct adapter *adapter = pc->data;
  PetscInt rows = -1;
  if (pc->pmat) PetscCall(MatGetLocalSize(pc->pmat, &rows, NULL));
  size_t spacing = (size_t)(count == rows ? axes : 1), nodes = (size_t)count / spacing;
  PetscCall(PetscFree(adapter->coordinates));
  PetscCall(PetscMalloc1(nodes * (size_t)axes, &adapter->coordinates));
  for (size_t axis = 0; axis < (size_t)axes; axis++)
    for (size_t node = 0; node < nodes; node++)
      adapter->coordinates[axis * nodes + node] = points[node * spacing * (size_t)axes + axis];
  adapter->axes = axes;
  adapter->nodes = (PetscInt)nodes;
  adapter->has_new_coordinates = true;
  return 0;
}

static PetscErrorCode view_keys(PetscViewer viewer, const spargo_report *report,
                                const char *const *keys) {
  char text[SPARGO_TEXT_SIZE];
  for (; *keys; keys++) {
    CHECK(spargo_report_get_text(report, *keys, sizeof text, text));
    if (*text) PetscCall(PetscViewerASCIIPrintf(viewer, "  %s: %s\n", *keys, text));
  }
  return 0;
}

static PetscErrorCode view(PC pc, PetscViewer viewer) {
  const struct adapter *adapter = pc->data;
  const spargo_report *part;
  PetscBool is_text;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
  if (!is_text || !adapter->solver) return 0;
  PetscCall(view_keys(viewer, spargo_context_report(adapter->context),
                      (const char *[]){"backend", "backend_reason", NULL}));
  PetscCall(view_keys(
      viewer, spargo_solver_report(adapter->solver),
      (const char *[]){"chosen", "tried", "unused_settings", "setups", "reason", "advice", NULL}));
  for (int i = 0; (part = spargo_solver_part_report(adapter->solver, i)); i++) {
    char path[SPARGO_TEXT_SIZE], kind[SPARGO_TEXT_SIZE], rows[SPARGO_TEXT_SIZE];
    CHECK(spargo_report_get_text(part, "path", sizeof path, path));
    CHECK(spargo_report_get_text(part, "kind", sizeof kind, kind));
    CHECK(spargo_report_get_text(part, "rows", sizeof rows, rows));
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %s=%s, on %s rows\n", path, kind, rows));
  }
  return 0;
}

static PetscErrorCode reset(PC pc) {
  struct adapter *adapter = pc->data;
  adapter->axes = 0;
  PetscCall(PetscFree(adapter->coordinates));
  return adapter_forget(adapter);
}

static PetscErrorCode destroy(PC pc) {
  struct adapter *adapter = pc->data;
  PetscCall(reset(pc));
  CHECK(spargo_context_destroy(&adapter->context));
  PetscCall(PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", NULL));
  return PetscFree(pc->data);
}

/* It may stand in for another type. It takes its own name, since that type's calls would misread
 * its data, and stays exact if that one was. */
PetscErrorCode create_preconditioner(PC pc) {
  struct adapter *adapter;
  PetscBool is_exact;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &is_exact, PCLU, PCCHOLESKY, ""));
  PetscCall(PetscObjectChangeTypeName((PetscObject)pc, TYPE_NAME));
  PetscCall(PetscNew(&adapter));
  /* PETSc's GMRES takes the preconditioner to be linear, and never checks the true residual. Levels
   * in single precision are linear to only seven digits. */
  adapter->defaults =
      is_exact ? "method=none precond=direct" : "method=none precond=amg precond.precision=matrix";
  pc->data = adapter;
  pc->ops->setup = set_up;
  pc->ops->apply = apply;
  pc->ops->applytranspose = apply_transpose;
  pc->ops->view = view;
  pc->ops->reset = reset;
  pc->ops->destroy = destroy;
  return PetscObjectComposeFunction((PetscObject)pc, "PCSetCoordinates_C", set_coordinates);
}

/* With a misspelt name, PETSc's own preconditioner would run and pass for Spargo. A program may
 * name one of a package that this PETSc lacks. */
static PetscErrorCode check_name(const char *name) {
  static const char *const of_packages[] = {"hypre", "ml", "amgx", "hpddm", "spai", "parms"};
  PetscErrorCode (*create)(PC) = NULL;
  PetscCall(PetscFunctionListFind(PCList, name, &create));
  bool is_known = create;
  for (size_t i = 0; i < sizeof of_packages / sizeof *of_packages; i++)
    is_known |= !strcmp(name, of_packages[i]);
  PetscCheck(is_known, PETSC_COMM_SELF, PETSC_ERR_ARG_UNKNOWN_TYPE,
             "-spargo_replace names %s, which is no preconditioner of PETSc's", name);
  return 0;
}

SPARGO_API PetscErrorCode PetscDLLibraryRegister_spargo_petsc(void);

PetscErrorCode PetscDLLibraryRegister_spargo_petsc(void) {
  enum { MOST_NAMES = 32 };
  char *names[MOST_NAMES];
  PetscInt count = MOST_NAMES;
  PetscCall(KSPRegister(TYPE_NAME, create_method));
  PetscCall(PCRegister(TYPE_NAME, create_preconditioner));
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-spargo_replace", names, &count, NULL));
  for (PetscInt i = 0; i < count; i++) {
    PetscCall(check_name(names[i]));
    PetscCall(PCRegister(names[i], create_preconditioner));
    PetscCall(PetscFree(names[i]));
  }
  return 0;
}
