/* What a least-squares solve learns of A before it meets b. */
#include "base/solver/fit.h"

#include "base/algebra/strip.h"
#include "common/composite/kernels.h"
#include "env/communication.h"

#include <math.h>
#include <string.h>

/* Columns whose sizes lie within this factor gain too little from a scaling. */
static const double EVEN_SIZES = 4;

/* A column's size is its 1-norm, which cannot overflow as its square might, plus the damping. */
static spargo_status size_columns(struct fit *fit, double damping) {
  spargo_context *context = context_of(fit->solver);
  spargo_matrix *adjoint;
  spargo_type type = fit->solver->op.type;
  int64_t width = fit->scaled.op->columns->local_size;
  void *scales = fit->scaled.scales;
  double inverse_smallest;
  TRY(matrix_or_adjoint(fit->scaled.op->matrix, true, &adjoint));
  LAUNCH(context, reduce_rows, type, width, blocks_of(adjoint), ADD, .magnitudes = true,
         .results = scales);
  FIT_MAP(fit, axpby, columns, .vectors = {scales, NULL}, .constants = {{damping, 0}, {1, 0}});
  TRY(largest_entry(context, type, width, scales, &fit->largest_size));
  FIT_MAP(fit, invert_nonzero, columns, .vectors = {scales, scales});
  TRY(largest_entry(context, type, width, scales, &inverse_smallest));
  fit->are_sizes_even = !(fit->largest_size * inverse_smallest > EVEN_SIZES);
  return SPARGO_SUCCESS;
}

static spargo_status find_scales(struct arena *arena, struct fit *fit) {
  const spargo_operator *op = fit->scaled.op;
  fit->are_sizes_even = true;
  if (!op->matrix) return SPARGO_SUCCESS;
  TRY(ranks_agree(arena->context,
                  BACKEND_VALUES(arena, fit->scaled.scales, op->columns->local_size, op->type)));
  return size_columns(fit, fit->scaled.damping);
}

/* A first lower bound on the scaled system's norm, from a step of the power method. */
static spargo_status probe_norm(struct fit *fit) {
  spargo_operator *op = fit->scaled.op;
  spargo_context *context = context_of(fit->solver);
  struct stacked image = {fit->r.upper, NULL};
  double length;
  LAUNCH(context, scramble, .type = op->type, .count = op->columns->local_size,
         .vector = fit->spare, .seed = context->rank);
  FIT_MAP(fit, multiply, columns, .vectors = {fit->spare, fit->spare, fit->scaled.scales});
  TRY(operator_apply(op, op->type, (struct request){.x = fit->spare, .y = image.upper}));
  TRY(norm_over(fit, op->rows, image.upper, &length));
  if (!isnormal(length)) return SPARGO_SUCCESS;
  FIT_MAP(fit, scale, rows, .vectors = {image.upper, image.upper}, .constants = {{1 / length, 0}});
  TRY(scaled_system_apply_adjoint(&fit->scaled, image, 0, fit->correction, fit->spare));
  return norm_over(fit, op->columns, fit->correction, &fit->system_norm);
}

struct membership {
  const struct fit *fit;
  double target, residual;
  int64_t iterations;
};

static spargo_status judge_membership(void *user, struct lsmr_progress progress, bool *stops) {
  struct membership *test = user;
  test->residual = progress.residual;
  *stops = progress.residual <= test->target || --test->iterations <= 0 ||
           progress.normal_residual <= test->fit->rtol * progress.norm * progress.residual;
  return SPARGO_SUCCESS;
}

/* Whether the columns are independent, so that no scaling of them changes x. If they are, S A^H z
 * can match a random vector. That takes about as many iterations as the solve did. */
static spargo_status find_if_unique(struct fit *fit, int64_t most_iterations, bool *is_unique) {
  spargo_context *context = context_of(fit->solver);
  struct scaled_system system = {fit->scaled.op, .scales = fit->scaled.scales, .adjoint = true};
  const spargo_layout *columns = system.op->columns;
  struct membership test = {fit, .iterations = most_iterations};
  LAUNCH(context, scramble, .type = system.op->type, .count = columns->local_size,
         .vector = fit->spare, .seed = context->rank);
  /* Unknowns that no equation has stay zero in any case. */
  FIT_MAP(fit, invert_nonzero, columns, .vectors = {fit->correction, system.scales});
  FIT_MAP(fit, multiply, columns, .vectors = {fit->correction, fit->correction, system.scales});
  FIT_MAP(fit, multiply, columns, .vectors = {fit->spare, fit->spare, fit->correction});
  TRY(norm_over(fit, columns, fit->spare, &test.residual));
  /* A null vector has about one entry's share of the random one, and seldom under a thousandth. */
  test.target = 1e-3 * test.residual / sqrt((double)columns->global_size);
  TRY(ranks_agree(context, lsmr(&system, (struct stacked){fit->spare, NULL}, fit->r.upper,
                                judge_membership, &test)));
  *is_unique = test.residual <= test.target;
  return SPARGO_SUCCESS;
}

/* Where x is not unique, only LSMR without a scaling finds the one nearest to the start. */
static spargo_status find_if_scaling(struct fit *fit, bool *scales) {
  const struct part_kind *named = solver_named_kind(fit->solver, PRECOND_SLOT);
  const spargo_operator *op = fit->scaled.op;
  bool is_asked_for = named && !strcmp(named->name, "jacobi");
  *scales = is_asked_for ? fit->scaled.scales != NULL
                         : !fit->are_sizes_even && !(named && !strcmp(named->name, "none"));
  if (!*scales || is_asked_for) return SPARGO_SUCCESS;
  /* A damping makes x unique, but the tests let a null vector of A pass in x up to a share of
   * rtol condition^2. */
  double damping = fit->scaled.damping;
  double condition = damping > 0 ? fit->largest_size / damping : INFINITY;
  if (condition * condition <= 1 / sqrt(fit->rtol)) return SPARGO_SUCCESS;
  *scales = op->rows->global_size >= op->columns->global_size;
  if (!*scales) return SPARGO_SUCCESS;
  /* The damped problem may be far easier than this question, and needs no scaling then. */
  int64_t most = fit->solver->settings.max_iterations;
  if (condition < (double)most) most = (int64_t)condition;
  if (damping > 0) TRY(size_columns(fit, 0));
  TRY(find_if_unique(fit, most, scales));
  return damping > 0 ? size_columns(fit, damping) : SPARGO_SUCCESS;
}

/* An operator shows no entries, but its products with random vectors have about its rows' sizes. */
static spargo_status size_rows(struct fit *fit, void *sizes) {
  enum { SAMPLES = 4 };
  spargo_operator *op = fit->scaled.op;
  spargo_context *context = context_of(fit->solver);
  if (op->matrix) {
    LAUNCH(context, reduce_rows, op->type, op->rows->local_size, blocks_of(op->matrix), ADD,
           .magnitudes = true, .results = sizes);
    return SPARGO_SUCCESS;
  }
  FIT_MAP(fit, fill, rows, .vectors = {sizes});
  for (int sample = 0; sample < SAMPLES; sample++) {
    LAUNCH(context, scramble, .type = op->type, .count = op->columns->local_size,
           .vector = fit->spare, .seed = context->rank * SAMPLES + sample);
    TRY(operator_apply(op, op->type, (struct request){.x = fit->spare, .y = fit->r.upper}));
    FIT_MAP(fit, absolute, rows, .vectors = {fit->r.upper, fit->r.upper});
    FIT_MAP(fit, correct, rows, .vectors = {sizes, fit->r.upper}, .constants = {{1, 0}});
  }
  return SPARGO_SUCCESS;
}

/* The tests see the error in what the light rows decide only down to rtol times the spread. */
static spargo_status find_row_scales(struct arena *arena, struct fit *fit) {
  const double harmless_error = MOST_FIT_ERROR / 10;
  const spargo_operator *op = fit->scaled.op;
  int64_t height = op->rows->local_size;
  void *scales = NULL;
  double largest, inverse_smallest;
  TRY(ranks_agree(arena->context, BACKEND_VALUES(arena, scales, height, op->type)));
  TRY(size_rows(fit, scales));
  TRY(largest_entry(arena->context, op->type, height, scales, &largest));
  FIT_MAP(fit, invert_nonzero, rows, .vectors = {scales, scales});
  TRY(largest_entry(arena->context, op->type, height, scales, &inverse_smallest));
  if (fit->rtol * largest * inverse_smallest > harmless_error) fit->row_scales = scales;
  return SPARGO_SUCCESS;
}

spargo_status fit_examine(struct arena *arena, struct fit *fit) {
  TRY(find_scales(arena, fit));
  TRY(probe_norm(fit));
  TRY(find_if_scaling(fit, &fit->uses_scales));
  return fit->solver->settings.rtol == AUTOMATIC ? find_row_scales(arena, fit) : SPARGO_SUCCESS;
}
