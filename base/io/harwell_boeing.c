/* Reads Harwell-Boeing and Rutherford-Boeing files. Their lines differ in length, so every rank
 * passes over them all, and converts and keeps its share of the entries. */
#include "base/io/fortran.h"
#include "base/io/numbers.h"
#include "base/io/reader.h"

#include <string.h>

/* How a table is stored. Without pointers it is dense, and without values a pattern. */
struct storage {
  const struct fortran_format *pointers, *indices, *values;
  int64_t entries;
  int64_t offset; /* of the line that gives the sizes */
};

/* A header line: an optional word of letters, then whole numbers. */
struct card {
  int64_t offset;
  char code[6]; /* the word's start, in lower case */
  int count;
  int64_t numbers[5];
};

static void take_numbers(const char *cursor, struct card *card) {
  for (; card->count < LENGTH_OF(card->numbers); card->count++) {
    const char *word = skip_blanks(cursor);
    int64_t number;
    cursor = parse_integer(word, &number);
    if (cursor != skip_word(word) || number < 0) return;
    card->numbers[card->count] = number;
  }
}

/* The end of the file reads as an empty line. */
static spargo_status read_card(struct input *input, struct card *card, struct span *line) {
  *card = (struct card){.offset = input_position(input)};
  do TRY(input_line(input, line));
  while (line->begin && skip_blanks(line->begin) == line->end);
  if (!line->begin) return SPARGO_SUCCESS;
  card->offset = input_offset(input, line->begin);
  const char *cursor = skip_blanks(line->begin);
  for (int i = 0; (*cursor | ' ') >= 'a' && (*cursor | ' ') <= 'z'; i++, cursor++)
    if (i + 1 < LENGTH_OF(card->code)) card->code[i] = (char)(*cursor | ' ');
  take_numbers(cursor, card);
  return SPARGO_SUCCESS;
}

static spargo_status read_pattern(struct input *input, const struct storage *storage, int64_t first,
                                  struct table *table) {
  int64_t end = first + table->count, after = storage->entries + 1, start, stop;
  struct section pointers = {.input = input,
                             .name = "column pointers",
                             .format = *storage->pointers,
                             .total = table->columns + 1};
  TRY(section_read_integer(&pointers, 1, 1, &stop));
  for (int64_t column = 0; column < table->columns; column++) {
    start = stop;
    TRY(section_read_integer(&pointers, start, after, &stop));
    for (int64_t entry = MAXIMUM(start - 1, first); entry < MINIMUM(stop - 1, end); entry++)
      set_index(table, table->column_of, entry - first, column);
  }
  REQUIRE_AT(stop == after, input, pointers.offset,
             "the column pointers count %" PRId64 " entries, but the header promises %" PRId64,
             stop - 1, storage->entries);

  struct section indices = {.input = input,
                            .name = "row indices",
                            .format = *storage->indices,
                            .total = storage->entries};
  TRY(section_skip_to(&indices, first));
  for (int64_t entry = 0, row; entry < table->count; entry++) {
    TRY(section_read_integer(&indices, 1, table->rows, &row));
    set_index(table, table->row_of, entry, row - 1);
  }
  return section_skip_to(&indices, indices.total);
}

static spargo_status read_table(struct input *input, const struct storage *storage,
                                struct table *table) {
  const spargo_context *context = table->arena->context;
  REQUIRE_AT(storage->entries <= input->most_bytes, input, storage->offset,
             "this promises %" PRId64 " entries, more than a file of %" PRId64 " bytes can hold",
             storage->entries, input->stored_bytes);
  int64_t first = share_start(storage->entries, context->rank, context->ranks);
  int64_t count = share_start(storage->entries, context->rank + 1, context->ranks) - first;
  TRY(table_reserve(table, count));
  table->count = count;
  if (storage->pointers) TRY(read_pattern(input, storage, first, table));
  if (storage->values) {
    int parts = table_parts(table);
    struct section values = {.input = input,
                             .name = "values",
                             .format = *storage->values,
                             .total = storage->entries * parts};
    TRY(section_skip_to(&values, first * parts));
    for (int64_t i = 0; i < count * parts; i++) TRY(section_read_real(&values, &table->values[i]));
    TRY(section_skip_to(&values, values.total));
  } else {
    for (int64_t i = 0; i < count; i++) table->values[i] = 1;
  }
  if (!storage->pointers) table_place_dense(table, first, false);
  return SPARGO_SUCCESS;
}

static spargo_status read_formats(struct input *input, int least, struct fortran_format formats[4],
                                  int *count) {
  struct card card;
  struct span line;
  *count = 0;
  TRY(read_card(input, &card, &line));
  if (line.begin) TRY(fortran_read_formats(input, line, 4, formats, count));
  REQUIRE_AT(*count >= least, input, card.offset, "the header needs %d Fortran formats here",
             least);
  return SPARGO_SUCCESS;
}

/* Rutherford-Boeing keeps right-hand sides in a file of their own. Its second line is the code, a
 * case name in columns 7 to 14, the field in column 16, and the sizes. */
static spargo_status read_supplement(struct reader *reader, struct card *card, struct span line) {
  struct input *input = &reader->input;
  struct table *table = &reader->matrix;
  bool is_sparse = card->code[4] == 's';
  const char *field = skip_blanks(line.begin + 14);
  card->count = 0;
  take_numbers(skip_word(field), card);
  REQUIRE_AT(card->count == 3 && card->code[4] != 'e', input, card->offset,
             "expected dense or sparse vectors, with their field and three sizes");
  table->is_complex = (*field | ' ') == 'c';
  TRY(reader_accept_shape(reader, card->offset, card->numbers[0], card->numbers[1]));
  struct fortran_format formats[4];
  int count;
  TRY(read_formats(input, is_sparse ? 3 : 1, formats, &count));
  struct storage sparse = {formats, formats + 1, formats + 2, card->numbers[2], card->offset};
  struct storage dense = {NULL, NULL, formats, table_dense_count(table), card->offset};
  return read_table(input, is_sparse ? &sparse : &dense, table);
}

static spargo_status read_rhs(struct reader *reader, const struct card *card,
                              const struct storage *matrix, const struct fortran_format *format) {
  struct table *rhs = &reader->rhs;
  rhs->is_complex = reader->matrix.is_complex;
  table_set_shape(rhs, reader->matrix.rows, card->numbers[0]);
  struct storage sparse = {matrix->pointers, matrix->indices, format, card->numbers[1],
                           card->offset};
  struct storage dense = {NULL, NULL, format, table_dense_count(rhs), card->offset};
  return read_table(&reader->input, card->code[0] == 'm' ? &sparse : &dense, rhs);
}

static spargo_status read_system(struct reader *reader, const struct card *type, bool has_rhs) {
  struct input *input = &reader->input;
  struct table *table = &reader->matrix;
  REQUIRE_AT(type->code[2] == 'a', input, type->offset,
             "the matrix is in elemental form, which cannot be read; save it assembled");
  const char *symmetries = "uszh", *symmetry = strchr(symmetries, type->code[1]);
  table->symmetry = symmetry ? (enum symmetry)(symmetry - symmetries) : GENERAL;
  table->is_complex = type->code[0] == 'c';
  reader->symmetry_offset = type->offset;
  TRY(reader_accept_shape(reader, type->offset, type->numbers[0], type->numbers[1]));

  bool has_values = !strchr("pq", type->code[0]);
  struct fortran_format formats[4];
  int count;
  TRY(read_formats(input, has_values || has_rhs ? 3 : 2, formats, &count));
  struct card rhs = {.count = 0};
  if (has_rhs) {
    struct span line;
    TRY(read_card(input, &rhs, &line));
    REQUIRE_AT(rhs.count && (rhs.code[0] == 'f' || rhs.code[0] == 'm'), input, rhs.offset,
               "expected the right-hand sides' type, F or M, and their number");
  }
  struct storage storage = {formats, formats + 1, has_values ? formats + 2 : NULL, type->numbers[2],
                            type->offset};
  TRY(read_table(input, &storage, table));
  if (has_rhs && reader->wants_rhs) TRY(read_rhs(reader, &rhs, &storage, &formats[count - 1]));
  return SPARGO_SUCCESS;
}

static bool is_matrix_type(const struct card *card) {
  return strlen(card->code) == 3 && strchr("rcipq", card->code[0]) &&
         strchr("urszh", card->code[1]) && strchr("ae", card->code[2]) && card->count >= 3;
}

spargo_status read_harwell_boeing(struct reader *reader, bool *known) {
  struct input *input = &reader->input;
  struct span line;
  struct card lengths = {.count = 0}, card;
  TRY(input_line(input, &line));
  /* The title may be blank, or come after blank lines. */
  for (int passed = 0; passed < 3; passed++, lengths = card) {
    TRY(read_card(input, &card, &line));
    bool is_supplement = strlen(card.code) == 5 && line.end - line.begin > 16 &&
                         (!strncmp(card.code, "rhs", 3) || !strncmp(card.code, "sln", 3) ||
                          !strncmp(card.code, "est", 3)) &&
                         strchr("lrs", card.code[3]) && strchr("dse", card.code[4]);
    *known = is_supplement || is_matrix_type(&card);
    if (!*known) continue;
    TRY(is_supplement ? read_supplement(reader, &card, line)
                      : read_system(reader, &card, lengths.numbers[4] > 0));
    int64_t size;
    return input_size(input, &size); /* for the checksum */
  }
  return SPARGO_SUCCESS;
}
