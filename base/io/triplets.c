/* Reads a matrix from lines of row, column and value. Nothing says where the indices start, or
 * whether the first line gives sizes, so the entries must show it. */
#include "base/io/dialect.h"
#include "base/io/headings.h"
#include "base/io/reader.h"
#include "base/io/records.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define BANNER_ADVICE "start the file with '%%%%MatrixMarket matrix coordinate real general'"

/* What the entries of all ranks show. */
struct survey {
  int64_t count;
  int64_t most[2]; /* row and column, or -1 */
  /* Flags. They are as wide as `most`, and reduced with it. */
  int64_t has_zero_index, has_fraction, has_off_diagonal;
  int64_t has_first_place; /* an entry at the first line's two numbers */
};

/* Collective. Leaves out this rank's entries before `start`. */
static spargo_status survey_entries(const struct table *table, int64_t start,
                                    const struct leading_row *first, struct survey *survey) {
  spargo_context *context = table->arena->context;
  *survey = (struct survey){.most = {-1, -1}};
  for (int64_t i = start; i < table->count; i++) {
    int64_t row = index_at(table, table->row_of, i), column = index_at(table, table->column_of, i);
    double value = table->values[i * table_parts(table)];
    survey->most[0] = MAXIMUM(survey->most[0], row);
    survey->most[1] = MAXIMUM(survey->most[1], column);
    survey->has_zero_index |= !row || !column;
    survey->has_fraction |= value != floor(value);
    survey->has_off_diagonal |= row != column;
    survey->has_first_place |= row == first->numbers[0] && column == first->numbers[1];
  }
  int64_t before;
  TRY(ranks_reduce(context, survey, sizeof *survey / sizeof(int64_t), MPI_INT64_T, MPI_MAX));
  return sum_counts(context, table->count - start, &before, &survey->count);
}

static int64_t base_of(const struct survey *survey) { return !survey->has_zero_index; }

static int64_t extent_of(const struct survey *survey, int axis) {
  return survey->count ? survey->most[axis] + 1 - base_of(survey) : 0;
}

static bool holds_entries(const struct survey *survey, int64_t rows, int64_t columns) {
  return extent_of(survey, 0) <= rows && extent_of(survey, 1) <= columns;
}

/* Three whole numbers above entries of three may be the sizes and the count, or one more entry. */
static spargo_status judge_first_line(struct input *input, const struct leading_row *first,
                                      const struct survey *rest, bool *is_entry) {
  int64_t rows = first->numbers[0], columns = first->numbers[1], count = first->numbers[2];
  bool holds_all = holds_entries(rest, rows, columns), counts_all = count == rest->count;
  *is_entry = counts_all ? !holds_all && !rest->has_first_place : !holds_all || count <= 0;
  if (*is_entry) return SPARGO_SUCCESS;
  REQUIRE_AT(counts_all, input, first->offset,
             "'%s' may give sizes and promise %" PRId64 " entries, but the file has %" PRId64
             " more; it may have been cut short. If this line is an entry, move it down",
             first->text.text, count, rest->count);
  REQUIRE_AT(!holds_all || rest->has_zero_index || rest->has_fraction || rest->has_first_place,
             input, first->offset,
             "'%s' may be the sizes or an entry; for sizes " BANNER_ADVICE
             ", and for an entry move it down",
             first->text.text);
  return SPARGO_SUCCESS;
}

/* The line is `rows columns entries`, `rows columns`, `order entries`, `order` or `entries`. */
static spargo_status take_sizes(struct input *input, const struct leading_row *line,
                                const struct survey *survey, int64_t sizes[2]) {
  const int64_t *numbers = line->numbers;
  bool ends_with_count = numbers[line->count - 1] == survey->count;
  sizes[0] = numbers[0];
  sizes[1] = line->count == 1 ? numbers[0] : numbers[1];
  if (line->count == 2 && ends_with_count && holds_entries(survey, sizes[0], sizes[0]))
    sizes[1] = sizes[0];
  if (line->count == 1 && ends_with_count)
    for (int axis = 0; axis < 2; axis++) sizes[axis] = extent_of(survey, axis);
  REQUIRE_AT(line->count < 3 || ends_with_count, input, line->offset,
             "this promises %" PRId64 " entries, but the file has %" PRId64, numbers[2],
             survey->count);
  REQUIRE_AT(holds_entries(survey, sizes[0], sizes[1]), input, line->offset,
             "'%s' seems to give the sizes, but the indices count from %" PRId64 " to row %" PRId64
             " and column %" PRId64,
             line->text.text, base_of(survey), survey->most[0], survey->most[1]);
  bool reaches_end = extent_of(survey, 0) == sizes[0] || extent_of(survey, 1) == sizes[1];
  REQUIRE_AT(reaches_end || line->count > 1, input, line->offset,
             "'%s' is neither the last row nor the count of the %" PRId64
             " entries; the file may have been cut short",
             line->text.text, survey->count);
  REQUIRE_AT(reaches_end || survey->has_zero_index || !survey->count, input, line->offset,
             "no index is 0 or reaches these sizes, so indices may count from 0 or 1; for "
             "1, " BANNER_ADVICE);
  return SPARGO_SUCCESS;
}

/* Other tables of numbers would pass for triplets. */
static spargo_status refuse_other_tables(struct reader *reader, int64_t offset,
                                         const struct survey *survey) {
  bool is_complex = reader->matrix.is_complex;
  int64_t rows = extent_of(survey, 0);
  REQUIRE_AT(survey->count != (is_complex ? 4 : 3) || !survey->has_off_diagonal, &reader->input,
             offset,
             "these %" PRId64 " lines may be entries, or the rows of a dense matrix; for entries, "
             "put the rows, columns and count above them",
             survey->count);
  REQUIRE_AT(!is_complex || survey->has_fraction || !survey->has_off_diagonal ||
                 rows != survey->count,
             &reader->input, offset,
             "four numbers may be a complex entry, or a line number and a real entry; remove the "
             "line numbers, or use Matrix Market");
  return SPARGO_SUCCESS;
}

static void subtract_base(struct table *table, int64_t base) {
  for (int64_t i = 0; base && i < table->count; i++) {
    set_index(table, table->row_of, i, index_at(table, table->row_of, i) - base);
    set_index(table, table->column_of, i, index_at(table, table->column_of, i) - base);
  }
}

static spargo_status read_entries(struct reader *reader, const struct record_form *form,
                                  const struct leading_row *first, int64_t width) {
  struct input *input = &reader->input;
  struct table *table = &reader->matrix;
  bool may_be_sizes = first->is_whole && first->count <= 3;
  bool is_entry = !may_be_sizes || first->count == width;
  /* A first line that may be an entry is read as one, on rank 0, and left out of the survey. */
  int64_t doubtful = may_be_sizes && is_entry && !reader->arena.context->rank;
  table_set_shape(table, UNKNOWN_SIZE, UNKNOWN_SIZE);
  table->is_complex = form->numbers == 2;
  input_seek(input, is_entry ? first->offset : first->end);
  TRY(read_records(input, INT64_MAX, form, table));

  struct survey survey;
  TRY(survey_entries(table, doubtful, first, &survey));
  if (may_be_sizes && is_entry) {
    TRY(judge_first_line(input, first, &survey, &is_entry));
    if (is_entry)
      TRY(survey_entries(table, 0, first, &survey));
    else if (doubtful)
      table_move_entries(table, 1, --table->count, 0);
  }
  int64_t sizes[2] = {extent_of(&survey, 0), extent_of(&survey, 1)};
  TRY(is_entry ? refuse_other_tables(reader, first->offset, &survey)
               : take_sizes(input, first, &survey, sizes));
  subtract_base(table, base_of(&survey));
  TRY(reader_accept_shape(reader, is_entry ? -1 : first->offset, sizes[0], sizes[1]));
  table->index_type = SPARGO_INT64; /* as the entries were read */
  return reader_check_listed_triangle(reader);
}

/* As im, imag and value_imaginary do. */
static bool ends_with_imaginary(struct span header) {
  const char *at = header.end;
  while (at > header.begin && !isalnum((unsigned char)at[-1])) at--;
  for (; at - header.begin >= 2 && !strchr(" \t,;", at[-1]); at--)
    if (!strncasecmp(at - 2, "im", 2)) return true;
  return false;
}

/* Columns before rows would give the transpose without complaint. */
static spargo_status check_headings(struct input *input, const struct headings *headings,
                                    int64_t width) {
  REQUIRE_AT(headings->spoilt_entry < 0, input, headings->spoilt_entry,
             "this starts like an entry, but holds text; if it is a title, start it with #");
  REQUIRE_AT(!headings->starts_empty || width == 3, input, headings->end,
             "the first column has no heading, and may hold line numbers; remove it");
  if (headings->word < 0) return SPARGO_SUCCESS;
  struct span line;
  input_seek(input, headings->word);
  TRY(input_line(input, &line));
  REQUIRE_AT(width == 3 || ends_with_imaginary(line), input, headings->word,
             "a fourth column is the imaginary part, but the header does not end with 'imag'; "
             "remove that column, or if this line is a title, start it with #");
  struct word name = take_word(&line.begin);
  name.text[MINIMUM(headings->word_length, LENGTH_OF(name.text) - 1)] = '\0';
  REQUIRE_AT(choice_find("j|col|cols|column|columns|val|value|values|data", name.text) < 0, input,
             headings->word,
             "the header starts with '%s', but the order must be row, column, value", name.text);
  return SPARGO_SUCCESS;
}

spargo_status read_triplets(struct reader *reader, bool *known) {
  struct input *input = &reader->input;
  struct headings headings;
  *known = false;
  if (reader->wants_vector) return SPARGO_SUCCESS;
  TRY(pass_headings(input, &headings));
  if (headings.end < 0) return SPARGO_SUCCESS;

  struct record_form form = {.indices = 2, .doubts_indices = true};
  TRY(find_record_dialect(input, headings.end, reader->settings.ambiguous_comma, &form.dialect));
  const struct dialect *dialect = form.dialect.separator ? &form.dialect : NULL;
  struct leading_row first, second;
  input_seek(input, headings.end);
  TRY(read_leading_row(input, dialect, &first));
  TRY(read_leading_row(input, dialect, &second));
  int64_t width = second.count ? MAXIMUM(first.count, second.count) : first.count;
  *known = width == 3 || width == 4;
  if (!*known) return SPARGO_SUCCESS;

  TRY(check_headings(input, &headings, width));
  form.numbers = (int)width - form.indices;
  return read_entries(reader, &form, &first, width);
}
