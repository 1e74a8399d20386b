/* Keeps a solver in step with a PC's options and matrices. */
#include "adapter.h"

#include <stdio.h>
#include <string.h>

PetscErrorCode adapter_forget(struct adapter *adapter) {
  CHECK(spargo_solver_destroy(&adapter->solver));
  CHECK(spargo_vector_destroy(&adapter->input));
  CHECK(spargo_vector_destroy(&adapter->output));
  PetscCall(mirror_destroy(&adapter->system));
  PetscCall(mirror_destroy(&adapter->source));
  CHECK(spargo_layout_destroy(&adapter->layout));
  adapter->null_space = adapter->left_null_space = adapter->near_null_space = 0;
  adapter->declares_null_space = false;
  adapter->has_new_coordinates = adapter->axes;
  return 0;
}

/* A context's settings are the defaults of its matrices and solvers, so it takes them all. */
static PetscErrorCode update_context(PC pc) {
  struct adapter *adapter = pc->data;
  PetscObject object = (PetscObject)pc;
  char settings[SETTINGS_SIZE];
  size_t used = (size_t)snprintf(settings, sizeof settings, "%s ",
                                 adapter->serves_method ? "" : adapter->defaults);
  PetscCall(PetscOptionsGetString(object->options, object->prefix, "-spargo_settings",
                                  settings + used, sizeof settings - used, NULL));
  for (char *comma = settings; (comma = strchr(comma, ','));) *comma = ' ';
  if (adapter->context && !strcmp(settings, adapter->settings)) return 0;
  PetscCall(adapter_forget(adapter));
  CHECK(spargo_context_destroy(&adapter->context));
  CHECK(spargo_context_create(PetscObjectComm(object), settings, &adapter->context));
  return PetscStrncpy(adapter->settings, settings, sizeof adapter->settings);
}

static PetscErrorCode create_solver(PC pc, Mat system, Mat source) {
  struct adapter *adapter = pc->data;
  PetscInt rows, columns, block_size;
  PetscCall(adapter_forget(adapter));
  PetscCall(MatGetLocalSize(system, &rows, &columns));
  PetscCheck(rows == columns, PETSC_COMM_SELF, PETSC_ERR_ARG_SIZ,
             "Spargo needs a square matrix whose rows and columns are distributed alike");
  PetscCall(MatGetBlockSize(pc->pmat, &block_size));
  CHECK(spargo_layout_create_from_count(adapter->context, rows, (int)block_size, &adapter->layout));
  CHECK(spargo_vector_create(adapter->layout, SCALAR_TYPE, 1, &adapter->input));
  CHECK(spargo_vector_create(adapter->layout, SCALAR_TYPE, 1, &adapter->output));
  PetscCall(mirror_create(&adapter->system, adapter->context, adapter->layout, system));
  if (source) PetscCall(mirror_create(&adapter->source, adapter->context, adapter->layout, source));
  CHECK(spargo_solver_create(mirror_operator(&adapter->system), NULL, &adapter->solver));
  CHECK(spargo_solver_set_preconditioner_matrix(adapter->solver, adapter->source.matrix));
  CHECK(spargo_report_get_text(spargo_solver_settings(adapter->solver), "reuse",
                               sizeof adapter->reuse, adapter->reuse));
  return 0;
}

PetscErrorCode adapter_update(PC pc) {
  struct adapter *adapter = pc->data;
  Mat system = adapter->serves_method ? pc->mat : pc->pmat,
      source = system == pc->pmat ? NULL : pc->pmat;
  PetscCall(update_context(pc));
  bool fits =
      adapter->solver && adapter->system.original == system && adapter->source.original == source;
  PetscCall(mirror_refresh(&adapter->system, &fits));
  if (!pc->reusepreconditioner) PetscCall(mirror_refresh(&adapter->source, &fits));
  if (!fits) PetscCall(create_solver(pc, system, source));
  char reuse[SPARGO_TEXT_SIZE + sizeof "reuse="];
  snprintf(reuse, sizeof reuse, "reuse=%s", pc->reusepreconditioner ? "keep" : adapter->reuse);
  CHECK(spargo_solver_configure(adapter->solver, reuse));
  return adapter_update_hints(pc);
}
