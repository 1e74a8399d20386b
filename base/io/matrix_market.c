/* Reads Matrix Market files. */
#include "base/io/amgx.h"
#include "base/io/dialect.h"
#include "base/io/numbers.h"
#include "base/io/reader.h"
#include "base/io/records.h"

#include <string.h>

#define FIELD_CHOICES "pattern|complex|real|double|integer|unsigned-integer"
enum { PATTERN, COMPLEX };

/* The first word of the next line that holds a record, or null. */
static spargo_status find_record(struct input *input, const char **record) {
  struct span line;
  do {
    TRY(input_line(input, &line));
    *record = line.begin ? skip_blanks(line.begin) : NULL;
  } while (*record && at_record_end(*record));
  return SPARGO_SUCCESS;
}

/* What follows "%%MatrixMarket", or null if a record or the end comes first. */
static spargo_status find_banner(struct input *input, const char **rest) {
  for (*rest = NULL;;) {
    struct span line;
    TRY(input_line(input, &line));
    if (!line.begin || !at_record_end(skip_blanks(line.begin))) return SPARGO_SUCCESS;
    const char *cursor = line.begin + strspn(line.begin, " \t%");
    const char *banner = "matrixmarket", *word = cursor;
    if (strncmp(take_word(&cursor).text, banner, strlen(banner)) != 0) continue;
    *rest = skip_blanks(word + strlen(banner));
    return SPARGO_SUCCESS;
  }
}

static spargo_status take_choice(struct input *input, const char **cursor, const char *choices,
                                 int *choice) {
  const char *word = *cursor;
  *choice = choice_find(choices, take_word(cursor).text);
  REQUIRE_AT(*choice >= 0, input, input_offset(input, word),
             "the banner has '%s' where it needs one of %s", excerpt_of(word, skip_word(word)).text,
             choices);
  return SPARGO_SUCCESS;
}

static spargo_status read_sizes(struct input *input, int count, int64_t *sizes, int64_t *offset) {
  const char *line, *cursor;
  TRY(find_record(input, &line));
  REQUIRE_AT(line, input, input_position(input), "the file ends before the line of sizes");
  *offset = input_offset(input, line);
  int found = 0;
  for (cursor = line; found < count && !at_record_end(cursor); found++) {
    const char *end = parse_integer(cursor, &sizes[found]);
    if (end != skip_word(cursor) || sizes[found] < 0)
      return fail_on_word(input, word_at(cursor), "a size");
    cursor = skip_blanks(end);
  }
  REQUIRE_AT(found == count && at_record_end(cursor), input, *offset,
             "the banner calls for a line of %d sizes, not '%s'", count,
             excerpt_of(line, skip_line(line) - 1).text);
  return SPARGO_SUCCESS;
}

spargo_status read_matrix_market(struct reader *reader, bool *known) {
  struct input *input = &reader->input;
  struct table *table = &reader->matrix;
  const char *cursor;
  int64_t start = input_position(input);
  TRY(find_banner(input, &cursor));
  *known = cursor != NULL;
  if (!*known) return SPARGO_SUCCESS;

  int is_matrix, is_sparse, field, symmetry;
  reader->symmetry_offset = input_offset(input, cursor);
  TRY(take_choice(input, &cursor, "vector|matrix", &is_matrix));
  TRY(take_choice(input, &cursor, "array|coordinate", &is_sparse));
  TRY(take_choice(input, &cursor, FIELD_CHOICES, &field));
  TRY(take_choice(input, &cursor, SYMMETRY_CHOICES, &symmetry));
  REQUIRE_AT(is_sparse || field != PATTERN, input, reader->symmetry_offset,
             "an array cannot be a pattern");
  table->is_complex = field == COMPLEX;
  table->symmetry = (enum symmetry)symmetry;

  int dimensions = is_matrix ? 2 : 1;
  int64_t sizes[3] = {0, 0, 0}, offset, before, total;
  TRY(read_sizes(input, dimensions + is_sparse, sizes, &offset));
  int64_t body = input_position(input), end = INT64_MAX;
  struct amgx amgx = {.base = 1};
  if (is_matrix && is_sparse) TRY(amgx_read_header(reader, start, sizes, &amgx));
  TRY(reader_accept_shape(reader, offset, sizes[0], is_matrix ? sizes[1] : 1));
  struct record_form form = {.indices = is_sparse ? dimensions : 0,
                             .numbers = field == PATTERN ? 0 : table_parts(table),
                             .expected = is_sparse ? sizes[dimensions] : table_dense_count(table),
                             .bases = {amgx.base, amgx.base}};
  REQUIRE_AT(form.expected <= input->most_bytes, input, offset,
             "this promises %" PRId64 " entries, more than a file of %" PRId64 " bytes can hold",
             form.expected, input->stored_bytes);
  if (amgx_has_trailer(&amgx)) TRY(find_end_of_rows(input, body, form.expected, &end));
  input_seek(input, body);
  TRY(read_records(input, end, &form, table));
  TRY(sum_counts(reader->arena.context, table->count, &before, &total));
  REQUIRE_AT(total == form.expected, input, offset,
             "this promises %" PRId64 " entries, but the file has %" PRId64 "; %s", form.expected,
             total, total < form.expected ? "it may have been cut short" : "correct the sizes");
  if (!is_sparse) table_place_dense(table, before, false);
  return amgx_has_trailer(&amgx) ? amgx_read_trailer(reader, &amgx, end) : SPARGO_SUCCESS;
}
