/* Recognises a file, and turns what its format's reader gives into a matrix or a vector. */
#include "base/io/file_set.h"
#include "base/io/reader.h"
#include "env/object.h"
#include "spargo.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_SPARSE_COLUMNS = 1024 }; /* of a vector, which is dense however short its file is */

static void reader_close(struct reader *reader) {
  input_close(&reader->input);
  spargo_layout_destroy(&reader->layout);
  arena_release(&reader->arena);
}

#define READER(name, owner)                                                                        \
  struct reader name __attribute__((cleanup(reader_close))) = {.arena.context = (owner),           \
                                                               .settings = (owner)->settings,      \
                                                               .matrix.arena = &(name).arena,      \
                                                               .rhs.arena = &(name).arena}

static spargo_status check_shape(const struct reader *reader, int64_t rows, int64_t columns) {
  int64_t ranks = reader->arena.context->ranks;
  REQUIRE(MAXIMUM(rows, columns) <= ranks * INT32_MAX,
          "%" PRId64 " by %" PRId64 " is past the limit of %d rows or columns for each rank", rows,
          columns, INT32_MAX);
  REQUIRE(rows == columns || reader->matrix.symmetry == GENERAL,
          "a matrix stored by one triangle must be square, not %" PRId64 " by %" PRId64, rows,
          columns);
  int64_t block_size = reader->settings.block_size;
  REQUIRE(rows % block_size == 0 && columns % block_size == 0,
          "block_size=%" PRId64 " does not divide %" PRId64 " by %" PRId64, block_size, rows,
          columns);
  return SPARGO_SUCCESS;
}

spargo_status reader_accept_shape(struct reader *reader, int64_t offset, int64_t rows,
                                  int64_t columns) {
  if (check_shape(reader, rows, columns)) {
    if (offset >= 0) return FAIL_AT(&reader->input, offset, "%s", spargo_last_error());
    return FAIL(SPARGO_BAD_INPUT, "%s: %s", reader->input.path, spargo_last_error());
  }
  table_set_shape(&reader->matrix, rows, columns);
  return spargo_layout_create(reader->arena.context, rows, (int)reader->settings.block_size,
                              &reader->layout);
}

/* Refuses what people often have in place of a matrix file, and finds where text starts. */
static spargo_status find_text(struct input *input, int64_t *start) {
  static const struct {
    int offset;
    const char *signature, *advice;
  } others[] = {
      {257, "ustar", "a tar archive; unpack it with `tar xf` and name the matrix file inside"},
      {0, "MATLAB ",
       "a MATLAB .mat file; download the Matrix Market form, or convert it with "
       "scipy.io.loadmat and scipy.io.mmwrite"},
      {0, "PK\3\4",
       "a zip archive; unzip it, or convert a .npz with scipy.sparse.load_npz and "
       "scipy.io.mmwrite"},
      {0, "\x93NUMPY", "a NumPy array; save it with numpy.savetxt or scipy.io.mmwrite"},
      {0, "\x89HDF", "an HDF5 file; export it as Matrix Market"},
      {0, "%%NVAMGBinary", "in AmgX's binary format; write it with matrix_writer=matrixmarket"},
      {4, "1AY&SY", "compressed by bzip2; unpack it with `bunzip2`"},
      {0,
       "\xFD"
       "7zXZ",
       "compressed by xz; unpack it with `unxz`"},
      {0, "\x28\xB5\x2F\xFD", "compressed by zstd; unpack it with `unzstd`"},
      {0, "\x1F\x8B", "gzipped twice; unpack it once with `gunzip`"},
      {0, "\xFF\xFE", "UTF-16 or UTF-32 text; save it as UTF-8"},
      {0, "\xFE\xFF", "UTF-16 text; save it as UTF-8"},
  };
  char head[272] = "";
  int64_t got;
  TRY(input_read(input, 0, sizeof head, head, &got));
  REQUIRE(got, "%s is empty", input->path);
  for (int i = 0; i < LENGTH_OF(others); i++)
    REQUIRE(memcmp(head + others[i].offset, others[i].signature, strlen(others[i].signature)) != 0,
            "%s is %s", input->path, others[i].advice);
  REQUIRE(!memchr(head, '\0', (size_t)got),
          "%s is neither UTF-8 text nor a PETSc binary matrix or vector", input->path);
  *start = byte_order_mark_length(head);
  return SPARGO_SUCCESS;
}

static spargo_status read_any_format(struct reader *reader) {
  struct input *input = &reader->input;
  bool known, is_stem = input->path != reader->path;
  int64_t start;
  if (is_stem) {
    TRY(find_text(input, &start));
    input_seek(input, start);
    TRY(read_hypre(reader, &known));
    REQUIRE(known, "there is no %s, and %s is not a %s in hypre's IJ format", reader->path,
            input->path, reader->wants_vector ? "vector" : "matrix");
    return SPARGO_SUCCESS;
  }
  TRY(read_petsc(reader, &known));
  if (known) return SPARGO_SUCCESS;
  TRY(find_text(input, &start));
  spargo_status (*const formats[])(struct reader *, bool *) = {
      read_matrix_market, read_harwell_boeing, read_hypre, read_triplets};
  for (int i = 0; i < LENGTH_OF(formats); i++) {
    input_seek(input, start);
    TRY(formats[i](reader, &known));
    if (known) return reader_mirror(reader);
  }
  REQUIRE_AT(reader->wants_vector, input, 0,
             "this is not a matrix in Matrix Market, Harwell-Boeing, PETSc binary or hypre's IJ "
             "format, nor lines of row, column and value; Matrix Market starts like "
             "'%%%%MatrixMarket matrix coordinate real general'");
  input_seek(input, start);
  return read_plain_columns(reader);
}

/* Ranks that read different files would mix them, or not take the same steps. Paths may differ, as
 * for a copy on each host, so this compares the size and the start. */
static spargo_status check_same_file(struct input *input, bool is_stem) {
  unsigned char head[4096];
  int64_t got;
  TRY(input_read(input, 0, sizeof head, head, &got));
  int64_t checksum = (int64_t)crc32_z(is_stem, head, (size_t)got);
  int64_t marks[] = {input->stored_bytes, -input->stored_bytes, checksum, -checksum};
  TRY(ranks_reduce(input->arena->context, marks, LENGTH_OF(marks), MPI_INT64_T, MPI_MAX));
  REQUIRE(marks[0] == -marks[1] && marks[2] == -marks[3], "%s is not the same file on every rank",
          input->path);
  return SPARGO_SUCCESS;
}

static spargo_status read_file(struct reader *reader, const char *path) {
  const char *found;
  reader->path = path;
  TRY(find_file(&reader->arena, path, &found));
  TRY(input_open(&reader->arena, found, &reader->input));
  TRY(check_same_file(&reader->input, found != path));
  return read_any_format(reader);
}

/* Nothing may be lost in converting to the type but rounding. */
static spargo_status check_values(const char *path, const struct table *table, spargo_type type) {
  REQUIRE(type_is_complex(type) || !table->is_complex,
          "%s has complex values, which %s cannot hold; set scalar=complex128", path,
          type_name(type));
  for (int64_t i = 0; type_is_single(type) && i < table->count * table_parts(table); i++)
    REQUIRE(!isfinite(table->values[i]) || isfinite((float)table->values[i]),
            "%s has the value %g, which is too large for %s; use double precision", path,
            table->values[i], type_name(type));
  return SPARGO_SUCCESS;
}

static double largest_magnitude(int64_t count, const double *values) {
  double largest = 0;
  for (int64_t i = 0; i < count; i++) largest = fmax(largest, fabs(values[i]));
  return largest;
}

static bool underflows(double size) { return size > 0 && size < FLT_MIN; }

/* Single precision may lose an entry that is tiny beside its row, but not a whole row. */
static spargo_status check_no_row_vanishes(struct reader *reader, spargo_type type) {
  struct table *table = &reader->matrix;
  int parts = table_parts(table), any = false;
  if (!type_is_single(type)) return SPARGO_SUCCESS;
  for (int64_t i = 0; i < table->count * parts; i++) any |= underflows(fabs(table->values[i]));
  TRY(ranks_reduce(reader->arena.context, &any, 1, MPI_INT, MPI_MAX));
  if (!any) return SPARGO_SUCCESS;
  int64_t rows;
  TRY(spargo_layout_get_sizes(reader->layout, &rows, NULL, NULL));
  TRY(table_send_to_owners(table, reader->layout));
  for (const int64_t *start = table->offsets; start < table->offsets + rows; start++) {
    double size = largest_magnitude((start[1] - *start) * parts, table->values + *start * parts);
    REQUIRE(!underflows(size),
            "%s has a row whose largest value is %g, which is too small for %s; scale it, or use "
            "double precision",
            reader->input.path, size, type_name(type));
  }
  return SPARGO_SUCCESS;
}

/* A right-hand side that rounds to zero would be solved by zero. `length` numbers make a column. */
static spargo_status check_no_column_vanishes(const char *path, const struct table *table,
                                              int64_t length, const double *dense,
                                              spargo_type type) {
  if (!type_is_single(type)) return SPARGO_SUCCESS;
  double *sizes;
  TRY(HOST_ARRAY(table->arena, sizes, table->columns));
  for (int64_t k = 0; k < table->columns; k++)
    sizes[k] = largest_magnitude(length, dense + k * length);
  TRY(ranks_reduce(table->arena->context, sizes, (int)table->columns, MPI_DOUBLE, MPI_MAX));
  for (int64_t k = 0; k < table->columns; k++)
    REQUIRE(!underflows(sizes[k]),
            "%s has a column whose largest value is %g, which is too small for %s; scale it, or "
            "use double precision",
            path, sizes[k], type_name(type));
  return SPARGO_SUCCESS;
}

static spargo_status make_matrix(struct reader *reader, const char *settings,
                                 spargo_matrix **matrix) {
  spargo_context *context = reader->arena.context;
  struct table *table = &reader->matrix;
  spargo_type type = reader->settings.scalar ? reader_type(reader) : table_type(table);
  TRY(check_values(reader->input.path, table, type));
  TRY(check_no_row_vanishes(reader, type));
  RELEASED spargo_layout *columns = NULL;
  if (table->columns != table->rows)
    TRY(spargo_layout_create(context, table->columns, (int)reader->settings.block_size, &columns));
  TRY(spargo_matrix_create(reader->layout, columns ? columns : reader->layout, type, settings,
                           matrix));
  /* This puts a file that is sorted by columns in order, for less than assembly's sort costs. */
  if (context->ranks == 1) TRY(table_group_rows(table, table->rows));
  spargo_array column_of = spargo_host_array(table->column_of, table->index_type);
  spargo_array values = spargo_host_array(table->values, table_type(table));
  if (table->offsets)
    TRY(spargo_matrix_insert_rows(*matrix, spargo_host_array(table->offsets, SPARGO_INT64),
                                  column_of, values));
  else
    TRY(spargo_matrix_insert_triplets(*matrix, table->count,
                                      spargo_host_array(table->row_of, table->index_type),
                                      column_of, values));
  table_free(table);
  return spargo_matrix_assemble(*matrix);
}

static spargo_status make_vector(const char *path, struct table *table, spargo_layout *layout,
                                 spargo_type type, spargo_vector **vector) {
  int64_t rows, global_rows;
  TRY(spargo_layout_get_sizes(layout, &rows, &global_rows, NULL));
  if (table->rows == 1 && table->columns == global_rows) TRY(table_transpose(table));
  REQUIRE(table->rows == global_rows,
          "%s is %" PRId64 " by %" PRId64 ", but a vector of %" PRId64 " rows is needed%s", path,
          table->rows, table->columns, global_rows,
          table->columns == global_rows ? "; save its transpose" : "");
  int most_columns = table->is_dense ? INT32_MAX : MOST_SPARSE_COLUMNS;
  REQUIRE(table->columns >= 1 && table->columns <= most_columns,
          "%s has %" PRId64 " columns, and a vector from a %s file may have 1 to %d", path,
          table->columns, table->is_dense ? "dense" : "sparse", most_columns);
  TRY(check_values(path, table, type));
  TRY(table_send_to_owners(table, layout));

  int parts = table_parts(table);
  double *dense;
  TRY(HOST_ARRAY(table->arena, dense, rows * table->columns * parts));
  for (int64_t row = 0; row < rows; row++)
    for (int64_t entry = table->offsets[row]; entry < table->offsets[row + 1]; entry++)
      for (int part = 0; part < parts; part++) {
        double *sum =
            &dense[(index_at(table, table->column_of, entry) * rows + row) * parts + part];
        double value = table->values[entry * parts + part];
        *sum = *sum == 0 ? value : *sum + value; /* keeps the sign of a zero */
      }
  TRY(check_no_column_vanishes(path, table, rows * parts, dense, type));
  TRY(spargo_vector_create(layout, type, (int)table->columns, vector));
  return spargo_vector_set_values(*vector, spargo_host_array(dense, table_type(table)));
}

/* With a null `rhs`, none is read. */
static spargo_status read_system(spargo_context *context, const char *path, const char *text,
                                 spargo_matrix **matrix, spargo_vector **rhs) {
  REQUIRE(path, "cannot read a matrix: the path is null");
  READER(reader, context);
  TRY(settings_parse_matrix(&reader.settings, text));
  TRY(settings_compare(context, &reader.settings));
  reader.wants_rhs = rhs != NULL;
  TRY(read_file(&reader, path));
  TRY(make_matrix(&reader, text, matrix));
  if (!reader.rhs.columns) return SPARGO_SUCCESS;
  spargo_type type;
  TRY(spargo_matrix_get_shape(*matrix, NULL, NULL, &type));
  return make_vector(path, &reader.rhs, reader.layout, type, rhs);
}

spargo_status spargo_matrix_read(spargo_context *context, const char *path, const char *settings,
                                 spargo_matrix **matrix) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  spargo_matrix *read = NULL;
  spargo_status status = read_system(context, path, settings, &read, NULL);
  return object_deliver(context, status, read, matrix);
}

spargo_status spargo_matrix_read_system(spargo_context *context, const char *path,
                                        const char *settings, spargo_matrix **matrix,
                                        spargo_vector **rhs) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  spargo_matrix *read = NULL;
  spargo_vector *read_rhs = NULL;
  spargo_status status = matrix && rhs ? read_system(context, path, settings, &read, &read_rhs)
                                       : FAIL(SPARGO_BAD_INPUT, "%s: an output is null", __func__);
  return object_deliver(context, object_deliver(context, status, read_rhs, rhs), read, matrix);
}

static spargo_status read_vector(spargo_layout *layout, spargo_type type, const char *path,
                                 spargo_vector **vector) {
  REQUIRE(path, "cannot read a vector: the path is null");
  REQUIRE(type_is_scalar(type), "a vector cannot hold %s", type_name(type));
  READER(reader, context_of(layout));
  reader.settings.scalar = (int)type + 1;
  reader.settings.block_size = 1;
  reader.settings.petsc_triangular = TRIANGULAR_YES;
  TRY(spargo_layout_get_sizes(layout, NULL, &reader.vector_rows, NULL));
  reader.wants_vector = reader.wants_rhs = true;
  TRY(read_file(&reader, path));
  return make_vector(path, reader.rhs.columns ? &reader.rhs : &reader.matrix, layout, type, vector);
}

spargo_status spargo_vector_read(spargo_layout *layout, spargo_type type, const char *path,
                                 spargo_vector **vector) {
  REQUIRE_GIVEN(layout);
  DEFAULT_FLOATING_POINT;
  spargo_vector *read = NULL;
  spargo_status status = read_vector(layout, type, path, &read);
  return object_deliver(context_of(layout), status, read, vector);
}
