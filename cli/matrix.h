/* The command's MATRIX: loading it, copying out its rows, and changing its format. Collective. */
#ifndef SPARGO_CLI_MATRIX_H
#define SPARGO_CLI_MATRIX_H

#include "command.h"

/* Gives it in CSR, and adds its name and size to the results. Unless `rhs` is null, also gives the
 * file's right-hand side, or null. */
spargo_matrix *load_matrix(struct command *command, spargo_vector **rhs);

/* This rank's rows, in host memory and double precision. */
struct rows {
  int64_t first, count;
  int parts; /* of a value: 1, or 2 if complex */
  int64_t *offsets, *columns;
  double *values;
};

/* Sets all but the arrays. */
struct rows describe_rows(const spargo_matrix *matrix);
struct rows copy_rows(const spargo_matrix *matrix);
void free_rows(struct rows *rows);

static inline spargo_array host_values(const double *values, int parts) {
  return spargo_host_array(values, parts == 2 ? SPARGO_COMPLEX128 : SPARGO_REAL64);
}

spargo_status set_format(spargo_matrix *matrix, const char *name);

/* Formats to try in turn, and why any were refused. */
struct formats {
  int count;
  struct format {
    struct text name, refusal;
  } * each;
};

/* `names` is "all", or names joined by commas. */
struct formats list_formats(const char *names);
/* Returns false, and notes why, if the matrix or the backend cannot take the format. */
bool try_format(spargo_matrix *matrix, struct format *format);
/* Adds the list `refused`, and frees the formats. */
void finish_formats(struct formats *formats, struct results *results);

#endif
