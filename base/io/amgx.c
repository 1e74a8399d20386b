#include "base/io/amgx.h"

#include "base/io/numbers.h"
#include "base/io/records.h"
#include "base/layout/arrays.h"

enum { MOST_BLOCK_SIZE = 1024 }; /* as of the setting */

/* As in AmgX, other words mean nothing, and one size is that of square blocks. */
static void take_words(const char *cursor, struct amgx *amgx, int *sizes_found) {
  while (!is_line_end(*cursor)) {
    int64_t size;
    if (parse_integer(cursor, &size) == skip_word(cursor)) {
      if (!(*sizes_found)++) amgx->block_rows = size;
      amgx->block_columns = size;
    }
    struct word word = take_word(&cursor);
    amgx->has_diagonal |= !strcmp(word.text, "diagonal");
    amgx->has_rhs |= !strcmp(word.text, "rhs");
    amgx->has_solution |= !strcmp(word.text, "solution");
    if (!strcmp(word.text, "base0")) amgx->base = 0;
  }
}

spargo_status amgx_read_header(struct reader *reader, int64_t start, const int64_t sizes[2],
                               struct amgx *amgx) {
  struct input *input = &reader->input;
  *amgx = (struct amgx){.base = 1, .block_rows = 1, .block_columns = 1};
  input_seek(input, start);
  for (int sizes_found = 0;;) {
    struct span line;
    TRY(input_line(input, &line));
    const char *cursor = line.begin ? skip_blanks(line.begin) : NULL;
    if (!cursor || !at_record_end(cursor)) break;
    struct word word = take_word(&cursor);
    if (strcmp(word.text, "%%amgx") != 0 && strcmp(word.text, "%%nvamg") != 0) continue;
    amgx->offset = input_offset(input, line.begin);
    take_words(cursor, amgx, &sizes_found);
  }
  int64_t block = amgx->block_rows;
  bool blocks_fit = block == amgx->block_columns && block >= 1 && block <= MOST_BLOCK_SIZE &&
                    sizes[0] % block == 0 && sizes[1] % block == 0;
  REQUIRE_AT(!amgx->has_diagonal || (blocks_fit && sizes[0] == sizes[1]), input, amgx->offset,
             "a separate diagonal needs a square matrix of whole square blocks, not %" PRId64
             " by %" PRId64 " in blocks of %" PRId64 " by %" PRId64,
             sizes[0], sizes[1], block, amgx->block_columns);
  if (blocks_fit && reader->settings.block_size == 1) reader->settings.block_size = block;
  return SPARGO_SUCCESS;
}

/* This rank's share of the numbers after the entries, any number of them to a line. */
struct trailer {
  struct arena *arena;
  struct trailing_number {
    double value;
    int64_t offset;
    bool is_digits; /* written with no point or exponent, as a length is */
  } * numbers;
  int64_t count, capacity;
  int64_t before, total; /* numbers on the ranks before this one, and on all */
};

static spargo_status append_line(struct input *input, const char *cursor, struct trailer *trailer) {
  for (cursor = skip_blanks(cursor); !at_record_end(cursor);) {
    struct trailing_number number = {.offset = input_offset(input, cursor)};
    const char *end = parse_real(cursor, &number.value);
    if (!ends_word(end)) return fail_on_word(input, word_at(cursor), "a double-precision number");
    number.is_digits = cursor + strspn(cursor, "0123456789") == end;
    if (trailer->count == trailer->capacity) {
      trailer->capacity = 2 * trailer->capacity + 1024;
      TRY(array_grow(trailer->arena, MEMORY_HOST, trailer->count, trailer->capacity, sizeof number,
                     &trailer->numbers));
    }
    trailer->numbers[trailer->count++] = number;
    cursor = skip_blanks(end);
  }
  return SPARGO_SUCCESS;
}

static spargo_status read_numbers(struct input *input, int64_t start, struct trailer *trailer) {
  int64_t limit;
  input_seek(input, start);
  TRY(input_seek_share(input, INT64_MAX, &limit));
  while (input_position(input) < limit) {
    struct span line;
    TRY(input_line(input, &line));
    if (!line.begin) break;
    TRY(append_line(input, line.begin, trailer));
  }
  return sum_counts(trailer->arena->context, trailer->count, &trailer->before, &trailer->total);
}

/* Null if another rank has it. */
static const struct trailing_number *number_at(const struct trailer *trailer, int64_t position) {
  position -= trailer->before;
  return position >= 0 && position < trailer->count ? &trailer->numbers[position] : NULL;
}

/* Tests the number at which a vector starts. A file that lacks its last numbers has the count of
 * one without lengths, and would shift every value. */
static spargo_status check_length(struct input *input, const struct trailing_number *number,
                                  int64_t length, bool has_lengths) {
  if (!number) return SPARGO_SUCCESS;
  bool is_length = number->value == (double)length;
  REQUIRE_AT(!has_lengths || is_length, input, number->offset,
             "by the count of numbers this is the vector's length, but it is %g, not %" PRId64,
             number->value, length);
  REQUIRE_AT(has_lengths || !is_length || !number->is_digits, input, number->offset,
             "%" PRId64 " may be the length of a vector that is cut short, or its first value; "
             "write a value as %" PRId64 ".0",
             length, length);
  return SPARGO_SUCCESS;
}

/* Adds the list at `position`, whose blocks are stored by rows. They lie along the diagonal, or
 * down the only column. Each part of a complex value is an entry, since ranks may divide them. */
static spargo_status add_list(const struct trailer *trailer, int64_t position, int64_t block,
                              struct table *table) {
  int parts = table_parts(table);
  int64_t first = MAXIMUM(position, trailer->before);
  int64_t end = MINIMUM(position + table->rows * block * parts, trailer->before + trailer->count);
  TRY(table_reserve(table, table->count + MAXIMUM(end - first, 0)));
  for (int64_t i = first; i < end; i++, table->count++) {
    int64_t value = (i - position) / parts, row = value / block;
    int64_t column = table->columns == 1 ? 0 : row - row % block + value % block;
    set_index(table, table->row_of, table->count, row);
    set_index(table, table->column_of, table->count, column);
    for (int part = 0; part < parts; part++)
      table->values[table->count * parts + part] =
          part == (i - position) % parts ? trailer->numbers[i - trailer->before].value : 0;
  }
  return SPARGO_SUCCESS;
}

/* Whether such an entry is replaced or added depends on AmgX's solver. */
static spargo_status refuse_second_diagonal(struct reader *reader, const struct amgx *amgx) {
  const struct table *table = &reader->matrix;
  int parts = table_parts(table);
  for (int64_t i = 0; i < table->count; i++) {
    int64_t row = index_at(table, table->row_of, i), column = index_at(table, table->column_of, i);
    const double *value = table->values + i * parts;
    REQUIRE_AT(row / amgx->block_rows != column / amgx->block_rows ||
                   (value[0] == 0 && value[parts - 1] == 0),
               &reader->input, amgx->offset,
               "this says that the diagonal follows the entries, but they also hold (%" PRId64
               ", %" PRId64 ")",
               row + amgx->base, column + amgx->base);
  }
  return SPARGO_SUCCESS;
}

spargo_status amgx_read_trailer(struct reader *reader, const struct amgx *amgx, int64_t start) {
  struct input *input = &reader->input;
  struct table *table = &reader->matrix;
  SCRATCH(scratch, reader->arena.context);
  struct trailer trailer = {.arena = &scratch};
  TRY(read_numbers(input, start, &trailer));
  /* With nothing after the entries, it is a whole Matrix Market file. */
  if (!trailer.total && !amgx->has_diagonal) return SPARGO_SUCCESS;

  int parts = table_parts(table);
  int64_t diagonal = amgx->has_diagonal ? table->rows * amgx->block_rows * parts : 0;
  int64_t rhs = amgx->has_rhs ? table->rows * parts : 0;
  int64_t values = diagonal + rhs + (amgx->has_solution ? table->columns * parts : 0);
  /* AmgX writes each vector's length before it, but reads vectors that have none. */
  bool has_lengths = trailer.total != values;
  REQUIRE_AT(!has_lengths || trailer.total == values + amgx->has_rhs + amgx->has_solution, input,
             amgx->offset,
             "this promises %" PRId64 " numbers after the entries, but the file has %" PRId64
             "; %s",
             values, trailer.total,
             trailer.total < values ? "it may have been cut short" : "correct the sizes");
  if (amgx->has_rhs)
    TRY(check_length(input, number_at(&trailer, diagonal), table->rows, has_lengths));
  if (amgx->has_solution && has_lengths)
    TRY(check_length(input, number_at(&trailer, diagonal + amgx->has_rhs + rhs), table->columns,
                     true));

  if (amgx->has_diagonal) {
    TRY(refuse_second_diagonal(reader, amgx));
    TRY(reader_mirror(reader)); /* now, since the diagonal blocks are whole */
    TRY(add_list(&trailer, 0, amgx->block_rows, table));
  }
  if (!amgx->has_rhs || !reader->wants_rhs) return SPARGO_SUCCESS;
  reader->rhs.is_complex = table->is_complex;
  table_set_shape(&reader->rhs, table->rows, 1);
  return add_list(&trailer, diagonal + has_lengths, 1, &reader->rhs);
}
