/* A method solves A e = r from e = 0, for an r whose norm is near 1: one round. Its calls only
 * queue work, and the stop flag in the backend's `state` empties whatever is queued after it is
 * set. The driver runs rounds until the true residual passes. */
#ifndef SPARGO_BASE_KRYLOV_H
#define SPARGO_BASE_KRYLOV_H

#include "base/part/part.h"
#include "common/krylov/kernels.h"
#include "spargo/solver.h"

/* Every method's first two vectors. It may overwrite the residual. It has at least one more, and
 * keeps nothing in any of them from one round to the next. */
enum { CORRECTION, RESIDUAL, COMMON_VECTORS };

enum { MOST_GRAPHS = 32, SNAPSHOTS = 2 };

struct monitor {
  spargo_monitor_function function;
  void *user;
  int column;
  bool *asked; /* to stop, on this rank, at any time in the solve; set with `function` */
};

static inline bool monitor_has_asked(struct monitor monitor) {
  return monitor.asked && *monitor.asked;
}

/* Gives a solve up when its rate of convergence predicts more iterations than another try is worth.
 */
struct pace {
  int64_t budget;     /* that worth; 0 never gives up */
  int64_t next_check; /* in iterations */
  double target;      /* the relative residual to reach */
  int64_t marked_at;
  double marked, lowest;  /* the lowest relative residual at the last check, and so far */
  double iterations_left; /* as predicted, once it has given up; else 0 */
};

/* Takes in the relative residual after so many iterations of the solve, from 0. */
void pace_note(struct pace *pace, int64_t iterations, double residual);

/* Who hears of a column's iterations. */
struct watch {
  struct monitor monitor;
  struct pace pace;
  int64_t before_solve; /* iterations of earlier tries */
  int64_t earlier;      /* iterations before the round, with those */
  double scale;         /* from the round's residual to the relative one */
};

/* Each method's table reads the members that it needs. */
struct method_settings {
  int64_t restart, degree;
  double damping, lowest, highest;
};

/* It works on a block of columns, each with its own state. What concerns one column alone is done
 * through a view: a copy of this struct, whose vectors and state are that column's. */
struct krylov {
  struct object object;
  struct krylov *block;      /* itself, unless it is a view */
  struct krylov *views;      /* of each column */
  struct krylov *wider;      /* the same method for a block, once one has been needed */
  int columns, most_columns; /* in use, and that it has room for */
  const struct method *method;
  struct method_settings settings;
  spargo_type type;
  int vector_count;
  int64_t count; /* of this rank's entries in a vector */
  spargo_operator *system;
  spargo_operator *preconditioner;       /* if there is one, and it is not the diagonal */
  spargo_operator *given_preconditioner; /* even if it is the diagonal */
  void *diagonal;                        /* null stands for ones */
  const struct null_space *null_space;

  void **vectors; /* the columns of each are a column_stride apart */
  struct hessenberg hessenberg;
  struct interval interval;

  /* Of a view. */
  struct trace *traces; /* of a round's first iterations, if the method is a Lanczos process */
  struct watch watch;
  struct krylov_state round; /* as the host knows it */

  int period; /* the steps after which their indices start again */
  int batch;  /* the steps in a graph */
  void *graphs[MOST_GRAPHS];
  bool is_replaying;                   /* them, in this round */
  bool is_asked_to_stop;               /* by a monitor, as every rank knows */
  bool preconditioner_is_self_adjoint; /* it has no adjoint, and is taken as its own */
  int64_t version; /* of the operators, when the graphs and the adjoints were made */
  struct krylov_state *state;
  const int *skip; /* the flag that may empty the work that is being queued; null outside a round */
  /* Pinned copies of the states, and when each has arrived. One is read while the next is queued.
   */
  struct krylov_state *snapshots[SNAPSHOTS];
  void *events[SNAPSHOTS];
};

struct method {
  const struct field *settings; /* read into a `struct method_settings`; may be null */
  /* Allocates, and sets `period` if the steps differ. */
  spargo_status (*set_up)(struct krylov *krylov);
  spargo_status (*start)(struct krylov *krylov);
  /* One iteration. `index` is below the period. */
  spargo_status (*step)(struct krylov *krylov, int index);
  /* May be null. Completes a view's e. The state has no stop if the round was interrupted between
   * steps. */
  spargo_status (*finish)(struct krylov *krylov, const struct krylov_state *end);
  /* Collective, and may be null. Remakes what depends on the operators and the null space. */
  spargo_status (*refresh)(struct krylov *krylov);
  bool needs_hermitian; /* a Hermitian matrix and preconditioner */
  bool is_flexible;     /* the preconditioner may vary */
  bool restarts;        /* a round ends with its first period */
  bool takes_columns;   /* its steps are only maps, products and decisions on the state */
  bool is_lanczos;      /* its alphas and betas are those of CG */
};

extern const struct field restart_settings[];

/* A method is a kind, so that it also fits the slot of a part. This is its state there. */
struct inner_method {
  double rtol;
  int64_t max_iterations;
  struct method_settings settings;
  struct part *preconditioner;
  struct krylov *krylov;
};

extern const struct field inner_method_settings[];
spargo_status inner_method_analyse(struct part *part);
spargo_status inner_method_finish(struct part *part);
spargo_status inner_method_apply(struct part *part, const struct request *request);
void inner_method_release(struct part *part);

/* A kind whose `variant` is the `struct method` with these initialisers. */
#define METHOD_KIND(kind_name, ...)                                                                \
  {                                                                                                \
    .name = (kind_name), .settings = inner_method_settings,                                        \
    .state_size = sizeof(struct inner_method), .traits = PART_VARIES | PART_WAITS,                 \
    .takes_any_operator = true, .smooths_undamped = true, .analyse = inner_method_analyse,         \
    .finish = inner_method_finish, .multiplies = true, .apply = inner_method_apply,                \
    .release = inner_method_release, .variant = &(const struct method) {                           \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  }

/* Refuses a preconditioner that varies, unless the method, which `path` names, is flexible. */
spargo_status method_check_preconditioner(const struct part_kind *kind, const char *path,
                                          const struct part *preconditioner);

/* Collective. The operators must be prepared, and outlive the result. The preconditioner may be
 * null. Release the result after a failure too, and agree on the status. */
spargo_status krylov_create(spargo_operator *system, const struct method *method,
                            const struct method_settings *settings, spargo_operator *preconditioner,
                            int columns, struct krylov **created);
/* Collective. Gives the same method for as many of the `wanted` columns as it and its operators
 * take together, and as memory holds. That stays the first one's, and may be the first itself. */
spargo_status krylov_widen(struct krylov *krylov, int wanted, struct krylov **block);
/* Grows whenever what was made for the operators goes stale. */
int64_t krylov_operators_version(const struct krylov *krylov);
/* Collective. Drops or remakes what a change of the operators, the columns in use or the null space
 * has outdated. */
spargo_status krylov_refresh(struct krylov *krylov, int columns,
                             const struct null_space *null_space);

/* For a method's set-up. */
spargo_status krylov_allocate(struct krylov *krylov, int vectors);
/* Also makes `size` the period. */
spargo_status krylov_allocate_small_problem(struct krylov *krylov, int64_t size);
/* The restart setting, but no more than the system's size. */
int64_t krylov_restart(const struct krylov *krylov);

/* For each column. Only the diagonal is shared among them. */
void krylov_map(const struct krylov *krylov, struct map_arguments map);
#define KRYLOV_MAP(krylov, map, ...)                                                               \
  krylov_map(krylov, (struct map_arguments){.name = MAP_##map, __VA_ARGS__})
/* For maps that take the state's coefficients, or give its sums. */
#define WITH_COEFFICIENTS(krylov)                                                                  \
  .coefficients = (krylov)->state->coefficients, .coefficient_count = COEFFICIENTS
#define INTO_SUMS(krylov, how_many) .sums = (krylov)->state->sums, .sum_count = (how_many)

void krylov_zero(struct krylov *krylov, void *vector);
/* Zeroes every vector but the residual. */
void krylov_clear(struct krylov *krylov);
void krylov_copy(struct krylov *krylov, void *target, const void *source);
/* dots[k] = vectors[k] . w, over this rank's entries. */
void krylov_dots(struct krylov *krylov, void *w, void *const *vectors, int64_t count,
                 spargo_scalar *dots);
/* w -= the sum of factors[k] vectors[k]. `square`, if given, gets this rank's part of w . w. */
void krylov_subtract(struct krylov *krylov, void *w, void *const *vectors, int64_t count,
                     const spargo_scalar *factors, spargo_scalar *square);

/* y = A x. With a w, the first sum is w . y. */
spargo_status krylov_multiply(struct krylov *krylov, const void *x, void *y, const void *w);
/* The same, with w . y in that sum of the state. */
spargo_status krylov_multiply_into(struct krylov *krylov, const void *x, void *y, const void *w,
                                   int sum);
/* z = M r, where M is an operator. A diagonal M is in the maps, so then this does nothing. */
spargo_status krylov_precondition(struct krylov *krylov, const void *r, void *z, const void *w);
/* z = M r, whatever M is. */
spargo_status krylov_invert(struct krylov *krylov, void *r, void *z);

/* Adds up sums in backend memory over the ranks. */
spargo_status krylov_reduce(struct krylov *krylov, spargo_scalar *sums, int64_t count);
/* The same for the state's first sums, fewer than SUMS, while other work is done. */
spargo_status krylov_reduce_during(struct krylov *krylov, int sums,
                                   spargo_status (*work)(void *krylov));
/* Reduces the state's first sums, and then decides on them. */
spargo_status krylov_decide(struct krylov *krylov, int sums, enum decision decision);

/* Gets ready for rounds, and records the first steps. */
spargo_status krylov_prepare_rounds(struct krylov *krylov);
void krylov_drop_graphs(struct krylov *krylov);
/* Queues each view's `round` as its state. Until krylov_unload, work on the block leaves out the
 * columns that have a stop. */
void krylov_load(struct krylov *krylov);
void krylov_unload(struct krylov *krylov);
/* Collective. Runs a round for the views whose `round` has no stop, and holds only its bounds.
 * Leaves its end there. */
spargo_status krylov_round(struct krylov *krylov);
/* Tells a view's monitor, if there is one, of a relative residual. */
void krylov_tell(struct krylov *krylov, int64_t iteration, double residual);

/* On this rank. All columns of a solve share the request. */
static inline bool krylov_monitor_has_asked(const struct krylov *krylov) {
  return monitor_has_asked(krylov->block->views->watch.monitor);
}

enum { MOST_TRACES = 4096 };
/* The Ritz values nearest to zero and farthest from it, after a round of some iterations. */
struct interval ritz_interval(const struct trace *traces, int64_t iterations);

#endif
