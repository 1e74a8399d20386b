/* A sparse factorisation with pivoting, on the host: L D L^T of a symmetric matrix, and else L U.
 */
#include "base/direct/gather.h"
#include "base/direct/plan.h"
#include "env/communication.h"
#include "env/profile.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { COLUMNS_AT_ONCE = 16 };

struct direct {
  struct direct_plan plan;
  bool is_analysed, is_finite;
  struct vector_gather gather;
  double *columns; /* on the first rank: COLUMNS_AT_ONCE whole vectors */
};

static const struct field settings[] = {
    SETTING(struct direct, plan.ranks, "precond.ranks", CHOICE, "auto", .choices = "auto|one|all",
            .help = "The ranks on which direct factors. auto: one, unless the factors are large."),
    SETTING(struct direct, plan.ordering, "precond.fill_ordering", CHOICE, "auto",
            .choices = "auto|minimum_degree|nested_dissection",
            .help = "How direct reduces fill. auto: nested dissection where it repays its time."),
    MEMORY_SETTING(struct direct, plan.memory),
    {.key = NULL}};

static int64_t doubles_in(const struct direct *direct, int64_t values) {
  return direct->plan.problem.is_complex ? 2 * values : values;
}

/* Collective. A matching may never end on values that are not finite. */
static spargo_status check_finite(struct part *part) {
  struct direct *direct = part->state;
  const struct coordinates *entries = &direct->plan.problem.entries;
  int is_finite = true;
  for (int64_t k = 0, end = doubles_in(direct, entries->count); k < end; k++)
    is_finite &= fabs(entries->values[k]) <= DBL_MAX;
  TRY(ranks_broadcast(context_of(part), 0, &is_finite, sizeof is_finite));
  direct->is_finite = is_finite;
  return SPARGO_SUCCESS;
}

static spargo_status find_longest_line(spargo_context *context, struct direct_problem *problem) {
  SCRATCH(scratch, context);
  const struct coordinates *entries = &problem->entries;
  int32_t *in_rows, *in_columns;
  TRY(HOST_ARRAY(&scratch, in_rows, problem->size));
  in_columns = in_rows;
  if (!problem->is_symmetric) TRY(HOST_ARRAY(&scratch, in_columns, problem->size));
  for (int64_t k = 0; k < entries->count; k++) {
    in_rows[entries->rows[k] - 1]++;
    in_columns[entries->columns[k] - 1] +=
        !problem->is_symmetric || entries->rows[k] != entries->columns[k];
  }
  for (int32_t i = 0; i < problem->size; i++)
    problem->longest_line = MAXIMUM(problem->longest_line, MAXIMUM(in_rows[i], in_columns[i]));
  return SPARGO_SUCCESS;
}

/* Rounding leaves a null pivot at up to about the rows times epsilon. To replace a true pivot costs
 * an iteration, but to refuse one loses the solve. */
static double null_pivot(const struct part *part, bool may_be_singular) {
  double rounding = (double)part->op.rows->global_size * type_epsilon(part->op.type);
  return may_be_singular ? fmin(16 * rounding, 1e-4) : DBL_EPSILON;
}

static spargo_status analyse(struct part *part) {
  struct direct *direct = part->state;
  struct direct_problem *problem = &direct->plan.problem;
  spargo_context *context = context_of(part);
  spargo_matrix *matrix = matrix_of(part);
  int64_t size = part->op.rows->global_size;
  if (size > INT32_MAX)
    return FAIL(SPARGO_UNSUPPORTED, "%s=direct takes at most %d rows, and this matrix has %" PRId64,
                part->path, INT32_MAX, size);
  if (!size) return SPARGO_SUCCESS;
  TRY(matrix_inspect(matrix));
  PHASE(context, "direct analysis", 0);
  bool may_be_singular = part_may_be_singular(part);
  *problem = (struct direct_problem){.size = (int32_t)size,
                                     .is_complex = type_is_complex(part->op.type),
                                     .is_symmetric = matrix->properties.symmetric_to_rounding,
                                     .has_positive_diagonal = matrix->properties.positive_diagonal,
                                     .may_be_singular = may_be_singular,
                                     .null_pivot = null_pivot(part, may_be_singular)};
  TRY(gather_entries(&part->kept, matrix, problem->is_symmetric, &problem->entries));
  if (!context->rank) TRY(find_longest_line(context, problem));
  TRY(check_finite(part));
  if (!direct->is_finite) return SPARGO_SUCCESS;
  TRY(direct_plan_make(part, &direct->plan));
  direct->is_analysed = true;
  TRY(vector_gather_create(&part->kept, part->op.rows, part->op.type, &direct->gather));
  return HOST_ARRAY(&part->kept, direct->columns,
                    context->rank ? 0 : doubles_in(direct, size * COLUMNS_AT_ONCE));
}

static spargo_status take_new_values(struct part *part) {
  struct direct *direct = part->state;
  const struct direct_problem *problem = &direct->plan.problem;
  spargo_matrix *matrix = matrix_of(part);
  TRY(matrix_inspect(matrix));
  part->is_outgrown =
      !direct->is_analysed || (problem->is_symmetric && !matrix->properties.symmetric_to_rounding);
  if (part->is_outgrown) return SPARGO_SUCCESS;
  SCRATCH(scratch, context_of(part));
  struct coordinates entries;
  TRY(gather_entries(&scratch, matrix, problem->is_symmetric, &entries));
  memcpy(problem->entries.values, entries.values,
         (size_t)doubles_in(direct, entries.count) * sizeof *entries.values);
  return check_finite(part);
}

static spargo_status fill(struct part *part) {
  struct direct *direct = part->state;
  const struct direct_plan *plan = &direct->plan;
  spargo_context *context = context_of(part);
  if (!part->is_new) TRY(take_new_values(part));
  if (part->is_outgrown || !direct->is_finite) return SPARGO_SUCCESS;
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  TRY(part_poll(part, plan->factor_seconds));
  PHASE(context, "direct factorisation", 0);
  int64_t null_pivots = 0;
  if (plan->factors.state)
    TRY(direct_factors_compute(&plan->factors, plan->most_growth, &null_pivots));
  TRY(ranks_broadcast(context, 0, &null_pivots, sizeof null_pivots));
  if (null_pivots && !plan->problem.may_be_singular) return direct_refuse_singular(part);
  part->sees_contrast = !null_pivots;
  return SPARGO_SUCCESS;
}

/* Collective. Whether all columns are. A rank whose device has failed may not know of a flag. */
static bool is_skipped(spargo_context *context, const struct request *request) {
  int flag = 1;
  if (!request->skip) return false;
  for (int column = 0; flag && column < request->columns; column++) {
    flag = 0;
    transfer_in_stream(context, &flag, OF_COLUMN(request->skip, column), sizeof flag);
  }
  if (context->ranks > 1)
    MPI_Allreduce(MPI_IN_PLACE, &flag, 1, MPI_INT, MPI_LOR, context->communicator);
  return flag;
}

/* The adjoint's solution is the conjugate of the transpose's, for the conjugate right-hand side. */
static struct whole_vector whole_column(const struct part *part, int column, bool adjoint,
                                        bool is_solution) {
  const struct direct *direct = part->state;
  int64_t length = context_of(part)->rank ? 0 : doubles_in(direct, direct->plan.problem.size);
  return (struct whole_vector){.values = direct->columns + column * length,
                               .places = is_solution != adjoint ? direct->plan.column_places : NULL,
                               .is_conjugated = adjoint};
}

static void solve_columns(const struct part *part, const struct request *request, int first,
                          int count) {
  const struct direct *direct = part->state;
  const struct direct_factors *factors = &direct->plan.factors;
  spargo_type type = part->op.type;
  for (int k = 0; k < count; k++)
    vector_gather(&direct->gather, element_at(request->x, type, (first + k) * request->x_stride),
                  whole_column(part, k, request->adjoint, false));
  if (factors->state) {
    struct outcome outcome =
        direct_factors_solve(factors, request->adjoint, count, direct->columns);
    if (outcome.status) stream_note(context_of(part)->stream, outcome);
  }
  for (int k = 0; k < count; k++)
    vector_scatter(&direct->gather, whole_column(part, k, request->adjoint, true),
                   element_at(request->y, type, (first + k) * request->y_stride));
}

static spargo_status apply(struct part *part, const struct request *request) {
  const struct direct *direct = part->state;
  spargo_context *context = context_of(part);
  spargo_type type = part->op.type;
  if (!direct->is_finite) {
    for (int k = 0; k < request->columns; k++)
      MAP(context, fill, type, rows_of(part),
          .vectors = {element_at(request->y, type, k * request->y_stride)}, .constants = {{NAN, 0}},
          .skip = OF_COLUMN_IF_ANY(request->skip, k));
    return SPARGO_SUCCESS;
  }
  if (is_skipped(context, request)) return SPARGO_SUCCESS;
  PHASE(context, "direct solve", 0);
  for (int first = 0; first < request->columns; first += COLUMNS_AT_ONCE)
    solve_columns(part, request, first, MINIMUM(request->columns - first, COLUMNS_AT_ONCE));
  return SPARGO_SUCCESS;
}

static void release(struct part *part) {
  direct_factors_release(&((struct direct *)part->state)->plan.factors);
}

const struct part_kind direct_kind = {.name = "direct",
                                      .settings = settings,
                                      .state_size = sizeof(struct direct),
                                      .traits = PART_WAITS | PART_ON_HOST | PART_AGES,
                                      .takes_columns = true,
                                      .has_adjoint = true,
                                      .smooths_undamped = true,
                                      .analyse = analyse,
                                      .fill = fill,
                                      .apply = apply,
                                      .release = release};
