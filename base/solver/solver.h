/* The public solver: a method, a tree of parts as its preconditioner, and `auto`, which chooses
 * them. */
#ifndef SPARGO_BASE_SOLVER_H
#define SPARGO_BASE_SOLVER_H

#include "base/krylov/driver.h"
#include "base/matrix/accuracy.h"
#include "base/solver/ladder.h"
#include "spargo/solver.h"

enum { INCONSISTENT_REPORT, INCONSISTENT_PROJECT };
enum { GUESS_ZERO, GUESS_GIVEN };
enum { ON_FAILURE_BEST, ON_FAILURE_LAST };
enum { REUSE_AUTO, REUSE_KEEP, REUSE_REFRESH, REUSE_REBUILD };

/* What the solver reads for itself. */
struct solver_settings {
  char name[WORD_SIZE];
  double rtol, atol, memory;
  int64_t max_iterations, columns_together;
  int inconsistent, guess, on_failure, reuse;
  bool scaled_test, singular;
};

enum { METHOD_SLOT, PRECOND_SLOT };
extern const struct field solver_settings[];

/* What reuse=auto knows of the time since the solver last started over. */
struct history {
  int first_rung;
  bool has_new_values;
  bool last_solve_failed;
  const char *complaint;        /* why to start over before the next solve, or null */
  double iterations_per_decade; /* while the set-up was fresh; 0 until a solve has shown it */
  double decades;               /* by which the last such solve reduced the residual */
  double *signatures;           /* of a sample of the source's rows, in backend memory */
};

struct column {
  struct result result;
  spargo_report report;
};

struct least_squares_norms {
  double residual, normal_residual;
};

struct spargo_solver {
  struct object object;
  spargo_operator op;
  spargo_operator approximation;  /* the solver as a preconditioner, where it may stop short */
  spargo_operator preconditioner; /* its own preconditioner alone */
  spargo_operator *system;
  spargo_operator *given_preconditioner;
  spargo_matrix *given_matrix;
  struct null_space *null_space;
  struct hints *hints;
  struct pooling *pooling; /* null unless the ranks have pooled this solver's work */
  spargo_solver *twin;     /* for the adjoint system; it lasts as long as the set-up is unchanged */

  /* A least-squares solver has no set-up. */
  bool is_least_squares;
  double damping;
  struct least_squares_norms norms;

  struct settings_tree asked;  /* by the caller */
  struct settings_tree chosen; /* the same, with the choices of `auto` over them */
  struct solver_settings settings;
  struct readings readings;
  bool has_new_settings; /* that set-up depends on */

  /* What set-up made, and which assemblies it saw. */
  bool is_set_up;
  bool multiplies_by_given; /* a part does, by `given_matrix` */
  bool is_applied_alone;    /* its `preconditioner` has been, with no method around it */
  bool needs_precision;     /* levels in single precision have failed */
  struct scope scope;
  struct part *root; /* null with a preconditioner of the caller's */
  const struct part_kind *method;
  struct readings method_readings;
  struct krylov *krylov; /* null with method=none */
  int64_t system_assemblies, source_assemblies;
  int64_t preconditioner_version; /* when the public operators last took it up */
  struct history history;

  /* What the system is like, and which of its assemblies that is known of. */
  int64_t examined_assemblies;
  struct couplings couplings;
  void *row_sizes;
  void *identity_rows;      /* as in `struct goal` */
  struct graph_shape shape; /* of the source; its diameter is 0 until that is needed */
  /* Constants or a constant pressure, if those are its null space and none is declared. */
  struct null_space *constants;

  /* Where `auto` stands. */
  struct ladder ladder;
  int rung;
  bool exhausted; /* every rung failed */
  struct allowance allowance;
  char tried[SPARGO_TEXT_SIZE];
  size_t settled_length; /* of that text, without the try in hand */

  struct monitor monitor;
  bool asked_to_stop;

  /* The rest is for reports. */
  struct result result; /* the worst of `columns` */
  struct column *columns;
  int column_count;
  char method_name[WORD_SIZE], precond_name[WORD_SIZE];
  char chosen_text[SPARGO_TEXT_SIZE], unused_settings[SPARGO_TEXT_SIZE];
  char setup_reason[SPARGO_TEXT_SIZE], advice[SPARGO_TEXT_SIZE];
  bool setup_on_host;
  int64_t setups, levels;
  double operator_complexity, setup_seconds, solve_seconds;
  struct part_summary method_summary;
  spargo_report report;
  struct settings_view settings_view;
};

/* The matrix that the preconditioner is built from, or null. */
static inline spargo_matrix *source_of(const spargo_solver *solver) {
  return solver->given_matrix ? solver->given_matrix : solver->system->matrix;
}

/* Null until there is one. */
static inline spargo_operator *preconditioner_of(const spargo_solver *solver) {
  return solver->root ? &solver->root->op : solver->given_preconditioner;
}

/* The kind that the caller named in METHOD_SLOT or PRECOND_SLOT, or null for auto. */
const struct part_kind *solver_named_kind(const spargo_solver *solver, int slot);

/* Collective. Fills in the ladder's situation, and forgets its experience. */
spargo_status solver_assess(spargo_solver *solver);
/* Collective. Fills in `shape`, once the situation has its sizes and its cut. */
spargo_status solver_estimate_shape(spargo_solver *solver);
bool solver_has_high_contrast(const spargo_solver *solver);
/* The tolerance, with `auto` resolved. */
double solver_rtol(const spargo_solver *solver);

/* Local. Replaces the settings with some that have been checked. */
spargo_status solver_take_settings(spargo_solver *solver, const struct settings_tree *settings);

/* Local. Empty ones, for the caller to fill in and release. */
spargo_status hints_create(spargo_context *context, struct hints **hints);
/* Local. Accepts null. */
void solver_take_hints(spargo_solver *solver, struct hints *hints);
/* Refuses hints that lack another. All ranks find the same. */
spargo_status solver_check_hints(const spargo_solver *solver);

/* set_up.c */

/* Another solver may have recorded its operators in a graph. */
void solver_outdate_operators(spargo_solver *solver);
/* Drops all that set-up made. */
void solver_forget(spargo_solver *solver);
/* Collective. Refuses hints, or a matrix for the preconditioner, that are not ready for use. */
spargo_status solver_check_inputs(const spargo_solver *solver);
/* Collective. Sets up whatever is missing or out of date. */
spargo_status solver_prepare(spargo_solver *solver);
/* Collective. The same, for a preconditioner that is to be applied alone from now on. */
spargo_status solver_prepare_alone(spargo_solver *solver);
/* Collective. The same in the middle of a solve, where the history has a complaint. */
spargo_status solver_start_over(spargo_solver *solver);
/* Collective. Sets up this rung of the ladder, or else the cheapest that can be. `reason` completes
 * "Built, since ...". */
spargo_status solver_climb(spargo_solver *solver, int rung, const char *reason);
/* Whether multigrid's levels are in single precision by a choice that the contrast may prove wrong.
 */
bool solver_may_widen(const spargo_solver *solver);
/* Collective. Sets them up again in the matrix's precision. */
spargo_status solver_widen(spargo_solver *solver);

/* history.c */

/* Collective. Why new values call for a new start, or null if a refresh will do. */
spargo_status history_judge_values(spargo_solver *solver, const char **complaint);
/* Local. */
spargo_status history_start(spargo_solver *solver);
/* Whether reuse=auto has kept, through new values, something that a new solver might not make. */
bool history_is_stale(const spargo_solver *solver);
/* The iterations after which a stale set-up is given up. */
int64_t history_patience(const spargo_solver *solver, const struct goal *goal);
/* Learns from one try that has converged. */
void history_note_convergence(spargo_solver *solver, const struct result *result);

/* tries.c */

/* Whether the method or the preconditioner is left to `auto`. */
bool solver_chooses(const spargo_solver *solver);
/* These write `tried`. */
void solver_start_notes(spargo_solver *solver);
void solver_note_try(spargo_solver *solver, const char *outcome);
/* Collective. Solves for a block's columns with the method in use, and then for each that has
 * failed with those that follow it. Once that has changed the set-up, or a monitor has asked to
 * stop, the other failures are left for a later call: `is_left` is set, and their goals go on from
 * the iterations spent. */
spargo_status solver_solve_block(spargo_solver *solver, struct krylov *block, int count,
                                 struct task *tasks, bool *is_left);

/* Collective. Examines the system's values, and checks or finds its null space. */
spargo_status solver_examine(spargo_solver *solver);

/* Writes `advice`. */
void solver_advise(spargo_solver *solver, const struct goal *goal, const struct result *result);

/* report.c */

/* A row of a report's table, for a member of the solver. */
#define SOLVER_KEY(name, member, ...) FIELD_OF(spargo_solver, member, name, __VA_ARGS__)

extern const struct field solver_fields[];
/* Writes what the report says of the set-up. */
void solver_describe(spargo_solver *solver);
/* Adds key=value, or the key if the value is null, unless it would not fit whole. */
void append_word(char text[SPARGO_TEXT_SIZE], const char *key, const char *value);
/* Collective. Writes `chosen` and `unused_settings`. */
spargo_status solver_describe_settings(spargo_solver *solver);

/* Local. One of the matrices of a level of its multigrid, which stays the solver's. */
spargo_status solver_find_level(const spargo_solver *solver, int number, spargo_level_matrix which,
                                const spargo_matrix **matrix);

/* Collective. */
spargo_status solver_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                           bool has_guess);
/* Collective. The same for A^H x = b. */
spargo_status solver_solve_adjoint(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                   bool has_guess);
/* Collective. Checks the vectors, forgets the last solve, and makes room for the columns' results.
 */
spargo_status solver_start_columns(spargo_solver *solver, const spargo_vector *b,
                                   const spargo_vector *x);
/* Collective. As a scope's `poll`. */
spargo_status solver_poll(void *owner);

/* columns.c */

/* Both are collective, and succeed also where a column does not converge. The first follows
 * solver_start_columns. The second takes one column from zero, as the solver's operators do. */
spargo_status solver_solve_columns(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                   bool has_guess);
spargo_status solver_solve_request(spargo_solver *solver, bool inner,
                                   const struct request *request);
/* Takes one more column into the result of all. */
void solver_take_worse(struct result *worst, const struct result *column);

/* least_squares.c */

extern const struct field least_squares_fields[];
/* Both are collective. The second follows solver_start_columns, and succeeds also where a column
 * does not converge. */
spargo_status least_squares_prepare(spargo_solver *solver);
spargo_status least_squares_solve(spargo_solver *solver, const spargo_vector *b, spargo_vector *x,
                                  bool has_guess);

/* solve.c: the solver as an operator, as a preconditioner, and its own preconditioner. */
spargo_status solver_apply(void *owner, const struct request *request);
spargo_status solver_apply_to_vector(void *owner, const spargo_vector *b, spargo_vector *x);
spargo_status solver_approximate(void *owner, const struct request *request);
spargo_status solver_precondition(void *owner, const struct request *request);
void solver_release_buffers(void *owner);

#endif
