/* Matrices of which the file holds one triangle. */
#include "base/io/reader.h"
#include "env/route.h"

#include <stdlib.h>

struct place {
  int64_t high, low;
  int64_t is_upper;
};

static int compare_places(const void *left, const void *right) {
  const struct place *a = left, *b = right;
  if (a->high != b->high) return a->high < b->high ? -1 : 1;
  if (a->low != b->low) return a->low < b->low ? -1 : 1;
  return (int)(a->is_upper - b->is_upper);
}

/* Entries may lie on either side, as after a renumbering. But of one that is on both, nobody can
 * say whether it is meant once or twice. */
static spargo_status refuse_pairs(struct reader *reader) {
  const struct table *table = &reader->matrix;
  spargo_context *context = reader->arena.context;
  SCRATCH(scratch, context);
  struct place *places, *met;
  int *meeting_ranks;
  TRY(HOST_ARRAY(&scratch, places, table->count));
  TRY(HOST_ARRAY(&scratch, meeting_ranks, table->count));
  for (int64_t i = 0; i < table->count; i++) {
    int64_t row = index_at(table, table->row_of, i), column = index_at(table, table->column_of, i);
    places[i] = (struct place){MAXIMUM(row, column), MINIMUM(row, column), column > row};
    meeting_ranks[i] = (int)(places[i].high / DIVIDE_UP(table->rows, context->ranks));
  }
  struct route route;
  TRY(route_plan(&scratch, table->count, meeting_ranks, &route));
  TRY(route_send(&scratch, &route, sizeof *places, places, &met));
  qsort(met, (size_t)route.received, sizeof *met, compare_places);
  for (int64_t i = 1; i < route.received; i++)
    REQUIRE_AT(met[i].high != met[i - 1].high || met[i].low != met[i - 1].low ||
                   met[i].is_upper == met[i - 1].is_upper,
               &reader->input, reader->symmetry_offset,
               "this says that one triangle is stored, but the file has both (%" PRId64 ", %" PRId64
               ") and (%" PRId64 ", %" PRId64 "); if it holds the whole matrix, mark it as general",
               met[i].high + 1, met[i].low + 1, met[i].low + 1, met[i].high + 1);
  return SPARGO_SUCCESS;
}

spargo_status reader_mirror(struct reader *reader) {
  struct table *table = &reader->matrix;
  if (table->symmetry == GENERAL) return SPARGO_SUCCESS;
  int parts = table_parts(table);
  int64_t sides[2] = {0, 0}, count = table->count;
  for (int64_t i = 0; i < count; i++) {
    int64_t row = index_at(table, table->row_of, i), column = index_at(table, table->column_of, i);
    const double *value = table->values + i * parts;
    sides[column > row] += row != column;
    REQUIRE_AT(row != column || table->symmetry != SKEW_SYMMETRIC ||
                   (value[0] == 0 && value[parts - 1] == 0),
               &reader->input, reader->symmetry_offset,
               "this says skew-symmetric, but the diagonal entry of row %" PRId64 " is not zero",
               row + 1);
  }
  TRY(table_reserve(table, count + sides[0] + sides[1]));
  TRY(ranks_reduce(reader->arena.context, sides, 2, MPI_INT64_T, MPI_MAX));
  if (sides[0] && sides[1]) TRY(refuse_pairs(reader));

  bool negated[2] = {table->symmetry == SKEW_SYMMETRIC, table->symmetry != SYMMETRIC};
  for (int64_t i = 0; i < count; i++) {
    int64_t row = index_at(table, table->row_of, i), column = index_at(table, table->column_of, i);
    if (row == column) continue;
    int64_t image = table->count++;
    set_index(table, table->row_of, image, column);
    set_index(table, table->column_of, image, row);
    for (int part = 0; part < parts; part++) {
      double value = table->values[i * parts + part];
      table->values[image * parts + part] = negated[part] ? -value : value;
    }
  }
  table->symmetry = GENERAL;
  return SPARGO_SUCCESS;
}

enum { MOST_BLOCK_SIZE = 64 };
enum { BREAKS_FORM = 1, ABOVE_BLOCKS = 2 };

/* Compares this rank's rows with PETSc's SBAIJ form: whole blocks, on or above the diagonal. */
static int compare_with_upper_blocks(const struct table *table, int64_t block_size) {
  if (table->rows % block_size) return BREAKS_FORM;
  int found = 0;
  for (int64_t row = table->first_row; row < table->end_row; row++) {
    const int64_t *offsets = table->offsets + (row - table->first_row);
    int64_t block_start = row - row % block_size;
    if ((offsets[1] - offsets[0]) % block_size) return BREAKS_FORM;
    for (int64_t entry = offsets[0]; entry < offsets[1]; entry++) {
      int64_t column = index_at(table, table->column_of, entry);
      if (column < block_start) return BREAKS_FORM;
      if (column >= block_start + block_size) found = ABOVE_BLOCKS;
    }
  }
  return found;
}

static bool doubts_triangle(const struct reader *reader) {
  return reader->settings.petsc_triangular == TRIANGULAR_NO &&
         reader->settings.symmetric == SYMMETRIC_NO &&
         reader->matrix.rows == reader->matrix.columns;
}

spargo_status reader_check_triangle(struct reader *reader) {
  const struct table *table = &reader->matrix;
  if (!doubts_triangle(reader)) return SPARGO_SUCCESS;
  int found[MOST_BLOCK_SIZE];
  for (int i = 0; i < MOST_BLOCK_SIZE; i++) found[i] = compare_with_upper_blocks(table, i + 1);
  TRY(ranks_reduce(reader->arena.context, found, MOST_BLOCK_SIZE, MPI_INT, MPI_BOR));
  for (int i = 0; i < MOST_BLOCK_SIZE; i++)
    REQUIRE(found[i] != ABOVE_BLOCKS,
            "%s holds only an upper triangle, which is how PETSc saves a symmetric (SBAIJ) matrix; "
            "set symmetric=upper to mirror it%s, or petsc_triangular=yes if it is the whole matrix",
            reader->input.path, table->is_complex ? " (with hermitian=yes to conjugate)" : "");
  return SPARGO_SUCCESS;
}

spargo_status reader_check_listed_triangle(struct reader *reader) {
  const struct table *table = &reader->matrix;
  if (!doubts_triangle(reader)) return SPARGO_SUCCESS;
  int sides[2] = {false, false};
  for (int64_t i = 0; i < table->count; i++) {
    int64_t row = index_at(table, table->row_of, i), column = index_at(table, table->column_of, i);
    sides[column > row] |= row != column;
  }
  TRY(ranks_reduce(reader->arena.context, sides, 2, MPI_INT, MPI_MAX));
  const char *side = sides[0] ? "lower" : "upper";
  REQUIRE(sides[0] == sides[1],
          "%s holds only the %s triangle, which may stand for a symmetric matrix; set symmetric=%s "
          "to mirror it%s, or petsc_triangular=yes if it is the whole matrix",
          reader->input.path, side, side,
          table->is_complex ? " (with hermitian=yes to conjugate)" : "");
  return SPARGO_SUCCESS;
}
