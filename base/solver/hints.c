/* What the caller tells a solver of its system: the null space, and the hints. */
#include "base/solver/pooling.h"

#include "base/algebra/derive.h"
#include "base/krylov/null_space.h"
#include "base/part/relaxation.h"
#include "common/amg/kernels.h"
#include "common/composite/kernels.h"
#include "env/communication.h"

#include <math.h>

enum { MOST_VECTORS = 32 };

/* Coordinates are kept, since the fields that give their unknowns' axes may come later. */
struct points {
  int axes;             /* 0 if there are none */
  bool are_unknowns;    /* and not nodes */
  int64_t count, total; /* on this rank, and on all */
  double *coordinates[3], centre[3];
};

/* A solver's hints, with what they follow from. */
struct given {
  struct hints hints;
  struct points points;
};

/* Replaces one of the hints with a vector or a matrix. Null removes it. */
typedef spargo_status take_hint(const spargo_operator *op, const void *hint, struct given *given);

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

static spargo_status take_vectors(const spargo_operator *op, const void *hint,
                                  struct given *given) {
  const spargo_vector *vectors = hint;
  struct hints *hints = &given->hints;
  if (!hints->gradient) given->points = (struct points){.axes = 0};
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
  return given->points.are_unknowns && !given->hints.field_count && !given->hints.gradient;
}

static spargo_status find_rigid_modes(const spargo_operator *op, struct given *given) {
  struct hints *hints = &given->hints;
  const struct points *points = &given->points;
  int axes = points->axes;
  drop_near_null_space(hints);
  if (!axes || awaits_fields(given)) return SPARGO_SUCCESS;
  if (points->are_unknowns)
    REQUIRE(hints->field_count == axes || hints->field_count == axes + 1,
            "`coordinates` has a point for each unknown and %d axes, so `fields` must give each "
            "unknown's axis, but it has %d labels",
            axes, hints->field_count);
  else
    REQUIRE(hints->field_count != axes || given->hints.fields_alternate,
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

/* The coordinates are centred before they are rounded to the system's precision. */
static spargo_status find_half_edges(const spargo_operator *op, struct given *given) {
  spargo_context *context = context_of(given);
  SCRATCH(scratch, context);
  struct hints *hints = &given->hints;
  const struct points *points = &given->points;
  void *centred, *rounded;
  const spargo_layout *columns = hints->gradient->op.columns;
  REQUIRE(points->total == columns->global_size,
          "`coordinates` has %" PRId64 " nodes, but `gradient` has %" PRId64 " columns",
          points->total, columns->global_size);
  REQUIRE(points->count == columns->local_size,
          "`coordinates` has %" PRId64 " nodes on this rank, which owns %" PRId64
          " columns of `gradient`",
          points->count, columns->local_size);
  TRY(BACKEND_VALUES(&scratch, centred, points->count, SPARGO_REAL64));
  TRY(BACKEND_VALUES(&scratch, rounded, points->count, op->type));
  TRY(matrix_prepare(hints->gradient, false));
  for (int axis = 0; axis < points->axes; axis++) {
    TRY(BACKEND_VALUES(arena_of(given), hints->half_edges[axis], op->rows->local_size, op->type));
    TRY(ranks_agree(context, SPARGO_SUCCESS));
    MAP(context, fill, SPARGO_REAL64, points->count, .vectors = {centred},
        .constants = {{-points->centre[axis], 0}});
    MAP(context, correct, SPARGO_REAL64, points->count,
        .vectors = {centred, points->coordinates[axis]}, .constants = {{1, 0}});
    LAUNCH(context, convert, op->type, points->count, {centred, SPARGO_REAL64, 1},
           {rounded, op->type, 1});
    TRY(multiply_add(
        hints->gradient,
        (struct multiply_add){.alpha = 0.5, .x = rounded, .y = hints->half_edges[axis]}));
  }
  hints->axes = points->axes;
  return SPARGO_SUCCESS;
}

static spargo_status check_points_of_solid(const spargo_operator *op, const struct points *points) {
  int64_t count = points->count, rows = op->rows->local_size;
  if (points->are_unknowns)
    REQUIRE(count == rows,
            "`coordinates` has a point for each unknown, but %" PRId64
            " on this rank for its %" PRId64 " rows",
            count, rows);
  else
    REQUIRE(count * points->axes == rows,
            "`coordinates` has %" PRId64 " nodes on this rank, which with %d unknowns each are not "
            "its %" PRId64 " rows; only elasticity takes coordinates, or edge elements after their "
            "gradient",
            count, points->axes, rows);
  return SPARGO_SUCCESS;
}

/* With a gradient they are the ends of the edges, and otherwise the nodes of a solid. */
static spargo_status use_points(const spargo_operator *op, struct given *given) {
  given->hints.axes = 0;
  if (!given->points.axes) return SPARGO_SUCCESS;
  if (given->hints.gradient) return find_half_edges(op, given);
  TRY(check_points_of_solid(op, &given->points));
  return find_rigid_modes(op, given);
}

static spargo_status check_coordinates(const spargo_operator *op,
                                       const spargo_vector *coordinates) {
  TRY(vector_check(coordinates, "coordinates"));
  int axes = coordinates->columns;
  REQUIRE(context_of(coordinates) == context_of(op->owner),
          "`coordinates` belongs to another context");
  REQUIRE((axes == 2 || axes == 3) && !type_is_complex(coordinates->type),
          "`coordinates` needs 2 or 3 real columns, and has %d of %s", axes,
          type_name(coordinates->type));
  return SPARGO_SUCCESS;
}

/* Rotations about a far point would be too like translations, so they are about the mean. */
static spargo_status take_coordinates(const spargo_operator *op, const void *hint,
                                      struct given *given) {
  const spargo_vector *coordinates = hint;
  spargo_context *context = context_of(given);
  struct points *points = &given->points;
  *points = (struct points){.axes = 0};
  drop_near_null_space(&given->hints);
  if (!coordinates) return use_points(op, given);
  int64_t count = coordinates->layout->local_size, total = coordinates->layout->global_size;
  *points = (struct points){.axes = coordinates->columns,
                            .count = count,
                            .total = total,
                            .are_unknowns = total && total == op->rows->global_size};
  TRY(check_coordinates(op, coordinates));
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
  return use_points(op, given);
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
  given->hints.fields_alternate = count <= LONGEST_LABEL_PERIOD && !seen[MOST_FIELDS + count];
  return SPARGO_SUCCESS;
}

static spargo_status take_fields(const spargo_operator *op, const void *fields,
                                 struct given *given) {
  given->hints.fields = NULL;
  given->hints.field_count = 0;
  if (fields) TRY(copy_labels(op, fields, given));
  return use_points(op, given);
}

static spargo_status check_matrix(const spargo_operator *op, const spargo_matrix *matrix,
                                  const char *name) {
  REQUIRE(context_of(matrix) == context_of(op->owner), "`%s` belongs to another context", name);
  REQUIRE(type_is_complex(op->type) || !type_is_complex(matrix->op.type),
          "`%s` is complex, and the system is real", name);
  return matrix_check_values(matrix);
}

static spargo_status copy_gradient(const spargo_operator *op, const spargo_matrix *gradient,
                                   struct hints *hints) {
  spargo_context *context = context_of(hints);
  int64_t rows = op->rows->local_size, flawed;
  TRY(check_matrix(op, gradient, "gradient"));
  REQUIRE(gradient->summary.rows == op->rows->global_size,
          "`gradient` has %" PRId64 " rows, but needs one for each of the system's %" PRId64
          " edges, and a column for each node",
          gradient->summary.rows, op->rows->global_size);
  TRY(derive_copy(gradient, op->rows, gradient->op.columns, op->type, &hints->gradient));
  LAUNCH(context, check_gradient, op->type, rows, blocks_of(hints->gradient),
         tallies_start(context));
  TRY(tallies_read(context, 1, &flawed));
  REQUIRE(!flawed,
          "row %" PRId64 " of `gradient` (counting from 0) is not one -1 and one 1, at the ends of "
          "an edge; it must be that of lowest-order elements, and keep the boundary's nodes",
          layout_to_global(op->rows, rows - flawed));
  return SPARGO_SUCCESS;
}

static spargo_status take_gradient(const spargo_operator *op, const void *gradient,
                                   struct given *given) {
  if (given->hints.gradient && !gradient) given->points = (struct points){.axes = 0};
  if (gradient && given->points.axes) drop_near_null_space(&given->hints);
  object_destroy(&given->hints.gradient);
  if (gradient) TRY(copy_gradient(op, gradient, &given->hints));
  return use_points(op, given);
}

static spargo_status take_schur_complement(const spargo_operator *op, const void *hint,
                                           struct given *given) {
  const spargo_matrix *matrix = hint;
  object_destroy(&given->hints.schur_complement);
  if (!matrix) return SPARGO_SUCCESS;
  TRY(check_matrix(op, matrix, "schur_complement"));
  REQUIRE(matrix->summary.rows == matrix->summary.cols &&
              matrix->summary.rows < op->rows->global_size,
          "`schur_complement` is %" PRId64 " by %" PRId64
          ", but needs a row and a column for each constraint, and for no other unknown",
          matrix->summary.rows, matrix->summary.cols);
  double largest;
  TRY(largest_entry(context_of(matrix), matrix->op.type, matrix->summary.local_entries,
                    matrix->storage.local.csr.values, &largest));
  REQUIRE(largest < INFINITY, "`schur_complement` holds a NaN or an infinity");
  REQUIRE(largest > 0, "`schur_complement` is zero");
  return derive_copy(matrix, matrix->op.rows, matrix->op.rows, op->type,
                     &given->hints.schur_complement);
}

static void adopt_borrowed(struct given *given, struct hints *lender) {
  arena_move(arena_of(lender), arena_of(given), given->hints.near_null_space);
  arena_move(arena_of(lender), arena_of(given), given->hints.fields);
  for (int axis = 0; axis < MOST_AXES; axis++) {
    arena_move(arena_of(lender), arena_of(given), given->points.coordinates[axis]);
    if (axis < given->hints.axes)
      arena_move(arena_of(lender), arena_of(given), given->hints.half_edges[axis]);
  }
}

static void finalize(void *object) {
  const struct hints *hints = object;
  object_release(hints->gradient);
  object_release(hints->schur_complement);
}

spargo_status hints_create(spargo_context *context, struct hints **hints) {
  return object_create(context, sizeof(struct given), finalize, hints);
}

void solver_take_hints(spargo_solver *solver, struct hints *hints) {
  solver_forget(solver);
  solver->examined_assemblies = -1; /* the fields say which unknowns are pressures */
  object_release(solver->hints);
  solver->hints = object_retain(hints);
  if (!solver_pools(solver)) object_destroy(&solver->pooling);
}

/* The new hints borrow the arrays that they keep of the solver's, which an error leaves whole.
 * `columns` must be the same on all ranks. */
static spargo_status revise(spargo_solver *solver, const void *hint, int columns, take_hint take) {
  spargo_context *context = context_of(solver);
  struct given *revised RELEASED = NULL;
  TRY(shape_compare(context, solver->system->type, columns));
  TRY(object_create(context, sizeof *revised, finalize, &revised));
  struct hints *hints = &revised->hints;
  struct object own = hints->object;
  if (solver->hints) *revised = *(const struct given *)solver->hints;
  hints->object = own;
  object_retain(hints->gradient);
  object_retain(hints->schur_complement);
  TRY(take(solver->system, hint, revised));
  TRY(ranks_agree(context, SPARGO_SUCCESS));

  if (solver->hints) adopt_borrowed(revised, solver->hints);
  bool is_empty = !hints->near_null_count && !hints->field_count && !revised->points.axes &&
                  !hints->gradient && !hints->schur_complement;
  solver_take_hints(solver, is_empty ? NULL : hints);
  return SPARGO_SUCCESS;
}

static spargo_status set_hint(spargo_solver *solver, const void *hint, int columns,
                              take_hint take) {
  REQUIRE(solver, "the solver is null");
  ENTER(context_of(solver));
  return ranks_agree(context_of(solver), revise(solver, hint, columns, take));
}

static spargo_status set_vector(spargo_solver *solver, const spargo_vector *vector,
                                take_hint take) {
  return set_hint(solver, vector, vector ? vector->columns : 0, take);
}

spargo_status solver_check_hints(const spargo_solver *solver) {
  REQUIRE(!solver->hints || !awaits_fields((const struct given *)solver->hints),
          "`coordinates` has a point for each unknown, so `fields` must give each unknown's axis; "
          "a scalar problem takes no coordinates");
  REQUIRE(!solver->hints || !solver->hints->gradient || solver->hints->axes,
          "`gradient` needs the `coordinates` of its nodes too");
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_set_near_null_space(spargo_solver *solver,
                                                const spargo_vector *vectors) {
  return set_vector(solver, vectors, take_vectors);
}

spargo_status spargo_solver_set_coordinates(spargo_solver *solver,
                                            const spargo_vector *coordinates) {
  return set_vector(solver, coordinates, take_coordinates);
}

spargo_status spargo_solver_set_fields(spargo_solver *solver, const spargo_vector *fields) {
  return set_vector(solver, fields, take_fields);
}

spargo_status spargo_solver_set_gradient(spargo_solver *solver, const spargo_matrix *gradient) {
  return set_hint(solver, gradient, gradient != NULL, take_gradient);
}

spargo_status spargo_solver_set_schur_complement(spargo_solver *solver,
                                                 const spargo_matrix *matrix) {
  return set_hint(solver, matrix, matrix != NULL, take_schur_complement);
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
