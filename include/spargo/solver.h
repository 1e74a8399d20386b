/* A solver is a method, an operator and a preconditioner.
 *
 * Converged means that the true residual passes, |b - A x| <= max(rtol |b|, atol), and that the
 * row-scaled residual and an estimate of the error pass too. With rtol=auto, a residual that is
 * only the rounding of x also passes. Otherwise a solve returns SPARGO_NOT_CONVERGED and leaves the
 * best x that it has seen. */
#ifndef SPARGO_SOLVER_H
#define SPARGO_SOLVER_H

#include "types.h"

/* Hears of the start, as iteration 0, and then of each iteration, with the method's own estimate of
 * |b - A x| / |b|. Columns that are solved together take turns. A nonzero return on any rank ends
 * the solve of all columns as "interrupted", once the few iterations that are under way are done.
 * It must not use the solver, or change its matrices. */
typedef int (*spargo_monitor_function)(void *user, int column, int64_t iteration, double residual);

typedef enum {
  SPARGO_LEVEL_MATRIX = 0,
  SPARGO_PROLONGATOR = 1, /* from the next level to this one */
  SPARGO_RESTRICTOR = 2
} spargo_level_matrix;

/* Collective. */
SPARGO_API spargo_status spargo_solver_create(spargo_operator *op, const char *settings,
                                              spargo_solver **solver);
/* Collective. A solver whose solves find the least |A x - b|^2 + damping^2 |x|^2, for an operator
 * of any shape and rank that has an adjoint. Of several such x, it takes the nearest to the start.
 * It has a report of its own, and takes no hints. */
SPARGO_API spargo_status spargo_solver_create_least_squares(spargo_operator *op, double damping,
                                                            const char *settings,
                                                            spargo_solver **solver);
SPARGO_API spargo_status spargo_solver_destroy(spargo_solver **solver);

/* Collective. Changes settings, or on an error none. The next solve rebuilds only the parts
 * that read a setting which has changed. */
SPARGO_API spargo_status spargo_solver_configure(spargo_solver *solver, const char *settings);

/* Collective. Builds the `precond` setting's preconditioner from another matrix than the system's.
 * NULL goes back to the system's. */
SPARGO_API spargo_status spargo_solver_set_preconditioner_matrix(spargo_solver *solver,
                                                                 spargo_matrix *matrix);
/* Collective. Uses a linear operator that approximates the inverse, in place of the `precond`
 * setting. NULL goes back to the setting. */
SPARGO_API spargo_status spargo_solver_set_preconditioner(spargo_solver *solver,
                                                          spargo_operator *preconditioner);

/* Collective. Declares a singular system. The columns of `right` span its null space, and those of
 * `left` that of its conjugate transpose; a null `left` says that they are the same. Both are
 * copied, and checked at the next solve. A solve then adds no null vector to x, and the
 * `inconsistent` setting says what becomes of a b that no x can match. A null `right` takes the
 * declaration back. */
SPARGO_API spargo_status spargo_solver_set_null_space(spargo_solver *solver,
                                                      const spargo_vector *right,
                                                      const spargo_vector *left);

/* Collective. Gives precond=amg the vectors that A nearly maps to zero, in place of a constant for
 * each unknown of a node. Up to 32 columns are copied. NULL goes back to the constants. */
SPARGO_API spargo_status spargo_solver_set_near_null_space(spargo_solver *solver,
                                                           const spargo_vector *vectors);
/* Collective. The same with the rigid-body modes of elasticity. `coordinates` is real, with a row
 * for each of the rank's nodes and 2 or 3 columns. Each node has that many consecutive unknowns.
 * Or it has a row for each unknown, whose field, given before or after, is then its axis; one
 * more field may be a pressure. With a gradient, it has a row for each node of the edges. NULL
 * removes them. */
SPARGO_API spargo_status spargo_solver_set_coordinates(spargo_solver *solver,
                                                       const spargo_vector *coordinates);
/* Collective. Says which field each unknown belongs to, such as a component of a displacement, or
 * the pressure. `fields` is one real column over the system's rows, and is copied. Its labels are
 * whole numbers from 0 to at most 31, with none left out. NULL removes them. */
SPARGO_API spargo_status spargo_solver_set_fields(spargo_solver *solver,
                                                  const spargo_vector *fields);
/* Collective. For precond=maxwell: the discrete gradient of lowest-order edge elements. It has a
 * row for each edge and a column for each node, with -1 at the edge's start and 1 at its end. It is
 * copied. Then give the coordinates of the nodes whose columns the rank owns. NULL removes both. */
SPARGO_API spargo_status spargo_solver_set_gradient(spargo_solver *solver,
                                                    const spargo_matrix *gradient);
/* Collective. For precond=schur: a matrix that is like a multiple of the Schur complement, such as
 * the pressure mass matrix. Its rows and columns are the system's constraints, in the order in
 * which one rank after another holds them. It is copied. NULL removes it. */
SPARGO_API spargo_status spargo_solver_set_schur_complement(spargo_solver *solver,
                                                            const spargo_matrix *matrix);

/* Each rank may have its own, or none, which is NULL. */
SPARGO_API spargo_status spargo_solver_set_monitor(spargo_solver *solver,
                                                   spargo_monitor_function function, void *user);

/* Collective. Sets up whatever is missing or out of date. Optional, since a solve does so too.
 * With reuse=keep, this is how to have the preconditioner rebuilt for new values. */
SPARGO_API spargo_status spargo_solver_set_up(spargo_solver *solver);
/* Collective. Sets everything up anew from the present values, whatever the `reuse` setting is. */
SPARGO_API spargo_status spargo_solver_rebuild(spargo_solver *solver);

/* Collective. Solves for each column; the report describes the worst. x is read only with
 * guess=given, and must not overlap b. With method=none, x is the preconditioner times b: the
 * work is only queued, nothing is tested, and the call succeeds. */
SPARGO_API spargo_status spargo_solver_solve(spargo_solver *solver, const spargo_vector *b,
                                             spargo_vector *x);
/* Collective. The same for A^T x = b or A^H x = b, on the same set-up. Unless A is Hermitian, the
 * first such solve stores the transposes of A and of what its preconditioner multiplies by. */
SPARGO_API spargo_status spargo_solver_solve_transposed(spargo_solver *solver,
                                                        spargo_transpose transpose,
                                                        const spargo_vector *b, spargo_vector *x);

/* The solver as an operator. It stays the solver's, and is NULL for a null solver. Applying it
 * solves from zero, and fails as a solve does, unless it serves as a preconditioner. */
SPARGO_API spargo_operator *spargo_solver_operator(spargo_solver *solver);
/* The solver's preconditioner alone, which also has an adjoint. It stays the solver's. Applying it
 * sets up whatever is missing or out of date. */
SPARGO_API spargo_operator *spargo_solver_preconditioner(spargo_solver *solver);
/* The solver's results and its settings. They stay the solver's, and are NULL for a null solver. */
SPARGO_API const spargo_report *spargo_solver_report(const spargo_solver *solver);
SPARGO_API const spargo_report *spargo_solver_settings(const spargo_solver *solver);
/* How one column of the last solve ended, or NULL if it had no such column. It lasts until the next
 * solve. */
SPARGO_API const spargo_report *spargo_solver_column_report(const spargo_solver *solver,
                                                            int column);
/* One part of a solver that is set up, or NULL past the last. Index 0 is the method. Then come the
 * preconditioner and its parts, each before its own. It lasts until the next call that configures,
 * sets up or solves. */
SPARGO_API const spargo_report *spargo_solver_part_report(const spargo_solver *solver, int index);
/* The report of the matrix on one level of amg, from 0, or NULL if there is no such level. It lasts
 * until the next call that configures, sets up or solves. */
SPARGO_API const spargo_report *spargo_solver_level_report(const spargo_solver *solver, int level);
/* Collective. A copy of one matrix of a level of amg, in the levels' precision. Each level's matrix
 * is R A P of the level before, scaled on both sides to a unit diagonal. */
SPARGO_API spargo_status spargo_solver_copy_level(const spargo_solver *solver, int level,
                                                  spargo_level_matrix which, spargo_matrix **copy);

#endif
