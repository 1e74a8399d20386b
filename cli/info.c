/* spargo info */
#include "matrix.h"
#include "spy.h"

#include <float.h>
#include <math.h>

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

struct survey {
  int64_t shortest, longest, empty, lower, upper, missing, zeros, non_finite, dominant, strict;
};

static double size_at(const struct rows *rows, int64_t entry) {
  const double *value = rows->values + entry * rows->parts;
  return rows->parts == 2 ? hypot(value[0], value[1]) : fabs(value[0]);
}

static void survey_row(const struct rows *rows, int64_t local, int64_t columns,
                       struct survey *survey) {
  int64_t row = rows->first + local, length = rows->offsets[local + 1] - rows->offsets[local];
  double diagonal = 0, others = 0;
  bool has_diagonal = false;
  for (int64_t entry = rows->offsets[local]; entry < rows->offsets[local + 1]; entry++) {
    int64_t column = rows->columns[entry];
    double size = size_at(rows, entry);
    has_diagonal |= column == row;
    *(column == row ? &diagonal : &others) += size;
    survey->lower = larger(survey->lower, row - column);
    survey->upper = larger(survey->upper, column - row);
    survey->zeros += size == 0;
    survey->non_finite += !isfinite(size);
  }
  if (length < survey->shortest) survey->shortest = length;
  survey->longest = larger(survey->longest, length);
  survey->empty += length == 0;
  survey->missing += !has_diagonal && row < columns;
  /* A diagonal made as the sum of its row may differ from ours by rounding. */
  double rounding = others * DBL_EPSILON * (double)length;
  survey->dominant += diagonal > 0 && diagonal >= others - rounding;
  survey->strict += diagonal > others + rounding;
}

static void add_survey(const struct rows *rows, const spargo_report *report,
                       struct results *results) {
  int64_t all_rows = integer_at(report, "rows"), columns = integer_at(report, "cols");
  struct survey survey = {.shortest = all_rows ? INT64_MAX : 0};
  for (int64_t row = 0; row < rows->count; row++) survey_row(rows, row, columns, &survey);
  int64_t dominant = combine_over_ranks(survey.dominant, MPI_SUM);
  int64_t strict = combine_over_ranks(survey.strict, MPI_SUM);
  bool is_dominant = all_rows == columns && dominant == all_rows;
  add_text(results, "diagonal_dominance",
           !is_dominant         ? "none"
           : strict == all_rows ? "strict"
                                : "weak");
  add_integer(results, "dominant_rows", dominant);
  add_integer(results, "missing_diagonals", combine_over_ranks(survey.missing, MPI_SUM));
  add_integer(results, "stored_zeros", combine_over_ranks(survey.zeros, MPI_SUM));
  add_integer(results, "non_finite_entries", combine_over_ranks(survey.non_finite, MPI_SUM));
  add_integer(results, "shortest_row", combine_over_ranks(survey.shortest, MPI_MIN));
  add_real(results, "mean_row", real_at(report, "entries") / (double)larger(all_rows, 1));
  add_integer(results, "longest_row", combine_over_ranks(survey.longest, MPI_MAX));
  add_integer(results, "empty_rows", combine_over_ranks(survey.empty, MPI_SUM));
  add_integer(results, "lower_bandwidth", combine_over_ranks(survey.lower, MPI_MAX));
  add_integer(results, "upper_bandwidth", combine_over_ranks(survey.upper, MPI_MAX));
  int64_t halo = integer_at(report, "halo_columns");
  add_integer(results, "smallest_halo", combine_over_ranks(halo, MPI_MIN));
  add_integer(results, "largest_halo", combine_over_ranks(halo, MPI_MAX));
  add_integer(results, "total_halo", combine_over_ranks(halo, MPI_SUM));
}

static void add_formats(spargo_matrix *matrix, struct results *results) {
  const spargo_report *report = spargo_matrix_report(matrix);
  check(set_format(matrix, "auto"));
  add_from_report(results, report, "format");
  add_from_report(results, report, "format_reason");
  add_from_report(results, report, "advice");
  struct formats formats = list_formats("all");
  begin_list(results, "formats");
  for (struct format *format = formats.each; format < formats.each + formats.count; format++) {
    check(set_format(matrix, "csr")); /* so that two formats need not fit at once */
    if (!try_format(matrix, format)) continue;
    begin_item(results);
    add_text(results, "format", format->name.text);
    add_from_report(results, report, "bytes");
  }
  end_list(results);
  finish_formats(&formats, results);
}

void run_info(struct command *command) {
  spargo_matrix *matrix = load_matrix(command, NULL);
  const spargo_report *report = spargo_matrix_report(matrix);
  check(spargo_matrix_inspect(matrix));
  const char *keys[] = {"symmetric",         "symmetric_to_rounding",
                        "hermitian",         "hermitian_to_rounding",
                        "positive_diagonal", "zero_diagonals"};
  for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
    add_from_report(&command->results, report, keys[i]);
  struct rows rows = copy_rows(matrix);
  add_survey(&rows, report, &command->results);
  add_formats(matrix, &command->results);
  if (command->spy) draw_pattern(command, report, &rows);
  free_rows(&rows);
  check(spargo_matrix_destroy(&matrix));
}
