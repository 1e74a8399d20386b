/* What `auto` tries, from the cheapest to the strongest. */
#ifndef SPARGO_BASE_LADDER_H
#define SPARGO_BASE_LADDER_H

#include "env/settings.h"

/* What the choice depends on. It is the same on every rank. */
struct situation {
  const struct settings *asked;
  bool has_operator;    /* the caller's preconditioner */
  bool operator_varies; /* since it is a solver */
  bool has_source;      /* a matrix to build one from */
  bool hermitian;       /* the system and the source, at least to rounding */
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

/* Whether the choice depends on `elliptic`. */
bool ladder_weighs_multigrid(const struct situation *situation);

/* The first rung from `first` that suits the situation and repeats no earlier one, or NO_RUNG.
 * From 0 there always is one. */
int ladder_next(const struct situation *situation, int first);

/* The settings that were asked for, with no `auto` left in the method or the preconditioner. */
struct settings ladder_settings(const struct situation *situation, int rung);

/* The iterations in which a rung must halve the residual, if there is another. */
int64_t ladder_patience(const struct situation *situation, int rung);

/* No later rung would solve more accurately, at a cost that the size allows. */
bool ladder_is_strongest(const struct situation *situation, int rung);

/* Why the first rung is what it is. */
const char *ladder_reason(const struct situation *situation);

#endif
