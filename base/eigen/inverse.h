/* An approximate inverse of A - s B, and the choice of its pole s.
 *
 * For an end of the spectrum it is a preconditioner, which must be definite, so the pole lies
 * just beyond that end. For eigenvalues near a shift it is the direct solver, and the pole is that
 * shift, unless an eigenvalue lies too near. */
#ifndef SPARGO_BASE_EIGEN_INVERSE_H
#define SPARGO_BASE_EIGEN_INVERSE_H

#include "base/eigen/pencil.h"

struct shifted_inverse {
  const struct pencil *pencil;
  struct eigen_target target;
  spargo_solver *given;
  /* The given one or one of ours. While it is null, the pole is infinite, and B's diagonal serves.
   */
  spargo_solver *solver;
  double pole;
  bool is_interrupted; /* the monitor ended a set-up, which leaves no solver */
  int moves;           /* of the pole, away from a shift */
  double checked_end;  /* the extreme Ritz value at the last checkpoint */
};

/* All but the first are collective. */
void inverse_release(struct shifted_inverse *inverse);
/* Takes the first three members as given. */
spargo_status inverse_set_up(struct shifted_inverse *inverse, struct tall work);

/* For an end of the spectrum: follows the block's Ritz values, of which the first `locked` have
 * passed. */
spargo_status inverse_follow_end(struct shifted_inverse *inverse, const double *values, int count,
                                 int locked);
/* For a shift: moves the pole if the inverse's largest eigenvalue would drown its least wanted. */
spargo_status inverse_keep_clear(struct shifted_inverse *inverse, double largest, double least,
                                 bool *has_moved);
/* For eigenvalues below their floor, which the usual distance of the pole cannot tell apart: brings
 * it as near to the shift, or else to zero, as rounding allows. */
spargo_status inverse_come_close(struct shifted_inverse *inverse);

spargo_status inverse_apply(const struct shifted_inverse *inverse, struct tall x, struct tall y);
/* For a shift: x = (A - s B) y */
spargo_status inverse_undo(const struct shifted_inverse *inverse, struct tall y, struct tall x);

#endif
