/* Spargo as a PETSc preconditioner and as a PETSc method. The solver lives in the PC. The KSP makes
 * its PC one of these, and solves with that one's solver. */
#ifndef SPARGO_ADAPTERS_PETSC_H
#define SPARGO_ADAPTERS_PETSC_H

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <spargo.h>

#include <stdbool.h>

#define TYPE_NAME "spargo"

#define REAL_TYPE (sizeof(PetscReal) == sizeof(float) ? SPARGO_REAL32 : SPARGO_REAL64)
#define SCALAR_TYPE                                                                                \
  (PetscDefined(USE_COMPLEX) ? (REAL_TYPE == SPARGO_REAL32 ? SPARGO_COMPLEX64 : SPARGO_COMPLEX128) \
                             : REAL_TYPE)
#define INDEX_TYPE (sizeof(PetscInt) == sizeof(int32_t) ? SPARGO_INT32 : SPARGO_INT64)

#if !defined(PETSC_USE_REAL_SINGLE) && !defined(PETSC_USE_REAL_DOUBLE)
#error "Spargo needs a PETSc in single or double precision"
#endif

/* Turns Spargo's error into PETSc's. */
#define CHECK(call)                                                                                \
  PetscCheck(!(call), PETSC_COMM_SELF, PETSC_ERR_LIB, "Spargo: %s", spargo_last_error())

/* A Mat as Spargo sees it: a copy of its entries, or a function if it shows none. */
struct mirror {
  spargo_context *context;
  Mat original;
  uint64_t stamp, pattern; /* hashes of the original's state and indices, as last copied */
  spargo_matrix *matrix;
  bool takes_values; /* without their indices */
  spargo_operator *function;
  Vec input, output; /* for the function */
};

PetscErrorCode mirror_create(struct mirror *mirror, spargo_context *context, spargo_layout *layout,
                             Mat source);
/* Copies any new values, unless `fits` is false. Clears it if they need another pattern. */
PetscErrorCode mirror_refresh(struct mirror *mirror, bool *fits);
PetscErrorCode mirror_destroy(struct mirror *mirror);

static inline spargo_operator *mirror_operator(const struct mirror *mirror) {
  return mirror->matrix ? spargo_matrix_operator(mirror->matrix) : mirror->function;
}

PetscErrorCode vector_from_petsc(Vec source, spargo_vector *target);
PetscErrorCode vector_to_petsc(const spargo_vector *source, Vec target);

enum { SETTINGS_SIZE = 4096 };

struct adapter {
  const char *defaults;         /* of a preconditioner */
  bool serves_method;           /* it then solves; a preconditioner is only applied once */
  char settings[SETTINGS_SIZE]; /* that the context was made with */
  char reuse[SPARGO_TEXT_SIZE]; /* its value in those settings */
  spargo_context *context;
  spargo_layout *layout;
  struct mirror system, source; /* the second only if the preconditioner has a matrix of its own */
  spargo_solver *solver;
  spargo_vector *input, *output;

  /* The spaces that the solver was last given. */
  PetscObjectId null_space, left_null_space, near_null_space;
  bool declares_null_space;
  /* From PCSetCoordinates, axis by axis. */
  PetscReal *coordinates;
  PetscInt axes, nodes;
  bool has_new_coordinates;
};

/* Brings the solver up to date with the PC's matrices and options, short of setting it up. */
PetscErrorCode adapter_update(PC pc);
PetscErrorCode adapter_update_hints(PC pc);
PetscErrorCode adapter_forget(struct adapter *adapter);

PetscErrorCode create_preconditioner(PC pc);
PetscErrorCode create_method(KSP ksp);

#endif
