#include "base/amg/multigrid.h"

#include "env/communication.h"

#include <math.h>

enum { SAMPLES = 1024, FEWEST_SAMPLES = 128, ROWS_PER_SAMPLE = 16 };

int64_t survey_spacing(int64_t rows) {
  return sample_spacing(rows, MINIMUM(MAXIMUM(rows / ROWS_PER_SAMPLE, FEWEST_SAMPLES), SAMPLES));
}

spargo_status matrix_survey(const spargo_matrix *matrix, struct survey *survey) {
  spargo_context *context = context_of(matrix);
  const spargo_layout *layout = matrix->op.rows;
  int64_t spacing = survey_spacing(layout->global_size);
  int64_t tallies[SURVEY_TALLIES];
  LAUNCH(context, survey_rows, matrix->op.type, layout->local_size / spacing,
         (int)context->properties.warp_size, blocks_of(matrix), spacing, tallies_start(context));
  TRY(tallies_read(context, LENGTH_OF(tallies), tallies));
  TRY(ranks_reduce(context, tallies, LENGTH_OF(tallies), MPI_INT64_T, MPI_SUM));
  int64_t half = tallies[SURVEYED_ROWS] / 2;
  bool is_balanced = tallies[BALANCED_ROWS] > half;
  bool is_rescaled = !is_balanced && tallies[RESCALED_ROWS] > half;
  *survey = (struct survey){.block_size = layout->block_size,
                            .elliptic = is_balanced || is_rescaled,
                            .is_rescaled = is_rescaled,
                            .dominant = 10 * tallies[DOMINANT_ROWS] >= 9 * tallies[SURVEYED_ROWS]};
  /* A list of indices need not keep a node's rows together. */
  if (layout->block_size > 1 || layout->directory) return SPARGO_SUCCESS;
  for (int size = 2; size <= LARGEST_SURVEYED_BLOCK; size++)
    if (tallies[size] > half && layout->global_size % size == 0) survey->block_size = size;
  return SPARGO_SUCCESS;
}

spargo_status level_survey(struct level *level, bool is_hermitian) {
  const spargo_matrix *matrix = level->matrix;
  spargo_context *context = context_of(matrix);
  const struct csr *local = &matrix->storage.local.csr;
  int64_t spacing = survey_spacing(matrix->summary.rows), sums[LEVEL_TALLIES];
  LAUNCH(context, survey_level, matrix->op.type, local->rows / spacing,
         (int)context->properties.warp_size, *local, is_hermitian, spacing, tallies_start(context));
  TRY(tallies_read(context, LENGTH_OF(sums), sums));
  TRY(ranks_reduce(context, sums, LENGTH_OF(sums), MPI_INT64_T, MPI_SUM));
  double weight = (double)MAXIMUM(sums[SAMPLED_WEIGHT], 1);
  level->skew = sqrt((double)sums[SQUARED_SKEWS] / weight);
  level->wrong_signs = (double)sums[WRONG_SIGNS] / weight;
  return SPARGO_SUCCESS;
}
