/* The search space S = [X P W] of LOBPCG with its images, and the Rayleigh-Ritz step on it. X holds
 * the Ritz vectors, P their last steps, and W the new directions.
 *
 * Under shift and invert, C = (A - s B)^-1 B takes the place of A. It is self-adjoint in B's inner
 * product, and has the eigenvalues 1 / (lambda - s). */
#ifndef SPARGO_BASE_EIGEN_SEARCH_H
#define SPARGO_BASE_EIGEN_SEARCH_H

#include "base/eigen/inverse.h"
#include "base/eigen/ritz.h"

struct search {
  struct tall_space space;
  struct pencil pencil;
  struct shifted_inverse inverse;
  struct ritz ritz;
  bool is_inverted, refines; /* the second adds a step of iterative refinement to C */

  int width, size;       /* the columns of X, and of [X P] */
  int64_t dimensions;    /* that the constraints leave */
  double *values;        /* of X */
  struct tall s, as, bs; /* with no B, the last is the first */
  struct tall spare;     /* any call here may overwrite it */

  /* The B-orthonormal constraints Y, B Y, and under shift and invert the directions along which the
   * inverse is projected on their complement. */
  struct tall y, by, obliques;
  double largest_on_constraints; /* the norm of Y^H B C Y */

  bool normalizes; /* W has come out of the range in which its squares are safe */
  double *norms;
};

/* All but the first are collective. */
void search_release(struct search *search);
/* For an X of up to `width` columns. Examines the pencil, and sets the inverse up. */
spargo_status search_create(struct arena *arena, spargo_eigensolver *eigensolver, int width,
                            struct search *search);
/* Under shift and invert, after each move of the pole. */
spargo_status search_constrain_inverse(struct search *search);

/* Makes X afresh, with new images, from the first `given` columns of S. Random vectors make up for
 * those that are missing, zero or dependent. */
spargo_status search_start(struct search *search, int given, int width);

/* The most columns that W can have. */
static inline int search_room(const struct search *search) {
  return (int)MINIMUM(search->dimensions - search->size, search->width);
}

/* One iteration, for a W that follows P in S, and has a column for each active one of X. */
spargo_status search_advance(struct search *search, int count, const int *active);

#endif
