#include "hints.h"

#include "matrix.h"
#include "vectors.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double FLAT = 1e-12; /* of a mesh's extent: rounding in its z */

static spargo_layout *layout_of(const spargo_vector *vector) {
  spargo_layout *layout;
  check(spargo_vector_get_shape(vector, &layout, NULL, NULL));
  return layout;
}

static void move_vector(spargo_vector **vector, spargo_layout *layout) {
  spargo_vector *moved;
  spargo_type type;
  int columns;
  check(spargo_vector_get_shape(*vector, NULL, &type, &columns));
  check(spargo_vector_create(layout, type, columns, &moved));
  check(spargo_vector_redistribute(*vector, moved));
  check(spargo_vector_destroy(vector));
  *vector = moved;
}

/* Gives each rank whole nodes. */
static void move_to_blocks(const struct command *command, int block_size, spargo_matrix **a,
                           spargo_vector **b) {
  spargo_layout *blocks;
  spargo_matrix *moved;
  int64_t rows = integer_at(spargo_matrix_report(*a), "rows");
  check(spargo_layout_create(command->context, rows, block_size, &blocks));
  check(spargo_matrix_create_redistributed(*a, blocks, blocks, &moved));
  check(spargo_matrix_destroy(a));
  *a = moved;
  move_vector(b, blocks);
  check(spargo_layout_destroy(&blocks));
}

/* A file is read for a known number of rows, so this tries each number of unknowns that a point may
 * have, and returns the one that fits. Points are then dealt out as blocks of that size are. */
static int read_points(const struct command *command, spargo_layout *rows, spargo_vector **points) {
  int64_t size;
  int block_size;
  char first_refusal[2 * PATH_MAX] = "";
  check(spargo_layout_get_sizes(rows, NULL, &size, &block_size));
  for (int unknowns = block_size > 1 ? block_size : 3; unknowns >= 1; unknowns--) {
    if (size % unknowns || (block_size > unknowns && unknowns > 1)) continue;
    spargo_layout *nodes = NULL;
    if (unknowns > 1) check(spargo_layout_create(command->context, size / unknowns, 1, &nodes));
    spargo_status status = read_coordinates(nodes ? nodes : rows, command->coordinates, points);
    if (status == SPARGO_BAD_INPUT && !first_refusal[0])
      snprintf(first_refusal, sizeof first_refusal, "%s", spargo_last_error());
    if (status != SPARGO_BAD_INPUT) check(status);
    check(spargo_layout_destroy(&nodes));
    if (!status) return unknowns;
  }
  quit(EXIT_BAD_INPUT,
       "%s; --coordinates is for elasticity, and takes a row for each node of 2 or 3 unknowns, or "
       "with --fields a row for each unknown",
       first_refusal);
}

/* Meshers give a flat mesh a third coordinate too. */
static void drop_constant_z(const char *path, spargo_vector **coordinates) {
  double least[3], most[3];
  int64_t count;
  spargo_vector *flat;
  check(spargo_vector_minimum(*coordinates, least));
  check(spargo_vector_maximum(*coordinates, most));
  double extent = fmax(most[0] - least[0], most[1] - least[1]);
  if (!(most[2] - least[2] <= FLAT * extent))
    quit(EXIT_BAD_INPUT,
         "%s has a third column that varies, but 2 unknowns at a node need only x and y", path);
  check(spargo_layout_get_sizes(layout_of(*coordinates), &count, NULL, NULL));
  spargo_array values = host_values(allocate(3 * count, sizeof(double)), 1);
  check(spargo_vector_get_values(*coordinates, values));
  check(spargo_vector_create(layout_of(*coordinates), SPARGO_REAL64, 2, &flat));
  check(spargo_vector_set_values(flat, values));
  check(spargo_vector_destroy(coordinates));
  *coordinates = flat;
  free(values.data);
}

static spargo_vector *read_fields(const char *path, spargo_layout *rows) {
  spargo_vector *fields;
  int columns;
  check(spargo_vector_read(rows, SPARGO_REAL64, path, &fields));
  check(spargo_vector_get_shape(fields, NULL, NULL, &columns));
  if (columns != 1)
    quit(EXIT_BAD_INPUT, "%s has %d columns, but --fields takes one label for each unknown", path,
         columns);
  return fields;
}

/* `unknowns` are those of each point. If that is one, the fields are the axes. */
static void fit_axes(const char *path, int unknowns, struct hints *hints) {
  int axes;
  double last_field = 0;
  check(spargo_vector_get_shape(hints->coordinates, NULL, NULL, &axes));
  if (unknowns == 1 && hints->fields) check(spargo_vector_maximum(hints->fields, &last_field));
  if (axes == 3 && (unknowns == 2 || last_field == 1))
    drop_constant_z(path, &hints->coordinates);
  else if (unknowns > 1 && axes != unknowns)
    quit(EXIT_BAD_INPUT,
         "%s has %d columns, but %d unknowns at a node need one for each axis and no other", path,
         axes, unknowns);
}

/* The settings of the system's matrix are not meant for it. */
static spargo_matrix *read_hint_matrix(const struct command *command, const char *path) {
  spargo_matrix *matrix;
  check(spargo_matrix_read(command->context, path,
                           "format=csr reorder=none block_size=1 scalar=auto symmetric=no",
                           &matrix));
  return matrix;
}

static void read_edges(const struct command *command, struct hints *hints) {
  spargo_layout *nodes;
  if (!command->coordinates)
    quit(EXIT_BAD_INPUT, "--gradient needs the --coordinates of its nodes");
  hints->gradient = read_hint_matrix(command, command->gradient);
  check(spargo_matrix_get_shape(hints->gradient, NULL, &nodes, NULL));
  check(read_coordinates(nodes, command->coordinates, &hints->coordinates));
}

struct hints read_hints(const struct command *command, spargo_matrix **a, spargo_vector **b) {
  struct hints hints = {.fields = NULL};
  int unknowns = 1, block_size;
  bool is_solid = command->coordinates && !command->gradient;
  if (command->coordinates && command->near_null_space)
    quit(EXIT_BAD_INPUT, "--coordinates takes the place of --near-null-space; give only one");
  if (command->gradient) read_edges(command, &hints);
  if (command->schur_complement)
    hints.schur_complement = read_hint_matrix(command, command->schur_complement);
  if (is_solid) unknowns = read_points(command, layout_of(*b), &hints.coordinates);
  check(spargo_layout_get_sizes(layout_of(*b), NULL, NULL, &block_size));
  if (unknowns > block_size) move_to_blocks(command, unknowns, a, b);
  if (command->fields) hints.fields = read_fields(command->fields, layout_of(*b));
  if (is_solid) fit_axes(command->coordinates, unknowns, &hints);
  if (command->null_space) hints.null_space = make_vector(*a, command->null_space);
  if (command->near_null_space) hints.near_null_space = read_vector(*a, command->near_null_space);
  return hints;
}

void give_hints(spargo_solver *solver, const struct hints *hints) {
  check(spargo_solver_set_null_space(solver, hints->null_space, NULL));
  check(spargo_solver_set_fields(solver, hints->fields));
  check(spargo_solver_set_gradient(solver, hints->gradient));
  check(spargo_solver_set_schur_complement(solver, hints->schur_complement));
  check(hints->coordinates ? spargo_solver_set_coordinates(solver, hints->coordinates)
                           : spargo_solver_set_near_null_space(solver, hints->near_null_space));
}

void destroy_hints(struct hints *hints) {
  check(spargo_vector_destroy(&hints->null_space));
  check(spargo_vector_destroy(&hints->near_null_space));
  check(spargo_vector_destroy(&hints->coordinates));
  check(spargo_vector_destroy(&hints->fields));
  check(spargo_matrix_destroy(&hints->gradient));
  check(spargo_matrix_destroy(&hints->schur_complement));
}
