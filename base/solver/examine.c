/* What a solver learns from its system's values: the rows' sizes, the contrast, whether the
 * declared null space is one, and whether the constants or a constant pressure are. */
#include "base/solver/solver.h"

#include "base/composite/coupling.h"
#include "base/krylov/null_space.h"
#include "env/communication.h"

#include <math.h>

/* A w for a random w. It is orthogonal to the left null space, and by no chance to anything else.
 */
struct probe {
  spargo_operator *op;
  void *image, *spare;
  double norm;
};

static spargo_status probe_create(struct arena *arena, spargo_operator *op, struct probe *probe) {
  spargo_context *context = arena->context;
  int64_t rows = op->rows->local_size;
  probe->op = op;
  TRY(BACKEND_VALUES(arena, probe->image, rows, op->type));
  TRY(BACKEND_VALUES(arena, probe->spare, rows, op->type));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  LAUNCH(context, scramble, .type = op->type, .count = rows, .vector = probe->spare,
         .seed = context->rank);
  TRY(operator_apply(op, op->type, (struct request){.x = probe->spare, .y = probe->image}));
  return find_norm(op, probe->image, &probe->norm);
}

/* Both defects are 0 for a null vector, and about 1 for an ordinary one. */
static spargo_status find_left_defect(const struct probe *probe, void *v, double *defect) {
  const spargo_operator *op = probe->op;
  spargo_context *context = context_of(op->owner);
  spargo_scalar *dot = sums_on_host(context);
  double largest;
  TRY(largest_entry(context, op->type, op->rows->local_size, v, &largest));
  MAP(context, dot, op->type, op->rows->local_size, .vectors = {v, probe->image}, .sums = dot,
      .sum_count = 1);
  TRY(sums_collect(context, 1, ADD));
  *defect = probe->norm > 0 ? hypot(dot->re, dot->im) / probe->norm / largest : 0;
  return SPARGO_SUCCESS;
}

/* With the rows' sizes, one fixed unknown shows however small its row is. */
static spargo_status find_right_defect(const struct probe *probe, void *row_sizes, void *v,
                                       double *defect) {
  spargo_operator *op = probe->op;
  spargo_context *context = context_of(op->owner);
  int64_t rows = op->rows->local_size;
  double largest, usual = 1;
  TRY(largest_entry(context, op->type, rows, v, &largest));
  if (!row_sizes) TRY(largest_entry(context, op->type, rows, probe->image, &usual));
  TRY(operator_apply(op, op->type, (struct request){.x = v, .y = probe->spare}));
  MAP(context, largest_ratios, op->type, rows, .vectors = {probe->spare, NULL, row_sizes},
      .sums = sums_on_host(context), .sum_count = PEAK_RATIOS);
  TRY(sums_collect(context, PEAK_RATIOS, KEEP_LARGEST));
  double image = sums_on_host(context)[PEAK_SCALED_FIRST].re;
  *defect = image > 0 ? image / usual / largest : 0;
  return SPARGO_SUCCESS;
}

static spargo_status check_declared(const spargo_solver *solver, const struct probe *probe) {
  const struct null_space *space = solver->null_space;
  /* A null vector may have been computed, or read from a file. */
  double allowed = type_is_single(solver->op.type) ? 1e-4 : 1e-6, defect;
  for (int k = 0; k < space->right.count; k++) {
    TRY(find_right_defect(probe, solver->row_sizes, space->right.vectors[k], &defect));
    REQUIRE(!(defect > allowed),
            "column %d of the declared null space is not in A's: A times it is not zero, but %.0e "
            "of an ordinary product. For multigrid's near-null space there is another call",
            k, defect);
  }
  for (int k = 0; k < space->left.count; k++) {
    TRY(find_left_defect(probe, space->left.vectors[k], &defect));
    REQUIRE(!(defect > allowed),
            "column %d of the declared null space is not in that of A's conjugate transpose. If A "
            "is not Hermitian, declare its left null space too",
            k);
  }
  return SPARGO_SUCCESS;
}

/* Puts 1 in the rows of a saddle point's constraints, and 0 in the others. */
static spargo_status mark_constraints(const spargo_solver *solver, void *marks) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  struct constraints_found found;
  TRY(find_constraints(&scratch, solver->system->matrix, solver->hints, &found));
  LAUNCH(context, indicate_fields, solver->op.type, solver->op.rows->local_size,
         found.selection.labelling, found.selection.fields, marks);
  return SPARGO_SUCCESS;
}

/* Whether A v is rounding beside |A| |v|. The rest of a row may be in other units, and far larger.
 */
static spargo_status find_if_cancelled(const struct probe *probe, const void *v,
                                       bool *is_cancelled) {
  const spargo_operator *op = probe->op;
  spargo_context *context = context_of(op->owner);
  SCRATCH(scratch, context);
  int64_t rows = op->rows->local_size;
  void *magnitudes;
  double left, terms;
  TRY(ranks_agree(context, BACKEND_VALUES(&scratch, magnitudes, rows, op->type)));
  TRY(matrix_residual(op->matrix, NULL, v, probe->spare, magnitudes));
  TRY(largest_entry(context, op->type, rows, probe->spare, &left));
  TRY(largest_entry(context, op->type, rows, magnitudes, &terms));
  *is_cancelled = terms > 0 && left <= row_sum_rounding(op->type) * terms;
  return SPARGO_SUCCESS;
}

/* Either all rows sum to zero, or the flow is enclosed and its pressure floats. The columns must
 * show the same, or the left null space is unknown. */
static spargo_status notice_constants(spargo_solver *solver, struct probe *probe) {
  enum { MAGNITUDES_OVER_PRODUCT = 8 };
  spargo_context *context = context_of(solver);
  const spargo_operator *op = solver->system;
  int64_t rows = op->rows->local_size;
  spargo_vector *ones RELEASED = NULL;
  struct null_space *constants RELEASED = NULL;
  double defect;
  TRY(ranks_agree(context, vector_create(op->rows, op->type, 1, &ones)));
  MAP(context, fill, op->type, rows, .vectors = {ones->data}, .constants = {{1, 0}});
  if (!solver->couplings.rows_sum_to_zero) {
    bool floats;
    TRY(mark_constraints(solver, ones->data));
    TRY(find_if_cancelled(probe, ones->data, &floats));
    if (!floats) return SPARGO_SUCCESS;
    MAP(context, multiply, op->type, rows, .vectors = {probe->image, probe->image, ones->data});
    TRY(find_norm(op, probe->image, &probe->norm));
  }
  TRY(null_space_create(op, ones, NULL, &constants));
  TRY(find_left_defect(probe, constants->left.vectors[0], &defect));
  if (defect <= MAGNITUDES_OVER_PRODUCT * row_sum_rounding(op->type))
    solver->constants = object_retain(constants);
  return SPARGO_SUCCESS;
}

spargo_status solver_examine(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  SCRATCH(scratch, context);
  spargo_matrix *matrix = solver->system->matrix;
  int64_t assemblies = matrix ? matrix->assemblies : 0;
  if (assemblies == solver->examined_assemblies) return SPARGO_SUCCESS;
  object_destroy(&solver->constants);
  if (matrix && !solver->row_sizes)
    TRY(BACKEND_VALUES(arena_of(solver), solver->row_sizes, solver->op.rows->local_size,
                       solver->op.type));
  if (matrix) TRY(matrix_survey_couplings(matrix, true, solver->row_sizes, &solver->couplings));
  bool may_float = solver->couplings.rows_sum_to_zero || solver->couplings.lacks_one_sign;
  if (solver->op.rows->global_size && (solver->null_space || may_float)) {
    struct probe probe;
    TRY(probe_create(&scratch, solver->system, &probe));
    TRY(solver->null_space ? check_declared(solver, &probe) : notice_constants(solver, &probe));
  }
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  solver->examined_assemblies = assemblies;
  return SPARGO_SUCCESS;
}
