/* P = (I - omega A) T, where A is filtered and T holds each aggregate's candidates. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

/* On the first level, a row whose couplings are all below this is an identity or a penalty row. */
static const double NEGLIGIBLE = 1e-3;
/* Above the quarter that the corners of a stretched bilinear element reach. */
static const double STRONG = 0.3;
static const double STALLED = 0.8;       /* of the rows, left on the next level */
enum { DENSE_ROW = 16, SHORT_ROW = 64 }; /* times the mean length, and beyond that */
enum { FEWEST_ROWS = 2000 };             /* that are worth a rank of their own */

/* The pieces of one rank, whose coarse columns are still its own aggregates'. */
struct pieces {
  struct strip rows; /* of the level's matrix */
  struct candidates candidates;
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
  context->backend->kernels->filter_rows(context->stream, &how);
  TRY(scan_total(context, how.count, how.result.offsets, &how.result.entries));
  TRY(csr_allocate_entries(arena, type, &how.result));
  context->backend->kernels->filter_rows(context->stream, &how);
  *result = how.result;
  return SPARGO_SUCCESS;
}

static spargo_status weigh(struct arena *arena, const struct level *level, bool first,
                           struct candidates given, struct pieces *pieces) {
  spargo_type type = level->matrix->op.type, wide = type_widened(type);
  const struct csr *matrix = &pieces->rows.csr;
  struct candidates *weighed = &pieces->candidates;
  weighed->count = given.count;
  TRY(BACKEND_VALUES(arena, weighed->values, matrix->columns * given.count, wide));
  LAUNCH(arena->context, weigh_candidates, type, matrix->rows, *matrix, level->scales, given.values,
         *weighed, first ? NEGLIGIBLE : 0);
  if (given.count > 1 || !level->halo) return SPARGO_SUCCESS;
  TRY(ranks_agree(arena->context, SPARGO_SUCCESS));
  TRY(halo_begin(level->halo, weighed->values));
  return halo_end_into(level->halo, element_at(weighed->values, wide, matrix->rows));
}

/* One candidate stands for one in each component, and the components then stay apart, which keeps P
 * sparse. No diagonal can make up for dropped entries on several candidates, so none are dropped.
 */
static spargo_status aggregate(struct arena *arena, const struct level *level, bool hermitian,
                               int block_size, struct pieces *pieces) {
  const spargo_layout *layout = level->matrix->op.rows;
  spargo_type type = level->matrix->op.type;
  bool apart = pieces->candidates.count == 1;
  int shift = layout->directory ? 0 : (int)(layout->owned.host.first % block_size);
  int64_t rows = layout->local_size;
  struct nodes nodes = {rows ? DIVIDE_UP(rows + shift, block_size) : 0, block_size, shift};
  struct filter_rows_arguments how = {.matrix = pieces->rows.csr,
                                      .nodes = nodes,
                                      .ghosts = pieces->rows.ghosts.backend,
                                      .candidate = apart ? pieces->candidates.values : NULL,
                                      .threshold = STRONG,
                                      .skewed = !hermitian,
                                      .highest = INFINITY};
  SCRATCH(scratch, arena->context);
  TRY(filter(apart ? arena : &scratch, type, how, &pieces->smoother));
  pieces->aggregates =
      (struct aggregates){.rows = rows, .nodes = nodes, .parts = apart ? block_size : 1};
  TRY(find_aggregates(arena, type, &pieces->smoother, pieces->candidates, &pieces->aggregates));
  if (apart) return SPARGO_SUCCESS;
  arena_release(&scratch);
  how.threshold = 0;
  how.highest = level->highest;
  how.nodes.size = 1;
  return filter(arena, type, how, &pieces->smoother);
}

static spargo_status make_tentative(struct arena *arena, spargo_type type, struct pieces *pieces,
                                    struct candidates coarse) {
  spargo_context *context = arena->context;
  struct aggregates all = pieces->aggregates;
  struct csr *t = &pieces->tentative;
  *t = (struct csr){.rows = all.rows, .columns = all.count * all.parts * coarse.count};
  LAUNCH(context, factor_aggregates, type, all.count * all.parts, all, pieces->candidates, coarse);
  TRY(BACKEND_ARRAY(arena, t->offsets, t->rows + 1));
  LAUNCH(context, fill_tentative, type, t->rows, all, pieces->candidates, coarse, *t);
  TRY(scan_total(context, t->rows, t->offsets, &t->entries));
  TRY(csr_allocate_entries(arena, type, t));
  LAUNCH(context, fill_tentative, type, t->rows, all, pieces->candidates, coarse, *t);
  const void *spent[] = {all.labels, all.members, all.starts, pieces->candidates.values};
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

static spargo_status move_candidates(struct coarsening *state, spargo_type wide,
                                     const spargo_layout *from, const spargo_layout *to) {
  if (layouts_match(from, to)) return SPARGO_SUCCESS;
  struct candidates *candidates = &state->candidates;
  struct halo *halo RELEASED = NULL;
  void *moved;
  TRY(BACKEND_VALUES(&state->arena, moved, to->local_size * candidates->count, wide));
  TRY(halo_create_between(from, to, wide, candidates->count, &halo));
  TRY(ranks_agree(context_of(from), SPARGO_SUCCESS));
  TRY(halo_begin(halo, candidates->values));
  TRY(halo_end_into(halo, moved));
  candidates->values = moved;
  return SPARGO_SUCCESS;
}

static spargo_status smooth(struct arena *arena, struct level *level, const struct pieces *pieces,
                            const spargo_layout *spread, spargo_layout *gathered) {
  spargo_operator *op = &level->matrix->op;
  spargo_matrix *tentative RELEASED = NULL;
  struct strip strip = {.csr = pieces->tentative}, right;
  /* A leader's own aggregates come first among its rows; the others' are all ghosts. */
  if (gathered->local_size)
    strip.csr.columns = gathered->local_size;
  else
    strip.ghosts = spread->owned;
  TRY(matrix_create_plain(op->rows, gathered, op->type, &tentative));
  TRY(matrix_from_strip(tentative, arena, &strip));
  const struct index_map *ghosts = &pieces->rows.ghosts.host;
  TRY(matrix_fetch_rows(arena, tentative, ghosts->count, ghosts->globals, &right));
  strip.ghosts = right.ghosts;
  TRY(csr_product(arena, op->type, &pieces->smoother, &right.csr, &strip.csr));
  TRY(matrix_create_plain(op->rows, gathered, op->type, &level->prolongator));
  return matrix_from_strip(level->prolongator, arena, &strip);
}

spargo_status level_coarsen(const struct multigrid *multigrid, struct level *level,
                            struct coarsening *state) {
  spargo_context *context = context_of(multigrid);
  PHASE(context, "prolongator", 0);
  SCRATCH(scratch, context);
  spargo_type type = multigrid->type, wide = type_widened(type);
  spargo_layout *spread RELEASED = NULL, *gathered RELEASED = NULL;
  struct pieces pieces;
  TRY(matrix_own_rows(&scratch, level->matrix, &pieces.rows));
  TRY(weigh(&scratch, level, level == multigrid->levels, state->candidates, &pieces));
  arena_release(&state->arena);
  TRY(aggregate(&scratch, level, multigrid->hermitian, state->block_size, &pieces));

  struct candidates *coarse = &state->candidates;
  state->block_size = pieces.aggregates.parts * coarse->count;
  int64_t rows = pieces.aggregates.count * state->block_size;
  TRY(layout_create_from_count(context, rows, state->block_size, &spread));
  double kept = (double)spread->global_size / (double)level->matrix->summary.rows;
  if (kept == 0 || kept > STALLED) return SPARGO_SUCCESS;
  TRY(BACKEND_VALUES(&state->arena, coarse->values, rows * coarse->count, wide));
  TRY(make_tentative(&scratch, type, &pieces, *coarse));
  TRY(gather_layout(spread, &gathered));
  TRY(move_candidates(state, wide, spread, gathered));
  return smooth(&scratch, level, &pieces, spread, gathered);
}
