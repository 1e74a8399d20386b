/* Preconditioners that are a diagonal. Methods fold that into their own maps. */
#include "base/precond/preconditioner.h"

spargo_status invert_diagonal(struct arena *arena, const struct problem *problem,
                              const struct csr *matrix, const int32_t *order, void **inverse) {
  spargo_context *context = arena->context;
  int64_t findings[FINDINGS];
  TRY(BACKEND_VALUES(arena, *inverse, matrix->rows, problem->type));
  LAUNCH(context, extract_diagonal, .type = problem->type, .count = matrix->rows, .matrix = *matrix,
         .inverse = *inverse, .findings = tallies_start(context));
  TRY(tallies_read(context, FINDINGS, findings));
  if (!findings[FOUND_SINGULAR_ROW]) return SPARGO_SUCCESS;
  int32_t row = (int32_t)(matrix->rows - findings[FOUND_SINGULAR_ROW]);
  if (order) TRY(context_transfer(context, &row, order + row, sizeof row));
  return problem_refuse(problem, "a zero or missing diagonal entry", row);
}

spargo_status build_diagonal(struct preconditioner *built, const struct problem *problem) {
  TRY(invert_diagonal(arena_of(built), problem, &problem->local, NULL, &built->diagonal));
  if (problem->kind == PRECOND_L1_JACOBI)
    LAUNCH(context_of(built), add_magnitudes, .type = problem->type, .count = built->rows,
           .local = problem->local, .remote = problem->remote, .diagonal_inverse = built->diagonal,
           .sums = built->diagonal);
  return SPARGO_SUCCESS;
}

spargo_status preconditioner_as_diagonal(struct preconditioner *preconditioner, spargo_type type,
                                         void **diagonal) {
  if (preconditioner->diagonal && !preconditioner->subdomain && !preconditioner->converted_diagonal)
    TRY(array_fetch(arena_of(preconditioner), preconditioner->rows,
                    spargo_device_array(preconditioner->diagonal, preconditioner->op.type), 1, type,
                    SPARGO_DEVICE, &preconditioner->converted_diagonal));
  *diagonal = preconditioner->converted_diagonal;
  return SPARGO_SUCCESS;
}
