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
  return end && (is_blank(*end) || at_record_end(end));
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
    entry += form->entries;
  }
  *piece = (struct piece){piece->lines, piece->first, entry - piece->first, fault, cursor};
}

spargo_status fail_on_word(struct input *input, const char *text, const char *wanted) {
  const char *end = skip_word(text), *advice = "";
  if (memchr(text, ',', (size_t)(end - text)) || memchr(text, ';', (size_t)(end - text)))
    advice =
        "; a comma or semicolon is ambiguous: write a decimal point, and spaces between numbers";
  return FAIL_AT(input, input_offset(input, text), "'%s' is not %s%s", excerpt_of(text, end).text,
                 wanted, advice);
}

static spargo_status explain(struct input *input, const struct record_form *form,
                             const struct table *table, const struct piece *piece) {
  const char *word = piece->word, *line = word;
  int64_t offset = input_offset(input, word);
  if (piece->fault == NOT_AN_INDEX) return fail_on_word(input, word, "a whole number");
  if (piece->fault == NOT_A_NUMBER) return fail_on_word(input, word, "a double-precision number");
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
    /* Many short lines cannot each be a long record. */
    int64_t most = (pieces[i].lines.end - pieces[i].lines.begin) / form->entries + 1;
    pieces[i].first = end;
    end += MINIMUM(pieces[i].count, most) * form->entries;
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

/* A rank has the lines that begin in its share of the bytes. */
static spargo_status seek_share(struct input *input, const spargo_context *context,
                                int64_t *limit) {
  *limit = INT64_MAX;
  if (context->ranks == 1) return SPARGO_SUCCESS;
  int64_t start = input_position(input), size;
  TRY(input_size(input, &size));
  int64_t bytes = MAXIMUM(size - start, 0);
  int64_t ours = start + share_start(bytes, context->rank, context->ranks);
  *limit = start + share_start(bytes, context->rank + 1, context->ranks);
  if (ours == start) return SPARGO_SUCCESS;
  struct span theirs;
  input_seek(input, ours - 1);
  return input_line(input, &theirs);
}

spargo_status read_records(struct input *input, const struct record_form *form,
                           struct table *table) {
  spargo_context *context = table->arena->context;
  SCRATCH(scratch, context);
  struct piece *pieces;
  int64_t limit;
  TRY(HOST_ARRAY(&scratch, pieces, input->threads));
  TRY(seek_share(input, context, &limit));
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
