/* LSMR (Fong and Saunders, "LSMR: an iterative algorithm for sparse least-squares problems", 2011),
 * for the least |B y - c|, where B = [A; damping I] S and S scales the columns. It is MINRES on the
 * normal equations, by Golub-Kahan bidiagonalisation. Its scalars are on the host. */
#ifndef SPARGO_BASE_KRYLOV_LSMR_H
#define SPARGO_BASE_KRYLOV_LSMR_H

#include "base/operator/operator.h"

struct scaled_system {
  spargo_operator *op; /* prepared, with its adjoint */
  double damping;
  void *scales; /* null for none */
  bool adjoint; /* B is S A^H instead, with no damping */
};

/* The two parts of a vector over B's rows. The second is null with no damping. */
struct stacked {
  void *upper, *lower;
};

/* Estimates, from the recurrences. The last two are lower bounds on the 2-norms of B and of its
 * pseudoinverse. */
struct lsmr_progress {
  double residual, normal_residual, norm, gain;
};

/* Collective. Returns whether to stop after the iteration. */
typedef spargo_status lsmr_judge(void *user, struct lsmr_progress progress, bool *stops);

/* Collective. v = B^H u + factor v, through `spare`, a vector over B's columns. */
spargo_status scaled_system_apply_adjoint(const struct scaled_system *system, struct stacked u,
                                          double factor, void *v, void *spare);

/* Collective. Starts from y = 0, and uses c up. Also stops where the Krylov space ends. */
spargo_status lsmr(const struct scaled_system *system, struct stacked c, void *y, lsmr_judge judge,
                   void *user);

#endif
