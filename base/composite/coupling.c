#include "base/composite/coupling.h"

#include "base/algebra/strip.h"
#include "base/amg/multigrid.h"
#include "env/communication.h"

enum { LARGEST_GUESSED_CELL = 4 };

static spargo_status find_usual_sign(const spargo_matrix *matrix, const void *diagonal,
                                     int64_t spacing, double *sign) {
  spargo_context *context = context_of(matrix);
  int64_t sum;
  LAUNCH(context, sum_signs, matrix->op.type, matrix->op.rows->local_size / spacing, diagonal,
         spacing, tallies_start(context));
  TRY(tallies_read(context, 1, &sum));
  TRY(ranks_reduce(context, &sum, 1, MPI_INT64_T, MPI_SUM));
  *sign = sum < 0 ? -1 : 1;
  return SPARGO_SUCCESS;
}

spargo_status find_constraints(struct arena *arena, const spargo_matrix *matrix,
                               const struct hints *hints, struct constraints_found *found) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  spargo_type type = matrix->op.type;
  int64_t rows = matrix->op.rows->local_size, votes[MOST_FIELDS + 1] = {0};
  struct labelling given = labelling_of(matrix->op.rows, hints);
  struct label_constraints_arguments label = {type, rows, .labelling = given,
                                              .spacing = survey_spacing(matrix->summary.rows)};
  void *diagonal;
  TRY(BACKEND_VALUES(&scratch, diagonal, rows, type));
  TRY(BACKEND_ARRAY(arena, label.labels, rows));
  if (given.count > 1) TRY(ZEROED_ARRAY(&scratch, label.votes, MOST_FIELDS));
  LAUNCH(context, visit_diagonal, type, rows, blocks_of(matrix), .diagonal = diagonal);
  label.diagonal = diagonal;
  TRY(find_usual_sign(matrix, diagonal, label.spacing, &label.sign));
  LAUNCH_WITH(context, label_constraints, &label);
  if (label.votes) TRY(context_transfer(context, votes, label.votes, MOST_FIELDS * sizeof *votes));
  struct selection_of_fields odd = {{label.labels, .count = 2}, 2};
  struct csr marked;
  TRY(mark_rows(&scratch, rows, odd, &marked));
  votes[MOST_FIELDS] = marked.entries;
  TRY(ranks_reduce(context, votes, LENGTH_OF(votes), MPI_INT64_T, MPI_SUM));

  uint32_t odd_fields = 0;
  for (int field = 0; field < given.count; field++)
    odd_fields |= (uint32_t)(votes[field] > 0) << field;
  *found = (struct constraints_found){
      .selection = {given, odd_fields}, .are_fields = true, .odd_rows = votes[MOST_FIELDS]};
  if (odd_fields) return SPARGO_SUCCESS;
  if (found->odd_rows) {
    found->selection = odd;
    found->are_fields = false;
  } else if (given.count > 1) {
    found->selection.fields = 1U << (given.count - 1);
  }
  return SPARGO_SUCCESS;
}

spargo_status check_complement_size(const spargo_matrix *matrix, const struct hints *hints) {
  SCRATCH(scratch, context_of(matrix));
  struct constraints_found found;
  struct csr marked;
  int64_t given = hints->schur_complement->summary.rows;
  TRY(find_constraints(&scratch, matrix, hints, &found));
  TRY(mark_rows(&scratch, matrix->op.rows->local_size, found.selection, &marked));
  TRY(ranks_reduce(scratch.context, &marked.entries, 1, MPI_INT64_T, MPI_SUM));
  REQUIRE(given == marked.entries,
          "`schur_complement` has %" PRId64 " rows, but the system has %" PRId64 " constraints",
          given, marked.entries);
  return SPARGO_SUCCESS;
}

static spargo_status vote_on_cells(const spargo_matrix *matrix, struct labelling labelling,
                                   int64_t votes[2]) {
  spargo_context *context = context_of(matrix);
  const spargo_layout *rows = matrix->op.rows;
  int64_t spacing = survey_spacing(matrix->summary.rows);
  LAUNCH(context, survey_cells, matrix->op.type, rows->local_size / spacing, blocks_of(matrix),
         !labelling.labels && !rows->directory, labelling, spacing, tallies_start(context));
  TRY(tallies_read(context, 2, votes));
  return ranks_reduce(context, votes, 2, MPI_INT64_T, MPI_SUM);
}

spargo_status find_cells(const spargo_matrix *matrix, const struct hints *hints,
                         struct labelling *labelling, bool *are_balances) {
  const spargo_layout *rows = matrix->op.rows;
  int64_t votes[2];
  *labelling = labelling_of(rows, hints);
  *are_balances = false;
  if (labelling->count > 1) {
    /* No row votes if the pressures are on other ranks than the rest. */
    TRY(vote_on_cells(matrix, *labelling, votes));
    *are_balances = votes[0] >= votes[1];
  }
  /* A list of indices need not keep a cell's rows together. */
  for (int size = 2; size <= LARGEST_GUESSED_CELL && labelling->count == 1 && !rows->directory;
       size++) {
    if (rows->global_size % size) continue;
    TRY(vote_on_cells(matrix, labelling_by_blocks(rows, size), votes));
    *are_balances = votes[0] > 2 * votes[1];
    if (*are_balances) *labelling = labelling_by_blocks(rows, size);
  }
  return SPARGO_SUCCESS;
}
