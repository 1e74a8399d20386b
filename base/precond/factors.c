/* Incomplete factors, L and U in one matrix, and the two triangular solves that apply them. */
#include "base/precond/host.h"
#include "base/precond/preconditioner.h"

#include "env/profile.h"

/* ic tries these shifts of the diagonal in turn, after none. */
static const double FIRST_SHIFT = 1e-3, SHIFT_GROWTH = 4, LAST_SHIFT = 1e4;

struct analysis {
  struct object object;
  int64_t source_entries;
  int32_t *rows, *columns; /* the matrix's, for each of the factors'; null if they are the same */
  struct csr pattern;
  struct schedule lower, upper;
};

static spargo_status start_analysis(struct preconditioner *built, const struct problem *problem) {
  object_destroy(&built->analysis);
  TRY(object_create(context_of(built), sizeof *built->analysis, NULL, &built->analysis));
  built->analysis->source_entries = problem->local.entries;
  return SPARGO_SUCCESS;
}

/* The analysis gets its own copy of the pattern, which may be in host memory. */
static spargo_status finish_analysis(struct analysis *analysis, const struct csr *pattern) {
  struct arena *arena = arena_of(analysis);
  analysis->pattern = (struct csr){pattern->rows, pattern->rows, .entries = pattern->entries};
  TRY(UPLOAD(arena, analysis->pattern.offsets, pattern->offsets, pattern->rows + 1));
  TRY(UPLOAD(arena, analysis->pattern.indices, pattern->indices, pattern->entries));
  TRY(schedule_create(arena, &analysis->pattern, false, &analysis->lower));
  return schedule_create(arena, &analysis->pattern, true, &analysis->upper);
}

/* Between the two solves the vector stays in the first one's order, so that no access scatters. */
static spargo_status add_triangles(struct preconditioner *built, const struct problem *problem,
                                   const struct csr *factors) {
  const struct analysis *analysis = built->analysis;
  SCRATCH(scratch, context_of(built));
  void *inverse;
  TRY(invert_diagonal(&scratch, problem, factors, analysis->rows, &inverse));
  const int32_t *between = analysis->lower.positions;
  struct triangle_source sources[] = {
      {*factors, analysis->lower, .sources = analysis->rows, .targets = between},
      {*factors, analysis->upper, inverse, .sources = between, .targets = analysis->columns}};
  for (int i = 0; i < LENGTH_OF(sources); i++)
    TRY(triangle_create(arena_of(built), problem->type, &sources[i],
                        &built->stages[built->stage_count++].triangle));
  return SPARGO_SUCCESS;
}

static int64_t levels_of(const struct problem *problem) {
  return problem->kind == PRECOND_SGS ? 0 : problem->settings->precond_fill_levels;
}

static spargo_status analyse(struct preconditioner *built, const struct problem *problem) {
  SCRATCH(scratch, context_of(built));
  TRY(start_analysis(built, problem));
  struct analysis *analysis = built->analysis;
  struct csr pattern = problem->local, before;
  pattern.values = NULL;
  if (problem->kind == PRECOND_SGS || problem->settings->precond_ordering == ORDERING_MULTICOLOR) {
    struct schedule colours;
    before = pattern;
    TRY(schedule_from_colours(arena_of(analysis), &before, &colours));
    TRY(csr_renumber(&scratch, &before, colours.positions, &pattern));
    analysis->rows = analysis->columns = colours.order;
  }
  if (levels_of(problem)) {
    TRY(host_download(&scratch, problem->type, &pattern, &before));
    TRY(host_add_fill(&scratch, &before, levels_of(problem), &pattern));
    built->on_host = true;
  }
  return finish_analysis(analysis, &pattern);
}

static spargo_status eliminate(const struct analysis *analysis, const struct problem *problem,
                               double shift, const struct csr *factors, int64_t *sign_lost) {
  spargo_context *context = context_of(analysis);
  PHASE(context, "eliminate", 0);
  SCRATCH(scratch, context);
  int32_t *levels;
  TRY(ZEROED_ARRAY(&scratch, levels, factors->rows + 1));
  LAUNCH(context, start_factors, .type = problem->type, .count = factors->rows,
         .source = problem->local, .target = *factors, .order = analysis->rows, .shift = shift);
  LAUNCH(context, walk_rows, .type = problem->type, .count = factors->rows, .matrix = *factors,
         .schedule = analysis->lower,
         .elimination = problem->kind == PRECOND_SGS ? DIVIDE_BY_PIVOTS : ELIMINATE,
         .levels = levels, .sign_lost = tallies_start(context));
  return tallies_read(context, 1, sign_lost);
}

/* For a Hermitian matrix U is D L*, so ic is ilu with pivots that keep their signs. */
spargo_status build_factors(struct preconditioner *built, const struct problem *problem) {
  SCRATCH(scratch, context_of(built));
  if (!built->analysis || built->analysis->source_entries != problem->local.entries ||
      built->analysis->pattern.rows != built->rows)
    TRY(analyse(built, problem));
  struct csr factors = built->analysis->pattern;
  TRY(BACKEND_VALUES(&scratch, factors.values, factors.entries, problem->type));
  int64_t sign_lost;
  double shift = 0;
  do {
    TRY(eliminate(built->analysis, problem, shift, &factors, &sign_lost));
    shift = MAXIMUM(FIRST_SHIFT, SHIFT_GROWTH * shift);
  } while (problem->kind == PRECOND_IC && sign_lost && shift <= LAST_SHIFT);
  return add_triangles(built, problem, &factors);
}

/* Its pattern and its pivots follow the values, so new ones leave nothing to keep. */
spargo_status build_threshold_factors(struct preconditioner *built, const struct problem *problem) {
  const struct settings *settings = problem->settings;
  SCRATCH(scratch, context_of(built));
  struct csr matrix, host_factors;
  struct pivots pivots;
  built->on_host = true;
  TRY(host_download(&scratch, problem->type, &problem->local, &matrix));
  TRY(host_match(&scratch, &matrix, &pivots));
  TRY(host_order(&matrix, &pivots, context_of(built)));
  double most = settings->precond_fill_limit * (double)matrix.entries;
  if (settings->precond_memory != AUTOMATIC)
    most = MINIMUM(most, settings->precond_memory / (double)(type_size(problem->type) + 4));
  TRY(host_factor(&scratch, &matrix, settings->precond_drop, most, &pivots, &host_factors));
  TRY(start_analysis(built, problem));
  struct analysis *analysis = built->analysis;
  TRY(UPLOAD(arena_of(analysis), analysis->rows, pivots.rows, matrix.rows));
  TRY(UPLOAD(arena_of(analysis), analysis->columns, pivots.columns, matrix.rows));
  TRY(finish_analysis(analysis, &host_factors));
  struct csr factors = analysis->pattern;
  TRY(array_fetch(&scratch, factors.entries,
                  spargo_host_array(host_factors.values, SPARGO_COMPLEX128), 1, problem->type,
                  SPARGO_DEVICE, &factors.values));
  TRY(add_triangles(built, problem, &factors));
  arena_free(arena_of(analysis), analysis->pattern.indices);
  analysis->pattern.indices = NULL;
  return SPARGO_SUCCESS;
}
