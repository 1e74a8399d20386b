/* What a solver learns from its system's values: the rows' sizes, the contrast, whether the
 * declared null space is one, and whether the constants are. */
#include "base/solver/solver.h"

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

/* The rows sum to zero. The columns must too, or the left null space is unknown. */
static spargo_status notice_constants(spargo_solver *solver, const struct probe *probe) {
  enum { MAGNITUDES_OVER_PRODUCT = 8 };
  struct null_space *constants RELEASED = NULL;
  double defect;
  TRY(null_space_create_constant(solver->system, &constants));
  TRY(find_left_defect(probe, constants->left.vectors[0], &defect));
  if (defect <= MAGNITUDES_OVER_PRODUCT * row_sum_rounding(solver->op.type))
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
  if (matrix) TRY(matrix_survey_couplings(matrix, solver->row_sizes, &solver->couplings));
  if (solver->op.rows->global_size && (solver->null_space || solver->couplings.rows_sum_to_zero)) {
    struct probe probe;
    TRY(probe_create(&scratch, solver->system, &probe));
    TRY(solver->null_space ? check_declared(solver, &probe) : notice_constants(solver, &probe));
  }
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  solver->examined_assemblies = assemblies;
  return SPARGO_SUCCESS;
}
