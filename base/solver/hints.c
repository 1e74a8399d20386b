/* What the caller tells a solver of its system: the null space and the near-null space. */
#include "base/solver/solver.h"

#include "base/krylov/null_space.h"
#include "common/amg/kernels.h"
#include "env/communication.h"

#include <math.h>

enum { MOST_VECTORS = 32 };

typedef spargo_status fill_hints(const spargo_operator *op, const spargo_vector *given,
                                 struct hints *hints);

static spargo_status allocate(const spargo_operator *op, int count, struct hints *hints) {
  hints->near_null_count = count;
  return BACKEND_VALUES(arena_of(hints), hints->near_null_space, op->rows->local_size * count,
                        type_widened(op->type));
}

static spargo_status copy_vectors(const spargo_operator *op, const spargo_vector *vectors,
                                  struct hints *hints) {
  spargo_type wide = type_widened(op->type);
  int count = vectors->columns;
  TRY(vector_check_shape(vectors, "vectors", op->rows, op->type, count));
  REQUIRE(count <= MOST_VECTORS, "`vectors` has %d columns, and the most is %d", count,
          MOST_VECTORS);
  TRY(allocate(op, count, hints));
  for (int k = 0; k < count; k++)
    LAUNCH(context_of(hints), convert, wide, op->rows->local_size,
           {vector_column(vectors, k), op->type, 1},
           {element_at(hints->near_null_space, wide, k), wide, count});
  return SPARGO_SUCCESS;
}

/* Rotations about a far point would be too like translations, so they are about the mean. */
static spargo_status find_rigid_modes(const spargo_operator *op, const spargo_vector *coordinates,
                                      struct hints *hints) {
  spargo_context *context = context_of(hints);
  SCRATCH(scratch, context);
  TRY(vector_check(coordinates, "coordinates"));
  int axes = hints->block_size = coordinates->columns;
  int64_t nodes = coordinates->layout->local_size, rows = op->rows->local_size;
  REQUIRE(context_of(coordinates) == context, "`coordinates` belongs to another context");
  REQUIRE((axes == 2 || axes == 3) && !type_is_complex(coordinates->type),
          "`coordinates` needs 2 or 3 real columns, and has %d of %s", axes,
          type_name(coordinates->type));
  REQUIRE(nodes * axes == rows,
          "`coordinates` has %" PRId64 " nodes on this rank, which with %d unknowns each are not "
          "its %" PRId64 " rows",
          nodes, axes, rows);
  TRY(allocate(op, axes * (axes + 1) / 2, hints));
  struct fill_rigid_modes_arguments fill = {
      op->type, rows, axes,
      .near_null_space = {.count = hints->near_null_count, .values = hints->near_null_space}};
  for (int axis = 0; axis < axes; axis++)
    TRY(array_fetch(&scratch, nodes,
                    spargo_device_array(vector_column(coordinates, axis), coordinates->type), 1,
                    SPARGO_REAL64, SPARGO_DEVICE, &fill.coordinates[axis]));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  spargo_scalar *sums = sums_on_host(context);
  for (int axis = 0; axis < axes; axis++)
    MAP(context, dot, SPARGO_REAL64, nodes, .vectors = {(void *)fill.coordinates[axis]},
        .sums = sums + axis, .sum_count = 1);
  TRY(sums_collect(context, axes, ADD));
  for (int axis = 0; axis < axes; axis++)
    fill.centre[axis] = sums[axis].re / (double)coordinates->layout->global_size;
  LAUNCH_WITH(context, fill_rigid_modes, &fill);
  return SPARGO_SUCCESS;
}

static spargo_status create(const spargo_operator *op, const spargo_vector *given, fill_hints fill,
                            struct hints **hints) {
  spargo_context *context = context_of(op->owner);
  TRY(shape_compare(context, op->type, given ? given->columns : 0));
  if (!given) return SPARGO_SUCCESS;
  TRY(object_create(context, sizeof **hints, NULL, hints));
  TRY(fill(op, given, *hints));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  const struct hints *made = *hints;
  double largest;
  TRY(largest_entry(context, type_widened(op->type), op->rows->local_size * made->near_null_count,
                    made->near_null_space, &largest));
  REQUIRE(!op->rows->global_size || (largest > 0 && isfinite(largest)),
          "the near-null space is zero, or holds a NaN or an infinity");
  return SPARGO_SUCCESS;
}

static spargo_status set_hints(spargo_solver *solver, const spargo_vector *given, fill_hints fill) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  struct hints *created RELEASED = NULL;
  TRY(ranks_agree(context_of(solver), create(solver->system, given, fill, &created)));
  solver_forget(solver);
  object_release(solver->hints);
  solver->hints = object_retain(created);
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_set_near_null_space(spargo_solver *solver,
                                                const spargo_vector *vectors) {
  return set_hints(solver, vectors, copy_vectors);
}

spargo_status spargo_solver_set_coordinates(spargo_solver *solver,
                                            const spargo_vector *coordinates) {
  return set_hints(solver, coordinates, find_rigid_modes);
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
