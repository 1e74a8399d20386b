#ifndef SPARGO_BASE_SOLVER_H
#define SPARGO_BASE_SOLVER_H

#include "base/krylov/driver.h"
#include "base/matrix/accuracy.h"
#include "base/precond/ladder.h"
#include "spargo/solver.h"

/* A preconditioner of the caller's is reported by this further name. */
#define REPORTED_PRECOND_CHOICES PRECOND_CHOICES "|operator"

struct spargo_solver {
  struct object object;
  spargo_operator op;
  spargo_operator approximation; /* as a preconditioner, where it may stop short */
  struct settings settings;
  spargo_operator *system;
  spargo_operator *given_preconditioner;
  spargo_matrix *given_matrix;

  /* What set-up made, and which assemblies it saw. */
  struct krylov *krylov;
  struct preconditioner *built;
  int64_t system_assemblies, source_assemblies;
  int method, precond; /* `precond` is auto until there is one, or if it is out of date */
  bool setup_on_host;
  int64_t levels;
  double operator_complexity;
  bool sees_contrast; /* the preconditioner shows the errors that the contrast hides */
  spargo_type levels_type;
  bool needs_precision; /* levels in single precision have failed */

  /* What the system is like, and which of its assemblies that is known of. */
  int64_t examined_assemblies;
  struct couplings couplings;
  void *row_sizes;
  struct null_space *constants; /* if they are its null space, and none is declared */

  /* Where `auto` stands. */
  struct situation situation;
  int rung;
  bool exhausted; /* every rung failed, so the next solve starts from the first */
  char tried[SPARGO_TEXT_SIZE];
  size_t settled_length; /* of that text, without the try in hand */

  struct null_space *null_space;
  struct modes *modes;
  struct monitor monitor;
  bool asked_to_stop;

  struct result result; /* the worst of `columns` */
  struct column *columns;
  int column_count;
  double setup_seconds, solve_seconds;
  char advice[SPARGO_TEXT_SIZE];
  spargo_report report, settings_report;
};

/* Drops what set-up made, and with it the preconditioner unless that is to be kept. */
void solver_forget(spargo_solver *solver, bool keep_preconditioner);

/* Collective. Sets up whatever is missing or out of date. */
spargo_status solver_prepare(spargo_solver *solver);

/* Collective. Sets up this rung of the ladder, or the next one that can be. */
spargo_status solver_climb(spargo_solver *solver, int rung);

/* Whether multigrid's levels are in single precision by a choice that the contrast may prove wrong.
 */
bool solver_may_widen(const spargo_solver *solver);
/* Collective. Sets them up again in the matrix's precision. */
spargo_status solver_widen(spargo_solver *solver);

/* Whether the method or the preconditioner is left to `auto`. */
bool solver_chooses(const spargo_solver *solver);
/* These write `tried`. */
void solver_start_notes(spargo_solver *solver);
void solver_note_try(spargo_solver *solver, const char *outcome);

/* Collective. Solves for one column with the method in use, or with those that follow it. */
spargo_status solver_solve_column(spargo_solver *solver, const struct goal *goal, const void *b,
                                  void *x, struct result *result);

/* Collective. Examines the system's values, and checks or finds its null space. */
spargo_status solver_examine(spargo_solver *solver);

/* Writes `advice`. */
void solver_advise(spargo_solver *solver, const struct goal *goal, const struct result *result);

/* The solver as an operator: for one column, for a vector, and as a preconditioner. */
spargo_status solver_apply(void *owner, const void *b, void *x);
spargo_status solver_apply_to_vector(void *owner, const spargo_vector *b, spargo_vector *x);
spargo_status solver_approximate(void *owner, const void *b, void *x);
void solver_rest(void *owner);

#endif
