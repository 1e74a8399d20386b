#include "vectors.h"

#include "matrix.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

spargo_vector *read_vector(const spargo_matrix *a, const char *path) {
  spargo_layout *layout;
  spargo_type type;
  spargo_vector *vector;
  check(spargo_matrix_get_shape(a, &layout, NULL, &type));
  check(spargo_vector_read(layout, type, path, &vector));
  return vector;
}

struct path_list list_axis_files(const char *text) {
  struct path_list list = {.count = 0};
  if (!text) return list;
  const char *dividers = combine_over_ranks(!access(text, F_OK), MPI_MAX) ? "" : ",";
  for (const char *next = text;; next++) {
    if (list.count == sizeof list.paths / sizeof *list.paths)
      quit(EXIT_BAD_INPUT, "%s is no file, nor a list of 2 or 3 files, one for each axis", text);
    size_t length = strcspn(next, dividers);
    snprintf(list.paths[list.count++], PATH_MAX, "%.*s", (int)length, next);
    next += length;
    if (!*next) return list;
  }
}

static spargo_status read_axis(spargo_layout *nodes, const char *path, double *values) {
  spargo_vector *axis;
  int columns;
  spargo_status status = spargo_vector_read(nodes, SPARGO_REAL64, path, &axis);
  if (status) return status;
  check(spargo_vector_get_shape(axis, NULL, NULL, &columns));
  if (columns != 1)
    quit(EXIT_BAD_INPUT, "%s has %d columns, but a list of files takes one axis from each", path,
         columns);
  check(spargo_vector_get_values(axis, host_values(values, 1)));
  return spargo_vector_destroy(&axis);
}

spargo_status read_coordinates(spargo_layout *nodes, const char *text,
                               spargo_vector **coordinates) {
  struct path_list list = list_axis_files(text);
  if (list.count == 1) return spargo_vector_read(nodes, SPARGO_REAL64, text, coordinates);
  int64_t count;
  check(spargo_layout_get_sizes(nodes, &count, NULL, NULL));
  double *values = allocate(list.count * count, sizeof *values);
  spargo_status status = read_axis(nodes, list.paths[0], values);
  if (!status) { /* the layout is the right one, so any other refusal is final */
    for (int axis = 1; axis < list.count; axis++)
      check(read_axis(nodes, list.paths[axis], values + axis * count));
    check(spargo_vector_create(nodes, SPARGO_REAL64, list.count, coordinates));
    check(spargo_vector_set_values(*coordinates, host_values(values, 1)));
  }
  free(values);
  return status;
}

spargo_vector *make_vector(spargo_matrix *a, const char *name) {
  if (!is_built_in_vector(name)) return read_vector(a, name);
  bool is_ones = !strcmp(name, "ones");
  spargo_vector *ones, *b;
  check(spargo_matrix_create_vectors(a, &ones, &b));
  check(spargo_vector_fill(is_ones ? b : ones, spargo_real(1)));
  if (!is_ones)
    check(spargo_matrix_multiply(a, SPARGO_NO_TRANSPOSE, spargo_real(1), ones, spargo_real(0), b));
  check(spargo_vector_destroy(&ones));
  return b;
}

spargo_vector *make_start(const spargo_matrix *a, const spargo_vector *b, const char *guess) {
  spargo_layout *layout;
  spargo_type type;
  spargo_vector *x;
  int columns, given;
  check(spargo_vector_get_shape(b, &layout, &type, &columns));
  if (!guess) {
    check(spargo_vector_create(layout, type, columns, &x));
    return x;
  }
  x = read_vector(a, guess);
  check(spargo_vector_get_shape(x, NULL, NULL, &given));
  if (given != columns)
    quit(EXIT_BAD_INPUT, "the guess %s has %d columns, but the right-hand side has %d", guess,
         given, columns);
  return x;
}
