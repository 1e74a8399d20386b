/* Reads vectors from plain columns: any headings and length, then a row of numbers to a line. */
#include "base/io/dialect.h"
#include "base/io/headings.h"
#include "base/io/numbers.h"
#include "base/io/reader.h"
#include "base/io/records.h"

#include <stdio.h>

struct columns {
  struct reader *reader;
  struct dialect dialect;
  int64_t margin, count; /* the empty cells before the numbers, and the numbers */
  struct excerpt first_row;
  int has_imaginary;
};

/* When rows are missing, a heading may have been meant as one. */
static spargo_status fail_on_heading(struct reader *reader, const struct headings *headings) {
  struct span rest;
  input_seek(&reader->input, headings->word);
  TRY(input_line(&reader->input, &rest));
  struct span word = {rest.begin, rest.begin + headings->word_length};
  if (headings->end < 0)
    return fail_on_word(&reader->input, word, "a number, and no line holds numbers alone");
  char wanted[160];
  snprintf(wanted, sizeof wanted,
           "a number, so this line is a heading; below it only %" PRId64 " of the %" PRId64
           " rows needed have numbers",
           reader->matrix.rows, reader->vector_rows);
  return fail_on_word(&reader->input, word, wanted);
}

/* Sets where the numbers of every row must lie, from the first. */
static spargo_status measure_row(struct columns *columns, const struct headings *headings) {
  struct input *input = &columns->reader->input;
  struct span row, cell;
  input_seek(input, headings->end);
  TRY(next_row(input, INT64_MAX, &row));
  columns->first_row = excerpt_of(row.begin, row.end);
  for (int64_t place = 0; take_cell(&row, columns->dialect.separator, &cell); place++) {
    if (span_is_empty(cell)) continue;
    if (!columns->count) columns->margin = place;
    columns->count = place + 1 - columns->margin;
  }
  REQUIRE_AT(!headings->starts_empty || columns->margin || columns->count == 1, input,
             headings->end,
             "the first column has no heading, and may hold row numbers; remove it, or name it");
  return SPARGO_SUCCESS;
}

static spargo_status append_cell(struct columns *columns, struct span cell) {
  struct input *input = &columns->reader->input;
  struct table *table = &columns->reader->matrix;
  int64_t offset = input_offset(input, cell.begin);
  bool has_decimal_comma = columns->dialect.decimal_mark == ',';
  struct cell_value value;
  REQUIRE_AT(!span_is_empty(cell), input, offset, "a cell is empty; write 0 if that is its value");
  if (!parse_cell(cell, columns->dialect.decimal_mark, &value))
    return fail_on_word(input, cell,
                        has_decimal_comma
                            ? "a number with a decimal comma, as others in the file are"
                            : "a double-precision number");
  if (value.is_ambiguous && !columns->dialect.has_thousands)
    return fail_on_mark(input, cell, &columns->dialect);
  REQUIRE_AT(table->is_complex || !value.has_imaginary, input, offset,
             "'%s' is complex, which %s cannot hold; set scalar=complex128",
             excerpt_of(cell.begin, cell.end).text, type_name(reader_type(columns->reader)));
  columns->has_imaginary |= value.has_imaginary;
  TRY(table_reserve(table, table->count + 1));
  for (int part = 0; part < table_parts(table); part++)
    table->values[table->count * table_parts(table) + part] = value.parts[part];
  table->count++;
  return SPARGO_SUCCESS;
}

static spargo_status append_row(struct columns *columns, struct span row) {
  struct input *input = &columns->reader->input;
  int64_t place = 0, end = columns->margin + columns->count;
  bool has_extra = false;
  for (struct span rest = row, cell; take_cell(&rest, columns->dialect.separator, &cell); place++) {
    struct cell_value value;
    if (place >= columns->margin && place < end)
      TRY(append_cell(columns, cell));
    else if (parse_cell(cell, columns->dialect.decimal_mark, &value))
      has_extra = true;
    else if (!span_is_empty(cell))
      return fail_on_word(input, cell, "a number");
  }
  REQUIRE_AT(place >= end && !has_extra, input, input_offset(input, row.begin),
             "'%s' has too %s numbers; the first row, '%s', has %" PRId64,
             excerpt_of(row.begin, row.end).text, has_extra ? "many" : "few",
             columns->first_row.text, columns->count);
  return SPARGO_SUCCESS;
}

static spargo_status read_rows(struct columns *columns, struct share share) {
  struct input *input = &columns->reader->input;
  struct table *table = &columns->reader->matrix;
  spargo_context *context = table->arena->context;
  table->index_type = SPARGO_INT64;
  table->is_complex = type_is_complex(reader_type(columns->reader));
  TRY(table_reserve(table, 0));
  input_seek(input, share.start);
  for (;;) {
    struct span row;
    TRY(next_row(input, share.limit, &row));
    if (!row.begin) break;
    TRY(append_row(columns, row));
  }
  int64_t before, total;
  TRY(sum_counts(context, table->count, &before, &total));
  table->rows = total / columns->count;
  table->columns = columns->count;
  table_place_dense(table, before, true);
  return ranks_reduce(context, &columns->has_imaginary, 1, MPI_INT, MPI_MAX);
}

/* Refuses the wrong numbers of rows that may come from mistaking where the headings end. */
static spargo_status explain_row_count(struct reader *reader, const struct headings *headings) {
  int64_t rows = reader->matrix.rows, needed = reader->vector_rows;
  if (reader->matrix.columns == needed) return SPARGO_SUCCESS; /* a transpose */
  if (headings->word >= 0)
    return rows < needed ? fail_on_heading(reader, headings) : SPARGO_SUCCESS;
  REQUIRE_AT(rows != needed + 1, &reader->input, headings->end,
             "there are %" PRId64 " rows, but a vector of %" PRId64
             " rows is needed; if this line is a header or a count, start it with #",
             rows, needed);
  return SPARGO_SUCCESS;
}

/* A line with the vector's length, and perhaps its number of columns, looks like a row. It is one
 * if the vector needs it. Otherwise this moves the headings' end past it, and gives it. */
static spargo_status pass_sizes(struct reader *reader, struct headings *headings,
                                struct leading_row *sizes) {
  struct input *input = &reader->input;
  struct leading_row first, second, third;
  int64_t rows;
  *sizes = (struct leading_row){.count = 0};
  input_seek(input, headings->end);
  TRY(read_leading_row(input, NULL, &first));
  if (!first.is_whole || first.count > 2 || first.numbers[0] != reader->vector_rows)
    return SPARGO_SUCCESS;
  TRY(read_leading_row(input, NULL, &second));
  TRY(read_leading_row(input, NULL, &third));
  TRY(count_rows(input, headings->end, &rows));
  if (rows == 1 || rows == reader->vector_rows) return SPARGO_SUCCESS;
  bool counts_up = (second.numbers[0] == 0 || second.numbers[0] == 1) && third.count &&
                   third.numbers[0] == second.numbers[0] + 1;
  REQUIRE_AT(first.count == 2 || second.count != 2 || !counts_up, input, second.offset,
             "the first column may hold row numbers; remove it, or write 2 after the length");
  *sizes = first;
  headings->end = second.offset;
  headings->word = -1;
  return SPARGO_SUCCESS;
}

static spargo_status check_sizes(struct reader *reader, const struct leading_row *sizes) {
  const struct table *table = &reader->matrix;
  REQUIRE_AT(table->rows == sizes->numbers[0] &&
                 (sizes->count == 1 || table->columns == sizes->numbers[1]),
             &reader->input, sizes->offset,
             "'%s' seems to give the vector's size, but the numbers below it are %" PRId64
             " by %" PRId64,
             sizes->text.text, table->rows, table->columns);
  return SPARGO_SUCCESS;
}

spargo_status read_plain_columns(struct reader *reader) {
  struct input *input = &reader->input;
  const struct table *table = &reader->matrix;
  struct headings headings;
  TRY(pass_headings(input, &headings));
  if (headings.end < 0 && headings.word >= 0) return fail_on_heading(reader, &headings);
  REQUIRE(headings.end >= 0, "%s holds no numbers", input->path);

  struct leading_row sizes;
  TRY(pass_sizes(reader, &headings, &sizes));

  struct share share;
  struct columns columns = {.reader = reader};
  TRY(find_share(input, headings.end, &share));
  TRY(find_dialect(input, share, reader->settings.ambiguous_comma, headings.has_commas,
                   &columns.dialect));
  TRY(measure_row(&columns, &headings));
  TRY(read_rows(&columns, share));

  if (table->rows == 1 && table->columns == reader->vector_rows) return SPARGO_SUCCESS;
  TRY(sizes.count ? check_sizes(reader, &sizes) : explain_row_count(reader, &headings));
  REQUIRE_AT(table->columns != 2 || !table->is_complex || columns.has_imaginary, input,
             headings.end,
             "two numbers may be one complex value or two real ones; write them as 1+2j, or use a "
             "Matrix Market array");
  return SPARGO_SUCCESS;
}
