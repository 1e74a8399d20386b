/* The kernels of preconditioners: incomplete factorisation, triangular solves, colouring and
 * approximate inverses. */
#ifndef SPARGO_COMMON_PRECOND_KERNELS_H
#define SPARGO_COMMON_PRECOND_KERNELS_H

#include "common/csr.h"
#include "common/kernels.h"

#include <float.h>

/* In this file a null map of indices is the identity. */

/* Level scheduling. A row's level is one more than the highest among the rows that it depends on,
 * so the rows of one level are independent. */
struct schedule {
  bool upper;
  int64_t levels;
  int64_t *starts;            /* of each level's positions, and the end */
  int32_t *order, *positions; /* the row at each position, and the reverse */
};

enum elimination {
  NO_ELIMINATION,
  DIVIDE_BY_PIVOTS, /* and update nothing, which gives the factors of Gauss-Seidel */
  ELIMINATE         /* within the pattern */
};

/* Computes the levels, and may factorise by ILU(0) on the way. Visits each row after those that it
 * depends on: in the schedule's order if there is one yet, and else in the order of substitution.
 */
struct walk_rows_arguments {
  STEP_FIELDS;
  struct csr matrix;
  struct schedule schedule;
  enum elimination elimination;
  int32_t *levels;    /* count + 1 zeros, which become each row's level, from 1 */
  int64_t *deepest;   /* may be null */
  int64_t *sign_lost; /* may be null; set if elimination takes a pivot to zero or past it */
};

/* A triangular factor, permuted into its schedule's order, in which it is lower triangular. */
struct triangle {
  struct csr matrix; /* without the diagonal; a row's indices are in no order */
  void *inverse;     /* of the diagonal; null for ones */
  int64_t levels;
  const int64_t *starts;
  int32_t *sources, *targets; /* where in b and in x each position lies */
  void *work;                 /* rows + 1 values */
};

/* The sparse triangular solve T x = b. x may be b, if the sources are the targets. */
struct solve_triangle_arguments {
  spargo_type type;
  struct triangle triangle;
  const void *b;
  void *x;
  const int *skip;
};

struct invert_order_arguments {
  STEP_FIELDS;
  const int64_t *sorted;
  int32_t *order, *positions;
};

/* target(i, j) = source(order[i], order[j]), with the diagonal multiplied by 1 + shift. */
struct start_factors_arguments {
  STEP_FIELDS;
  struct csr source, target;
  const int32_t *order;
  double shift;
};

/* A matrix's triangle, and what goes with each of its rows. */
struct triangle_source {
  struct csr matrix;
  struct schedule schedule;
  const void *inverse;
  bool conjugate_inverse;
  const int32_t *sources, *targets;
};

/* Until the triangle has indices, this leaves each row's length in its offsets. */
struct pack_triangle_arguments {
  STEP_FIELDS;
  struct triangle_source source;
  struct triangle triangle;
};

/* One round of Jones-Plassmann colouring: a row whose hash exceeds those of its uncoloured
 * neighbours takes the first colour that no neighbour has. Colours count from 1. */
struct colour_rows_arguments {
  STEP_FIELDS;
  struct csr matrix;
  const int64_t *before;
  int64_t *after, *tallies; /* whether any row is left, and the highest colour of this round */
};

enum { WHOLE_INFLOW = 1024 };

/* An entry's inflow is by how much it exceeds its mirror in size, as a share of the row's
 * couplings. Shares are whole numbers, so that their sums are exact in any order. */
struct weigh_inflows_arguments {
  STEP_FIELDS;
  struct csr matrix;
  float *inflows;
  int32_t *awaited; /* each row's sum */
};

/* Gives `level` to each row that has none yet and awaits at most `tolerance`, and appends it to
 * `next`. With a `front`, only the rows that those feed are looked at, and await that much less. */
struct advance_front_arguments {
  STEP_FIELDS;
  struct csr outflows; /* the inflows, transposed */
  int32_t *awaited, tolerance;
  int64_t *levels, level;
  const int32_t *front;
  int32_t *next;
  int64_t *appended;
};

/* The pattern of an approximate inverse: the row's diagonal block for block Jacobi, or for FSAI the
 * diagonal and the largest entries left of it. Until the pattern has indices, this leaves each
 * row's length in its offsets. */
struct choose_neighbours_arguments {
  TEAM_FIELDS;
  struct csr matrix, pattern;
  int64_t width;
  bool blocks;
};

/* With J the pattern of row i of `inverse`, that row becomes row i of the inverse of A(J, J); or
 * with `adjoint` that of its conjugate transpose, scaled to a unit diagonal. Given `unit`, the
 * scaled rows go there, and `inverse` gets them unscaled. */
enum { NARROW_ROW = 5 }; /* needs no room */

struct invert_rows_arguments {
  STEP_FIELDS;
  struct csr matrix, inverse;
  void *unit;
  int64_t first, width;
  bool adjoint;
  void *room;        /* width (width + 1) wide numbers for each index */
  int64_t *singular; /* raised to the rows less the first that is */
};

#define PRECOND_KERNELS(X)                                                                         \
  X(UNTYPED_STEP, invert_order)                                                                    \
  X(STEP, start_factors)                                                                           \
  X(STEP, pack_triangle)                                                                           \
  X(UNTYPED_STEP, colour_rows)                                                                     \
  X(STEP, weigh_inflows)                                                                           \
  X(UNTYPED_STEP, advance_front)                                                                   \
  X(TEAM_STEP, choose_neighbours)                                                                  \
  X(STEP, invert_rows)                                                                             \
  X(NATIVE, walk_rows)                                                                             \
  X(NATIVE, solve_triangle)

#define MODULE precond
DECLARE_KERNELS(PRECOND_KERNELS)
#undef MODULE

#endif
