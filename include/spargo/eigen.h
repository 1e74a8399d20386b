/* An eigensolver finds a few eigenpairs of A x = lambda B x, where A is Hermitian, and B is
 * Hermitian and positive definite, or absent.
 *
 * A pair has converged if its recomputed residual |A x - lambda B x| / |B x| is at most
 * rtol |lambda|, or atol, or what the rounding of x leaves. For a lambda that is zero to
 * rounding, the size of A's rows over B's takes the place of |lambda|. */
#ifndef SPARGO_EIGEN_H
#define SPARGO_EIGEN_H

#include "types.h"

typedef struct spargo_eigensolver spargo_eigensolver;

typedef enum {
  SPARGO_EIGEN_LOWEST = 0,  /* in ascending order */
  SPARGO_EIGEN_HIGHEST = 1, /* in descending order */
  SPARGO_EIGEN_NEAREST = 2  /* to a shift, in ascending order; by the direct solver */
} spargo_eigen_target;

/* Collective. A is the solver's system, and a null `mass` stands for B = I. Each solve takes the
 * solver's preconditioner, hints and monitor, and its rtol, atol, max_iterations and guess. */
SPARGO_API spargo_status spargo_eigensolver_create(spargo_solver *solver, spargo_operator *mass,
                                                   spargo_eigensolver **eigensolver);
SPARGO_API spargo_status spargo_eigensolver_destroy(spargo_eigensolver **eigensolver);

/* Collective. The target is at first the lowest. Only SPARGO_EIGEN_NEAREST reads the shift. */
SPARGO_API spargo_status spargo_eigensolver_set_target(spargo_eigensolver *eigensolver,
                                                       spargo_eigen_target target, double shift);
/* Collective. Keeps the eigenvectors B-orthogonal to these independent columns, which are copied.
 * NULL removes them. */
SPARGO_API spargo_status spargo_eigensolver_set_constraints(spargo_eigensolver *eigensolver,
                                                            const spargo_vector *constraints);

/* Collective. Finds a pair for each column of `vectors`, and leaves those B-orthonormal. With
 * guess=given it starts from the columns that are not zero. SPARGO_NOT_CONVERGED leaves the last
 * approximations. */
SPARGO_API spargo_status spargo_eigensolver_solve(spargo_eigensolver *eigensolver,
                                                  spargo_vector *vectors);
/* The first `count` eigenvalues of the last solve. */
SPARGO_API spargo_status spargo_eigensolver_get_values(const spargo_eigensolver *eigensolver,
                                                       int64_t count, double values[]);

/* The results of the last solve. They stay the eigensolver's, and are NULL for a null one. */
SPARGO_API const spargo_report *spargo_eigensolver_report(const spargo_eigensolver *eigensolver);
/* Those of one pair, or NULL if there was no such column. They last until the next solve. */
SPARGO_API const spargo_report *
spargo_eigensolver_pair_report(const spargo_eigensolver *eigensolver, int column);

#endif
