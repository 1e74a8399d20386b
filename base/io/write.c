/* Writes Matrix Market, PETSc binary and plain columns, always in double precision. */
#include "base/io/output.h"
#include "base/io/petsc.h"
#include "base/io/table.h"
#include "env/object.h"
#include "env/plain_locale.h"
#include "spargo.h"

#include <endian.h>
#include <string.h>
#include <strings.h>

/* This rank's rows, which follow those of the rank before. A vector's rows hold every column. */
struct contents {
  struct table table;
  bool is_vector, has_header;
  char separator;  /* of plain columns */
  int64_t entries; /* on all ranks */
};

static void put_value(gzFile file, const struct table *table, int64_t entry) {
  const double *value = table->values + entry * table_parts(table);
  if (table->is_complex)
    gzprintf(file, "%.17g %.17g\n", value[0], value[1]);
  else
    gzprintf(file, "%.17g\n", value[0]);
}

/* A part is a column of a vector, or all of a matrix. */
static void write_matrix_market(gzFile file, const void *opaque, int part) {
  const struct contents *contents = opaque;
  const struct table *table = &contents->table;
  if (contents->has_header && part == 0) {
    gzprintf(file, "%%%%MatrixMarket matrix %s %s general\n%" PRId64 " %" PRId64,
             contents->is_vector ? "array" : "coordinate", table->is_complex ? "complex" : "real",
             table->rows, table->columns);
    if (!contents->is_vector) gzprintf(file, " %" PRId64, contents->entries);
    gzputc(file, '\n');
  }
  for (int64_t row = 0; row < table->end_row - table->first_row; row++) {
    if (contents->is_vector) {
      put_value(file, table, table->offsets[row] + part);
      continue;
    }
    for (int64_t entry = table->offsets[row]; entry < table->offsets[row + 1]; entry++) {
      gzprintf(file, "%" PRId64 " %" PRId64 " ", table->first_row + row + 1,
               index_at(table, table->column_of, entry) + 1);
      put_value(file, table, entry);
    }
  }
}

/* PETSc's usual build reads only 32-bit integers. */
static void put_integer(gzFile file, const struct contents *contents, int64_t integer) {
  const struct table *table = &contents->table;
  size_t bytes =
      MAXIMUM(contents->entries, MAXIMUM(table->rows, table->columns)) > INT32_MAX ? 8 : 4;
  uint64_t word = htobe64((uint64_t)integer);
  gzfwrite((char *)&word + sizeof word - bytes, 1, bytes, file);
}

enum { LENGTHS, COLUMNS, VALUES, PETSC_PARTS };

static void write_petsc(gzFile file, const void *opaque, int part) {
  const struct contents *contents = opaque;
  const struct table *table = &contents->table;
  bool is_column = contents->is_vector && table->columns == 1;
  int64_t header[] = {is_column ? PETSC_VECTOR_ID : PETSC_MATRIX_ID, table->rows, table->columns,
                      contents->is_vector ? PETSC_DENSE : contents->entries};
  if (contents->has_header && part == LENGTHS)
    for (int i = 0; i < (is_column ? 2 : 4); i++) put_integer(file, contents, header[i]);
  if (part == LENGTHS && !contents->is_vector)
    for (int64_t row = 0; row < table->end_row - table->first_row; row++)
      put_integer(file, contents, table->offsets[row + 1] - table->offsets[row]);
  if (part == COLUMNS && !contents->is_vector)
    for (int64_t entry = 0; entry < table->count; entry++)
      put_integer(file, contents, index_at(table, table->column_of, entry));
  if (part == VALUES)
    for (int64_t i = 0; i < table->count * table_parts(table); i++) {
      uint64_t word;
      memcpy(&word, &table->values[i], sizeof word);
      gzfwrite(&(uint64_t){htobe64(word)}, 1, sizeof word, file);
    }
}

/* Every number has a point, so that no comma can be taken for a decimal mark. */
static void write_plain_columns(gzFile file, const void *opaque, int part) {
  (void)part;
  const struct contents *contents = opaque;
  const struct table *table = &contents->table;
  for (int64_t entry = 0; entry < table->count; entry++) {
    const double *value = table->values + entry * table_parts(table);
    gzprintf(file, "%.16e", value[0]);
    if (table->is_complex) gzprintf(file, "%+.16ej", value[1]);
    gzputc(file, (entry + 1) % table->columns ? contents->separator : '\n');
  }
}

static const struct form {
  const char *ending;
  write_function *write;
  char separator; /* of plain columns, which hold only vectors */
} forms[] = {
    {".mtx", .write = write_matrix_market},
    {".petsc", .write = write_petsc},
    {".bin", .write = write_petsc},
    {".csv", .write = write_plain_columns, .separator = ','},
    {".txt", .write = write_plain_columns, .separator = ' '},
};

static int count_parts(const struct form *form, const struct contents *contents) {
  if (form->write == write_petsc) return PETSC_PARTS;
  return form->write == write_matrix_market && contents->is_vector ? (int)contents->table.columns
                                                                   : 1;
}

static bool strip_ending(const char *path, size_t *length, const char *ending) {
  PLAIN_LOCALE;
  size_t letters = strlen(ending);
  bool matches = *length >= letters && !strncasecmp(path + *length - letters, ending, letters);
  if (matches) *length -= letters;
  return matches;
}

static spargo_status start_file(struct output *output, bool is_vector, const struct form **form) {
  const char *path = output->path;
  REQUIRE(path, "cannot write a file: the path is null");
  size_t length = strlen(path);
  output->compressed = strip_ending(path, &length, ".gz");
  *form = NULL;
  for (int i = 0; i < LENGTH_OF(forms) && !*form; i++)
    if ((is_vector || !forms[i].separator) && strip_ending(path, &length, forms[i].ending))
      *form = &forms[i];
  REQUIRE(*form,
          "cannot write %s: end its name with .mtx for Matrix Market, .petsc or .bin for PETSc "
          "binary, or for a vector .csv or .txt; add .gz to compress it",
          path);
  int64_t ours = (int64_t)crc32_z(0, (const Bytef *)path, strlen(path)), first = ours;
  TRY(ranks_broadcast(output->context, 0, &first, sizeof first));
  REQUIRE(ours == first, "cannot write %s: every rank must name the same file", path);
  return output_open(output);
}

/* Moves the rows of a layout made from indices to where consecutive ranges would have them. */
static spargo_status order_rows(struct table *table, const spargo_layout *layout) {
  spargo_context *context = table->arena->context;
  int64_t rows = table->end_row, *global, start, total;
  int in_order = 1;
  TRY(HOST_ARRAY(table->arena, global, 2 * rows));
  for (int64_t row = 0; row < rows; row++) global[rows + row] = row;
  TRY(spargo_layout_to_global(layout, rows, global + rows, global));
  TRY(sum_counts(context, rows, &start, &total));
  for (int64_t row = 0; row < rows; row++) in_order &= global[row] == start + row;
  TRY(ranks_reduce(context, &in_order, 1, MPI_INT, MPI_MIN));
  table->first_row = start;
  table->end_row = start + rows;
  if (in_order) return SPARGO_SUCCESS;

  RELEASED spargo_layout *ranges = NULL;
  TRY(spargo_layout_create(context, total, 1, &ranges));
  TRY(table_list_rows(table));
  for (int64_t i = 0; i < table->count; i++)
    set_index(table, table->row_of, i, global[index_at(table, table->row_of, i) - start]);
  TRY(table_send_to_owners(table, ranges));
  return spargo_layout_get_range(ranges, &table->first_row, &table->end_row);
}

static spargo_status write_file(const char *path, const spargo_layout *layout,
                                struct contents *contents) {
  struct table *table = &contents->table;
  spargo_context *context = table->arena->context;
  OUTPUT(output, context, path);
  const struct form *form;
  int64_t before;
  TRY(start_file(&output, contents->is_vector, &form));
  REQUIRE(table->rows || !form->separator, "cannot write %s: plain columns need a row; use .mtx",
          path);
  contents->separator = form->separator;
  TRY(order_rows(table, layout));
  TRY(sum_counts(context, table->count, &before, &contents->entries));
  contents->has_header = context->rank == 0;
  for (int part = 0; part < count_parts(form, contents); part++)
    TRY(output_append(&output, form->write, contents, part));
  return output_finish(&output);
}

/* Makes room for this rank's rows in CSR form, by their local indices. */
static spargo_status prepare_table(struct table *table, const spargo_layout *layout,
                                   int64_t columns, spargo_type type, int64_t count) {
  int64_t rows;
  TRY(spargo_layout_get_sizes(layout, &table->end_row, &rows, NULL));
  table_set_shape(table, rows, columns);
  table->is_complex = type_is_complex(type);
  TRY(HOST_ARRAY(table->arena, table->offsets, table->end_row + 1));
  TRY(table_reserve(table, count));
  table->count = count;
  return SPARGO_SUCCESS;
}

static spargo_status write_matrix(const spargo_matrix *matrix, const char *path) {
  SCRATCH(scratch, context_of(matrix));
  struct contents contents = {.table.arena = &scratch};
  struct table *table = &contents.table;
  spargo_layout *rows, *columns;
  spargo_type type;
  int64_t width, count;
  TRY(spargo_matrix_get_shape(matrix, &rows, &columns, &type));
  TRY(spargo_layout_get_sizes(columns, NULL, &width, NULL));
  TRY(spargo_report_get_integer(spargo_matrix_report(matrix), "local_entries", &count));
  TRY(prepare_table(table, rows, width, type, count));
  TRY(spargo_matrix_get_rows(matrix, spargo_host_array(table->offsets, SPARGO_INT64),
                             spargo_host_array(table->column_of, table->index_type),
                             spargo_host_array(table->values, table_type(table))));
  return write_file(path, rows, &contents);
}

static spargo_status write_vector(const spargo_vector *vector, const char *path) {
  SCRATCH(scratch, context_of(vector));
  struct contents contents = {.table.arena = &scratch, .is_vector = true};
  struct table *table = &contents.table;
  spargo_layout *layout;
  spargo_type type;
  int columns;
  int64_t rows;
  TRY(spargo_vector_get_shape(vector, &layout, &type, &columns));
  TRY(spargo_layout_get_sizes(layout, &rows, NULL, NULL));
  TRY(prepare_table(table, layout, columns, type, rows * columns));
  int parts = table_parts(table);
  double *by_columns;
  TRY(HOST_ARRAY(&scratch, by_columns, table->count * parts));
  TRY(spargo_vector_get_values(vector, spargo_host_array(by_columns, table_type(table))));
  for (int64_t row = 0, entry = 0; row < rows; table->offsets[++row] = entry)
    for (int column = 0; column < columns; column++, entry++) {
      set_index(table, table->column_of, entry, column);
      memcpy(table->values + entry * parts, by_columns + (column * rows + row) * parts,
             (size_t)parts * sizeof(double));
    }
  arena_free(&scratch, by_columns);
  return write_file(path, layout, &contents);
}

spargo_status spargo_matrix_write(const spargo_matrix *matrix, const char *path) {
  REQUIRE_GIVEN(matrix);
  DEFAULT_FLOATING_POINT;
  return ranks_agree(context_of(matrix), write_matrix(matrix, path));
}

spargo_status spargo_vector_write(const spargo_vector *vector, const char *path) {
  REQUIRE_GIVEN(vector);
  DEFAULT_FLOATING_POINT;
  return ranks_agree(context_of(vector), write_vector(vector, path));
}

static spargo_status try_file(spargo_context *context, const char *path) {
  OUTPUT(output, context, path);
  const struct form *form;
  return start_file(&output, true, &form);
}

spargo_status spargo_file_check_writable(spargo_context *context, const char *path) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  return ranks_agree(context, try_file(context, path));
}
