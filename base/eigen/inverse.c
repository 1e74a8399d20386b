#include "base/eigen/inverse.h"

#include "base/eigen/choice.h"
#include "env/communication.h"
#include "spargo/algebra.h"

#include <math.h>
#include <stdio.h>

enum { MOST_MOVES = 4 };
/* Checkpoints are at this iteration times the powers of two. The first only notes a value. */
enum { FIRST_CHECKPOINT = 5, SLOW_ITERATIONS = 80 };

void inverse_release(struct shifted_inverse *inverse) { object_destroy(&inverse->solver); }

/* The sign that makes A - s B positive definite. */
static double side_of(const struct shifted_inverse *inverse) {
  return inverse->target.which == SPARGO_EIGEN_HIGHEST ? -1 : 1;
}

/* How far an eigenvalue must be from the pole for rounding not to hide the difference. */
static double resolution(const struct shifted_inverse *inverse, double pole) {
  const struct pencil *pencil = inverse->pencil;
  return 64 * type_epsilon(pencil->a->type) * (pencil->a_size / pencil->b_size + fabs(pole));
}

/* A step from an eigenvalue that leaves the inverse a few digits. */
static double clearance(const struct shifted_inverse *inverse, double pole) {
  return resolution(inverse, pole) / sqrt(sqrt(type_epsilon(inverse->pencil->a->type)));
}

static bool has_matrices(const struct pencil *pencil) {
  return pencil->a->matrix && (!pencil->b || pencil->b->matrix);
}

static bool is_callers(const spargo_solver *given) {
  return given->given_preconditioner || given->given_matrix;
}

static bool can_move(const struct shifted_inverse *inverse) {
  return has_matrices(inverse->pencil) && !is_callers(inverse->given);
}

static spargo_status create_identity(const spargo_operator *like, spargo_matrix **identity) {
  SCRATCH(scratch, context_of(like->owner));
  int64_t rows = like->rows->local_size;
  struct triplet *entries;
  TRY(HOST_ARRAY(&scratch, entries, rows));
  for (int64_t i = 0; i < rows; i++) {
    int64_t index = layout_to_global(like->rows, i);
    entries[i] = (struct triplet){index, index, {1, 0}};
  }
  TRY(matrix_create_plain(like->rows, like->rows, like->type, identity));
  TRY(matrix_insert_list(*identity, rows, entries, SPARGO_HOST));
  return matrix_assemble(*identity);
}

/* With the given solver's settings. Hints describe smooth vectors, so they do not help at the rough
 * end of the spectrum. */
static spargo_status create_solver(struct shifted_inverse *inverse) {
  const struct pencil *pencil = inverse->pencil;
  const spargo_solver *given = inverse->given;
  spargo_matrix *identity RELEASED = NULL, *shifted RELEASED = NULL;
  double side = side_of(inverse);
  const spargo_operator *mass = pencil->b;
  if (!mass) TRY(ranks_agree(context_of(given), create_identity(pencil->a, &identity)));
  TRY(spargo_matrix_create_sum(spargo_real(side), pencil->a->matrix,
                               spargo_real(-side * inverse->pole), mass ? mass->matrix : identity,
                               "format=auto", &shifted));
  TRY(spargo_solver_create(&shifted->op, NULL, &inverse->solver));
  struct settings_tree settings = given->asked;
  if (inverse->target.which == SPARGO_EIGEN_NEAREST)
    TRY(settings_tree_parse(&settings, "method=none precond=direct precond.singular=no"));
  TRY(solver_take_settings(inverse->solver, &settings));
  if (side > 0 || !pencil->a->matrix->properties.positive_diagonal)
    solver_take_hints(inverse->solver, given->hints);
  inverse->solver->monitor = given->monitor;
  return SPARGO_SUCCESS;
}

static void describe(const struct shifted_inverse *inverse) {
  struct eigen_result *result = inverse->pencil->result;
  const char *plain = inverse->pencil->b_diagonal ? "jacobi" : "none";
  snprintf(result->precond, WORD_SIZE, "%s",
           inverse->solver ? inverse->solver->precond_name : plain);
  result->shift = inverse->solver ? inverse->pole : -side_of(inverse) * INFINITY;
}

static spargo_status prepare(struct shifted_inverse *inverse,
                             spargo_status (*choose)(spargo_solver *)) {
  struct eigen_result *result = inverse->pencil->result;
  spargo_solver *solver = inverse->solver;
  int64_t setups = solver->setups;
  double start = seconds_now();
  spargo_status status = ranks_agree(context_of(solver), choose(solver));
  result->setups += solver->setups - setups;
  result->setup_seconds += seconds_now() - start;
  inverse->is_interrupted = status == SPARGO_NOT_CONVERGED;
  if (status) inverse_release(inverse);
  describe(inverse);
  return inverse->is_interrupted ? SPARGO_SUCCESS : status;
}

static spargo_status use_given(struct shifted_inverse *inverse) {
  inverse->solver = object_retain(inverse->given);
  return prepare(inverse, choose_for_block);
}

/* A matrix that is refused, as a singular one may be, is shifted further. */
static spargo_status move_pole(struct shifted_inverse *inverse, double pole) {
  spargo_status status = SPARGO_BAD_INPUT;
  double step = clearance(inverse, pole);
  for (int tries = 0; status == SPARGO_BAD_INPUT && tries < MOST_MOVES; tries++) {
    double start = seconds_now();
    inverse_release(inverse);
    inverse->pole = pole;
    bool is_unshifted = !pole && inverse->target.which == SPARGO_EIGEN_LOWEST;
    if (!is_unshifted) TRY(ranks_agree(context_of(inverse->given), create_solver(inverse)));
    inverse->pencil->result->setup_seconds += seconds_now() - start;
    status = is_unshifted ? use_given(inverse) : prepare(inverse, choose_for_block);
    pole -= side_of(inverse) * step;
    step *= 100;
  }
  return status;
}

spargo_status inverse_set_up(struct shifted_inverse *inverse, struct tall work) {
  const struct pencil *pencil = inverse->pencil;
  describe(inverse);
  TRY(solver_check_hints(inverse->given));
  if (inverse->target.which == SPARGO_EIGEN_NEAREST) {
    REQUIRE(has_matrices(pencil),
            "eigenvalues near a shift need A and B as matrices, for the direct solver");
    return move_pole(inverse, inverse->target.shift);
  }
  if (is_callers(inverse->given) || !pencil->a->matrix) return use_given(inverse);
  bool starts_at_zero;
  TRY(pencil_seems_semidefinite(pencil, side_of(inverse), work, &starts_at_zero));
  if (!starts_at_zero) return SPARGO_SUCCESS;
  if (has_matrices(pencil)) return move_pole(inverse, 0);
  return side_of(inverse) > 0 ? use_given(inverse) : SPARGO_SUCCESS;
}

static bool is_checkpoint(int64_t iteration) {
  int64_t multiple = iteration / FIRST_CHECKPOINT;
  return multiple && iteration % FIRST_CHECKPOINT == 0 && !(multiple & (multiple - 1));
}

/* Locked values that lie far out would hold the pole away from the rest. W is kept orthogonal to
 * their vectors, so the pole may pass them. */
static double first_to_follow(const double *values, int count, int locked) {
  const double far_out = 30;
  for (int j = locked; j > 0; j--)
    if (fabs(values[j] - values[j - 1]) > far_out * fabs(values[count - 1] - values[j]))
      return values[j];
  return values[0];
}

/* The pole moves if the Ritz values reach it, which shows A - s B to be singular or indefinite, or
 * if it is so far from them that it cannot tell them apart. It then lies beyond the first by a part
 * of their spread, and by twice what that one may yet have to go. */
spargo_status inverse_follow_end(struct shifted_inverse *inverse, const double *values, int count,
                                 int locked) {
  const double touching = 1e-6, distant = 10, part_of_spread = 0.02;
  int64_t iteration = inverse->pencil->result->iterations;
  double first = first_to_follow(values, count, iteration >= SLOW_ITERATIONS ? locked : 0);
  double side = side_of(inverse), spread = side * (values[count - 1] - first);
  double gap = inverse->solver ? side * (first - inverse->pole) : INFINITY;
  double to_go = fmax(-gap, 0);
  bool moves = gap < fmax(touching * spread, resolution(inverse, first) / 64);
  if (is_checkpoint(iteration)) {
    if (iteration > FIRST_CHECKPOINT) {
      to_go = fmax(to_go, side * (inverse->checked_end - first));
      moves |= gap > distant * (spread + 2 * to_go + clearance(inverse, first));
    }
    inverse->checked_end = first;
  }
  if (!(moves && can_move(inverse))) {
    if (!inverse->solver || !is_checkpoint(iteration) || iteration < SLOW_ITERATIONS)
      return SPARGO_SUCCESS;
    spargo_status status = prepare(inverse, choose_again);
    if (status != SPARGO_BAD_INPUT || !can_move(inverse)) return status;
  }
  return move_pole(
      inverse, first - side * (part_of_spread * spread + 2 * to_go + clearance(inverse, first)));
}

spargo_status inverse_keep_clear(struct shifted_inverse *inverse, double largest, double least,
                                 bool *has_moved) {
  double most_ratio = 1 / cbrt(type_epsilon(inverse->pencil->a->type));
  double step = largest > most_ratio * least && least > 0 ? 1 / (least * sqrt(most_ratio)) : 0;
  if (largest * resolution(inverse, inverse->pole) > 1)
    step = fmax(step, clearance(inverse, inverse->pole));
  *has_moved = step && inverse->moves < MOST_MOVES;
  if (!*has_moved) return SPARGO_SUCCESS;
  inverse->moves++;
  return move_pole(inverse, inverse->pole - step);
}

spargo_status inverse_come_close(struct shifted_inverse *inverse) {
  double aim = inverse->target.shift, step = resolution(inverse, aim) / 16;
  inverse->moves = MOST_MOVES;
  if (!can_move(inverse) || fabs(inverse->pole - aim) <= step) return SPARGO_SUCCESS;
  return move_pole(inverse, aim - side_of(inverse) * step);
}

spargo_status inverse_apply(const struct shifted_inverse *inverse, struct tall x, struct tall y) {
  if (inverse->solver)
    return apply_to_block(&inverse->solver->preconditioner, x, y,
                          &inverse->pencil->result->precond_applications);
  pencil_divide(inverse->pencil, x, y);
  return SPARGO_SUCCESS;
}

spargo_status inverse_undo(const struct shifted_inverse *inverse, struct tall y, struct tall x) {
  spargo_operator *shifted = inverse->solver->system;
  TRY(ranks_agree(x.space->context, operator_prepare(shifted, shifted->type, false)));
  return pencil_apply(inverse->pencil, shifted, y, x);
}
