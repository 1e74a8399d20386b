/* The steps of smoothed aggregation. Their type is the hierarchy's; scales and candidates are wide.
 */
#ifndef SPARGO_COMMON_AMG_KERNELS_H
#define SPARGO_COMMON_AMG_KERNELS_H

#include "common/algebra/kernels.h"

/* Counts sampled rows: all of them, those whose sum is near zero, and from 2 on those that look
 * like rows of a system with that many unknowns a node. */
enum { SURVEYED_ROWS, BALANCED_ROWS, LARGEST_SURVEYED_BLOCK = 6 };

struct survey_rows_arguments {
  STEP_FIELDS;
  struct blocks blocks;
  int64_t spacing;
  int64_t *tallies;
};

/* Adds the unit for each sampled row, and beside it that times the square of the row's skew. */
enum { SKEW_UNIT = 1 << 20 };

struct sum_skews_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int64_t spacing;
  int64_t *tallies;
};

/* Vectors that the next level must represent, `count` adjacent values for each row. */
struct candidates {
  int count;
  void *values;
};

struct fill_rigid_modes_arguments {
  STEP_FIELDS;
  int axes;
  const double *coordinates[3];
  double centre[3];
  struct candidates modes;
};

/* Values from outside a level, which are wide if the caller's matrix is more precise. */
struct outer {
  void *values;
  bool is_wide;
};

/* A row's scale s makes its diagonal s a |s| = 1. Where there is none it is 1, and `singular` is
 * raised to the count less the row. `ratios`, if given, gets |old s| / |s|. */
struct find_scales_arguments {
  STEP_FIELDS;
  struct csr pattern;
  struct outer source;
  void *scales, *ratios;
  int64_t *singular;
};

/* Gives the target's values. Only a local block has a `diagonal`, which replaces the scaled one. */
struct scale_rows_arguments {
  STEP_FIELDS;
  int lane_bits;
  struct csr target;
  struct outer source;
  const void *row_scales, *column_scales;
  double diagonal;
};

/* Takes candidates, or ones if none are given, to the scaled unknowns. A row with no coupling above
 * `least` needs no coarse level, and gets zeros. */
struct weigh_candidates_arguments {
  STEP_FIELDS;
  struct csr matrix;
  const void *scales, *given;
  struct candidates weighed;
  double least;
};

/* Node i has the rows from i * size - shift. A rank may hold a part of its first and last. */
struct nodes {
  int64_t count;
  int size, shift;
};

/* Gives I - omega A, with only those couplings within one component of the nodes that reach
 * `threshold` times the row's strongest. With a candidate, the diagonal makes up for the weak ones.
 * A row longer than `longest` keeps its diagonal alone, or the products would fill in.
 *
 * Each row's omega is the damping over its own bound of the spectrum, Gershgorin's or `highest`,
 * and at most 1. So a row that only follows its neighbours does so exactly. If `skewed`, omega
 * fades where convection dominates: plain aggregation keeps the upwinding, and smoothing would lose
 * it.
 *
 * Puts each row's length in the result's offsets or, once it has indices, fills the row. */
#define JACOBI_DAMPING 1.5
#define UNSMOOTHED_SKEW 0.9

struct filter_rows_arguments {
  STEP_FIELDS;
  struct csr matrix, result;
  struct nodes nodes;
  struct index_map ghosts;
  const void *candidate;
  double threshold, highest;
  bool skewed;
  int64_t longest;
};

/* Roots are a maximal set of nodes that lie over two strong couplings apart. A node's key is 0 once
 * it cannot be one, and random while that is open. */
#define ROOT_KEY UINT32_MAX

struct selection_of_roots {
  struct csr graph;
  struct nodes nodes;
  uint32_t *keys, *nearby; /* the largest key of a node and its neighbours */
};

struct draw_keys_arguments {
  STEP_FIELDS;
  struct selection_of_roots roots;
  struct candidates candidates;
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

/* A node with no label takes that of its strongest neighbour with one. */
struct join_aggregates_arguments {
  STEP_FIELDS;
  struct csr graph;
  struct nodes nodes;
  const int64_t *labels;
  int64_t *joined, none;
};

/* An aggregate has one part, or one for each component of its nodes. A part has a coarse unknown
 * for each candidate. */
struct aggregates {
  int64_t count, rows;
  struct nodes nodes;
  int parts;
  int64_t *labels;           /* of each node; `count` if it is in none */
  int64_t *starts, *members; /* the nodes of each */
};

/* Each part's candidates are Q R. This step gives R, as the coarse candidates. */
struct factor_aggregates_arguments {
  STEP_FIELDS;
  struct aggregates aggregates;
  struct candidates fine, coarse;
};

/* And this gives Q, which also replaces the fine candidates. It has the phases of filter_rows. */
struct fill_tentative_arguments {
  STEP_FIELDS;
  struct aggregates aggregates;
  struct candidates fine, coarse;
  struct csr tentative;
};

/* inner = factor s outer; or when leaving, outer = factor |s| inner. */
struct cross_scaling_arguments {
  STEP_FIELDS;
  struct outer outer;
  void *inner;
  const void *scales;
  double factor;
  bool leaving;
  const int *skip;
};

/* With corrections c and d to A x = b, `dots` holds c and then d against b, A c and A d. Without a
 * d, result = b - A c; with one, result = c + d. Given dots, each has its Galerkin weight. */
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
  X(STEP, weigh_candidates)                                                                        \
  X(STEP, filter_rows)                                                                             \
  X(STEP, draw_keys)                                                                               \
  X(UNTYPED_STEP, spread_keys)                                                                     \
  X(UNTYPED_STEP, settle_nodes)                                                                    \
  X(UNTYPED_STEP, label_roots)                                                                     \
  X(STEP, join_aggregates)                                                                         \
  X(STEP, factor_aggregates)                                                                       \
  X(STEP, fill_tentative)                                                                          \
  X(STEP, cross_scaling)                                                                           \
  X(STEP, combine_corrections)

#define MODULE amg
DECLARE_KERNELS(AMG_KERNELS)
#undef MODULE

#endif
