/* The small problems of a basis S = [V W], where V is B-orthonormal and W is new. The first rank
 * solves them and tells the others, whose LAPACK might choose other signs. */
#ifndef SPARGO_BASE_EIGEN_RITZ_H
#define SPARGO_BASE_EIGEN_RITZ_H

#include "base/eigen/pencil.h"

/* Combinations of a block's columns, as the first rank sends them. */
struct combination_of_columns {
  int rows, columns;
  bool is_needed;
  double complex entries[]; /* the Ritz values, and then the coefficients */
};

struct ritz {
  spargo_context *context;
  double epsilon;
  int capacity; /* the most columns of a basis */
  /* For the caller to fill in: S^H B S, S^H A S, and Y^H B W for the constraints Y. */
  struct small b_gram, a_gram, leaks;

  struct combination_of_columns *answer;
  struct small_eigensolver dense;
  double complex *work[2];
  double *values, *scales;
};

/* Local. */
spargo_status ritz_create(struct arena *arena, spargo_type type, int capacity, struct ritz *ritz);

static inline double ritz_value(const struct ritz *ritz, int column) {
  return creal(ritz->answer->entries[column]);
}

static inline struct small ritz_coefficients(const struct ritz *ritz) {
  struct combination_of_columns *answer = ritz->answer;
  return small_over(answer->entries + ritz->capacity, answer->rows, answer->columns);
}

/* The rest are collective, and give their answer by those two. */

/* The combinations that make W, from column `first` on, B-orthonormal. They are needed unless the
 * least eigenvalue of its scaled Gram matrix is above `enough`. Those that are mere rounding are
 * left out if it `drops`, and otherwise magnified, for another pass to judge. */
spargo_status ritz_whiten(struct ritz *ritz, int first, double enough, bool drops);

struct ritz_request {
  struct eigen_target target;
  bool is_inverted; /* a Ritz value v then stands for the eigenvalue pole + 1 / v */
  double pole;
  int width; /* of X, which the basis starts with */
  int active_count;
  const int *active; /* the columns of X that get a direction in P */
};
/* The `width` Ritz pairs nearest to the target, and then the directions P. */
spargo_status ritz_extract(struct ritz *ritz, const struct ritz_request *request);

/* The inverse of `a_gram`, and as the first value its largest eigenvalue in magnitude. */
spargo_status ritz_invert(struct ritz *ritz);

#endif
