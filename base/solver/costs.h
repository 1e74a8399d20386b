/* The model by which `auto` compares its candidates. It counts bytes, launches and flops, and
 * measures no time, so that its choices repeat. */
#ifndef SPARGO_BASE_SOLVER_COSTS_H
#define SPARGO_BASE_SOLVER_COSTS_H

#include "base/matrix/graph_shape.h"
#include "base/solver/kinds.h"

/* What the choice depends on. It is the same on every rank. */
struct situation {
  const struct part_kind *method, *precond; /* those that were named; null for auto */
  int64_t restart;
  double memory, digits; /* the second is of the tolerance */
  bool has_operator;     /* the caller's preconditioner */
  int precond_traits;    /* of that, or of the preconditioner that was named */
  bool has_source;       /* a matrix to build one from */
  bool has_direct;

  bool is_complex;
  bool hermitian;     /* the system and the source, near enough for cg */
  bool one_signed;    /* their diagonals, but for identity rows */
  bool full_diagonal; /* the source's has no zero */
  bool elliptic;      /* by its row sums, or since the caller gave a near-null space */
  bool dominant;      /* in nearly all rows the diagonal is at least the sum of the rest */
  bool high_contrast; /* which hides errors from all but multigrid and complete factors */
  double contrast;
  int block_size, near_null_count;
  struct graph_shape shape;
  bool has_fields, has_gradient;
  bool has_cells; /* as a reservoir's Jacobian has; never if it is Hermitian */
  bool is_saddle;

  /* What tries have found. */
  bool indefinite, singular, has_null_pivot, multigrid_has_failed;

  struct cost_model backend;
  int64_t ranks, value_bytes;
  int64_t rows, entries;             /* of the rank with the most */
  int64_t product_bytes;             /* that its format holds */
  int64_t whole_rows, whole_entries; /* of all ranks */
  double cut;                        /* the share of those entries that join two ranks */
};

static inline bool looks_definite(const struct situation *s) {
  return s->hermitian && s->one_signed && !s->indefinite;
}

/* Whether it is multigrid, or is built on that. */
static inline bool has_levels(const struct part_kind *precond) {
  return precond == &amg_kind || precond == &maxwell_kind || precond == &schur_kind ||
         precond == &cpr_kind || precond == &split_kind;
}

/* In modelled seconds. */
struct cost {
  double setup, iteration;
  double iterations;
};

static inline double cost_total(struct cost cost) {
  return cost.setup + cost.iterations * cost.iteration;
}

/* `fill` is the most entries in ilut's factors, over the matrix's. */
struct cost cost_of(const struct situation *situation, const struct part_kind *method,
                    const struct part_kind *precond, double fill);

/* Of one iteration, without its preconditioner. */
double cost_of_method(const struct situation *situation, const struct part_kind *method);

/* Whether a copy of the whole matrix on one rank costs little beside a solve. */
bool is_cheap_to_gather(const struct situation *situation);

#endif
