#include "vectors.h"

#include "matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double FLAT = 1e-12; /* of a mesh's extent: rounding in its z */

static spargo_vector *read_vector(const spargo_matrix *a, const char *path) {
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

/* Meshers give a flat mesh a third coordinate too. */
static void drop_constant_z(const char *path, spargo_layout *nodes, int64_t count,
                            spargo_vector **coordinates) {
  double least[3], most[3];
  check(spargo_vector_minimum(*coordinates, least));
  check(spargo_vector_maximum(*coordinates, most));
  double extent = fmax(most[0] - least[0], most[1] - least[1]);
  if (!(most[2] - least[2] <= FLAT * extent))
    quit(EXIT_BAD_INPUT, "%s has a third column that varies, but block_size=2 needs only x and y",
         path);
  spargo_array values = host_values(allocate(3 * count, sizeof(double)), 1);
  check(spargo_vector_get_values(*coordinates, values));
  check(spargo_vector_destroy(coordinates));
  check(spargo_vector_create(nodes, SPARGO_REAL64, 2, coordinates));
  check(spargo_vector_set_values(*coordinates, values));
  free(values.data);
}

static spargo_vector *read_coordinates(const struct command *command, const spargo_matrix *a) {
  spargo_layout *rows, *nodes;
  spargo_vector *coordinates;
  int64_t local_rows;
  int block_size, axes;
  check(spargo_matrix_get_shape(a, &rows, NULL, NULL));
  check(spargo_layout_get_sizes(rows, &local_rows, NULL, &block_size));
  if (block_size == 1 || command->near_null_space)
    quit(EXIT_BAD_INPUT, "--coordinates needs --set block_size=2 or 3, so that ranks get whole "
                         "nodes, and takes the place of --near-null-space");
  check(spargo_layout_create_from_count(command->context, local_rows / block_size, 1, &nodes));
  check(spargo_vector_read(nodes, SPARGO_REAL64, command->coordinates, &coordinates));
  check(spargo_vector_get_shape(coordinates, NULL, NULL, &axes));
  if (axes == 3 && block_size == 2)
    drop_constant_z(command->coordinates, nodes, local_rows / block_size, &coordinates);
  else if (axes != block_size)
    quit(EXIT_BAD_INPUT,
         "%s has %d columns, but block_size=%d needs one for each axis and no other",
         command->coordinates, axes, block_size);
  check(spargo_layout_destroy(&nodes));
  return coordinates;
}

struct hints read_hints(const struct command *command, spargo_matrix *a) {
  struct hints hints = {NULL, NULL, NULL};
  if (command->null_space) hints.null_space = make_vector(a, command->null_space);
  if (command->coordinates) hints.coordinates = read_coordinates(command, a);
  if (command->near_null_space) hints.near_null_space = read_vector(a, command->near_null_space);
  return hints;
}
