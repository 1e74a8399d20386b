/* What read.c gives each file format, and takes from it. */
#ifndef SPARGO_BASE_IO_READER_H
#define SPARGO_BASE_IO_READER_H

#include "base/io/input.h"
#include "base/io/table.h"

struct reader {
  struct arena arena;
  struct input input;
  struct settings settings;
  const char *path; /* as the caller gave it; the input's may be the first of hypre's files */
  bool wants_vector;
  int64_t vector_rows; /* that the caller needs, if it asked for a vector */
  bool wants_rhs;

  spargo_layout *layout; /* of the rows, once the shape is accepted */
  struct table matrix;
  struct table rhs;        /* has no columns if there is none */
  int64_t symmetry_offset; /* where the file states its symmetry */
};

/* The type that the caller asked for, or else the widest. */
static inline spargo_type reader_type(const struct reader *reader) {
  int scalar = reader->settings.scalar;
  return scalar == SCALAR_AUTO ? SPARGO_COMPLEX128 : (spargo_type)(scalar - 1);
}

/* Collective. Tests the matrix's sizes, which the file states at `offset` (negative in a binary
 * file), against the limits, then sets them and makes the layout. */
spargo_status reader_accept_shape(struct reader *reader, int64_t offset, int64_t rows,
                                  int64_t columns);

/* Collective. Each sets `*known`, and reads the file if it is of that format. */
spargo_status read_petsc(struct reader *reader, bool *known);
spargo_status read_matrix_market(struct reader *reader, bool *known);
spargo_status read_harwell_boeing(struct reader *reader, bool *known);
spargo_status read_hypre(struct reader *reader, bool *known);
spargo_status read_triplets(struct reader *reader, bool *known);
/* Collective. Any other text, as a vector. */
spargo_status read_plain_columns(struct reader *reader);

/* Collective. Adds the triangle that the matrix's symmetry implies. */
spargo_status reader_mirror(struct reader *reader);
/* Collective. Refuses a square matrix in CSR form that may be half of a symmetric one, unless the
 * settings say what it is. */
spargo_status reader_check_triangle(struct reader *reader);
/* Collective. The same for triplets, which may hold either half. */
spargo_status reader_check_listed_triangle(struct reader *reader);

#endif
