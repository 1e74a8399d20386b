#include "base/precond/jacobi.h"

spargo_status jacobi_set_up(struct arena *arena, const spargo_matrix *matrix, spargo_type type,
                            void **inverse) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  const struct csr *local = &matrix->storage.local.csr;
  int64_t findings[FINDINGS];
  void *own, *converted;
  TRY(BACKEND_VALUES(&scratch, own, local->rows, matrix->op.type));
  LAUNCH(context, extract_diagonal, .type = matrix->op.type, .count = local->rows, .matrix = *local,
         .inverse = own, .findings = tallies_start(context));
  TRY(tallies_read(context, FINDINGS, findings));
  REQUIRE(!findings[FOUND_SINGULAR_ROW],
          "precond=jacobi divides by the diagonal, which is zero or missing in row %" PRId64
          " (counting from 0); use precond=none",
          numbering_to_global(&matrix->op.rows->owned, local->rows - findings[FOUND_SINGULAR_ROW]));
  TRY(array_fetch(&scratch, local->rows, spargo_device_array(own, matrix->op.type), 1, type,
                  SPARGO_DEVICE, &converted));
  arena_move(&scratch, arena, converted);
  *inverse = converted;
  return SPARGO_SUCCESS;
}
