/* The kernels of smoothed aggregation multigrid. Their scalar type is the hierarchy's, but diagonal
 * scalings and near-null-space vectors are always in double precision (`wide`). */
#ifndef SPARGO_COMMON_AMG_KERNELS_H
#define SPARGO_COMMON_AMG_KERNELS_H

#include "common/algebra/kernels.h"

/* Counts sampled rows: all of them, those whose sum is near zero, and from 2 on those that look
 * like rows of a system with that many unknowns a node. Then those with a dominant diagonal, and
 * those whose sum a unit diagonal would bring far nearer to zero. */
enum { SURVEYED_ROWS, BALANCED_ROWS, LARGEST_SURVEYED_BLOCK = 6 };
enum { DOMINANT_ROWS = LARGEST_SURVEYED_BLOCK + 1, RESCALED_ROWS, SURVEY_TALLIES };

struct survey_rows_arguments {
  STEP_FIELDS;
  struct blocks blocks;
  int64_t spacing;
  int64_t *tallies;
};

/* Measures how nonsymmetric the matrix is, in fixed point: each sampled row adds SKEW_UNIT to the
 * first tally, and SKEW_UNIT times the square of its skew to the second. */
enum { SKEW_UNIT = 1 << 20 };

struct sum_skews_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int64_t spacing;
  int64_t *tallies;
};

/* The near-null space, which the next level must represent: `count` adjacent values for each row.
 */
struct near_null_space {
  int count;
  void *values;
};

/* The rigid-body modes of elasticity. With `fields`, each row has its own point and its label is
 * its axis. Without, `axes` consecutive rows share a point. */
struct fill_rigid_modes_arguments {
  STEP_FIELDS;
  int axes;
  const double *coordinates[3];
  double centre[3];
  const int32_t *fields;
  struct near_null_space near_null_space;
};

/* Mixed-precision values from outside a level, which are wide if the caller's matrix is more
 * precise than the hierarchy. */
struct mixed_precision_values {
  void *values;
  bool is_wide;
};

/* Symmetric diagonal scaling: a row's scale s makes s a_ii |s| = 1. If a_ii is zero, s is 1 and
 * `singular` is raised to the count less the row. `ratios`, if given, gets |old s| / |s|. */
struct find_scales_arguments {
  STEP_FIELDS;
  struct csr pattern;
  struct mixed_precision_values source;
  void *scales, *ratios;
  int64_t *singular;
};

/* target = S source |S|. Only a local block has a `diagonal`, which replaces the scaled one. */
struct scale_rows_arguments {
  STEP_FIELDS;
  int lane_bits;
  struct csr target;
  struct mixed_precision_values source;
  const void *row_scales, *column_scales;
  double diagonal;
};

/* Expresses the near-null space, or the constant vector if none is given, in the scaled unknowns. A
 * row with no off-diagonal entry above `least` needs no coarse level, and gets zeros. */
struct weigh_near_null_space_arguments {
  STEP_FIELDS;
  struct csr matrix;
  const void *scales, *given;
  struct near_null_space weighed;
  double least;
};

/* Node i has the rows from i * size - shift. A rank may hold a part of its first and last. */
struct nodes {
  int64_t count;
  int size, shift;
};

/* The prolongator smoother I - omega A_F, whose pattern is the strength graph. The filtered matrix
 * A_F keeps the connections between like components of the nodes that reach `threshold` times the
 * row's strongest. Given a near-null vector, `near_null_vector`, the weak ones are lumped into the
 * diagonal. A row longer than `longest` keeps only its diagonal, or the Galerkin product would fill
 * in.
 *
 * Each row's omega is JACOBI_DAMPING over its own bound of the spectral radius, Gershgorin's or
 * `highest`, and at most 1. So a row that only interpolates its neighbours does so exactly. If
 * `skewed`, omega fades where convection dominates: plain aggregation keeps the upwinding, and
 * smoothing would lose it.
 *
 * Puts each row's length in the result's offsets or, once it has indices, fills the row. */
#define JACOBI_DAMPING 1.5
#define UNSMOOTHED_SKEW 0.9

struct filter_rows_arguments {
  STEP_FIELDS;
  struct csr matrix, result;
  struct nodes nodes;
  struct index_map ghosts;
  const void *near_null_vector;
  double threshold, highest;
  bool skewed;
  int64_t longest;
};

/* Roots are a distance-2 maximal independent set (MIS-2) of the strength graph, found in rounds as
 * in Luby's algorithm. A node's key is a hash while it is undecided, ROOT_KEY once it is a root,
 * and 0 once it cannot be one. */
#define ROOT_KEY UINT32_MAX

struct selection_of_roots {
  struct csr graph;
  struct nodes nodes;
  uint32_t *keys, *nearby; /* the largest key of a node and its neighbours */
};

struct draw_keys_arguments {
  STEP_FIELDS;
  struct selection_of_roots roots;
  struct near_null_space near_null_space;
};

struct spread_keys_arguments {
  STEP_FIELDS;
  struct selection_of_roots roots;
};

struct settle_nodes_arguments {
  STEP_FIELDS;
  struct selection_of_roots roots;
  int64_t *open;
};

/* Marks the roots or, once the marks are scanned, gives every other node the label `none`. */
struct label_roots_arguments {
  STEP_FIELDS;
  const uint32_t *keys;
  int64_t *labels;
  bool scanned;
  int64_t none;
};

/* A node in no aggregate joins that of its most strongly connected neighbour. */
struct join_aggregates_arguments {
  STEP_FIELDS;
  struct csr graph;
  struct nodes nodes;
  const int64_t *labels;
  int64_t *joined, none;
};

/* An aggregate has one part, or one for each component of its nodes. A part has a coarse unknown
 * for each near-null vector. */
struct aggregates {
  int64_t count, rows;
  struct nodes nodes;
  int parts;
  int64_t *labels;           /* of each node; `count` if it is in none */
  int64_t *starts, *members; /* the nodes of each */
};

/* The QR factorisation of the near-null space on each part. This step gives R, which is the coarse
 * near-null space. */
struct factor_aggregates_arguments {
  STEP_FIELDS;
  struct aggregates aggregates;
  struct near_null_space fine, coarse;
};

/* The tentative prolongator: the Q of each part's QR factorisation, which also replaces `fine`.
 * Puts each row's length in its offsets or, once it has indices, fills the row. */
struct fill_tentative_arguments {
  STEP_FIELDS;
  struct aggregates aggregates;
  struct near_null_space fine, coarse;
  struct csr tentative;
};

/* On the first level, a row whose couplings are all below this is an identity or a penalty row. */
#define NEGLIGIBLE_COUPLING 1e-3

/* Marks such rows; or, given `released`, counts the marked rows that are no longer so. */
struct track_isolated_rows_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  uint8_t *marks;
  int64_t *released;
};

/* Scales a vector into a level, inner = factor s outer; or when leaving, outer = factor |s| inner.
 */
struct cross_scaling_arguments {
  STEP_FIELDS;
  struct mixed_precision_values outer;
  void *inner;
  const void *scales;
  double factor;
  bool leaving;
  bool adjoint; /* enters by |s|, and leaves by conj(s) */
  const int *skip;
};

/* The Krylov acceleration of a K-cycle. With corrections c and d to A x = b, `dots` holds c and
 * then d against b, A c and A d. Without a d, result = b - A c; with one, result = c + d. Given
 * dots, each has its Galerkin weight. */
enum { DOTS_OF_A_CORRECTION = 3 };

struct combine_corrections_arguments {
  STEP_FIELDS;
  const void *b, *image, *c, *d;
  const spargo_scalar *dots;
  void *result;
  const int *skip;
};

#define AMG_KERNELS(X)                                                                             \
  X(STEP, survey_rows)                                                                             \
  X(STEP, sum_skews)                                                                               \
  X(STEP, fill_rigid_modes)                                                                        \
  X(STEP, find_scales)                                                                             \
  X(STEP, scale_rows)                                                                              \
  X(STEP, weigh_near_null_space)                                                                   \
  X(STEP, filter_rows)                                                                             \
  X(STEP, draw_keys)                                                                               \
  X(UNTYPED_STEP, spread_keys)                                                                     \
  X(UNTYPED_STEP, settle_nodes)                                                                    \
  X(UNTYPED_STEP, label_roots)                                                                     \
  X(STEP, join_aggregates)                                                                         \
  X(STEP, factor_aggregates)                                                                       \
  X(STEP, fill_tentative)                                                                          \
  X(STEP, track_isolated_rows)                                                                     \
  X(STEP, cross_scaling)                                                                           \
  X(STEP, combine_corrections)

#define MODULE amg
DECLARE_KERNELS(AMG_KERNELS)
#undef MODULE

#endif
