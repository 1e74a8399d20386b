/* Where ranks pool, the caller's solver builds nothing itself. It stands for an inner solver on the
 * pools' leaders, which has copies of its matrices, hints and settings. */
#ifndef SPARGO_BASE_SOLVER_POOLING_H
#define SPARGO_BASE_SOLVER_POOLING_H

#include "base/algebra/pooled.h"
#include "base/solver/solver.h"

struct pooling {
  struct object object;
  spargo_layout *layout; /* these two are null but on a leader */
  spargo_solver *inner;
  struct pooled_matrix *system, *given;
  /* Those of the caller's solver that the inner one has. */
  const struct hints *hints;
  const struct null_space *null_space;
  double seconds;  /* that the copies for the last set-up took */
  int64_t version; /* of the inner preconditioner, as last seen */

  /* For reports. */
  struct part_summary *parts;
  int part_count;
  spargo_matrix *levels; /* which have nothing but their reports */
};

/* A function of the caller's needs every rank, and a Schur complement's rows follow the ranks. */
static inline bool solver_pools(const spargo_solver *solver) {
  const struct pool *pool = context_of(solver)->pool;
  return pool && solver->system->matrix && !solver->is_least_squares &&
         !solver->given_preconditioner &&
         (pool->is_in_order || !solver->hints || !solver->hints->schur_complement);
}

/* All of these are collective, and those that take a solver are for one that pools. */

/* Brings the copies up to date, and has the leaders make that call, which may set up. */
spargo_status pooled_set_up(spargo_solver *solver, spargo_status (*call)(spargo_solver *inner));
/* `solver->columns` has room for b's. */
spargo_status pooled_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                           bool has_guess, bool adjoint);
/* Applies the inner solver's counterpart of one of the solver's operators. */
spargo_status pooled_apply(spargo_solver *solver, const spargo_operator *op,
                           const struct request *request);

/* pooled_hints.c */
spargo_status pooled_send_hints(const spargo_solver *solver);
spargo_status pooled_send_null_space(const spargo_solver *solver);

/* pooled_report.c */
/* Gives every rank the inner solver's reports. */
spargo_status pooled_share_reports(spargo_solver *solver);
spargo_status pooled_copy_level(const spargo_solver *solver, int level, spargo_level_matrix which,
                                spargo_matrix **copy);

#endif
