/* With D = diag(F), V the primal part and W = max(V D 1, 1) / D, the inverse of S is taken as
 *
 *   a / diag(C - B D^-1 G)  +  Q  -  Q (B W N W G) Q,
 *
 * where Q is a part on C - B W G, and N = (F - F^T) / 2. The first term stands for the pressure
 * mass matrix of Stokes flow. The second is Darcy's law with W as the permeability, which serves a
 * long channel, a short time step, and a mass matrix as F. The third is the least-squares
 * commutator (Elman, Howle, Shadid, Shuttleworth and Tuminaro, 2006) of the convection alone, since
 * that of the viscous term worsens as the mesh is refined. Unless N is zero, V D 1 gives way
 * to its size plus that of its estimated error.
 *
 * With a matrix of the caller's it is a Q, where Q is a part on that. The power method gives a. */
#include "base/composite/complement.h"

#include "base/algebra/derive.h"
#include "base/part/relaxation.h"
#include "common/composite/kernels.h"
#include "env/communication.h"
#include "env/profile.h"

#include <complex.h>
#include <math.h>

enum { POWER_STEPS = 3 };
/* For the first term times S. Flows and solids take the fewest iterations between 1 and 2. */
static const double LARGEST_EIGENVALUE = 1.3;

static spargo_status solve(const struct subspace *space, const struct request *request) {
  const struct complement *complement = (const struct complement *)space;
  struct part *part = space->part;
  TRY(part_apply(part, *request));
  if (complement->convection) {
    spargo_matrix *convection;
    struct request second = *request;
    second.x = space->spare;
    TRY(matrix_or_adjoint(complement->convection, request->adjoint, &convection));
    TRY(multiply_add(convection, (struct multiply_add){.alpha = -1,
                                                       .x = request->y,
                                                       .beta = 1,
                                                       .z = request->x,
                                                       .y = space->spare,
                                                       .skip = request->skip}));
    TRY(part_apply(part, second));
  }
  map_launch(
      context_of(part),
      (struct map_arguments){.name = request->adjoint ? MAP_add_conjugate_product : MAP_add_product,
                             .type = part->op.type,
                             .count = rows_of(part),
                             .vectors = {request->y, complement->diagonal, (void *)request->x},
                             .constants = {complement->factor},
                             .skip = request->skip});
  return SPARGO_SUCCESS;
}

spargo_status complement_start(struct part *parent, struct complement *complement,
                               const spargo_matrix *given, bool is_negated) {
  struct subspace *space = &complement->space;
  spargo_layout *rows = space->restrictor->op.rows;
  space->solve = solve;
  complement->is_given = given;
  complement->is_negated = is_negated;
  TRY(BACKEND_VALUES(&parent->kept, complement->diagonal, rows->local_size, parent->op.type));
  TRY(BACKEND_VALUES(&parent->kept, space->spare, rows->local_size, parent->op.type));
  if (!given) return SPARGO_SUCCESS;
  return derive_laid_out(given, rows, rows, &space->matrix);
}

/* What an update works with. */
struct work {
  struct complement *complement;
  const struct subspace *primal;
  spargo_matrix *rows; /* [B C] */
  spargo_matrix *g;
  void *whole;
};

static spargo_status multiply(spargo_matrix *matrix, double alpha, const void *x, bool adds,
                              void *y) {
  return multiply_add(
      matrix,
      (struct multiply_add){.alpha = alpha, .x = x, .beta = adds, .z = adds ? y : NULL, .y = y});
}

/* C - B W G = [B C] [-W G; I]. W is in the primal x. */
static spargo_status form_darcy_matrix(const struct work *work) {
  struct subspace *space = &work->complement->space;
  spargo_matrix *p = space->prolongator, *weighed RELEASED = NULL, *flux RELEASED = NULL;
  spargo_matrix *lifting RELEASED = NULL;
  TRY(derive_transposed(work->g, SPARGO_NO_TRANSPOSE, &weighed));
  TRY(matrix_scale(weighed, spargo_real(1), work->primal->x, false, NULL));
  TRY(update_product(work->primal->prolongator, weighed, &flux));
  TRY(matrix_create_plain(p->op.rows, p->op.columns, p->op.type, &lifting));
  TRY(derive_sum(spargo_real(1), p, spargo_real(-1), flux, lifting));
  return update_product(work->rows, lifting, &space->matrix);
}

static spargo_status create_skew_part(const spargo_matrix *f, spargo_matrix **skew) {
  spargo_matrix *transposed RELEASED = NULL;
  TRY(derive_transposed(f, SPARGO_TRANSPOSE, &transposed));
  TRY(matrix_create_plain(f->op.rows, f->op.rows, f->op.type, skew));
  return derive_sum(spargo_real(0.5), f, spargo_real(-0.5), transposed, *skew);
}

/* B W N W G */
static spargo_status form_convection(const struct work *work) {
  const struct subspace *primal = work->primal;
  spargo_matrix *skew RELEASED = NULL, *b RELEASED = NULL, *half RELEASED = NULL;
  TRY(create_skew_part(primal->matrix, &skew));
  TRY(matrix_scale(skew, spargo_real(1), primal->x, true, primal->x));
  TRY(update_product(skew, work->g, &half));
  TRY(update_product(work->rows, primal->prolongator, &b));
  return update_product(b, half, &work->complement->convection);
}

/* x = |x| + |V (b - F x)|. Under convection V may be wrong by more than all of x, and where that
 * takes W through zero it puts a wall into the flow. Too large a W does little harm. */
static spargo_status add_uncertainty(const struct subspace *primal) {
  spargo_context *context = context_of(primal->matrix);
  SCRATCH(scratch, context);
  spargo_type type = primal->matrix->op.type;
  int64_t count = rows_of(primal->part);
  void *residual, *error;
  TRY(BACKEND_VALUES(&scratch, residual, count, type));
  TRY(BACKEND_VALUES(&scratch, error, count, type));
  TRY(ranks_agree(context, matrix_prepare(primal->matrix, false)));
  TRY(multiply_add(primal->matrix,
                   (struct multiply_add){
                       .alpha = -1, .x = primal->x, .beta = 1, .z = primal->b, .y = residual}));
  TRY(part_apply(primal->part, (struct request){.x = residual, .y = error}));
  MAP(context, absolute, type, count, .vectors = {error, error});
  MAP(context, absolute, type, count, .vectors = {primal->x, primal->x});
  MAP(context, axpby, type, count, .vectors = {primal->x, error}, .constants = {{1, 0}, {1, 0}});
  return SPARGO_SUCCESS;
}

static spargo_status form_terms(const struct work *work) {
  const struct subspace *primal = work->primal;
  struct complement *complement = work->complement;
  spargo_context *context = context_of(work->rows);
  spargo_type type = work->rows->op.type;
  int64_t unknowns = rows_of(primal->part), constraints = work->rows->op.rows->local_size;
  LAUNCH(context, visit_diagonal, type, unknowns, blocks_of(primal->matrix), .diagonal = primal->b);
  MAP(context, permeability, type, unknowns, .vectors = {primal->x, NULL, primal->b});
  TRY(form_darcy_matrix(work));
  LAUNCH(context, visit_diagonal, type, constraints, blocks_of(complement->space.matrix),
         .diagonal = complement->diagonal);
  MAP(context, invert_nonzero, type, constraints,
      .vectors = {complement->diagonal, complement->diagonal});
  TRY(matrix_inspect(primal->matrix));
  const struct matrix_properties *f = &primal->matrix->properties;
  bool has_convection = !f->suits_cg && !f->symmetric_to_rounding;
  TRY(part_apply(primal->part, (struct request){.x = primal->b, .y = primal->x}));
  if (has_convection) TRY(add_uncertainty(primal));
  MAP(context, permeability, type, unknowns, .vectors = {primal->x, primal->x, primal->b});
  TRY(form_darcy_matrix(work));
  object_destroy(&complement->convection);
  return has_convection && !complement->is_negated ? form_convection(work) : SPARGO_SUCCESS;
}

/* A multiplier that fixes the mean pressure is a constraint on the constraints. */
static spargo_status update_part(struct part *parent, struct subspace *space,
                                 const struct field *slot) {
  bool changed;
  if (space->part) return part_update(space->part, &changed);
  TRY(matrix_inspect(space->matrix));
  bool is_nested = parent->parent && parent->parent->kind == parent->kind;
  bool is_saddle = space->matrix->properties.zero_diagonals && !is_nested;
  return subspace_add_part(parent, space,
                           (struct slot){.field = slot, .automatic = is_saddle ? "schur" : "amg"},
                           (struct system){.may_be_singular = true});
}

/* b = S x, with V in place of the inverse of F. */
static spargo_status multiply_by_complement(const struct work *work) {
  const struct subspace *primal = work->primal, *space = &work->complement->space;
  TRY(multiply(work->g, 1, space->x, false, primal->b));
  TRY(part_apply(primal->part, (struct request){.x = primal->b, .y = primal->x}));
  TRY(multiply(space->prolongator, 1, space->x, false, work->whole));
  TRY(multiply(primal->prolongator, -1, primal->x, true, work->whole));
  return multiply(work->rows, 1, work->whole, false, space->b);
}

/* Roughly the largest eigenvalue of the first term, without its a, times S; or 1 if that is zero.
 * The Rayleigh quotient is in the inner product of S, which no scaling of the unknowns changes. */
static spargo_status estimate_eigenvalue(const struct work *work, double complex *eigenvalue) {
  const struct complement *complement = work->complement;
  spargo_context *context = context_of(work->rows);
  spargo_type type = work->rows->op.type;
  int64_t count = work->rows->op.rows->local_size;
  void *x = complement->space.x, *b = complement->space.b, *next = complement->space.spare;
  *eigenvalue = 1;
  LAUNCH(context, scramble, .type = type, .count = count, .seed = context->rank, .vector = x);
  for (int step = 0; step < POWER_STEPS; step++) {
    TRY(multiply_by_complement(work));
    if (complement->is_given)
      TRY(part_apply(complement->space.part, (struct request){.x = b, .y = next}));
    else
      MAP(context, multiply, type, count, .vectors = {next, b, complement->diagonal});
    spargo_scalar *sums = sums_on_host(context);
    MAP(context, dot, type, count, .vectors = {b, next}, .sums = sums, .sum_count = 1);
    MAP(context, dot, type, count, .vectors = {b, x}, .sums = sums + 1, .sum_count = 1);
    TRY(sums_collect(context, 2, ADD));
    double complex quotient =
        __builtin_complex(sums[0].re, sums[0].im) / __builtin_complex(sums[1].re, sums[1].im);
    if (quotient == 0 || !isfinite(cabs(quotient))) break;
    *eigenvalue = quotient;
    MAP(context, scale, type, count, .vectors = {x, next}, .constants = {{1 / cabs(quotient), 0}});
  }
  return SPARGO_SUCCESS;
}

static spargo_status prepare(const struct work *work) {
  TRY(subspace_prepare(work->primal, false));
  TRY(subspace_prepare(&work->complement->space, false));
  TRY(matrix_prepare(work->rows, false));
  TRY(matrix_prepare(work->g, false));
  return operator_prepare(&work->primal->part->op, work->rows->op.type, false);
}

spargo_status complement_update(struct part *parent, struct complement *complement,
                                const struct subspace *primal, const struct field *slot,
                                void *whole) {
  spargo_context *context = context_of(parent);
  PHASE(context, "complement", 0);
  struct subspace *space = &complement->space;
  spargo_type type = parent->op.type;
  spargo_matrix *rows RELEASED = NULL, *g RELEASED = NULL;
  double complex eigenvalue;
  TRY(update_product(matrix_of(parent), space->prolongator, &space->image));
  TRY(update_product(space->restrictor, matrix_of(parent), &rows));
  TRY(update_product(primal->restrictor, space->image, &g));
  struct work work = {complement, primal, rows, g, whole};
  TRY(ranks_agree(context, prepare(&work)));
  if (!complement->is_given) TRY(form_terms(&work));
  TRY(update_part(parent, space, slot));
  TRY(ranks_agree(context, operator_prepare(&space->part->op, type, false)));
  TRY(estimate_eigenvalue(&work, &eigenvalue));
  part_forget_times(parent);

  double sign = complement->is_negated ? -1 : 1;
  double complex a = sign * LARGEST_EIGENVALUE / eigenvalue;
  spargo_scalar constant = {creal(a), cimag(a)};
  void *diagonal = complement->diagonal;
  complement->factor = complement->is_given ? constant : spargo_real(sign);
  if (complement->is_given)
    MAP(context, fill, type, rows_of(space->part), .vectors = {diagonal});
  else
    MAP(context, scale, type, rows_of(space->part), .vectors = {diagonal, diagonal},
        .constants = {constant});
  return SPARGO_SUCCESS;
}
