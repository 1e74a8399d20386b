#include "vectors.h"

#include <string.h>

spargo_vector *read_vector(const spargo_matrix *a, const char *path) {
  spargo_layout *layout;
  spargo_type type;
  spargo_vector *vector;
  check(spargo_matrix_get_shape(a, &layout, NULL, &type));
  check(spargo_vector_read(layout, type, path, &vector));
  return vector;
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
