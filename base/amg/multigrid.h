/* Algebraic multigrid: levels and cycles. A coarsening makes the transfers, and the smoothers and
 * the coarse solver are parts. Each level is scaled to a unit diagonal, so that single precision
 * holds any matrix and a step of Jacobi's is one product. */
#ifndef SPARGO_BASE_MULTIGRID_H
#define SPARGO_BASE_MULTIGRID_H

#include "base/algebra/derive.h"
#include "base/part/relaxation.h"
#include "common/amg/kernels.h"

struct level {
  spargo_matrix *matrix;
  void *scales;       /* of its rows, and then of its ghosts */
  struct halo *halo;  /* for the scales */
  double skew;        /* as in `struct system` */
  double wrong_signs; /* the mean sum of a row's positive couplings, which flat cells bring */

  /* The last level has no transfers, and no smoother if the coarse solver serves. */
  struct part *smoother;
  spargo_matrix *prolongator, *restrictor;
  spargo_matrix *a_times_p;           /* kept only once new values have needed it */
  struct block_shape transfer_blocks; /* the dense ones that the prolongator is made of */
  bool may_cancel_diagonals; /* of the next level, in a few rows, as R and P are not adjoints */

  void *b, *second_b;
  struct double_buffer first, second; /* the second visit is that of a W- or K-cycle */
  spargo_scalar *dots;
};

enum { MOST_LEVELS = 24 };
enum { CYCLE_AUTO, CYCLE_V, CYCLE_W, CYCLE_K };
enum { WANTED_AUTO, WANTED_YES, WANTED_NO };
enum { PRECISION_AUTO, PRECISION_HALF, PRECISION_SINGLE, PRECISION_MATRIX };

/* The state of a part of amg_kind. */
struct multigrid {
  int cycle, precision, quadratic;
  int64_t sweeps, coarse_size;

  struct part *part, *coarsening, *coarse_solver;
  spargo_type type; /* of the levels */
  bool dominant;    /* as in a survey */
  bool hermitian;   /* or taken to be, by the method */
  bool elliptic;    /* the rows look so, or the caller gave the near-null space */
  bool is_scalar;   /* it has one component, and one near-null vector */
  bool has_faded;   /* a coupling that was firm when the transfers were made */
  double gain;      /* brings the first level's vectors into the range of single precision */
  uint64_t *marks;  /* as in track_couplings, once new values have needed them */
  struct level levels[MOST_LEVELS];
  int count;
  struct arena vectors; /* of the levels */
};

extern const struct part_kind amg_kind;

#define STRONG_SKEW 0.4 /* of a level on which convection dominates */

struct survey {
  int block_size;
  bool elliptic;    /* most rows sum to nearly zero, or else: */
  bool is_rescaled; /* a scaling of the unknowns hides that */
  bool dominant;    /* in nine rows of ten the diagonal is about the sum of the rest, or more */
};

/* Of the rows that a survey looks at. */
int64_t survey_spacing(int64_t rows);

/* Collective. Finds the block size and the row sums from a sample of the rows. */
spargo_status matrix_survey(const spargo_matrix *matrix, struct survey *survey);

/* All levels' entries over the first's. */
double multigrid_complexity(const struct multigrid *multigrid);

/* The rest is for the files of this folder. */

/* Added to a level's diagonal, so that rounding cannot make a singular matrix indefinite. */
static inline double diagonal_shift(spargo_type type) { return 4 * type_epsilon(type); }

static inline int64_t level_rows(const struct level *level) {
  return level->matrix->op.rows->local_size;
}

static inline struct product_shape shape_of_a_times_p(const struct level *level) {
  struct block_shape p = level->transfer_blocks;
  return (struct product_shape){p.rows, p.rows, p.columns};
}

/* Collective. Gives a level whose matrix has its pattern these unscaled values, which may be its
 * own. Transfers that it has already are rescaled, and it is surveyed. */
spargo_status level_scale(struct multigrid *multigrid, struct level *level,
                          const struct blocks *unscaled);

/* Collective. Finds the level's skew and its wrong signs, from a sample of the rows. */
spargo_status level_survey(struct level *level, bool is_hermitian);

/* Collective. Follows level_scale, with the level's format. */
spargo_status level_prepare(const struct multigrid *multigrid, struct level *level);

/* Collective. Makes the next level's matrix, which is still to be scaled. */
spargo_status level_create_next(const struct multigrid *multigrid, struct level *level);
/* Collective. Gives the next level new values, and scales it. */
spargo_status level_refresh_next(struct multigrid *multigrid, struct level *level);

spargo_status multigrid_apply(struct part *part, const struct request *request);

/* Collective. About how many eigenvalues lie below the first level's diagonal shift. */
spargo_status multigrid_count_blurred_modes(const struct multigrid *multigrid, double *modes);

/* What one level hands to the next. */
struct handover {
  struct arena arena; /* holds the near-null space, unless that is the caller's */
  struct near_null_space
      near_null_space; /* of the unscaled unknowns; ones if there are no values */
  int block_size;
  bool has_fields;       /* the components are not in nodes, and the block size is 1 */
  const int32_t *fields; /* then each row's */
};

#define LABEL_TYPE SPARGO_REAL32 /* as which a halo carries an int32_t */

/* Collective. Gives the handover fields, if the pattern shows nodes of several unknowns. */
spargo_status matrix_find_fields(const spargo_matrix *matrix, struct handover *handover);

/* Collective. For the first level of a matrix that `is_rescaled`. */
spargo_status level_find_near_null_vector(const struct level *level, struct handover *handover);

/* The `variant` of a kind that fits the slot precond.coarsening. Its part only holds its settings.
 */
struct coarsening {
  /* Collective. Makes the level's prolongator and restrictor, and turns the handover into the next
   * level's. Makes neither where a coarser level would not pay. */
  spargo_status (*coarsen)(const struct multigrid *multigrid, struct level *level,
                           struct handover *handover);
};

/* Collective. As `coarsen`, for a first level of quadratic elements. Others get no transfers. */
spargo_status level_coarsen_quadratic(const struct multigrid *multigrid, struct level *level,
                                      struct handover *handover);

/* For the coarsenings. All are collective, but for level_weigh. */

/* The near-null space in the scaled unknowns of the level, whose strip is `rows`. */
spargo_status level_weigh(struct arena *arena, const struct multigrid *multigrid,
                          const struct level *level, const struct csr *rows,
                          struct near_null_space given, struct near_null_space *weighed);
enum { FEWEST_ROWS = 2000 }; /* of a coarse level, that are worth a rank of their own */

/* The next level's unknowns, each on the rank that made it. Null if they are none, or too many. */
spargo_status level_lay_out_next(const struct level *level, int64_t nodes, int block_size,
                                 spargo_layout **spread);
/* Gathers those on fewer ranks if they are few, with the handover, which is already the next
 * level's. Makes the prolongator of a strip over `spread`, which the arena may give up. */
spargo_status level_hand_over(struct arena *arena, struct level *level, const spargo_layout *spread,
                              const struct strip *prolongator, struct handover *handover);
spargo_status level_lower_energy(struct level *level, struct near_null_space coarse,
                                 int64_t sweeps);
/* Makes the restrictor, from its conjugate transpose. */
spargo_status level_restrict_by(struct level *level, const spargo_matrix *adjoint);

struct coarse_unknowns {
  struct aggregates aggregates;
  spargo_layout *spread;   /* as from level_lay_out_next */
  struct numbering ghosts; /* those of other ranks' aggregates that have members here */
};

/* From the graph of strong couplings. The aggregates have their rows, nodes and parts already. The
 * caller releases `spread`. */
spargo_status find_aggregates(struct arena *arena, const struct level *level,
                              const struct strip *graph, struct near_null_space near_null_space,
                              struct coarse_unknowns *coarse);

#endif
