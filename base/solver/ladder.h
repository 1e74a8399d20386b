/* What `auto` tries: a ladder of methods and preconditioners, from the cheapest to the strongest.
 */
#ifndef SPARGO_BASE_SOLVER_LADDER_H
#define SPARGO_BASE_SOLVER_LADDER_H

#include "base/krylov/krylov.h"
#include "base/solver/kinds.h"

/* Null for method=none. */
static inline const struct method *method_of(const struct part_kind *kind) { return kind->variant; }

static inline bool needs_hermitian(const struct part_kind *method) {
  return method && method_of(method) && method_of(method)->needs_hermitian;
}

/* What the choice depends on. It is the same on every rank. */
struct situation {
  const struct part_kind *method, *precond; /* those that were named; null for auto */
  int64_t restart;
  double memory;
  bool has_operator;  /* the caller's preconditioner */
  int precond_traits; /* of that, or of the preconditioner that was named */
  bool has_source;    /* a matrix to build one from */
  bool is_complex;
  bool hermitian; /* the system and the source, at least to rounding */
  bool positive_diagonal, full_diagonal;
  bool elliptic;      /* by its row sums, or since the caller gave a near-null space */
  bool indefinite;    /* as cg has found */
  bool singular;      /* as a try has found */
  bool high_contrast; /* which hides errors from all but multigrid and complete factors */
  int64_t ranks, value_bytes;
  int64_t rows, entries;             /* of the rank with the most */
  int64_t whole_rows, whole_entries; /* of all ranks */
};

enum { NO_RUNG = -1 };

/* The preconditioner is left to `auto`, and there is a matrix to build it from. */
bool ladder_chooses_precond(const struct situation *situation);

/* Whether the choice depends on `elliptic`. */
bool ladder_weighs_multigrid(const struct situation *situation);

/* The first rung from `first` that suits the situation and repeats no earlier one, or NO_RUNG.
 * From 0 there always is one. */
int ladder_next(const struct situation *situation, int first);

/* The settings of a rung, which go over those that were asked for. `traits` are those of its
 * preconditioner, where that is built: they may change the method, and nothing else. */
void ladder_settings(const struct situation *situation, int rung, int traits,
                     char text[SPARGO_TEXT_SIZE]);

/* The iterations in which a rung must halve the residual, if there is another. */
int64_t ladder_patience(const struct situation *situation, int rung);

/* No later rung would solve more accurately, at a cost that the size allows. */
bool ladder_is_strongest(const struct situation *situation, int rung);

/* Why the first rung is what it is. */
const char *ladder_reason(const struct situation *situation);

#endif
