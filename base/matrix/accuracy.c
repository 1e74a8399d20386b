#include "base/matrix/accuracy.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <string.h>

/* At this the stopping rule asks for a residual near the rounding floor. */
static const double UNKNOWN_CONTRAST = 1e8;

spargo_status matrix_survey_couplings(const spargo_matrix *matrix, void *row_sizes,
                                      struct couplings *couplings) {
  spargo_context *context = context_of(matrix);
  PHASE(context, "couplings", 0);
  const struct storage *storage = &matrix->storage;
  spargo_type type = matrix->op.type;
  int64_t bits[COUPLING_FINDINGS];
  double found[COUPLING_FINDINGS];
  LAUNCH(context, survey_couplings, .type = type, .count = storage->local.csr.rows,
         .local = storage->local.csr, .remote = storage->remote.csr, .row_sizes = row_sizes,
         .findings = tallies_start(context));
  TRY(tallies_read(context, COUPLING_FINDINGS, bits));
  TRY(ranks_reduce(context, bits, COUPLING_FINDINGS, MPI_INT64_T, MPI_MAX));
  memcpy(found, bits, sizeof found);
  couplings->rows_sum_to_zero = found[LARGEST_ROW_SUM] <= row_sum_rounding(type);
  couplings->lacks_one_sign = found[ANY_NOT_POSITIVE] && found[ANY_NOT_NEGATIVE];
  couplings->contrast = fmax(found[STRONGEST_COUPLING] * found[INVERSE_WEAKEST_COUPLING], 1);
  /* The row sums are what holds all of the unknowns together. */
  if (!couplings->rows_sum_to_zero)
    couplings->contrast = fmax(couplings->contrast, 1 / found[LARGEST_ROW_SUM]);
  /* Rows that were divided by their diagonal keep no local trace of a smooth change of any size. */
  if (found[ANY_LOPSIDED_ROW] > found[ANY_OTHER_DIAGONAL])
    couplings->contrast = fmax(couplings->contrast, UNKNOWN_CONTRAST);
  return SPARGO_SUCCESS;
}

spargo_status matrix_residual(spargo_matrix *matrix, const void *b, const void *x, void *r,
                              void *magnitudes) {
  spargo_context *context = context_of(matrix);
  const struct storage *storage = &matrix->storage;
  if (storage->halo) {
    TRY(halo_begin(storage->halo, x));
    TRY(halo_end(storage->halo));
  }
  PHASE(context, "residual", 0);
  LAUNCH(context, compensated_residual, .type = matrix->op.type, .count = storage->local.csr.rows,
         .local = storage->local.csr, .remote = storage->remote.csr, .b = b, .x = x,
         .ghosts = storage->halo ? storage->halo->values : NULL, .r = r, .magnitudes = magnitudes);
  return SPARGO_SUCCESS;
}
