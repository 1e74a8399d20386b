#include "base/io/dialect.h"

#include "base/io/numbers.h"
#include "base/io/table.h"

/* What a row may show. */
enum evidence {
  SEMICOLON = 1,
  SEPARATING_COMMA = 2,    /* one that no number could hold, as in 1.5,2.5 or 1, 5 */
  NO_SEPARATING_COMMA = 4, /* a row with no comma, or with several words, or with 1,05 */
  BARE_COMMA = 8,          /* in a word that is a number with a decimal comma, as 1,234 may be */
  BARE_DECIMAL = 16,       /* in one that is a number in no other way, as 1,5 is */
  QUOTED_COMMA = 32,       /* the same two, in quotes */
  QUOTED_DECIMAL = 64,
  NO_SPACED_THOUSANDS = 128 /* a row with nothing like 1 234,5 */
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

static spargo_status pass_rows(struct input *input, struct share share, int64_t most,
                               int64_t *count) {
  input_seek(input, share.start);
  for (*count = 0; *count < most; ++*count) {
    struct span row;
    TRY(next_row(input, share.limit, &row));
    if (!row.begin) break;
  }
  return SPARGO_SUCCESS;
}

spargo_status find_share(struct input *input, int64_t start, struct share *share) {
  input_seek(input, start);
  TRY(input_seek_share(input, INT64_MAX, &share->limit));
  share->start = input_position(input);
  return SPARGO_SUCCESS;
}

spargo_status count_rows(struct input *input, int64_t start, int64_t *count) {
  struct share share;
  TRY(find_share(input, start, &share));
  TRY(pass_rows(input, share, INT64_MAX, count));
  return ranks_reduce(input->arena->context, count, 1, MPI_INT64_T, MPI_SUM);
}

spargo_status find_end_of_rows(struct input *input, int64_t start, int64_t count, int64_t *end) {
  spargo_context *context = input->arena->context;
  struct share share;
  int64_t ours, before, total;
  TRY(find_share(input, start, &share));
  TRY(pass_rows(input, share, count, &ours));
  TRY(sum_counts(context, ours, &before, &total));
  *end = INT64_MAX;
  if (before <= count && count <= before + ours) {
    if (count < before + ours) TRY(pass_rows(input, share, count - before, &ours));
    *end = input_position(input);
  }
  return ranks_reduce(context, end, 1, MPI_INT64_T, MPI_MIN);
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

static bool may_space_thousands(struct span row) {
  for (const char *at = row.begin + 1; at < row.end; at++) {
    if (*at != ' ' || strspn(at + 1, "0123456789") != 3) continue;
    const char *word = at;
    while (word > row.begin && is_digit(word[-1])) word--;
    bool is_whole = word == row.begin || is_blank(word[-1]) || word[-1] == '-';
    if (is_whole && word < at && at - word <= 3 && *word != '0') return true;
  }
  return false;
}

static int weigh_row(struct span row) {
  int found = span_find(row, ';') ? SEMICOLON : 0, words = 0;
  if (!may_space_thousands(row)) found |= NO_SPACED_THOUSANDS;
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

/* Collective. Rank 0's share starts at the first row, and its message is the one that all get. */
static spargo_status refuse_ambiguous(struct input *input, struct share share, const char *advice) {
  spargo_context *context = input->arena->context;
  if (context->rank) return ranks_agree(context, SPARGO_SUCCESS);
  struct span row;
  input_seek(input, share.start);
  TRY(next_row(input, INT64_MAX, &row));
  return ranks_agree(context, FAIL_AT(input, share.start, "'%s' may be one number or two; %s",
                                      excerpt_of(row.begin, row.end).text, advice));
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
  else if (!(found & SEPARATING_COMMA) && (found & NO_SEPARATING_COMMA || asks_decimal))
    dialect->separator = ' ';
  else if (found & SEPARATING_COMMA || header_has_commas || ambiguous_comma == COMMA_SEPARATOR)
    dialect->separator = ',';
  else
    return refuse_ambiguous(input, share,
                            "write one with a decimal point and no comma, or set "
                            "ambiguous_comma=decimal or ambiguous_comma=separator");

  /* Spreadsheets use semicolons where the comma is the decimal mark. */
  bool leans_decimal = asks_decimal || (found & SEMICOLON && ambiguous_comma == COMMA_REFUSE);
  int decimal = leans_decimal ? BARE_COMMA | QUOTED_COMMA : BARE_DECIMAL | QUOTED_DECIMAL;
  if (dialect->separator == ',') decimal &= QUOTED_COMMA | QUOTED_DECIMAL;
  dialect->decimal_mark = found & decimal ? ',' : '.';
  dialect->has_thousands = ambiguous_comma == (found & decimal ? COMMA_DECIMAL : COMMA_SEPARATOR);
  if (dialect->separator == ' ' && dialect->decimal_mark == ',' && !(found & NO_SPACED_THOUSANDS))
    return refuse_ambiguous(
        input, share, "write no space between thousands, and tabs or semicolons between cells");
  return SPARGO_SUCCESS;
}

enum { SAMPLED_ROWS = 1000 };

spargo_status find_record_dialect(struct input *input, int64_t start, int ambiguous_comma,
                                  struct dialect *dialect) {
  int has_marks = false;
  *dialect = (struct dialect){.separator = 0};
  input_seek(input, start);
  for (int i = 0; i < SAMPLED_ROWS && !has_marks; i++) {
    struct span row;
    TRY(next_row(input, INT64_MAX, &row));
    if (!row.begin) break;
    has_marks = span_find(row, ',') || span_find(row, ';') || span_find(row, '"');
  }
  TRY(ranks_reduce(input->arena->context, &has_marks, 1, MPI_INT, MPI_MAX));
  if (!has_marks) return SPARGO_SUCCESS;
  struct share share;
  TRY(find_share(input, start, &share));
  return find_dialect(input, share, ambiguous_comma, true, dialect);
}
