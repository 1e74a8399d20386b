/* Smoothed aggregation. Each level is scaled to a unit diagonal, so that single precision holds any
 * matrix and a step of the smoother is one product. */
#ifndef SPARGO_BASE_MULTIGRID_H
#define SPARGO_BASE_MULTIGRID_H

#include "base/algebra/derive.h"
#include "common/amg/kernels.h"

/* The caller's near-null space. */
struct modes {
  struct object object;
  struct candidates candidates;
  int block_size; /* 0 if the vectors do not imply one */
};

/* A cycle's answer moves between two vectors. */
struct pair {
  void *x, *spare;
};

struct level {
  spargo_matrix *matrix;
  void *scales;         /* of its rows, and then of its ghosts */
  struct halo *halo;    /* for the scales */
  double highest, skew; /* a bound of the spectrum, and how far that leaves the real axis */
  struct preconditioner *smoother; /* null for chebyshev */

  /* The coarsest level has none of these three, and an inverse if it is small. */
  spargo_matrix *prolongator, *restrictor;
  spargo_matrix *half; /* A P, which is kept only once new values have needed it */
  spargo_matrix *inverse;

  void *b, *second_b;
  void *change;              /* from a smoother that is no polynomial */
  struct pair first, second; /* the second visit is that of a W- or K-cycle */
  spargo_scalar *dots;
};

enum { MOST_LEVELS = 24, DIRECT_ROWS = 100 };

struct multigrid {
  struct object object;
  spargo_matrix *source; /* which lends its pattern to the first level */
  spargo_type type;
  struct settings settings;
  bool hermitian; /* or taken to be, by the method */
  bool elliptic;  /* the rows look so, or the caller gave the near-null space */
  double gain;    /* brings the first level's vectors into the range of single precision */
  struct level levels[MOST_LEVELS];
  int count;
};

struct survey {
  int block_size;
  bool elliptic; /* most rows sum to nearly zero */
};

/* Collective. From a sample of the rows. */
spargo_status matrix_survey(const spargo_matrix *matrix, struct survey *survey);

/* The same. How far the rows are from Hermitian, from 0 to 1 for pure upwinding. */
spargo_status matrix_survey_skew(const spargo_matrix *matrix, double *skew);

/* Collective. `modes` may be null. The caller releases `*created`, even on a failure. */
spargo_status multigrid_create(spargo_matrix *source, const struct settings *settings,
                               const struct modes *modes, struct multigrid **created);
/* Collective. Takes the source's new values, and keeps the prolongators. */
spargo_status multigrid_refresh(struct multigrid *multigrid);

spargo_status multigrid_apply(struct multigrid *multigrid, const void *r, void *z);

/* All levels' entries over the first's. */
double multigrid_complexity(const struct multigrid *multigrid);

/* The rest is for the files of this folder. */

static inline int64_t rows_of(const struct level *level) {
  return level->matrix->op.rows->local_size;
}

/* y = alpha A x + beta z + gamma x, where z may be null. */
static inline spargo_status multiply_add(spargo_matrix *a, double alpha, const void *x, double beta,
                                         const void *z, double gamma, void *y) {
  return matrix_product(
      a, (struct product){x, y, z, {alpha, 0}, {beta, 0}, .columns = 1, .gamma = gamma});
}

/* Collective. Gives a level whose matrix has its pattern these unscaled values, which may be its
 * own. Transfers that it has already are rescaled. */
spargo_status level_scale(struct multigrid *multigrid, struct level *level,
                          const struct blocks *unscaled);

/* Collective. Follows level_scale, with the level's smoother or its inverse. */
spargo_status level_prepare(const struct multigrid *multigrid, struct level *level);

/* Collective. Makes the level's inverse, unless it is singular. */
spargo_status level_invert(struct level *level);

/* What one level hands to the next. */
struct coarsening {
  struct arena arena;           /* holds the candidates, unless they are the caller's */
  struct candidates candidates; /* of the unscaled unknowns; ones if there are no values */
  int block_size;
};

/* Collective. Makes the level's prolongator, and turns `state` into the next level's. Makes none
 * where a coarser level would not pay. With several candidates it needs the level prepared. */
spargo_status level_coarsen(const struct multigrid *multigrid, struct level *level,
                            struct coarsening *state);

/* Local. Fills in the count, the labels and the members, from the graph of strong couplings. */
spargo_status find_aggregates(struct arena *arena, spargo_type type, const struct csr *graph,
                              struct candidates candidates, struct aggregates *aggregates);

#endif
