#include "base/io/records.h"

#include "base/io/numbers.h"
#include "env/threads.h"

#include <string.h>

enum fault {
  NO_FAULT,
  TOO_FEW_WORDS,
  TOO_MANY_WORDS,
  NOT_AN_INDEX,
  NOT_A_NUMBER,
  AMBIGUOUS_MARK,
  ROUNDED_INDEX,
  BAD_ROW,
  BAD_COLUMN
};

/* One thread's lines. */
struct piece {
  struct span lines;
  int64_t first, count; /* of its entries in the table */
  enum fault fault;
  struct span word; /* at fault */
};

/* MATLAB's csvwrite and dlmwrite keep five digits. Fewer, as in R's 1e+05, are exact. */
static bool seems_rounded(const char *word, int64_t index) {
  if (word[1] != '.' && word[1] != ',') return false;
  size_t digits = 1 + strspn(word + 2, "0123456789");
  for (size_t i = 0; i < digits && index; i++) index /= 10;
  return digits >= 5 && index;
}

/* `axis` is 0 for a row and 1 for a column. */
static inline enum fault store_index(const struct record_form *form, const struct table *table,
                                     int64_t entry, int axis, int64_t index, const char *word) {
  if (form->doubts_indices && seems_rounded(word, index)) return ROUNDED_INDEX;
  index -= form->bases[axis];
  if (index < 0 || index >= (axis ? table->columns : table->rows))
    return axis ? BAD_COLUMN : BAD_ROW;
  set_index(table, axis ? table->column_of : table->row_of, entry, index);
  return NO_FAULT;
}

/* Moves `*cursor` to the end of the record, or to the word at fault. */
static inline enum fault parse_record(const struct record_form *form, const struct table *table,
                                      int64_t entry, const char **cursor) {
  for (int i = 0; i < form->indices; i++) {
    if (at_record_end(*cursor)) return TOO_FEW_WORDS;
    int64_t index;
    const char *end = parse_integer(*cursor, &index);
    if (!ends_word(end)) return NOT_AN_INDEX;
    enum fault fault = store_index(form, table, entry, i, index, *cursor);
    if (fault) return fault;
    *cursor = skip_blanks(end);
  }
  double *values = table->values + entry * table_parts(table);
  values[0] = 1;
  for (int i = 0; i < form->numbers; i++) {
    if (i && form->has_complex_comma && **cursor == ',') *cursor = skip_blanks(*cursor + 1);
    if (at_record_end(*cursor)) return TOO_FEW_WORDS;
    const char *end = parse_real(*cursor, &values[i]);
    if (!ends_word(end)) return NOT_A_NUMBER;
    *cursor = skip_blanks(end);
  }
  return at_record_end(*cursor) ? NO_FAULT : TOO_MANY_WORDS;
}

static void parse_piece(const struct record_form *form, const struct table *table,
                        struct piece *piece) {
  const char *cursor = piece->lines.begin;
  int64_t entry = piece->first;
  enum fault fault = NO_FAULT;
  for (; cursor < piece->lines.end; cursor = skip_line(cursor)) {
    cursor = skip_blanks(cursor);
    if (at_record_end(cursor)) continue;
    fault = parse_record(form, table, entry, &cursor);
    if (fault) break;
    entry++;
  }
  piece->count = entry - piece->first;
  piece->fault = fault;
  if (fault) piece->word = word_at(cursor);
}

/* As parse_record, for a row in a dialect. Leaves `*cell` at the fault. */
static enum fault parse_cells(const struct record_form *form, const struct table *table,
                              int64_t entry, struct span row, struct span *cell) {
  const struct dialect *dialect = &form->dialect;
  double *values = table->values + entry * table_parts(table);
  values[0] = 1;
  *cell = row;
  for (int i = 0; i < form->indices + form->numbers; i++) {
    struct cell_value value;
    int64_t index;
    if (!take_filled_cell(&row, dialect->separator, cell)) return TOO_FEW_WORDS;
    if (!parse_cell(*cell, dialect->decimal_mark, &value) || value.has_imaginary)
      return i < form->indices ? NOT_AN_INDEX : NOT_A_NUMBER;
    if (value.is_ambiguous && !dialect->has_thousands) return AMBIGUOUS_MARK;
    if (i >= form->indices) {
      values[i - form->indices] = value.parts[0];
      continue;
    }
    if (!convert_whole(value.parts[0], &index)) return NOT_AN_INDEX;
    enum fault fault = store_index(form, table, entry, i, index, cell->begin);
    if (fault) return fault;
  }
  return take_filled_cell(&row, dialect->separator, cell) ? TOO_MANY_WORDS : NO_FAULT;
}

static void parse_piece_in_dialect(const struct record_form *form, const struct table *table,
                                   struct piece *piece) {
  struct piece ours = {.lines = piece->lines, .first = piece->first};
  for (const char *line = ours.lines.begin, *next; line < ours.lines.end && !ours.fault;
       line = next) {
    next = skip_line(line);
    struct span row = without_comment((struct span){line, next - 1});
    if (!span_is_empty(row))
      ours.fault = parse_cells(form, table, ours.first + ours.count++, row, &ours.word);
  }
  *piece = ours;
}

spargo_status fail_on_word(struct input *input, struct span word, const char *wanted) {
  static const struct {
    const char *sign, *advice;
  } causes[] = {
      {".#", "; write inf or nan in place of Windows' 1.#INF, 1.#IND and 1.#QNAN"},
      {"%", "; write a percentage as a plain number, and a blank before a comment"},
      {"#", "; a spreadsheet shows this where it has no value"},
      {"\u2212", "; write - in place of the typographic minus sign"},
      {"\u00A0", "; it holds a no-break space, as between thousands"},
      {"\u202F", "; it holds a no-break space, as between thousands"},
      {",", "; write a decimal point, and blanks between numbers"},
      {";", "; write blanks between numbers"},
  };
  const char *advice = "";
  for (int i = 0; i < LENGTH_OF(causes) && !*advice; i++)
    if (memmem(word.begin, (size_t)(word.end - word.begin), causes[i].sign, strlen(causes[i].sign)))
      advice = causes[i].advice;
  return FAIL_AT(input, input_offset(input, word.begin), "'%s' is not %s%s",
                 excerpt_of(word.begin, word.end).text, wanted, advice);
}

spargo_status fail_on_mark(struct input *input, struct span cell, const struct dialect *dialect) {
  return FAIL_AT(input, input_offset(input, cell.begin),
                 "the mark in '%s' may divide thousands or start the decimals; save the numbers "
                 "without thousands separators, or set ambiguous_comma=%s",
                 excerpt_of(cell.begin, cell.end).text,
                 dialect->decimal_mark == ',' ? "decimal for thousands"
                                              : "separator or ambiguous_comma=decimal");
}

static spargo_status fail_on_index(struct input *input, const struct record_form *form,
                                   const struct table *table, const struct piece *piece) {
  struct excerpt index = excerpt_of(piece->word.begin, piece->word.end);
  int64_t offset = input_offset(input, piece->word.begin);
  REQUIRE_AT(piece->fault != ROUNDED_INDEX, input, offset,
             "the index %s has lost its last digits; save the file with more precision",
             index.text);
  bool is_column = piece->fault == BAD_COLUMN;
  const char *axis = is_column ? "column" : "row";
  int64_t base = form->bases[is_column], size = is_column ? table->columns : table->rows;
  REQUIRE_AT(size != UNKNOWN_SIZE, input, offset, "%s index %s is negative", axis, index.text);
  return FAIL_AT(
      input, offset, "%s index %s is out of range; indices count from %" PRId64 " to %" PRId64 "%s",
      axis, index.text, base, base + size - 1, form->range_advice ? form->range_advice : "");
}

static spargo_status explain(struct input *input, const struct record_form *form,
                             const struct table *table, const struct piece *piece) {
  const char *word = piece->word.begin, *line = word;
  int64_t offset = input_offset(input, word);
  if (piece->fault == NOT_AN_INDEX) return fail_on_word(input, piece->word, "a whole number");
  if (piece->fault == NOT_A_NUMBER)
    return fail_on_word(input, piece->word, "a double-precision number");
  if (piece->fault == AMBIGUOUS_MARK) return fail_on_mark(input, piece->word, &form->dialect);
  if (piece->fault != TOO_FEW_WORDS && piece->fault != TOO_MANY_WORDS)
    return fail_on_index(input, form, table, piece);
  while (line > piece->lines.begin && !is_line_end(line[-1])) line--;
  return FAIL_AT(input, offset, "'%s' has too %s numbers; each line should have %d",
                 excerpt_of(line, skip_line(word) - 1).text,
                 piece->fault == TOO_FEW_WORDS ? "few" : "many", form->indices + form->numbers);
}

/* Lines that are not empty, which is at least the number of records. */
static int64_t count_lines(struct span lines) {
  int64_t count = 0, bytes = lines.end - lines.begin;
  for (int64_t start = 1; start < bytes; start += 256) {
    uint8_t ends = 0; /* as narrow as the text, for SIMD */
    for (int64_t i = start, end = MINIMUM(start + 256, bytes); i < end; i++)
      ends += (int)is_line_end(lines.begin[i]) & !is_line_end(lines.begin[i - 1]);
    count += ends;
  }
  return count;
}

static spargo_status parse_lines(struct input *input, const struct record_form *form,
                                 struct span lines, struct piece *pieces, struct table *table) {
  int64_t bytes = lines.end - lines.begin, end = table->count;
  int threads = bytes > 1 << 16 ? input->threads : 1;
  for (int i = 0; i < threads; i++) {
    pieces[i].lines.begin = i ? pieces[i - 1].lines.end : lines.begin;
    pieces[i].lines.end = skip_line(lines.begin + bytes * (i + 1) / threads - 1);
  }
  PARALLEL_FOR(threads)
  for (int i = 0; i < threads; i++) pieces[i].count = count_lines(pieces[i].lines);
  for (int i = 0; i < threads; i++) {
    pieces[i].first = end;
    end += pieces[i].count;
  }
  TRY(table_reserve(table, end));
  PARALLEL_FOR(threads)
  for (int i = 0; i < threads; i++)
    (form->dialect.separator ? parse_piece_in_dialect : parse_piece)(form, table, &pieces[i]);

  for (const struct piece *piece = pieces; piece < pieces + threads; piece++) {
    if (piece->fault) return explain(input, form, table, piece);
    if (piece->first > table->count) /* comments left a gap */
      table_move_entries(table, piece->first, piece->count, table->count);
    table->count += piece->count;
  }
  return SPARGO_SUCCESS;
}

spargo_status append_records(struct input *input, int64_t limit, const struct record_form *form,
                             struct table *table) {
  SCRATCH(scratch, table->arena->context);
  struct piece *pieces;
  TRY(HOST_ARRAY(&scratch, pieces, input->threads));
  for (;;) {
    struct span lines;
    TRY(input_lines(input, limit, &lines));
    if (!lines.begin) return SPARGO_SUCCESS;
    TRY(parse_lines(input, form, lines, pieces, table));
  }
}

spargo_status read_records(struct input *input, int64_t end, const struct record_form *form,
                           struct table *table) {
  int64_t limit;
  TRY(input_seek_share(input, end, &limit));
  /* Room for the claim saves copies, as far as a file of this size makes it likely. */
  int64_t likely = MINIMUM(form->expected, input->stored_bytes / 2) / table->arena->context->ranks;
  TRY(table_reserve(table, (table->symmetry == GENERAL ? likely : 2 * likely) + likely / 16));
  return append_records(input, limit, form, table);
}
