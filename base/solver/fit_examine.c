/* What a least-squares solve learns of A before it meets b. */
#include "base/solver/fit.h"

#include "base/algebra/strip.h"
#include "base/matrix/accuracy.h"
#include "common/composite/kernels.h"
#include "env/communication.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Columns whose sizes lie within this factor gain too little from a scaling. An operator's differ
 * by chance. */
static const double EVEN_SIZES = 4, EVEN_RANDOM_SIZES = 1e3;

/* Of the rows of A, or of its adjoint, times any scales of its columns. A size is a 1-norm, which
 * cannot overflow as a square might. An operator shows no entries, but its products with random
 * vectors have about those sizes. */
static spargo_status size_rows(struct fit *fit, bool adjoint, void *scales, void *sizes) {
  enum { SAMPLES = 4 };
  spargo_operator *op = fit->scaled.op;
  spargo_context *context = context_of(fit->solver);
  int64_t counts[] = {op->rows->local_size, op->columns->local_size}, count = counts[adjoint];
  void *spares[] = {fit->r.upper, fit->spare}, *image = spares[adjoint], *random = spares[!adjoint];
  if (op->matrix) {
    spargo_matrix *matrix;
    TRY(matrix_or_adjoint(op->matrix, adjoint, &matrix));
    if (scales) return matrix_residual(matrix, NULL, scales, image, sizes);
    LAUNCH(context, reduce_rows, op->type, count, blocks_of(matrix), ADD, .magnitudes = true,
           .results = sizes);
    return SPARGO_SUCCESS;
  }
  MAP(context, fill, op->type, count, .vectors = {sizes});
  for (int sample = 0; sample < SAMPLES; sample++) {
    LAUNCH(context, scramble, .type = op->type, .count = counts[!adjoint], .vector = random,
           .seed = context->rank * SAMPLES + sample);
    MAP(context, multiply, op->type, counts[!adjoint], .vectors = {random, random, scales});
    TRY(operator_apply(op, op->type,
                       (struct request){.x = random, .y = image, .adjoint = adjoint}));
    MAP(context, absolute, op->type, count, .vectors = {image, image});
    MAP(context, correct, op->type, count, .vectors = {sizes, image}, .constants = {{1, 0}});
  }
  return SPARGO_SUCCESS;
}

/* The damping adds to each size. */
static spargo_status size_columns(struct fit *fit, double damping) {
  spargo_context *context = context_of(fit->solver);
  spargo_type type = fit->solver->op.type;
  int64_t width = fit->scaled.op->columns->local_size;
  void *scales = fit->scaled.scales;
  double inverse_smallest;
  TRY(size_rows(fit, true, NULL, scales));
  FIT_MAP(fit, axpby, columns, .vectors = {scales, NULL}, .constants = {{damping, 0}, {1, 0}});
  TRY(largest_entry(context, type, width, scales, &fit->largest_size));
  FIT_MAP(fit, invert_nonzero, columns, .vectors = {scales, scales});
  TRY(largest_entry(context, type, width, scales, &inverse_smallest));
  double even = fit->scaled.op->matrix ? EVEN_SIZES : EVEN_RANDOM_SIZES;
  fit->are_sizes_even = !(fit->largest_size * inverse_smallest > even);
  return SPARGO_SUCCESS;
}

static spargo_status find_scales(struct arena *arena, struct fit *fit) {
  const spargo_operator *op = fit->scaled.op;
  TRY(ranks_agree(arena->context,
                  BACKEND_VALUES(arena, fit->scaled.scales, op->columns->local_size, op->type)));
  TRY(size_columns(fit, fit->scaled.damping));
  if (!op->matrix && fit->are_sizes_even) fit->scaled.scales = NULL;
  return SPARGO_SUCCESS;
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

/* The largest size over the smallest that is not zero. */
static spargo_status find_row_spread(struct fit *fit, void *scales, void *sizes, double *spread) {
  spargo_context *context = context_of(fit->solver);
  const spargo_operator *op = fit->scaled.op;
  double largest, inverse_smallest;
  TRY(size_rows(fit, false, scales, sizes));
  TRY(largest_entry(context, op->type, op->rows->local_size, sizes, &largest));
  FIT_MAP(fit, invert_nonzero, rows, .vectors = {fit->r.upper, sizes});
  TRY(largest_entry(context, op->type, op->rows->local_size, fit->r.upper, &inverse_smallest));
  *spread = largest * inverse_smallest;
  return SPARGO_SUCCESS;
}

/* The tests see an error in what light rows decide only down to rtol times the rows' spread, and
 * times the square of what a scaling of the columns leaves of that. */
static spargo_status find_row_scales(struct arena *arena, struct fit *fit) {
  const double harmless_error = MOST_FIT_ERROR / 10;
  const spargo_operator *op = fit->scaled.op;
  void *scales = NULL;
  double spread, scaled_spread = INFINITY;
  TRY(ranks_agree(arena->context, BACKEND_VALUES(arena, scales, op->rows->local_size, op->type)));
  if (fit->uses_scales) TRY(find_row_spread(fit, fit->scaled.scales, scales, &scaled_spread));
  TRY(find_row_spread(fit, NULL, scales, &spread));
  double kept = fmin(spread, scaled_spread);
  if (fit->rtol * fmax(spread, kept * kept) <= harmless_error) return SPARGO_SUCCESS;
  double least = 16 * (type_is_single(op->type) ? FLT_MIN : DBL_MIN); /* with a finite inverse */
  FIT_MAP(fit, axpby, rows, .vectors = {scales, NULL}, .constants = {{least, 0}, {1, 0}});
  FIT_MAP(fit, invert_nonzero, rows, .vectors = {scales, scales});
  fit->row_scales = scales;
  return SPARGO_SUCCESS;
}

spargo_status fit_examine(struct arena *arena, struct fit *fit) {
  TRY(find_scales(arena, fit));
  TRY(probe_norm(fit));
  TRY(find_if_scaling(fit, &fit->uses_scales));
  return fit->solver->settings.rtol == AUTOMATIC ? find_row_scales(arena, fit) : SPARGO_SUCCESS;
}
