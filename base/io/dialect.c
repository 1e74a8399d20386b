#include "base/io/dialect.h"

#include "base/io/numbers.h"
#include "env/communication.h"

/* What a row may show. */
enum evidence {
  SEMICOLON = 1,
  SEPARATING_COMMA = 2,    /* one that no number could hold, as in 1.5,2.5 or 1, 5 */
  NO_SEPARATING_COMMA = 4, /* a row with no comma, or with several words, or with 1,05 */
  BARE_COMMA = 8,          /* in a word that is a number with a decimal comma, as 1,234 may be */
  BARE_DECIMAL = 16,       /* in one that is a number in no other way, as 1,5 is */
  QUOTED_COMMA = 32,       /* the same two, in quotes */
  QUOTED_DECIMAL = 64
};

spargo_status next_row(struct input *input, int64_t limit, struct span *row) {
  while (input_position(input) < limit) {
    TRY(input_line(input, row));
    if (!row->begin) return SPARGO_SUCCESS;
    *row = without_comment(*row);
    if (!span_is_empty(*row)) return SPARGO_SUCCESS;
  }
  *row = (struct span){NULL, NULL};
  return SPARGO_SUCCESS;
}

static int weigh_word(struct span word, const char *comma, bool is_quoted) {
  struct cell_value value;
  bool fits_point = parse_cell(word, '.', &value);
  /* ",5" and "5," are a number beside an empty cell. */
  bool fits_comma = comma > word.begin && is_digit(comma[-1]) && is_digit(comma[1]) &&
                    parse_cell(word, ',', &value);
  if (is_quoted) return fits_comma ? QUOTED_COMMA | (fits_point ? 0 : QUOTED_DECIMAL) : 0;
  if (!fits_point && !fits_comma) return SEPARATING_COMMA;
  int found = comma[1] == '0' && is_digit(comma[2]) ? NO_SEPARATING_COMMA : 0;
  return fits_comma ? found | BARE_COMMA | (fits_point ? 0 : BARE_DECIMAL) : found;
}

static int weigh_row(struct span row) {
  int found = span_find(row, ';') ? SEMICOLON : 0, words = 0;
  if (!span_find(row, ',')) return found | NO_SEPARATING_COMMA;
  bool is_quoted = false;
  const char *seen = row.begin;
  for (struct span word; take_token(&row, ";", &word); words++) {
    for (; seen < word.begin; seen++) is_quoted ^= *seen == '"';
    const char *comma = span_find(word, ',');
    if (comma) found |= weigh_word(word, comma, is_quoted);
  }
  return found | (words > 1 || is_quoted ? NO_SEPARATING_COMMA : 0);
}

static spargo_status refuse_ambiguous(struct input *input, int64_t first_row) {
  struct span row;
  input_seek(input, first_row);
  TRY(next_row(input, INT64_MAX, &row));
  return FAIL_AT(input, first_row,
                 "'%s' may be one number or two; write one with a decimal point and no comma, or "
                 "set ambiguous_comma=decimal or ambiguous_comma=separator",
                 excerpt_of(row.begin, row.end).text);
}

spargo_status find_dialect(struct input *input, struct share share, int ambiguous_comma,
                           bool header_has_commas, struct dialect *dialect) {
  spargo_context *context = input->arena->context;
  int found = 0;
  input_seek(input, share.start);
  for (;;) {
    struct span row;
    TRY(next_row(input, share.limit, &row));
    if (!row.begin) break;
    found |= weigh_row(row);
  }
  TRY(ranks_reduce(context, &found, 1, MPI_INT, MPI_BOR));

  bool asks_decimal = ambiguous_comma == COMMA_DECIMAL;
  if (found & SEMICOLON)
    dialect->separator = ';';
  else if (found & SEPARATING_COMMA)
    dialect->separator = ',';
  else if (found & NO_SEPARATING_COMMA || asks_decimal)
    dialect->separator = ' ';
  else if (header_has_commas || ambiguous_comma == COMMA_SEPARATOR)
    dialect->separator = ',';
  else /* rank 0's share starts at the first row, and its message is the one that all get */
    return ranks_agree(context,
                       context->rank ? SPARGO_SUCCESS : refuse_ambiguous(input, share.start));

  /* Spreadsheets use semicolons where the comma is the decimal mark. */
  bool leans_decimal = asks_decimal || (found & SEMICOLON && ambiguous_comma == COMMA_REFUSE);
  int decimal = leans_decimal ? BARE_COMMA | QUOTED_COMMA : BARE_DECIMAL | QUOTED_DECIMAL;
  if (dialect->separator == ',') decimal &= QUOTED_COMMA | QUOTED_DECIMAL;
  dialect->decimal_mark = found & decimal ? ',' : '.';
  return SPARGO_SUCCESS;
}
