/* A method solves A e = r from e = 0, for an r whose norm is near 1: one round. Its calls only
 * queue work, and the stop flag in the backend's `state` empties whatever is queued after it is
 * set. The driver runs rounds until the true residual passes. */
#ifndef SPARGO_BASE_KRYLOV_H
#define SPARGO_BASE_KRYLOV_H

#include "base/operator.h"
#include "spargo/solver.h"

/* Every method's first two vectors. It may overwrite the residual. */
enum { CORRECTION, RESIDUAL, COMMON_VECTORS };

struct krylov {
  struct object object;
  const struct method *method;
  spargo_type type;
  int64_t count; /* of this rank's entries in a vector */
  spargo_operator *system;
  spargo_operator *preconditioner; /* if there is one, and it is not the diagonal */
  void *diagonal;                  /* null stands for ones */
  void *row_sizes;                 /* each row's largest entry; null if A is no matrix */

  void **vectors;
  struct krylov_state *state, *pinned_state;
  struct hessenberg hessenberg;
  int batch; /* steps between looks at the state, in a graph */
  void *graph;
  int64_t graph_version;
};

struct method {
  /* Allocates, and sets `batch`. */
  spargo_status (*set_up)(struct krylov *krylov, const struct settings *settings);
  spargo_status (*start)(struct krylov *krylov);
  /* `index` counts the steps of a batch. */
  spargo_status (*step)(struct krylov *krylov, int index);
  /* May be null. Completes e after this many iterations. */
  spargo_status (*finish)(struct krylov *krylov, int64_t iterations);
};

extern const struct method cg_method, bicgstab_method, gmres_method;

/* Long enough to hide a launch, and short enough to waste little after the last step. */
enum { USUAL_BATCH = 8 };

spargo_status krylov_allocate(struct krylov *krylov, int vectors);
void krylov_zero(struct krylov *krylov, void *vector);

#define KRYLOV_MAP(krylov, map, ...)                                                               \
  MAP(context_of(krylov), map, (krylov)->type, (krylov)->count, __VA_ARGS__)
/* For maps that take the state's coefficients, or give its sums. */
#define WITH_COEFFICIENTS(krylov)                                                                  \
  .coefficients = (krylov)->state->coefficients, .coefficient_count = COEFFICIENTS
#define INTO_SUMS(krylov, how_many) .sums = (krylov)->state->sums, .sum_count = (how_many)

/* y = A x. With a w, the first sum is w . y. */
spargo_status krylov_multiply(struct krylov *krylov, const void *x, void *y, const void *w);
/* z = M r, where M is an operator. A diagonal M is in the maps, so then this does nothing. */
spargo_status krylov_precondition(struct krylov *krylov, const void *r, void *z, const void *w);

/* Adds up sums in backend memory over the ranks. */
spargo_status krylov_reduce(struct krylov *krylov, spargo_scalar *sums, int count);
/* The same for the state's first sums, and then decides on them. */
spargo_status krylov_decide(struct krylov *krylov, int sums, enum decision decision, bool starting);

/* Collective. Runs a round until the residual's norm is `target`, and leaves its end in
 * `pinned_state`. */
spargo_status krylov_round(struct krylov *krylov, double target, int64_t limit);

/* Collective. `method` is a METHOD_..., but not auto. The operators must be prepared, and like the
 * diagonal they must outlive the result. Release that after a failure too, and agree on the status.
 */
spargo_status krylov_create(spargo_operator *system, int method, const struct settings *settings,
                            spargo_operator *preconditioner, void *diagonal,
                            struct krylov **created);
/* In what a method's set-up depends on. */
bool method_settings_differ(const struct settings *a, const struct settings *b);

struct monitor {
  spargo_monitor_function function;
  void *user;
};

struct goal {
  double rtol, atol;
  int64_t max_iterations;
  bool has_guess, scaled_test;
  bool inner;       /* the solver is applied as an operator */
  int64_t patience; /* if set, so many iterations must halve the residual, or the solve stagnates */
  int64_t spent;    /* iterations of earlier tries, which the monitor counts too */
};

struct result {
  bool converged;
  int reason; /* enum stop */
  int64_t iterations;
  double relative_residual, scaled_residual, condition;
};

/* Collective. Solves for one column, under the solve's contract. */
spargo_status krylov_solve(struct krylov *krylov, const struct goal *goal, const void *b, void *x,
                           struct result *result);

#endif
