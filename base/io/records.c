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
  BAD_ROW,
  BAD_COLUMN
};

/* One thread's lines. */
struct piece {
  struct span lines;
  int64_t first, count; /* of its entries in the table */
  enum fault fault;
  const char *word; /* at fault */
};

static inline bool ends_word(const char *end) {
  return end && (is_blank(*end) || is_line_end(*end) || starts_glued_comment(end));
}

/* Moves `*cursor` to the end of the record, or to the word at fault. */
static inline enum fault parse_record(const struct record_form *form, const struct table *table,
                                      int64_t entry, const char **cursor) {
  for (int i = 0; i < form->indices; i++) {
    if (at_record_end(*cursor)) return TOO_FEW_WORDS;
    int64_t index;
    const char *end = parse_integer(*cursor, &index);
    if (!ends_word(end)) return NOT_AN_INDEX;
    if (index < 1 || index > (i ? table->columns : table->rows)) return i ? BAD_COLUMN : BAD_ROW;
    set_index(table, i ? table->column_of : table->row_of, entry, index - 1);
    *cursor = skip_blanks(end);
  }
  double *values = table->values + entry * table_parts(table);
  values[0] = 1;
  for (int i = 0; i < form->numbers; i++) {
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
  *piece = (struct piece){piece->lines, piece->first, entry - piece->first, fault, cursor};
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

static spargo_status explain(struct input *input, const struct record_form *form,
                             const struct table *table, const struct piece *piece) {
  const char *word = piece->word, *line = word;
  int64_t offset = input_offset(input, word);
  if (piece->fault == NOT_AN_INDEX) return fail_on_word(input, word_at(word), "a whole number");
  if (piece->fault == NOT_A_NUMBER)
    return fail_on_word(input, word_at(word), "a double-precision number");
  if (piece->fault == BAD_ROW || piece->fault == BAD_COLUMN)
    return FAIL_AT(input, offset, "%s index %s is out of range; indices count from 1 to %" PRId64,
                   piece->fault == BAD_ROW ? "row" : "column",
                   excerpt_of(word, skip_word(word)).text,
                   piece->fault == BAD_ROW ? table->rows : table->columns);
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

static void move_entries(void *array, spargo_type type, const struct piece *piece, int64_t to) {
  memmove(element_at(array, type, to), element_at(array, type, piece->first),
          (size_t)(piece->count * type_size(type)));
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
  for (int i = 0; i < threads; i++) parse_piece(form, table, &pieces[i]);

  for (const struct piece *piece = pieces; piece < pieces + threads; piece++) {
    if (piece->fault) return explain(input, form, table, piece);
    if (piece->first > table->count) { /* comments left a gap */
      move_entries(table->row_of, table->index_type, piece, table->count);
      move_entries(table->column_of, table->index_type, piece, table->count);
      move_entries(table->values, table_type(table), piece, table->count);
    }
    table->count += piece->count;
  }
  return SPARGO_SUCCESS;
}

spargo_status read_records(struct input *input, const struct record_form *form,
                           struct table *table) {
  spargo_context *context = table->arena->context;
  SCRATCH(scratch, context);
  struct piece *pieces;
  int64_t limit;
  TRY(HOST_ARRAY(&scratch, pieces, input->threads));
  TRY(input_seek_share(input, &limit));
  /* Room for the claim saves copies, as far as a file of this size makes it likely. */
  int64_t likely = MINIMUM(form->expected, input->stored_bytes / 2) / context->ranks;
  TRY(table_reserve(table, (table->symmetry == GENERAL ? likely : 2 * likely) + likely / 16));
  for (;;) {
    struct span lines;
    TRY(input_lines(input, limit, &lines));
    if (!lines.begin) return SPARGO_SUCCESS;
    TRY(parse_lines(input, form, lines, pieces, table));
  }
}
