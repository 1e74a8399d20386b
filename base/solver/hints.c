/* What the caller tells a solver of its system: the null space, the near-null space and fields. */
#include "base/solver/solver.h"

#include "base/krylov/null_space.h"
#include "common/amg/kernels.h"
#include "env/communication.h"

#include <math.h>

enum { MOST_VECTORS = 32 };

/* Coordinates are kept, since the fields that give their unknowns' axes may come later. */
struct points {
  int axes;          /* 0 if there are none */
  bool are_unknowns; /* and not nodes */
  double *coordinates[3], centre[3];
};

/* A solver's hints, with what they follow from. */
struct given {
  struct hints hints;
  struct points points;
  bool fields_alternate; /* each rank's labels run 0, 1, ..., 0, 1, ... */
};

/* Replaces one of the hints. A null vector removes it. */
typedef spargo_status take_hint(const spargo_operator *op, const spargo_vector *vector,
                                struct given *given);

static void drop_near_null_space(struct hints *hints) {
  hints->near_null_space = NULL;
  hints->near_null_count = hints->block_size = 0;
}

static spargo_status allocate(const spargo_operator *op, int count, struct hints *hints) {
  hints->near_null_count = count;
  return BACKEND_VALUES(arena_of(hints), hints->near_null_space, op->rows->local_size * count,
                        type_widened(op->type));
}

static spargo_status check_near_null_space(const spargo_operator *op, const struct hints *hints) {
  double largest;
  TRY(ranks_agree(context_of(hints), SPARGO_SUCCESS));
  TRY(largest_entry(context_of(hints), type_widened(op->type),
                    op->rows->local_size * hints->near_null_count, hints->near_null_space,
                    &largest));
  REQUIRE(!op->rows->global_size || (largest > 0 && isfinite(largest)),
          "the near-null space is zero, or holds a NaN or an infinity");
  return SPARGO_SUCCESS;
}

static spargo_status take_vectors(const spargo_operator *op, const spargo_vector *vectors,
                                  struct given *given) {
  struct hints *hints = &given->hints;
  given->points = (struct points){.axes = 0};
  drop_near_null_space(hints);
  if (!vectors) return SPARGO_SUCCESS;
  spargo_type wide = type_widened(op->type);
  int count = vectors->columns;
  TRY(vector_check_shape(vectors, "vectors", op->rows, op->type, count));
  REQUIRE(count <= MOST_VECTORS, "`vectors` has %d columns, and the most is %d", count,
          MOST_VECTORS);
  TRY(allocate(op, count, hints));
  for (int k = 0; op->rows->local_size && k < count; k++)
    LAUNCH(context_of(hints), convert, wide, op->rows->local_size,
           {vector_column(vectors, k), op->type, 1},
           {element_at(hints->near_null_space, wide, k), wide, count});
  return check_near_null_space(op, hints);
}

static bool awaits_fields(const struct given *given) {
  return given->points.are_unknowns && !given->hints.field_count;
}

static spargo_status find_rigid_modes(const spargo_operator *op, struct given *given) {
  struct hints *hints = &given->hints;
  const struct points *points = &given->points;
  int axes = points->axes;
  drop_near_null_space(hints);
  if (!axes || awaits_fields(given)) return SPARGO_SUCCESS;
  if (points->are_unknowns)
    REQUIRE(hints->field_count == axes,
            "`coordinates` has a point for each unknown and %d axes, so `fields` must give each "
            "unknown's axis, but it has %d labels",
            axes, hints->field_count);
  else
    REQUIRE(hints->field_count != axes || given->fields_alternate,
            "by `fields`, the unknowns of a node are not consecutive, so `coordinates` needs a "
            "point for each unknown, and not for each node");
  hints->block_size = points->are_unknowns ? 1 : axes;
  TRY(allocate(op, axes * (axes + 1) / 2, hints));
  struct fill_rigid_modes_arguments fill = {
      op->type, op->rows->local_size, axes, .fields = points->are_unknowns ? hints->fields : NULL,
      .near_null_space = {.count = hints->near_null_count, .values = hints->near_null_space}};
  for (int axis = 0; axis < axes; axis++) {
    fill.coordinates[axis] = points->coordinates[axis];
    fill.centre[axis] = points->centre[axis];
  }
  LAUNCH_WITH(context_of(hints), fill_rigid_modes, &fill);
  return SPARGO_SUCCESS;
}

static spargo_status check_coordinates(const spargo_operator *op, const spargo_vector *coordinates,
                                       bool are_unknowns) {
  TRY(vector_check(coordinates, "coordinates"));
  int axes = coordinates->columns;
  int64_t count = coordinates->layout->local_size, rows = op->rows->local_size;
  REQUIRE(context_of(coordinates) == context_of(op->owner),
          "`coordinates` belongs to another context");
  REQUIRE((axes == 2 || axes == 3) && !type_is_complex(coordinates->type),
          "`coordinates` needs 2 or 3 real columns, and has %d of %s", axes,
          type_name(coordinates->type));
  if (are_unknowns)
    REQUIRE(count == rows,
            "`coordinates` has a point for each unknown, but %" PRId64
            " on this rank for its %" PRId64 " rows",
            count, rows);
  else
    REQUIRE(count * axes == rows,
            "`coordinates` has %" PRId64 " nodes on this rank, which with %d unknowns each are not "
            "its %" PRId64 " rows; only elasticity takes coordinates",
            count, axes, rows);
  return SPARGO_SUCCESS;
}

/* Rotations about a far point would be too like translations, so they are about the mean. */
static spargo_status take_coordinates(const spargo_operator *op, const spargo_vector *coordinates,
                                      struct given *given) {
  if (!coordinates) return take_vectors(op, NULL, given);
  spargo_context *context = context_of(given);
  struct points *points = &given->points;
  int64_t count = coordinates->layout->local_size, total = coordinates->layout->global_size;
  *points = (struct points){.axes = coordinates->columns,
                            .are_unknowns = total && total == op->rows->global_size};
  TRY(check_coordinates(op, coordinates, points->are_unknowns));
  for (int axis = 0; axis < points->axes; axis++) {
    TRY(BACKEND_ARRAY(arena_of(given), points->coordinates[axis], count));
    TRY(array_copy(context, count,
                   spargo_device_array(vector_column(coordinates, axis), coordinates->type), 1,
                   spargo_device_array(points->coordinates[axis], SPARGO_REAL64)));
  }
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  spargo_scalar *sums = sums_on_host(context);
  for (int axis = 0; axis < points->axes; axis++)
    MAP(context, dot, SPARGO_REAL64, count, .vectors = {points->coordinates[axis]},
        .sums = sums + axis, .sum_count = 1);
  TRY(sums_collect(context, points->axes, ADD));
  for (int axis = 0; axis < points->axes; axis++) {
    REQUIRE(isfinite(sums[axis].re), "`coordinates` holds a NaN or an infinity");
    points->centre[axis] = sums[axis].re / (double)MAXIMUM(total, 1);
  }
  return find_rigid_modes(op, given);
}

static spargo_status copy_labels(const spargo_operator *op, const spargo_vector *fields,
                                 struct given *given) {
  spargo_context *context = context_of(given);
  SCRATCH(scratch, context);
  TRY(vector_check_shape(fields, "fields", op->rows, fields->type, 1));
  REQUIRE(!type_is_complex(fields->type), "`fields` must be real, and is %s",
          type_name(fields->type));
  int64_t seen[MOST_FIELDS + 1 + LONGEST_LABEL_PERIOD];
  struct make_labels_arguments make = {.count = op->rows->local_size, .end = MOST_FIELDS};
  TRY(array_fetch(&scratch, make.count, spargo_device_array(fields->data, fields->type), 1,
                  SPARGO_REAL64, SPARGO_DEVICE, &make.numbers));
  TRY(BACKEND_ARRAY(arena_of(given), make.labels, make.count));
  TRY(ZEROED_ARRAY(&scratch, make.seen, LENGTH_OF(seen)));
  LAUNCH_WITH(context, make_labels, &make);
  TRY(context_transfer(context, seen, make.seen, sizeof seen));
  TRY(ranks_reduce(context, seen, LENGTH_OF(seen), MPI_INT64_T, MPI_MAX));
  REQUIRE(!seen[MOST_FIELDS], "`fields` must hold whole numbers from 0 to %d", MOST_FIELDS - 1);
  int count = 0;
  while (seen[count]) count++;
  for (int label = count; label < MOST_FIELDS; label++)
    REQUIRE(!seen[label], "`fields` has the label %d but not %d; count from 0, with no gap", label,
            count);
  given->hints.fields = count ? make.labels : NULL;
  given->hints.field_count = count;
  given->fields_alternate = count <= LONGEST_LABEL_PERIOD && !seen[MOST_FIELDS + count];
  return SPARGO_SUCCESS;
}

static spargo_status take_fields(const spargo_operator *op, const spargo_vector *fields,
                                 struct given *given) {
  given->hints.fields = NULL;
  given->hints.field_count = 0;
  if (fields) TRY(copy_labels(op, fields, given));
  return given->points.axes ? find_rigid_modes(op, given) : SPARGO_SUCCESS;
}

static void adopt_borrowed(struct given *given, struct hints *lender) {
  double *const *coordinates = given->points.coordinates;
  const void *arrays[] = {given->hints.near_null_space, given->hints.fields, coordinates[0],
                          coordinates[1], coordinates[2]};
  for (int i = 0; i < LENGTH_OF(arrays); i++)
    arena_move(arena_of(lender), arena_of(given), arrays[i]);
}

/* The new hints borrow the arrays that they keep of the solver's, which an error leaves whole. */
static spargo_status revise(spargo_solver *solver, const spargo_vector *vector, take_hint take) {
  spargo_context *context = context_of(solver);
  struct given *revised RELEASED = NULL;
  TRY(shape_compare(context, solver->system->type, vector ? vector->columns : 0));
  TRY(object_create(context, sizeof *revised, NULL, &revised));
  struct object own = revised->hints.object;
  if (solver->hints) *revised = *(const struct given *)solver->hints;
  revised->hints.object = own;
  TRY(take(solver->system, vector, revised));
  TRY(ranks_agree(context, SPARGO_SUCCESS));

  solver_forget(solver);
  if (solver->hints) adopt_borrowed(revised, solver->hints);
  object_release(solver->hints);
  bool is_empty =
      !revised->hints.near_null_count && !revised->hints.field_count && !revised->points.axes;
  solver->hints = is_empty ? NULL : object_retain(revised);
  return SPARGO_SUCCESS;
}

static spargo_status set_hint(spargo_solver *solver, const spargo_vector *vector, take_hint take) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  return ranks_agree(context_of(solver), revise(solver, vector, take));
}

spargo_status solver_check_hints(const spargo_solver *solver) {
  REQUIRE(!solver->hints || !awaits_fields((const struct given *)solver->hints),
          "`coordinates` has a point for each unknown, so `fields` must give each unknown's axis; "
          "a scalar problem takes no coordinates");
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_set_near_null_space(spargo_solver *solver,
                                                const spargo_vector *vectors) {
  return set_hint(solver, vectors, take_vectors);
}

spargo_status spargo_solver_set_coordinates(spargo_solver *solver,
                                            const spargo_vector *coordinates) {
  return set_hint(solver, coordinates, take_coordinates);
}

spargo_status spargo_solver_set_fields(spargo_solver *solver, const spargo_vector *fields) {
  return set_hint(solver, fields, take_fields);
}

spargo_status spargo_solver_set_null_space(spargo_solver *solver, const spargo_vector *right,
                                           const spargo_vector *left) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  struct null_space *created RELEASED = NULL;
  TRY(ranks_agree(context_of(solver), null_space_create(solver->system, right, left, &created)));
  object_destroy(&solver->krylov);
  object_release(solver->null_space);
  solver->null_space = object_retain(created);
  solver->examined_assemblies = -1;
  solver->has_new_settings = true;
  return SPARGO_SUCCESS;
}
