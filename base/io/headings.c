#include "base/io/headings.h"

#include "base/io/dialect.h"

/* The first word of the line that is not a number in any dialect, or an empty span. */
static struct span find_text(struct span line) {
  struct cell_value value;
  for (struct span word; take_token(&line, ",;", &word);)
    if (!parse_cell(word, '.', &value) && !parse_cell(word, ',', &value)) return word;
  return (struct span){line.end, line.end};
}

static bool starts_with_empty_cell(struct span line) {
  struct span first;
  return take_cell(&line, span_find(line, ';') ? ';' : ',', &first) && span_is_empty(first);
}

static bool starts_with_indices(struct span before_text) {
  struct span word;
  int count = 0;
  while (count < 2 && take_token(&before_text, ",;", &word)) count++;
  return count == 2;
}

spargo_status pass_headings(struct input *input, struct headings *headings) {
  *headings = (struct headings){.end = -1, .word = -1, .spoilt_entry = -1};
  for (;;) {
    struct span line;
    TRY(next_row(input, INT64_MAX, &line));
    if (!line.begin) return SPARGO_SUCCESS;
    struct span text = find_text(line);
    if (span_is_empty(text)) {
      headings->end = input_offset(input, line.begin);
      return SPARGO_SUCCESS;
    }
    headings->word = input_offset(input, text.begin);
    headings->word_length = text.end - text.begin;
    const char *comma = span_find(line, ',');
    headings->has_commas = comma && comma + 1 < line.end && !is_blank(comma[1]);
    headings->starts_empty = starts_with_empty_cell(line);
    if (headings->spoilt_entry < 0 && starts_with_indices((struct span){line.begin, text.begin}))
      headings->spoilt_entry = input_offset(input, line.begin);
  }
}

static struct dialect guess_dialect(struct span row) {
  bool has_comma = span_find(row, ',');
  if (span_find(row, ';'))
    return (struct dialect){.separator = ';', .decimal_mark = has_comma ? ',' : '.'};
  return (struct dialect){.separator = has_comma ? ',' : ' ', .decimal_mark = '.'};
}

spargo_status read_leading_row(struct input *input, const struct dialect *dialect,
                               struct leading_row *row) {
  struct span line;
  TRY(next_row(input, INT64_MAX, &line));
  *row = (struct leading_row){
      .numbers = {-1}, .offset = input_position(input), .end = input_position(input)};
  if (!line.begin) return SPARGO_SUCCESS;
  row->offset = input_offset(input, line.begin);
  row->text = excerpt_of(line.begin, line.end);
  row->dialect = dialect ? *dialect : guess_dialect(line);
  row->is_whole = true;
  for (struct span cell; take_filled_cell(&line, row->dialect.separator, &cell); row->count++)
    row->is_whole = row->is_whole && row->count < LENGTH_OF(row->numbers) &&
                    parse_whole_cell(cell, row->dialect.decimal_mark, &row->numbers[row->count]);
  row->is_whole = row->is_whole && row->count;
  return SPARGO_SUCCESS;
}
