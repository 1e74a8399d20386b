/* Layouts that cut a Cartesian grid into boxes. Missing axes have one point. */
#include "base/layout/layout.h"

#include "env/communication.h"

#include <math.h>

struct grid {
  int64_t points[MOST_AXES], parts[MOST_AXES];
};

static spargo_status read_grid(int axes, const int64_t *points, const int *parts, int block_size,
                               struct grid *grid) {
  REQUIRE(axes >= 1 && axes <= MOST_AXES, "a grid has 1 to %d axes, not %d", MOST_AXES, axes);
  REQUIRE(points, "the grid's `points` is null");
  int64_t size = block_size;
  for (int axis = 0; axis < MOST_AXES; axis++) {
    grid->points[axis] = axis < axes ? points[axis] : 1;
    grid->parts[axis] = axis < axes ? (parts ? parts[axis] : 0) : 1;
    REQUIRE(grid->points[axis] > 0 && grid->parts[axis] >= 0,
            "a grid's axis %d cannot have %" PRId64 " points in %" PRId64 " parts", axis,
            grid->points[axis], grid->parts[axis]);
    REQUIRE(!__builtin_mul_overflow(size, grid->points[axis], &size),
            "the grid has more indices than 64 bits can count");
  }
  return SPARGO_SUCCESS;
}

/* The area of the cuts, as a share of the volume, with each axis that leaves boxes empty costing
 * more than any cuts can. Infinite if the caller asked for other parts. */
static double cost_of(const struct grid *grid, const int64_t *parts) {
  double cost = 0;
  for (int axis = 0; axis < MOST_AXES; axis++) {
    if (grid->parts[axis] && grid->parts[axis] != parts[axis]) return INFINITY;
    cost += (double)(parts[axis] - 1) / (double)grid->points[axis];
    if (parts[axis] > grid->points[axis]) cost += MOST_AXES;
  }
  return cost;
}

/* A tie cuts the later axes, which keeps longer runs of indices. */
static spargo_status choose_parts(int64_t ranks, struct grid *grid) {
  struct grid best = *grid;
  double least = INFINITY;
  for (int64_t x = 1; x <= ranks; x++)
    for (int64_t y = 1; ranks % x == 0 && x * y <= ranks; y++) {
      int64_t parts[] = {x, y, ranks / (x * y)};
      double cost = ranks % (x * y) ? INFINITY : cost_of(grid, parts);
      if (cost >= least * (1 - 1e-12)) continue;
      least = cost;
      for (int axis = 0; axis < MOST_AXES; axis++) best.parts[axis] = parts[axis];
    }
  REQUIRE(least < INFINITY, "the grid's `parts` cannot multiply to the %" PRId64 " ranks", ranks);
  *grid = best;
  return SPARGO_SUCCESS;
}

static struct box box_of(const struct grid *grid, int axes, int64_t rank) {
  struct box box = {.axes = axes};
  for (int axis = 0; axis < MOST_AXES; rank /= grid->parts[axis++]) {
    int64_t parts = grid->parts[axis], part = rank % parts;
    int64_t length = grid->points[axis] / parts, longer = grid->points[axis] % parts;
    box.first[axis] = part * length + MINIMUM(part, longer);
    box.end[axis] = box.first[axis] + length + (part < longer);
  }
  return box;
}

static spargo_status list_box(spargo_context *context, const struct grid *grid,
                              const struct box *box, int64_t size, int block_size,
                              spargo_layout **layout) {
  SCRATCH(scratch, context);
  int64_t *globals, count = 0;
  TRY(layout_check_share(size, block_size));
  TRY(HOST_ARRAY(&scratch, globals, size));
  for (int64_t z = box->first[2]; count < size; z++)
    for (int64_t y = box->first[1]; y < box->end[1]; y++) {
      int64_t line = (z * grid->points[1] + y) * grid->points[0];
      for (int64_t i = box->first[0] * block_size; i < box->end[0] * block_size; i++)
        globals[count++] = line * block_size + i;
    }
  return layout_create_from_list(&scratch, size, globals, block_size, layout);
}

static spargo_status create(spargo_context *context, int axes, const int64_t *points,
                            const int *parts, int block_size, spargo_layout **layout) {
  struct grid grid;
  TRY(read_grid(axes, points, parts, block_size, &grid));
  TRY(choose_parts(context->ranks, &grid));
  TRY(numbers_compare(context, 1, (int64_t[]){axes}, "the number of a grid's axes"));
  TRY(numbers_compare(context, MOST_AXES, grid.points, "a grid's `points`"));
  TRY(numbers_compare(context, MOST_AXES, grid.parts, "a grid's `parts`"));
  struct box box = box_of(&grid, axes, context->rank);
  int64_t size = block_size;
  for (int axis = 0; axis < MOST_AXES; axis++) size *= box.end[axis] - box.first[axis];
  bool slabs = grid.parts[axes - 1] == context->ranks; /* which are ranges, and need no lists */
  TRY(slabs ? layout_create_from_count(context, size, block_size, layout)
            : list_box(context, &grid, &box, size, block_size, layout));
  (*layout)->box = box;
  return SPARGO_SUCCESS;
}

spargo_status spargo_layout_create_from_grid(spargo_context *context, int axes,
                                             const int64_t *points, const int *parts,
                                             int block_size, spargo_layout **layout) {
  REQUIRE_GIVEN(context);
  ENTER(context);
  spargo_layout *created = NULL;
  spargo_status status = create(context, axes, points, parts, block_size, &created);
  return object_deliver(context, status, created, layout);
}

spargo_status spargo_layout_get_box(const spargo_layout *layout, int64_t *first, int64_t *end) {
  REQUIRE_GIVEN(layout);
  REQUIRE(layout->box.axes, "only a layout made from a grid has a box");
  for (int axis = 0; axis < layout->box.axes; axis++) {
    if (first) first[axis] = layout->box.first[axis];
    if (end) end[axis] = layout->box.end[axis];
  }
  return SPARGO_SUCCESS;
}
