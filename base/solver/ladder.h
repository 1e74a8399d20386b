/* What `auto` can try, and which of those it expects to cost least. */
#ifndef SPARGO_BASE_SOLVER_LADDER_H
#define SPARGO_BASE_SOLVER_LADDER_H

#include "base/krylov/krylov.h"
#include "base/solver/costs.h"

/* Null for method=none. */
static inline const struct method *method_of(const struct part_kind *kind) { return kind->variant; }

static inline bool needs_hermitian(const struct part_kind *method) {
  return method && method_of(method) && method_of(method)->needs_hermitian;
}

enum { NO_RUNG = -1, MOST_RUNGS = 22 };

/* What the tries so far have shown of a rung. */
struct experience {
  struct cost cost; /* each part of it is 0 until it is known */
  bool has_failed;
  bool has_yielded;  /* once, to a rung that looked cheaper; it does not do so again */
  bool has_let_down; /* its iterations failed, or were too slow */
  double regret;     /* the modelled seconds that it would have saved, had it been set up */
};

struct ladder {
  struct situation situation;
  struct experience rungs[MOST_RUNGS];
};

/* The preconditioner is left to `auto`, and there is a matrix to build it from. */
bool ladder_chooses_precond(const struct situation *situation);

/* The rung's own, which one that was named replaces. */
const struct part_kind *ladder_precond(int rung);

/* Whether the rung fits the situation, and has not failed. */
bool ladder_is_open(const struct ladder *ladder, int rung);

/* The cheapest open rung but `except`, or NO_RUNG. Before any has failed there is always one. */
int ladder_cheapest(const struct ladder *ladder, int except);

/* The settings of a rung, which go over those that were asked for. `traits` are those of its
 * preconditioner, where that is built: they may change the method, and nothing else. */
void ladder_settings(const struct situation *situation, int rung, int traits,
                     char text[SPARGO_TEXT_SIZE]);

/* The model's cost, with what experience has corrected. */
struct cost ladder_cost(const struct ladder *ladder, int rung);

/* The modelled seconds past which the rung should yield to another. Infinite if it should not. */
double ladder_allowance(const struct ladder *ladder, int rung);

/* The same in iterations, once it is set up. */
double ladder_budget(const struct ladder *ladder, int rung);

/* The iterations in which a rung must halve the residual, if there is another; 0 for no limit. */
int64_t ladder_patience(const struct ladder *ladder, int rung);

/* No other rung would solve more accurately, at a cost within reason. */
bool ladder_is_strongest(const struct ladder *ladder, int rung);

/* `iterations_left` is as in `struct pace`. */
void ladder_note_failure(struct ladder *ladder, int rung, enum stop reason, double iterations_left);
/* A solve on this rung has converged, or the matrix has new values. */
void ladder_note_solve(struct ladder *ladder, int rung, int64_t iterations);
void ladder_note_new_values(struct ladder *ladder, int rung);
/* A rung whose dearer set-up the solves so far, and `more` to come, would repay; or NO_RUNG. */
int ladder_better_for_many(const struct ladder *ladder, int rung, int64_t more);
/* Whether `auto` has taken a cheap rung, whose iterations no solve has shown yet. */
bool ladder_is_on_trial(const struct ladder *ladder, int rung);

/* A sentence that says why the first rung is what it is. */
void ladder_explain(const struct ladder *ladder, char text[SPARGO_TEXT_SIZE]);

#endif
