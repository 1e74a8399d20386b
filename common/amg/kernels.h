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
  TEAM_FIELDS;
  struct blocks blocks;
  int64_t spacing;
  int64_t *tallies;
};

/* Sums over sampled rows of a level, in fixed point: ones, the squares of their skews, and their
 * couplings of the wrong sign, up to 1 a row. */
enum { SAMPLED_WEIGHT, SQUARED_SKEWS, WRONG_SIGNS, LEVEL_TALLIES, TALLY_UNIT = 1 << 20 };

struct survey_level_arguments {
  TEAM_FIELDS;
  struct csr matrix;
  bool is_hermitian; /* and so has no skew */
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
 * `singular` is raised to the count less the row. `ratios`, if given, gets |old s| / |s|. Given a
 * `most_weight`, a diagonal that the rest of its row outweighs by more counts as that much larger.
 */
struct find_scales_arguments {
  STEP_FIELDS;
  struct csr pattern, remote; /* the second has its values, if there is a `most_weight` */
  struct mixed_precision_values source;
  void *scales, *ratios;
  double most_weight;
  int64_t *singular;
};

/* target = S source |S|. Only a local block has a `diagonal`, which replaces the scaled one. */
struct scale_rows_arguments {
  TEAM_FIELDS;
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
 * `highest`, and at most 1. So a row that only interpolates its neighbours does so exactly.
 *
 * Puts each row's length in the result's offsets or, once it has indices, fills the row. */
#define JACOBI_DAMPING 1.5

struct filter_rows_arguments {
  TEAM_FIELDS;
  struct csr matrix, result;
  struct nodes nodes;
  struct index_map ghosts;
  const void *near_null_vector;
  const int32_t *fields; /* each column's component, where the nodes do not give it */
  double threshold, highest;
  double lower_threshold; /* if not 0: that of rows whose weak couplings have both signs */
  bool keeps_all;         /* even zeros, so that dense blocks stay whole */
  int64_t longest;
  double *least; /* the strength that each row's connections must exceed, from the first pass */
};

/* Roots are a distance-2 maximal independent set (MIS-2) of the strength graph, found in rounds as
 * in Luby's algorithm. A node's key is a hash while it is undecided, ROOT_KEY once it is a root,
 * and 0 once it cannot be one. */
#define ROOT_KEY UINT32_MAX

struct selection_of_roots {
  struct csr graph;
  struct nodes nodes;
  uint32_t *keys, *nearby;  /* the largest key of a node and its neighbours */
  const int64_t *of_ghosts; /* whichever of those two a step reads */
};

/* Gives each row its node's key or, if there are none, its label. */
struct copy_to_rows_arguments {
  STEP_FIELDS;
  struct nodes nodes;
  const uint32_t *keys;
  const int64_t *labels;
  int64_t *of_rows;
};

struct draw_keys_arguments {
  STEP_FIELDS;
  struct selection_of_roots roots;
  struct near_null_space near_null_space;
  struct index_map rows;
};

struct spread_keys_arguments {
  TEAM_FIELDS;
  struct selection_of_roots roots;
};

struct settle_nodes_arguments {
  TEAM_FIELDS;
  struct selection_of_roots roots;
  int64_t *open;
};

/* Marks the roots or, once the marks are scanned, labels them from `first`, and every other
 * node `none`. */
struct label_roots_arguments {
  STEP_FIELDS;
  const uint32_t *keys;
  int64_t *labels;
  bool scanned;
  int64_t first, none;
};

/* A node in no aggregate joins that of its most strongly connected neighbour. */
struct join_aggregates_arguments {
  TEAM_FIELDS;
  struct csr graph;
  struct nodes nodes;
  const int64_t *labels, *of_ghosts;
  int64_t *joined, none;
};

/* An aggregate has one part, or one for each component of its nodes. A part has a coarse unknown
 * for each near-null vector. */
struct aggregates {
  int64_t owned, count; /* with those of other ranks that have members here, which come last */
  int64_t rows;
  struct nodes nodes;
  int parts;
  int64_t *labels;           /* of each node; `count` if it is in none */
  int64_t *starts, *members; /* the nodes of each */
};

/* The QR factorisation of the near-null space on each part. These two steps give its Gram matrix
 * over the rank's rows, and turn that into R, which is the coarse near-null space. */
struct sum_grams_arguments {
  TEAM_FIELDS;
  struct aggregates aggregates;
  struct near_null_space fine, coarse;
};

struct factor_grams_arguments {
  STEP_FIELDS;
  struct near_null_space coarse;
};

/* The tentative prolongator: the Q of each part's QR factorisation, which also replaces `fine`.
 * Puts each row's length in its offsets or, once it has indices, fills the row. */
struct fill_tentative_arguments {
  STEP_FIELDS;
  struct aggregates aggregates;
  struct near_null_space fine, coarse;
  struct csr tentative;
};

/* The unknowns of a node are twins: neighbours with the same pattern. Both arrays go on with the
 * ghosts'. */
struct twins {
  struct csr matrix;
  struct frame frame;
  int64_t *hashes; /* of each row's pattern */
  int32_t *fields;
  int node_size;
};

enum { NO_FIELD = -1 };

struct hash_patterns_arguments {
  STEP_FIELDS;
  struct twins twins;
};

/* Counts the sampled rows, and from 2 on those that are in a node of that size. */
struct count_twins_arguments {
  STEP_FIELDS;
  struct twins twins;
  int64_t spacing, *tallies;
};

/* A row's field is its place among its twins, or NO_FIELD in a node of another size. */
struct rank_twins_arguments {
  STEP_FIELDS;
  struct twins twins;
};

/* Copies the fields. A row that has none takes the one that pulls on it most. */
struct complete_fields_arguments {
  STEP_FIELDS;
  struct twins twins;
  int32_t *completed;
};

/* Each aggregate's field is that of its members. */
struct label_aggregates_arguments {
  STEP_FIELDS;
  struct aggregates aggregates;
  const int32_t *fine;
  int32_t *coarse;
};

/* P -= step (G - Y B^H), where G holds A P on P's pattern, B is the coarse near-null space with
 * its ghosts, and each row of Y keeps that row of P B as it is. The arrays are of the local block,
 * and then of the remote one. */
enum { MOST_CONSTRAINTS = 6 };

struct lower_energy_arguments {
  STEP_FIELDS;
  struct csr prolongator[2];
  const void *gradient[2];
  struct near_null_space coarse;
  double step;
};
#define lower_scalar_energy_arguments lower_energy_arguments /* for one near-null vector */

/* A rank's rows, as nodes of a finite-element mesh. */
struct mesh {
  struct csr matrix;
  int64_t nodes;
  int node_size;
};

/* Counts the sampled nodes that have neighbours and no ghosts, and those of them that exactly two
 * others cover. */
struct count_midpoints_arguments {
  TEAM_FIELDS;
  struct mesh mesh;
  int64_t spacing, *tallies;
};

enum { NO_END = -1 };

struct edge_ends {
  struct mesh mesh;
  struct near_null_space weighed;
  uint64_t *summaries; /* a Bloom filter of each node's neighbours */
  uint8_t *is_covered;
  int32_t *ends;    /* two for each node, but for fixed ones; a vertex has only itself */
  int64_t *numbers; /* 1 for each vertex, and once scanned, its place on the next level */
};

struct summarize_neighbours_arguments {
  STEP_FIELDS;
  struct edge_ends ends;
};

struct mark_covered_arguments {
  TEAM_FIELDS;
  struct edge_ends ends;
};

struct find_ends_arguments {
  TEAM_FIELDS;
  struct edge_ends ends;
  struct near_null_space given;
};

/* Puts each row's length in the prolongator's offsets or, once it has indices, fills the row and
 * the vertices' `coarse` near-null space. */
struct fill_interpolation_arguments {
  STEP_FIELDS;
  struct edge_ends ends;
  const void *scales;
  struct csr prolongator;
  struct near_null_space coarse;
};

/* On the first level, a row whose couplings are all below this is an identity or a penalty row. */
#define NEGLIGIBLE_COUPLING 1e-3

/* One that falls from above the first of these to below the second may have sealed a region off. */
#define FIRM_COUPLING 0.02
#define FADED_COUPLING 0.004

/* Marks such rows, and the firm couplings among each row's first entries. Or, given `changes`,
 * raises its first if a marked row is no longer so, and its second if a coupling has faded. */
struct track_couplings_arguments {
  STEP_FIELDS;
  struct csr local, remote;
  uint64_t *marks;
  int64_t *changes;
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
  int columns;
  int64_t outer_stride, inner_stride;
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
  X(TEAM_STEP, survey_rows)                                                                        \
  X(TEAM_STEP, survey_level)                                                                       \
  X(STEP, fill_rigid_modes)                                                                        \
  X(STEP, find_scales)                                                                             \
  X(TEAM_STEP, scale_rows)                                                                         \
  X(STEP, weigh_near_null_space)                                                                   \
  X(TEAM_STEP, filter_rows)                                                                        \
  X(STEP, draw_keys)                                                                               \
  X(UNTYPED_TEAM_STEP, spread_keys)                                                                \
  X(UNTYPED_TEAM_STEP, settle_nodes)                                                               \
  X(UNTYPED_STEP, label_roots)                                                                     \
  X(TEAM_STEP, join_aggregates)                                                                    \
  X(TEAM_STEP, sum_grams)                                                                          \
  X(STEP, factor_grams)                                                                            \
  X(UNTYPED_STEP, copy_to_rows)                                                                    \
  X(STEP, fill_tentative)                                                                          \
  X(UNTYPED_STEP, hash_patterns)                                                                   \
  X(UNTYPED_STEP, count_twins)                                                                     \
  X(UNTYPED_STEP, rank_twins)                                                                      \
  X(STEP, complete_fields)                                                                         \
  X(UNTYPED_STEP, label_aggregates)                                                                \
  X(STEP, lower_scalar_energy)                                                                     \
  X(STEP, lower_energy)                                                                            \
  X(UNTYPED_TEAM_STEP, count_midpoints)                                                            \
  X(UNTYPED_STEP, summarize_neighbours)                                                            \
  X(UNTYPED_TEAM_STEP, mark_covered)                                                               \
  X(TEAM_STEP, find_ends)                                                                          \
  X(STEP, fill_interpolation)                                                                      \
  X(STEP, track_couplings)                                                                         \
  X(STEP, cross_scaling)                                                                           \
  X(STEP, combine_corrections)

#define MODULE amg
DECLARE_KERNELS(AMG_KERNELS)
#undef MODULE

#endif
