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
  void *scales;      /* of its rows, and then of its ghosts */
  struct halo *halo; /* for the scales */
  double skew;       /* as in `struct system` */

  /* The last level has no transfers, and no smoother if the coarse solver serves. */
  struct part *smoother;
  spargo_matrix *prolongator, *restrictor;
  spargo_matrix *a_times_p; /* kept only once new values have needed it */

  void *b, *second_b;
  struct double_buffer first, second; /* the second visit is that of a W- or K-cycle */
  spargo_scalar *dots;
};

enum { MOST_LEVELS = 24 };
enum { CYCLE_V, CYCLE_W, CYCLE_K };
enum { PRECISION_AUTO, PRECISION_SINGLE, PRECISION_MATRIX };

/* The state of a part of amg_kind. */
struct multigrid {
  int cycle, precision;
  int64_t sweeps, coarse_size;

  struct part *part, *coarsening, *coarse_solver;
  spargo_type type;  /* of the levels */
  bool hermitian;    /* or taken to be, by the method */
  bool elliptic;     /* the rows look so, or the caller gave the near-null space */
  bool is_refreshed; /* the transfers were made for other values */
  double gain;       /* brings the first level's vectors into the range of single precision */
  uint8_t *isolated; /* the rows that joined no aggregate, once new values have needed them */
  struct level levels[MOST_LEVELS];
  int count;
};

extern const struct part_kind amg_kind;

struct survey {
  int block_size;
  bool elliptic;    /* most rows sum to nearly zero, or else: */
  bool is_rescaled; /* a scaling of the unknowns hides that */
  bool dominant;    /* in nine rows of ten the diagonal is about the sum of the rest, or more */
};

/* Collective. Finds the block size and the row sums from a sample of the rows. */
spargo_status matrix_survey(const spargo_matrix *matrix, struct survey *survey);

/* Collective. How far a sample of the rows is from Hermitian, from 0 to 1 for pure upwinding. */
spargo_status matrix_survey_skew(const spargo_matrix *matrix, double *skew);

/* All levels' entries over the first's. */
double multigrid_complexity(const struct multigrid *multigrid);

/* The rest is for the files of this folder. */

static inline int64_t level_rows(const struct level *level) {
  return level->matrix->op.rows->local_size;
}

/* Collective. Gives a level whose matrix has its pattern these unscaled values, which may be its
 * own. Transfers that it has already are rescaled. */
spargo_status level_scale(struct multigrid *multigrid, struct level *level,
                          const struct blocks *unscaled);

/* Collective. Follows level_scale, with the level's format and its skew. */
spargo_status level_prepare(const struct multigrid *multigrid, struct level *level);

spargo_status multigrid_apply(struct part *part, const struct request *request);

/* What one level hands to the next. */
struct handover {
  struct arena arena; /* holds the near-null space, unless that is the caller's */
  struct near_null_space
      near_null_space; /* of the unscaled unknowns; ones if there are no values */
  int block_size;
};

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

/* Local. Fills in the count, the labels and the members, from the graph of strong couplings. */
spargo_status find_aggregates(struct arena *arena, spargo_type type, const struct csr *graph,
                              struct near_null_space near_null_space,
                              struct aggregates *aggregates);

#endif
