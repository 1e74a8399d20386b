#include "base/matrix/accuracy.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <string.h>

/* At this the stopping rule asks for a residual near the rounding floor. */
static const double UNKNOWN_CONTRAST = 1e8;

/* Finds the connected regions by hooking (Shiloach and Vishkin, 1982), on each rank, and passes
 * their holds between the ranks until none grows. */
static spargo_status find_weakest_hold(const spargo_matrix *matrix, double enough,
                                       double *inverse) {
  spargo_context *context = context_of(matrix);
  PHASE(context, "regions", 0);
  SCRATCH(scratch, context);
  const struct storage *storage = &matrix->storage;
  spargo_type type = matrix->op.type;
  int64_t rows = storage->local.csr.rows, changed = true, bits;
  struct regions regions = {storage->local.csr, storage->remote.csr, .enough = enough};
  void *spread;
  TRY(BACKEND_ARRAY(&scratch, regions.parents, rows));
  TRY(BACKEND_ARRAY(&scratch, regions.holds, rows));
  TRY(BACKEND_VALUES(&scratch, spread, rows, type));
  LAUNCH(context, seed_regions, type, rows, regions);
  while (changed) {
    LAUNCH(context, join_regions, type, rows, regions, tallies_start(context));
    TRY(tallies_read(context, 1, &changed));
  }
  struct hold_regions_arguments hold = {type, rows, regions, .ghosts = NULL};
  if (storage->halo) TRY(halo_prepare(storage->halo));
  LAUNCH_WITH(context, hold_regions, &hold);
  do {
    LAUNCH(context, spread_holds, type, rows, regions, spread, row_sum_rounding(type),
           tallies_start(context));
    TRY(ranks_agree(context, tallies_read(context, 1, &bits)));
    if (!storage->halo) break;
    TRY(halo_exchange(storage->halo, spread, storage->halo->values));
    hold.ghosts = storage->halo->values;
    hold.changed = tallies_start(context);
    LAUNCH_WITH(context, hold_regions, &hold);
    TRY(tallies_read(context, 1, &changed));
    TRY(ranks_reduce(context, &changed, 1, MPI_INT64_T, MPI_MAX));
  } while (changed);
  TRY(ranks_reduce(context, &bits, 1, MPI_INT64_T, MPI_MAX));
  memcpy(inverse, &bits, sizeof bits);
  return SPARGO_SUCCESS;
}

spargo_status matrix_survey_couplings(const spargo_matrix *matrix, bool by_regions, void *row_sizes,
                                      struct couplings *couplings) {
  spargo_context *context = context_of(matrix);
  PHASE(context, "couplings", 0);
  const struct storage *storage = &matrix->storage;
  spargo_type type = matrix->op.type;
  int64_t bits[COUPLING_FINDINGS];
  double found[COUPLING_FINDINGS];
  LAUNCH(context, survey_couplings, .type = type, .count = storage->local.csr.rows,
         .local = storage->local.csr, .remote = storage->remote.csr, .row_sizes = row_sizes,
         .rounding = row_sum_rounding(type), .firm = 1 / harmless_contrast(type_epsilon(type)),
         .findings = tallies_start(context));
  TRY(tallies_read(context, COUPLING_FINDINGS, bits));
  TRY(ranks_reduce(context, bits, COUPLING_FINDINGS, MPI_INT64_T, MPI_MAX));
  memcpy(found, bits, sizeof found);
  couplings->rows_sum_to_zero = found[LARGEST_ROW_SUM] <= row_sum_rounding(type);
  couplings->lacks_one_sign = found[ANY_NOT_POSITIVE] && found[ANY_NOT_NEGATIVE];
  couplings->contrast = fmax(found[STRONGEST_COUPLING] * found[INVERSE_WEAKEST_COUPLING], 1);
  /* Its rows' sums are what holds a connected region as a whole. */
  double inverse_hold = couplings->rows_sum_to_zero ? 1 : 1 / found[LARGEST_ROW_SUM];
  couplings->contrast = fmax(couplings->contrast, inverse_hold);
  if (by_regions && found[INVERSE_FAINTEST_SUM] > 2 * couplings->contrast) {
    TRY(find_weakest_hold(matrix, 1 / couplings->contrast, &inverse_hold));
    couplings->contrast = fmax(couplings->contrast, inverse_hold);
  }
  /* Rows that were divided by their diagonal keep no local trace of a smooth change of any size. */
  if (found[ANY_LOPSIDED_ROW] > found[ANY_OTHER_DIAGONAL])
    couplings->contrast = fmax(couplings->contrast, UNKNOWN_CONTRAST);
  return SPARGO_SUCCESS;
}

spargo_status matrix_residual(spargo_matrix *matrix, const void *b, const void *x, void *r,
                              void *magnitudes) {
  spargo_context *context = context_of(matrix);
  const struct storage *storage = &matrix->storage;
  if (storage->halo) TRY(halo_exchange(storage->halo, x, storage->halo->values));
  PHASE(context, "residual", 0);
  LAUNCH(context, compensated_residual, .type = matrix->op.type, .count = storage->local.csr.rows,
         .local = storage->local.csr, .remote = storage->remote.csr, .b = b, .x = x,
         .ghosts = storage->halo ? storage->halo->values : NULL, .r = r, .magnitudes = magnitudes);
  return SPARGO_SUCCESS;
}
