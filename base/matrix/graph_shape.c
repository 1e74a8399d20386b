/* Walks of k steps from one row spread over a volume V(k), which grows as k^(d/2) on a mesh of
 * dimension d. Two of them end on the same row with the probability 1 / V(k), so the collisions at
 * two lengths give both V and d. The diameter is about the root of the k at which V is all rows. */
#include "base/matrix/graph_shape.h"

#include "env/communication.h"

#include <math.h>

enum { STARTS = 4, FEWEST_WALKS = 64, MOST_WALKS = 1024, SLOTS = 4 * MOST_WALKS };
static const double STEPS_TO_DIAMETER = 2.2;
static const double FASTEST_MESH_GROWTH = 2.2, LEAST_GROWTH = 0.2; /* of d / 2 */
static const double WIDEST_MESH_SPREAD = 200; /* V after the short walk, in lengths of a row */

/* The pairs of walks that end on the same row. */
static int64_t count_collisions(int64_t walks, const int32_t *ends) {
  int32_t rows[SLOTS];
  int16_t counts[SLOTS] = {0};
  int64_t pairs = 0;
  for (int64_t i = 0; i < walks; i++) {
    uint32_t slot = ((uint32_t)ends[i] * 2654435761U >> 16) % SLOTS;
    while (counts[slot] && rows[slot] != ends[i]) slot = (slot + 1) % SLOTS;
    rows[slot] = ends[i];
    pairs += counts[slot]++;
  }
  return pairs;
}

struct collisions {
  int64_t pairs, after_short, after_long;
  int64_t wide_ranks; /* whose walks have spread further than any on a mesh */
  int64_t remote_entries;
};

static spargo_status walk(const struct csr *local, spargo_context *context,
                          struct collisions *found) {
  SCRATCH(scratch, context);
  if (!local->rows) return SPARGO_SUCCESS;
  int64_t walks =
      MINIMUM(MAXIMUM((int64_t)(1.5 * sqrt((double)local->rows)), FEWEST_WALKS), MOST_WALKS);
  int64_t count = STARTS * walks, pairs = walks * (walks - 1) / 2;
  int32_t *ends, *on_host;
  TRY(BACKEND_ARRAY(&scratch, ends, 2 * count));
  LAUNCH(context, walk_randomly, .count = count, .matrix = *local, .walks_per_start = walks,
         .ends = ends);
  TRY(DOWNLOAD(&scratch, on_host, ends, 2 * count));
  for (const int32_t *start = on_host; start < on_host + count; start += walks) {
    int64_t after_long = count_collisions(walks, start + count);
    /* The walks never left an identity row, or a small island. */
    if (4 * after_long > pairs) continue;
    found->pairs += pairs;
    found->after_short += count_collisions(walks, start);
    found->after_long += after_long;
  }
  found->wide_ranks = (double)found->pairs / fmax((double)found->after_short, 1) >
                      WIDEST_MESH_SPREAD * (double)local->entries / (double)local->rows;
  return SPARGO_SUCCESS;
}

spargo_status matrix_estimate_shape(const spargo_matrix *matrix, struct graph_shape *shape) {
  spargo_context *context = context_of(matrix);
  struct collisions found = {.remote_entries = matrix->storage.remote.csr.entries};
  double rows = (double)matrix->summary.rows;
  TRY(walk(&matrix->storage.local.csr, context, &found));
  TRY(ranks_reduce(context, &found, sizeof found / sizeof(int64_t), MPI_INT64_T, MPI_SUM));
  *shape = (struct graph_shape){.diameter = fmax(cbrt(rows), 1)};
  if (!found.pairs) return SPARGO_SUCCESS;
  double near = fmin((double)found.pairs / fmax((double)found.after_short, 0.5), rows);
  double far = fmin((double)found.pairs / fmax((double)found.after_long, 0.5), rows);
  double growth = log(far / near) / log((double)LONG_WALK / SHORT_WALK);
  double steps =
      growth < LEAST_GROWTH ? SHORT_WALK : LONG_WALK * pow(rows / far, 1 / fmax(growth, 0.5));
  shape->diameter = fmax(fmin(STEPS_TO_DIAMETER * sqrt(steps), rows), 1);
  /* Walks stay within a rank, and a scattered partition leaves them only thin strands. */
  if (found.remote_entries > matrix->summary.entries / 4)
    shape->diameter = fmin(shape->diameter, sqrt(rows));
  shape->is_small_world =
      growth > FASTEST_MESH_GROWTH || shape->diameter < cbrt(rows) / 3 || found.wide_ranks;
  if (shape->is_small_world) shape->diameter = fmin(shape->diameter, log2(rows + 1));
  return SPARGO_SUCCESS;
}
