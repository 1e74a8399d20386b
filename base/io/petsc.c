/* Reads PETSc binary files. Each rank reads its own rows, and nothing else. */
#include "base/io/petsc.h"

#include "base/io/reader.h"
#include "env/threads.h"
#include "spargo/layout.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

struct binary {
  struct reader *reader;
  int64_t size;
  int integer_bytes;
  int real_bytes; /* 0 until the first object has shown it */
  bool is_complex;
};

struct header {
  int64_t id, rows, columns, entries; /* as many as the object has */
  int64_t data;                       /* the offset after it */
};

static spargo_status read_words(const struct binary *file, int64_t offset, int64_t count, int bytes,
                                void *words) {
  struct input *input = &file->reader->input;
  int64_t got;
  TRY(input_read(input, offset, count * bytes, words, &got));
  REQUIRE(got == count * bytes, "%s: the PETSc file is cut short at %" PRId64 " bytes", input->path,
          file->size);
  PARALLEL_FOR(count > 1 << 16 ? input->threads : 1)
  for (int64_t i = 0; i < count; i++) {
    char *place = (char *)words + i * bytes;
    if (bytes == 4) {
      uint32_t word;
      memcpy(&word, place, sizeof word);
      memcpy(place, &(uint32_t){be32toh(word)}, sizeof word);
    } else {
      uint64_t word;
      memcpy(&word, place, sizeof word);
      memcpy(place, &(uint64_t){be64toh(word)}, sizeof word);
    }
  }
  return SPARGO_SUCCESS;
}

static spargo_status read_integers(const struct binary *file, int64_t offset, int64_t count,
                                   int64_t *integers) {
  TRY(read_words(file, offset, count, file->integer_bytes, integers));
  for (int64_t i = count - 1; file->integer_bytes == 4 && i >= 0; i--) {
    int32_t narrow;
    memcpy(&narrow, (char *)integers + i * 4, sizeof narrow);
    integers[i] = narrow;
  }
  return SPARGO_SUCCESS;
}

/* Fills the table's values from those at `offset`, starting with number `first`. */
static spargo_status read_values(const struct binary *file, int64_t offset, int64_t first,
                                 struct table *table) {
  int64_t count = table->count * table_parts(table);
  TRY(read_words(file, offset + first * table_parts(table) * file->real_bytes, count,
                 file->real_bytes, table->values));
  for (int64_t i = count - 1; file->real_bytes == 4 && i >= 0; i--) {
    float narrow;
    memcpy(&narrow, (char *)table->values + i * 4, sizeof narrow);
    table->values[i] = narrow;
  }
  return SPARGO_SUCCESS;
}

/* The id is 0 if no object starts there. */
static spargo_status read_id(const struct binary *file, int64_t offset, int64_t *id) {
  *id = 0;
  if (offset + file->integer_bytes <= file->size) TRY(read_integers(file, offset, 1, id));
  if (*id < PETSC_VECTOR_ID - 14 || *id > PETSC_VECTOR_ID + 85) *id = 0;
  return SPARGO_SUCCESS;
}

static spargo_status read_header(const struct binary *file, int64_t offset, int64_t id,
                                 struct header *header) {
  int64_t words[4] = {id, 0, 1, PETSC_DENSE}, count = id == PETSC_VECTOR_ID ? 2 : 4;
  TRY(read_integers(file, offset, count, words));
  REQUIRE(words[1] >= 0 && words[2] >= 0 && words[3] >= PETSC_DENSE,
          "%s: the PETSc header has a negative size", file->reader->input.path);
  *header = (struct header){id, words[1], words[2], words[3], offset + count * file->integer_bytes};
  return SPARGO_SUCCESS;
}

/* The file does not name its scalar type. A value has the size with which the values end where the
 * file does, or where another object starts. That leaves two doubts, which the settings resolve:
 * doubles cut in half pass for real singles, and complex singles for real doubles. */
static spargo_status find_scalar_type(struct binary *file, int64_t offset, int64_t count,
                                      int64_t *end) {
  const char *path = file->reader->input.path;
  spargo_type wanted = reader_type(file->reader);
  int precision = file->reader->settings.petsc_precision;
  bool is_single = precision == PETSC_PRECISION_SINGLE;
  bool allows_single = is_single || (precision == PETSC_PRECISION_AUTO && type_is_single(wanted));
  const spargo_type types[] = {is_single && count ? SPARGO_COMPLEX64 : SPARGO_REAL64,
                               SPARGO_COMPLEX128, SPARGO_REAL32};
  for (int i = 0; i < 2 + allows_single; i++) {
    int64_t id = 0;
    *end = offset + count * type_size(types[i]);
    if (*end < file->size) TRY(read_id(file, *end, &id));
    if (*end != file->size && !id) continue;
    REQUIRE(!count || types[i] != SPARGO_REAL64 || wanted != SPARGO_COMPLEX64 ||
                precision != PETSC_PRECISION_AUTO,
            "%s holds complex singles or real doubles, which a PETSc file does not tell apart; set "
            "petsc_precision=single or petsc_precision=double",
            path);
    file->is_complex = type_is_complex(types[i]);
    file->real_bytes = type_is_single(types[i]) ? 4 : 8;
    return SPARGO_SUCCESS;
  }
  return FAIL(SPARGO_BAD_INPUT,
              "%s: the PETSc file has %" PRId64 " bytes for %" PRId64
              " values, so it is cut short or damaged%s",
              path, MAXIMUM(file->size - offset, 0), count,
              allows_single ? ""
                            : "; or, if they are in single precision, set petsc_precision=single");
}

/* One of 64 bits, for the sign, the exponent and the first digits of a single. */
static uint64_t hashed_bit(uint32_t single) {
  return UINT64_C(1) << ((single >> 16) * UINT32_C(0x9E3779B1) >> 26);
}

/* Collective. A double's low half, taken for a single, is within 2^32 of its high half one time in
 * four. That cannot be chance for many values that differ in both halves by more than rounding. */
static spargo_status refuse_complex_singles(const struct binary *file, const struct table *table) {
  enum { ENOUGH = 20, NEAR = 32 };
  if (table->is_complex || file->real_bytes != 8 ||
      file->reader->settings.petsc_precision != PETSC_PRECISION_AUTO)
    return SPARGO_SUCCESS;
  enum { ANY_FAR, HIGHS, LOWS };
  uint64_t found[3] = {0, 0, 0};
  for (int64_t i = 0; i < table->count && !found[ANY_FAR]; i++) {
    uint64_t bits;
    memcpy(&bits, &table->values[i], sizeof bits);
    int high_exponent = (int)(bits >> 55 & 0xFF), low_exponent = (int)(bits >> 23 & 0xFF);
    if (!low_exponent) continue;
    found[ANY_FAR] = high_exponent && abs(high_exponent - low_exponent) > NEAR;
    found[HIGHS] |= hashed_bit((uint32_t)(bits >> 32));
    found[LOWS] |= hashed_bit((uint32_t)bits);
  }
  TRY(ranks_reduce(table->arena->context, found, LENGTH_OF(found), MPI_UINT64_T, MPI_BOR));
  REQUIRE(found[ANY_FAR] || __builtin_popcountll(found[HIGHS]) < ENOUGH ||
              __builtin_popcountll(found[LOWS]) < ENOUGH,
          "%s seems to hold complex singles, which have the length of real doubles; set "
          "petsc_precision=single, or petsc_precision=double if it does not",
          file->reader->input.path);
  return SPARGO_SUCCESS;
}

static spargo_status read_dense(const struct binary *file, const struct header *header,
                                struct table *table) {
  int64_t first = table->first_row * table->columns;
  int64_t count = table->end_row * table->columns - first;
  TRY(table_reserve(table, count));
  table->count = count;
  table_place_dense(table, first, true);
  return read_values(file, header->data, first, table);
}

static spargo_status read_offsets(const struct binary *file, const struct header *header,
                                  struct table *table, int64_t *before) {
  const char *path = file->reader->input.path;
  int64_t rows = table->end_row - table->first_row, total;
  TRY(HOST_ARRAY(table->arena, table->offsets, rows + 1));
  int64_t *offsets = table->offsets;
  TRY(read_integers(file, header->data + table->first_row * file->integer_bytes, rows,
                    offsets + 1));
  for (int64_t row = 0; row < rows; row++) {
    REQUIRE(offsets[row + 1] >= 0 && offsets[row + 1] <= header->entries - offsets[row],
            "%s: row %" PRId64 " cannot have length %" PRId64 " in a matrix of %" PRId64 " entries",
            path, table->first_row + row, offsets[row + 1], header->entries);
    offsets[row + 1] += offsets[row];
  }
  TRY(sum_counts(table->arena->context, offsets[rows], before, &total));
  REQUIRE(total == header->entries,
          "%s: the header promises %" PRId64 " entries, but the rows' lengths add up to %" PRId64,
          path, header->entries, total);
  return SPARGO_SUCCESS;
}

static spargo_status read_sparse(const struct binary *file, const struct header *header,
                                 struct table *table) {
  int64_t before, bytes = file->integer_bytes, columns = header->data + header->rows * bytes;
  TRY(read_offsets(file, header, table, &before));
  int64_t count = table->offsets[table->end_row - table->first_row], bad = count;
  table->index_type = bytes == 4 ? SPARGO_INT32 : SPARGO_INT64;
  TRY(table_reserve(table, count));
  table->count = count;
  TRY(read_words(file, columns + before * bytes, count, file->integer_bytes, table->column_of));
  PARALLEL_FOR(count > 1 << 16 ? file->reader->input.threads : 1, reduction(min : bad))
  for (int64_t i = 0; i < count; i++)
    if ((uint64_t)index_at(table, table->column_of, i) >= (uint64_t)table->columns)
      bad = MINIMUM(bad, i);
  REQUIRE(bad == count,
          "%s: column index %" PRId64 " of entry %" PRId64 " is out of range for %" PRId64
          " columns",
          file->reader->input.path, index_at(table, table->column_of, bad), before + bad,
          table->columns);
  return read_values(file, columns + header->entries * bytes, before, table);
}

/* As in PETSc's own examples, the right-hand side is a vector that comes next. */
static spargo_status read_rhs(struct binary *file, const struct header *first, int64_t offset) {
  struct table *rhs = &file->reader->rhs;
  const struct table *matrix = &file->reader->matrix;
  int64_t id, end;
  struct header header;
  TRY(read_id(file, offset, &id));
  if (id != PETSC_VECTOR_ID) return SPARGO_SUCCESS;
  TRY(read_header(file, offset, id, &header));
  if (header.rows != matrix->rows) return SPARGO_SUCCESS;
  if (!first->entries) TRY(find_scalar_type(file, header.data, header.rows, &end));
  table_set_shape(rhs, header.rows, 1);
  rhs->is_complex = file->is_complex;
  rhs->first_row = matrix->first_row;
  rhs->end_row = matrix->end_row;
  return read_dense(file, &header, rhs);
}

static spargo_status read_objects(struct binary *file, int64_t id) {
  struct reader *reader = file->reader;
  struct table *table = &reader->matrix;
  struct header header;
  TRY(input_size(&reader->input, &file->size));
  TRY(read_header(file, 0, id, &header));
  TRY(reader_accept_shape(reader, -1, header.rows, header.columns));
  TRY(spargo_layout_get_range(reader->layout, &table->first_row, &table->end_row));

  bool is_dense = header.entries == PETSC_DENSE;
  int64_t count = is_dense ? table_dense_count(table) : header.entries, end;
  REQUIRE(count <= file->size,
          "%s: the header promises %" PRId64 " entries, more than %" PRId64 " bytes can hold",
          reader->input.path, count, file->size);
  int64_t indices = is_dense ? 0 : header.rows + count;
  TRY(find_scalar_type(file, header.data + indices * file->integer_bytes, count, &end));
  table->is_complex = file->is_complex;
  TRY(is_dense ? read_dense(file, &header, table) : read_sparse(file, &header, table));
  TRY(refuse_complex_singles(file, table));
  if (!is_dense) TRY(reader_check_triangle(reader));
  return id == PETSC_MATRIX_ID && reader->wants_rhs ? read_rhs(file, &header, end) : SPARGO_SUCCESS;
}

spargo_status read_petsc(struct reader *reader, bool *known) {
  int64_t start[1];
  struct binary file = {.reader = reader};
  TRY(input_read(&reader->input, 0, sizeof start, start, &file.size));
  *known = false;
  for (file.integer_bytes = 4; file.integer_bytes <= 8; file.integer_bytes *= 2) {
    int64_t id;
    TRY(read_id(&file, 0, &id));
    *known = id == PETSC_MATRIX_ID || id == PETSC_VECTOR_ID;
    if (*known) return read_objects(&file, id);
  }
  return SPARGO_SUCCESS;
}
