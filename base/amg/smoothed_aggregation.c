/* Coarsening by aggregation. The tentative prolongator T holds the near-null space on each
 * aggregate, and R = P^H.
 *   aggregation:          P = T
 *   smoothed_aggregation: P = (I - omega A) T, where A keeps only its strong couplings (Vanek,
 *                         Mandel and Brezina, 1996) */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

static const double STALLED = 0.8;       /* of the rows, left on the next level */
enum { DENSE_ROW = 16, SHORT_ROW = 64 }; /* times the mean length, and beyond that */
enum { FEWEST_ROWS = 2000 };             /* that are worth a rank of their own */

/* The default is above the quarter that the corners of a stretched bilinear element reach. */
#define USUAL_STRENGTH 0.3
#define AS_TEXT(number) #number
#define TEXT_OF(number) AS_TEXT(number)

struct aggregation {
  double strength;
  bool smooths;
};

static const struct field settings[] = {
    SETTING(struct aggregation, strength, "precond.strength", REAL, TEXT_OF(USUAL_STRENGTH),
            .most = 1,
            .help = "For amg: a coupling is strong from this share of its row's strongest."),
    {.key = NULL}};

/* The pieces of one rank, whose coarse columns are still its own aggregates'. */
struct pieces {
  struct strip rows; /* of the level's matrix */
  struct near_null_space near_null_space;
  struct aggregates aggregates;
  struct csr smoother, tentative;
};

static spargo_status filter(struct arena *arena, spargo_type type, struct filter_rows_arguments how,
                            struct csr *result) {
  spargo_context *context = arena->context;
  PHASE(context, "strength", 0);
  how.type = type;
  how.count = how.matrix.rows;
  how.longest = DENSE_ROW * how.matrix.entries / MAXIMUM(how.count, 1) + SHORT_ROW;
  how.result = (struct csr){.rows = how.count, .columns = how.matrix.columns};
  TRY(BACKEND_ARRAY(arena, how.result.offsets, how.count + 1));
  LAUNCH_WITH(context, filter_rows, &how);
  TRY(scan_total(context, how.count, how.result.offsets, &how.result.entries));
  TRY(csr_allocate_entries(arena, type, &how.result));
  LAUNCH_WITH(context, filter_rows, &how);
  *result = how.result;
  return SPARGO_SUCCESS;
}

static spargo_status weigh(struct arena *arena, const struct level *level, bool first,
                           struct near_null_space given, struct pieces *pieces) {
  spargo_type type = level->matrix->op.type, wide = type_widened(type);
  const struct csr *matrix = &pieces->rows.csr;
  struct near_null_space *weighed = &pieces->near_null_space;
  weighed->count = given.count;
  TRY(BACKEND_VALUES(arena, weighed->values, matrix->columns * given.count, wide));
  LAUNCH(arena->context, weigh_near_null_space, type, matrix->rows, *matrix, level->scales,
         given.values, *weighed, first ? NEGLIGIBLE_COUPLING : 0);
  if (given.count > 1 || !level->halo) return SPARGO_SUCCESS;
  TRY(ranks_agree(arena->context, SPARGO_SUCCESS));
  TRY(halo_begin(level->halo, weighed->values));
  return halo_end_into(level->halo, element_at(weighed->values, wide, matrix->rows));
}

/* One near-null vector stands for one in each component, and the components then stay apart, which
 * keeps P sparse. No diagonal can make up for dropped entries on several near-null vectors, so none
 * are dropped.
 */
static spargo_status aggregate(struct arena *arena, const struct multigrid *multigrid,
                               const struct level *level, int block_size, struct pieces *pieces) {
  const struct aggregation *aggregation = multigrid->coarsening->state;
  const spargo_layout *layout = level->matrix->op.rows;
  spargo_type type = level->matrix->op.type;
  bool apart = pieces->near_null_space.count == 1;
  int shift = layout->directory ? 0 : (int)(layout->owned.host.first % block_size);
  int64_t rows = layout->local_size;
  struct nodes nodes = {rows ? DIVIDE_UP(rows + shift, block_size) : 0, block_size, shift};
  struct filter_rows_arguments how = {.matrix = pieces->rows.csr,
                                      .nodes = nodes,
                                      .ghosts = pieces->rows.ghosts.backend,
                                      .near_null_vector =
                                          apart ? pieces->near_null_space.values : NULL,
                                      .threshold = aggregation->strength,
                                      .skewed = !multigrid->hermitian,
                                      .highest = INFINITY};
  SCRATCH(scratch, arena->context);
  TRY(filter(apart ? arena : &scratch, type, how, &pieces->smoother));
  pieces->aggregates =
      (struct aggregates){.rows = rows, .nodes = nodes, .parts = apart ? block_size : 1};
  TRY(find_aggregates(arena, type, &pieces->smoother, pieces->near_null_space,
                      &pieces->aggregates));
  if (apart || !aggregation->smooths) return SPARGO_SUCCESS;
  arena_release(&scratch);
  how.threshold = 0;
  TRY(spectral_bound_of_matrix(level->matrix, &how.highest));
  how.nodes.size = 1;
  return filter(arena, type, how, &pieces->smoother);
}

static spargo_status make_tentative(struct arena *arena, spargo_type type, struct pieces *pieces,
                                    struct near_null_space coarse) {
  spargo_context *context = arena->context;
  struct aggregates all = pieces->aggregates;
  struct csr *t = &pieces->tentative;
  *t = (struct csr){.rows = all.rows, .columns = all.count * all.parts * coarse.count};
  LAUNCH(context, factor_aggregates, type, all.count * all.parts, all, pieces->near_null_space,
         coarse);
  TRY(BACKEND_ARRAY(arena, t->offsets, t->rows + 1));
  LAUNCH(context, fill_tentative, type, t->rows, all, pieces->near_null_space, coarse, *t);
  TRY(scan_total(context, t->rows, t->offsets, &t->entries));
  TRY(csr_allocate_entries(arena, type, t));
  LAUNCH(context, fill_tentative, type, t->rows, all, pieces->near_null_space, coarse, *t);
  const void *spent[] = {all.labels, all.members, all.starts, pieces->near_null_space.values};
  for (int i = 0; i < LENGTH_OF(spent); i++) arena_free(arena, spent[i]);
  return SPARGO_SUCCESS;
}

/* Consecutive ranks hand their rows to the first of them, until it has enough. */
static spargo_status gather_layout(const spargo_layout *spread, spargo_layout **gathered) {
  spargo_context *context = context_of(spread);
  const int64_t *starts = spread->starts;
  int64_t count = 0;
  for (int64_t leader = 0, end = 1; leader < context->ranks; leader = end++) {
    while (end < context->ranks && (starts[end] - starts[leader] < FEWEST_ROWS ||
                                    spread->global_size - starts[end] < FEWEST_ROWS))
      end++;
    if (leader == context->rank) count = starts[end] - starts[leader];
  }
  return layout_create_from_count(context, count, spread->block_size, gathered);
}

static spargo_status move_candidates(struct handover *handover, spargo_type wide,
                                     const spargo_layout *from, const spargo_layout *to) {
  if (layouts_match(from, to)) return SPARGO_SUCCESS;
  struct near_null_space *near_null_space = &handover->near_null_space;
  struct halo *halo RELEASED = NULL;
  void *moved;
  TRY(BACKEND_VALUES(&handover->arena, moved, to->local_size * near_null_space->count, wide));
  TRY(halo_create_between(from, to, wide, near_null_space->count, &halo));
  TRY(ranks_agree(context_of(from), SPARGO_SUCCESS));
  TRY(halo_begin(halo, near_null_space->values));
  TRY(halo_end_into(halo, moved));
  near_null_space->values = moved;
  return SPARGO_SUCCESS;
}

static spargo_status create_tentative(struct arena *arena, const struct level *level,
                                      const struct pieces *pieces, const spargo_layout *spread,
                                      spargo_layout *gathered, spargo_matrix **tentative) {
  const spargo_operator *op = &level->matrix->op;
  struct strip strip = {.csr = pieces->tentative};
  /* A leader's own aggregates come first among its rows; the others' are all ghosts. */
  if (gathered->local_size)
    strip.csr.columns = gathered->local_size;
  else
    strip.ghosts = spread->owned;
  TRY(matrix_create_plain(op->rows, gathered, op->type, tentative));
  return matrix_from_strip(*tentative, arena, &strip);
}

/* Replaces the level's tentative prolongator. */
static spargo_status smooth(struct arena *arena, struct level *level, const struct pieces *pieces) {
  spargo_matrix *tentative RELEASED = level->prolongator;
  const spargo_operator *op = &tentative->op;
  const struct index_map *ghosts = &pieces->rows.ghosts.host;
  struct strip right;
  level->prolongator = NULL;
  TRY(matrix_fetch_rows(arena, tentative, ghosts->count, ghosts->globals, &right));
  struct strip strip = {.ghosts = right.ghosts};
  TRY(csr_product(arena, op->type, &pieces->smoother, &right.csr, &strip.csr));
  TRY(matrix_create_plain(op->rows, op->columns, op->type, &level->prolongator));
  return matrix_from_strip(level->prolongator, arena, &strip);
}

static spargo_status create_prolongator(const struct multigrid *multigrid, struct level *level,
                                        struct handover *handover) {
  spargo_context *context = context_of(level->matrix);
  PHASE(context, "prolongator", 0);
  SCRATCH(scratch, context);
  spargo_type type = multigrid->type, wide = type_widened(type);
  spargo_layout *spread RELEASED = NULL, *gathered RELEASED = NULL;
  struct pieces pieces;
  TRY(matrix_own_rows(&scratch, level->matrix, &pieces.rows));
  TRY(weigh(&scratch, level, level == multigrid->levels, handover->near_null_space, &pieces));
  arena_release(&handover->arena);
  TRY(aggregate(&scratch, multigrid, level, handover->block_size, &pieces));

  struct near_null_space *coarse = &handover->near_null_space;
  handover->block_size = pieces.aggregates.parts * coarse->count;
  int64_t rows = pieces.aggregates.count * handover->block_size;
  TRY(layout_create_from_count(context, rows, handover->block_size, &spread));
  double kept = (double)spread->global_size / (double)level->matrix->summary.rows;
  if (kept == 0 || kept > STALLED) return SPARGO_SUCCESS;
  TRY(BACKEND_VALUES(&handover->arena, coarse->values, rows * coarse->count, wide));
  TRY(make_tentative(&scratch, type, &pieces, *coarse));
  TRY(gather_layout(spread, &gathered));
  TRY(move_candidates(handover, wide, spread, gathered));
  TRY(create_tentative(&scratch, level, &pieces, spread, gathered, &level->prolongator));
  const struct aggregation *aggregation = multigrid->coarsening->state;
  return aggregation->smooths ? smooth(&scratch, level, &pieces) : SPARGO_SUCCESS;
}

static spargo_status coarsen(const struct multigrid *multigrid, struct level *level,
                             struct handover *handover) {
  TRY(create_prolongator(multigrid, level, handover));
  const spargo_matrix *p = level->prolongator;
  if (!p) return SPARGO_SUCCESS;
  PHASE(context_of(p), "galerkin", 0);
  TRY(matrix_create_plain(p->op.columns, p->op.rows, p->op.type, &level->restrictor));
  return derive_transpose(p, SPARGO_CONJUGATE_TRANSPOSE, level->restrictor);
}

static spargo_status analyse_smoothed(struct part *part) {
  struct aggregation *aggregation = part->state;
  aggregation->smooths = true;
  part->sees_contrast = aggregation->strength >= USUAL_STRENGTH;
  return SPARGO_SUCCESS;
}

static const struct coarsening coarsening = {.coarsen = coarsen};

#define COMMON                                                                                     \
  .settings = settings, .state_size = sizeof(struct aggregation), .has_adjoint = true,             \
  .variant = &coarsening

const struct part_kind smoothed_aggregation_kind = {
    .name = "smoothed_aggregation", .analyse = analyse_smoothed, COMMON};
const struct part_kind aggregation_kind = {.name = "aggregation", COMMON};
