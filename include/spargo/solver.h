/* A solver is a method, an operator and a preconditioner.
 *
 * Converged means that the true residual passes, |b - A x| <= max(rtol |b|, atol), and that the
 * same ratio with each row divided by its largest entry is at most sqrt(rtol). Otherwise a solve
 * returns SPARGO_NOT_CONVERGED and leaves a finite x. */
#ifndef SPARGO_SOLVER_H
#define SPARGO_SOLVER_H

#include "types.h"

/* Hears of each iteration, with the method's own estimate of |b - A x| / |b|. A nonzero return on
 * any rank ends the solve as "interrupted". */
typedef int (*spargo_monitor_function)(void *user, int column, int64_t iteration, double residual);

/* Collective. */
SPARGO_API spargo_status spargo_solver_create(spargo_operator *op, const char *settings,
                                              spargo_solver **solver);
SPARGO_API spargo_status spargo_solver_destroy(spargo_solver **solver);

/* Collective. Changes settings, or on an error none. New tolerances need no new set-up. */
SPARGO_API spargo_status spargo_solver_configure(spargo_solver *solver, const char *settings);

/* Collective. Builds the `precond` setting's preconditioner from another matrix than the system's.
 * NULL goes back to the system's. */
SPARGO_API spargo_status spargo_solver_set_preconditioner_matrix(spargo_solver *solver,
                                                                 spargo_matrix *matrix);
/* Collective. Uses a linear operator that approximates the inverse, in place of the `precond`
 * setting. NULL goes back to the setting. */
SPARGO_API spargo_status spargo_solver_set_preconditioner(spargo_solver *solver,
                                                          spargo_operator *preconditioner);

/* Collective. Sets up afresh. Optional: a solve sets up whatever is missing or out of date. */
SPARGO_API spargo_status spargo_solver_set_up(spargo_solver *solver);

/* Collective. Solves for each column; the report describes the worst. x is read only with
 * guess=given, and must not overlap b. */
SPARGO_API spargo_status spargo_solver_solve(spargo_solver *solver, const spargo_vector *b,
                                             spargo_vector *x);

/* These stay the solver's: do not destroy them. They return NULL for a null solver. Applying the
 * operator solves from zero, and accepts an answer that has not converged. */
SPARGO_API spargo_operator *spargo_solver_operator(spargo_solver *solver);
SPARGO_API const spargo_report *spargo_solver_report(const spargo_solver *solver);
SPARGO_API const spargo_report *spargo_solver_settings(const spargo_solver *solver);

#endif
