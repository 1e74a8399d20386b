/* The kind `amg`. It builds the levels one after another, each the Galerkin product R A P of the
 * one before, and gives them new values. */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <string.h>

enum { SMOOTHER_SLOT, COARSE_SLOT, COARSENING_SLOT };

static const struct field settings[] = {
    [SMOOTHER_SLOT] = SLOT("precond.smoother", SLOT_PART, "auto",
                           "The smoother of amg. auto is chebyshev, or fsai for long rows or for "
                           "convection with no upwinding."),
    [COARSE_SLOT] = SLOT("precond.coarse", SLOT_PART, "auto",
                         "The solver on amg's last level. auto is dense, if the level is small."),
    [COARSENING_SLOT] = SLOT("precond.coarsening", SLOT_COARSENING, "smoothed_aggregation",
                             "What makes the prolongators and restrictors of amg."),
    SETTING(struct multigrid, cycle, "precond.cycle", CHOICE, "auto", .choices = "auto|v|w|k",
            .help = "The cycle of amg. k varies, so it needs a flexible method. auto is v, with "
                    "one small level visited twice under cpr."),
    SETTING(struct multigrid, sweeps, "precond.sweeps", INTEGER, "auto", .choices = "auto",
            .least = 1, .most = 12,
            .help = "The smoother's steps before a coarse correction, and again after it. auto: 2, "
                    "or 1 of fsai, except on coarse levels with strong convection."),
    SETTING(struct multigrid, coarse_size, "precond.coarse_size", INTEGER, "100", .least = 1,
            .most = 1e15, .help = "amg stops coarsening at a level with at most so many rows."),
    SETTING(struct multigrid, precision, "precond.precision", CHOICE, "auto",
            .choices = "auto|half|single|matrix",
            .help =
                "The precision of amg's levels. half rounds only what the cycle multiplies by. "
                "auto is single, or half where that is faster, unless the contrast is too high."),
    SETTING(struct multigrid, quadratic, "precond.quadratic", CHOICE, "auto",
            .choices = "auto|yes|no",
            .help = "Whether amg first coarsens quadratic elements to linear ones."),
    {.key = NULL}};

static void release(struct part *part) {
  struct multigrid *multigrid = part->state;
  for (const struct level *level = multigrid->levels; level < multigrid->levels + MOST_LEVELS;
       level++) {
    const void *objects[] = {level->matrix, level->halo, level->prolongator, level->restrictor,
                             level->a_times_p};
    for (int i = 0; i < LENGTH_OF(objects); i++) object_release(objects[i]);
  }
  arena_release(&multigrid->vectors);
}

/* A matrix with room for values, on the source's pattern. */
static spargo_status create_on_pattern(const spargo_matrix *source, spargo_type type,
                                       spargo_matrix **twin) {
  SCRATCH(scratch, context_of(source));
  struct halo *halo RELEASED = NULL;
  struct storage storage = {.local.csr = source->storage.local.csr,
                            .remote.csr = source->storage.remote.csr};
  TRY(halo_create_like(source->storage.halo, source->op.columns, type, &halo));
  storage.halo = halo;
  TRY(BACKEND_VALUES(&scratch, storage.local.csr.values, storage.local.csr.entries, type));
  TRY(BACKEND_VALUES(&scratch, storage.remote.csr.values, storage.remote.csr.entries, type));
  TRY(matrix_create_plain(source->op.rows, source->op.columns, type, twin));
  (*twin)->assemblies = 1;
  return matrix_adopt(*twin, &scratch, storage, FORMAT_CSR);
}

/* A V-cycle loses a little on each level. A second visit to the first level that costs little wins
 * back what those below it lose, for far fewer launches than a W-cycle's. */
static bool is_visited_twice(const struct multigrid *multigrid, const struct level *level) {
  if (level == multigrid->levels || !level->prolongator) return false;
  if (multigrid->cycle != CYCLE_AUTO) return multigrid->cycle != CYCLE_V;
  int64_t few = multigrid->levels->matrix->summary.entries / 10;
  return multigrid->part->system.magnifies_errors && level->matrix->summary.entries <= few &&
         level[-1].matrix->summary.entries > few;
}

static spargo_status allocate_vectors(struct multigrid *multigrid, struct level *level) {
  struct arena *arena = &multigrid->vectors;
  void **vectors[] = {&level->b,        &level->first.x,  &level->first.spare,
                      &level->second_b, &level->second.x, &level->second.spare};
  bool twice = is_visited_twice(multigrid, level);
  for (int i = 0; i < LENGTH_OF(vectors) / (twice ? 1 : 2); i++)
    TRY(part_allocate_columns(multigrid->part, arena, level_rows(level), multigrid->type,
                              vectors[i]));
  if (!twice || multigrid->cycle != CYCLE_K) return SPARGO_SUCCESS;
  return level->dots ? SPARGO_SUCCESS
                     : array_zeroed(arena, BLOCK_COLUMNS, COLUMN_PITCH, &level->dots);
}

static spargo_status widen(struct part *part) {
  struct multigrid *multigrid = part->state;
  for (struct level *level = multigrid->levels; level < multigrid->levels + multigrid->count;
       level++) {
    spargo_matrix *matrices[] = {level->matrix, level->prolongator, level->restrictor};
    TRY(allocate_vectors(multigrid, level));
    for (int k = 0; k < LENGTH_OF(matrices); k++) TRY(matrix_widen(matrices[k], part->columns));
  }
  return SPARGO_SUCCESS;
}

static struct system system_of(const struct multigrid *multigrid, struct level *level) {
  bool is_first = level == multigrid->levels;
  return (struct system){.op = &level->matrix->op,
                         .row_names = is_first ? multigrid->part->system.row_names : NULL,
                         .level = (int)(level - multigrid->levels),
                         .unit_diagonal = true,
                         .skew = &level->skew};
}

/* A sweep of FSAI takes the place of two of Jacobi's. That saves half of the products with the
 * level, for two with short factors, so it pays where the level's rows take many bytes. It is also
 * the steadier where convection is strong and not upwinded. */
static spargo_status create_smoother(struct multigrid *multigrid, struct level *level) {
  const double long_row = 20, many_bytes = 25; /* the second in values, a row */
  const spargo_matrix *a = level->matrix;
  double rows = (double)a->summary.rows, bytes = (double)a->storage.local.format->bytes;
  bool takes_fsai = level == multigrid->levels && multigrid->hermitian &&
                    (double)a->summary.entries >= long_row * rows;
  if (takes_fsai) TRY(ranks_reduce(context_of(a), &bytes, 1, MPI_DOUBLE, MPI_SUM));
  takes_fsai &= bytes >= many_bytes * (double)type_size(multigrid->type) * rows;
  bool is_convective = !multigrid->dominant && level->skew > STRONG_SKEW;
  struct slot slot = {.field = &settings[SMOOTHER_SLOT],
                      .automatic = takes_fsai || is_convective ? "fsai" : "chebyshev",
                      .sweeps = (int)multigrid->sweeps};
  /* Such coarse levels may be indefinite, and with one sweep the cycle may then diverge. */
  if (is_convective && level != multigrid->levels && slot.sweeps == AUTOMATIC) slot.sweeps = 2;
  return part_create_child(multigrid->part, slot, system_of(multigrid, level), &level->smoother);
}

static spargo_status create_coarse_solver(struct multigrid *multigrid, struct level *last) {
  int64_t rows = last->matrix->summary.rows;
  bool is_small = rows <= multigrid->coarse_size && rows <= MOST_DENSE_ROWS;
  struct slot slot = {.field = &settings[COARSE_SLOT], .automatic = is_small ? "dense" : "none"};
  return part_create_child(multigrid->part, slot, system_of(multigrid, last),
                           &multigrid->coarse_solver);
}

static spargo_status coarsen(const struct multigrid *multigrid, struct level *level,
                             struct handover *handover) {
  const struct coarsening *coarsening = multigrid->coarsening->kind->variant;
  if (level == multigrid->levels && multigrid->quadratic != WANTED_NO)
    TRY(level_coarsen_quadratic(multigrid, level, handover));
  return level->prolongator ? SPARGO_SUCCESS : coarsening->coarsen(multigrid, level, handover);
}

static spargo_status add_levels(struct multigrid *multigrid, bool is_rescaled,
                                struct handover *handover) {
  struct blocks unscaled = blocks_of(matrix_of(multigrid->part));
  for (struct level *level = multigrid->levels;; level++) {
    TRY(level_scale(multigrid, level, &unscaled));
    if (level == multigrid->levels && is_rescaled)
      TRY(level_find_near_null_vector(level, handover));
    /* A level's format waits until the sparse products' scratch memory is free again, unless the
     * coarsening multiplies by the level. */
    bool format_waits = handover->near_null_space.count == 1;
    if (!format_waits) TRY(level_prepare(multigrid, level));
    if (++multigrid->count < MOST_LEVELS && level->matrix->summary.rows > multigrid->coarse_size)
      TRY(coarsen(multigrid, level, handover));
    if (level->prolongator) TRY(level_create_next(multigrid, level));
    if (format_waits) TRY(level_prepare(multigrid, level));
    if (!level->prolongator) return create_coarse_solver(multigrid, level);
    TRY(create_smoother(multigrid, level));
    unscaled = blocks_of(level[1].matrix);
  }
}

/* What the caller says of the unknowns, or else what the matrix shows. */
static spargo_status describe_unknowns(struct multigrid *multigrid, struct handover *handover,
                                       bool *is_rescaled) {
  const spargo_matrix *source = matrix_of(multigrid->part);
  const struct hints *hints = multigrid->part->system.hints;
  bool is_told = has_near_null_space(hints);
  struct survey survey = {.block_size = hints ? hints->block_size : 0};
  if (!survey.block_size) TRY(matrix_survey(source, &survey));
  multigrid->elliptic = (survey.elliptic && !survey.is_rescaled) || is_told;
  multigrid->dominant = survey.dominant;
  *is_rescaled = survey.is_rescaled && !is_told;
  handover->block_size = survey.block_size;
  handover->near_null_space.count = 1;
  if (is_told)
    handover->near_null_space =
        (struct near_null_space){.count = hints->near_null_count, .values = hints->near_null_space};
  /* Such a matrix has no near-null vector but the constants, whatever its unknowns are. Components
   * that react strongly must share aggregates, since no sweep smooths their sum. */
  if (survey.dominant && !is_told) {
    handover->block_size = 1;
    return SPARGO_SUCCESS;
  }
  if (survey.block_size > 1) return SPARGO_SUCCESS;
  if (!hints) return matrix_find_fields(source, handover);
  /* Several near-null vectors tell the components apart themselves. */
  handover->has_fields = hints->field_count > 1 && handover->near_null_space.count == 1;
  handover->fields = handover->has_fields ? hints->fields : NULL;
  return SPARGO_SUCCESS;
}

static spargo_status finish(struct part *part) {
  struct multigrid *multigrid = part->state;
  struct level *last = &multigrid->levels[multigrid->count - 1];
  const struct part *coarse = multigrid->coarse_solver;
  /* The coarse levels hold every weakly held group of unknowns if the aggregates follow the present
   * couplings, and the near-null space is right on both sides, which a scaling of the rows alone
   * would spoil. A rough coarse solver would not resolve them, and a solid's levels do not hold
   * the turning of such a group well enough. */
  part->sees_contrast =
      multigrid->elliptic && multigrid->is_scalar &&
      (multigrid->hermitian || part->system.is_symmetric) && !multigrid->has_faded &&
      multigrid->coarsening->sees_contrast &&
      (coarse->sees_contrast || (!coarse->is_named && multigrid->coarse_size <= MOST_DENSE_ROWS));
  if (!coarse->is_empty) part_destroy_child(&last->smoother);
  return coarse->is_empty && !last->smoother ? create_smoother(multigrid, last) : SPARGO_SUCCESS;
}

static spargo_status build_levels(struct multigrid *multigrid, spargo_type type) {
  struct handover handover = {.arena.context = context_of(multigrid->part)};
  bool is_rescaled = false;
  multigrid->type = type;
  multigrid->vectors.context = handover.arena.context;
  TRY(create_on_pattern(matrix_of(multigrid->part), type, &multigrid->levels->matrix));
  spargo_status status = describe_unknowns(multigrid, &handover, &is_rescaled);
  multigrid->is_scalar =
      handover.block_size == 1 && !handover.has_fields && handover.near_null_space.count == 1;
  if (!status) status = add_levels(multigrid, is_rescaled, &handover);
  arena_release(&handover.arena);
  TRY(status);
  for (int i = 0; i < multigrid->count; i++) {
    struct level *level = &multigrid->levels[i];
    /* Two real neighbours would have gathered so small a level on one of them. */
    spargo_matrix *matrices[] = {level->matrix, level->prolongator, level->restrictor};
    for (int k = 0; i && level_rows(level) < FEWEST_ROWS && k < LENGTH_OF(matrices); k++)
      if (matrices[k]) object_destroy(&matrices[k]->neighbour);
  }
  return widen(multigrid->part);
}

static void discard_levels(struct multigrid *multigrid) {
  part_destroy_child(&multigrid->coarse_solver);
  for (int i = 0; i < multigrid->count; i++) part_destroy_child(&multigrid->levels[i].smoother);
  release(multigrid->part);
  memset(multigrid->levels, 0, sizeof multigrid->levels);
  multigrid->count = 0;
}

/* Each mode that single precision blurs costs several iterations. A singular matrix has up to six
 * that cost none, and the count is rough. */
static spargo_status find_if_blurred(struct multigrid *multigrid, bool *is_blurred) {
  struct part *part = multigrid->part;
  double modes;
  *is_blurred = false;
  if (multigrid->precision != PRECISION_AUTO || multigrid->type == part->op.type ||
      multigrid->count < 2)
    return SPARGO_SUCCESS;
  TRY(finish(part));
  TRY(multigrid_count_blurred_modes(multigrid, &modes));
  part_forget_times(part);
  *is_blurred = modes > (part_may_be_singular(part) ? 20 : 1);
  return SPARGO_SUCCESS;
}

static spargo_status analyse(struct part *part) {
  struct multigrid *multigrid = part->state;
  spargo_type type = part->op.type;
  spargo_type single = type_is_complex(type) ? SPARGO_COMPLEX64 : SPARGO_REAL32;
  bool is_blurred;
  multigrid->part = part;
  TRY(part_create_child(part,
                        (struct slot){.field = &settings[COARSENING_SLOT], .shapes_parent = true},
                        part->system, &multigrid->coarsening));
  TRY(part_has_hermitian_system(part, &multigrid->hermitian));
  TRY(build_levels(multigrid, multigrid->precision == PRECISION_MATRIX ? type : single));
  TRY(find_if_blurred(multigrid, &is_blurred));
  if (is_blurred) {
    discard_levels(multigrid);
    TRY(build_levels(multigrid, type));
  }
  if (multigrid->type != type) part->own_traits |= PART_LOWER_PRECISION;
  if (multigrid->cycle == CYCLE_K) part->own_traits |= PART_VARIES | PART_NO_ADJOINT;
  if (context_of(part)->ranks > 1) part->own_traits |= PART_ON_HOST;
  return SPARGO_SUCCESS;
}

static void track_couplings(const struct multigrid *multigrid, int64_t *changes) {
  struct blocks first = blocks_of(multigrid->levels->matrix);
  LAUNCH(context_of(multigrid->part), track_couplings, .type = multigrid->type,
         .count = first.local.rows, .local = first.local, .remote = first.remote,
         .marks = multigrid->marks, .changes = changes);
}

/* The transfers cannot serve a row that they left out, such as a contact that has opened. And they
 * take up each change of scale, which their Galerkin product squares. */
static spargo_status find_if_outgrown(struct multigrid *multigrid, bool *outgrown) {
  const double widest_range = 1e12;
  spargo_context *context = context_of(multigrid->part);
  const spargo_matrix *p = multigrid->levels->prolongator;
  int64_t changes[2];
  double largest;
  track_couplings(multigrid, tallies_start(context));
  TRY(tallies_read(context, LENGTH_OF(changes), changes));
  TRY(ranks_reduce(context, changes, LENGTH_OF(changes), MPI_INT64_T, MPI_MAX));
  multigrid->has_faded = changes[1];
  TRY(largest_entry(context, p->op.type, p->summary.local_entries, p->storage.local.csr.values,
                    &largest));
  *outgrown = changes[0] || !(largest < widest_range && largest > 1 / widest_range);
  return SPARGO_SUCCESS;
}

/* New values keep the transfers. */
static spargo_status fill(struct part *part) {
  struct multigrid *multigrid = part->state;
  if (part->is_new) return SPARGO_SUCCESS;
  struct blocks unscaled = blocks_of(matrix_of(part));
  if (!multigrid->marks) {
    TRY(BACKEND_ARRAY(&part->kept, multigrid->marks, rows_of(part)));
    track_couplings(multigrid, NULL);
  }
  TRY(level_scale(multigrid, multigrid->levels, &unscaled));
  if (multigrid->levels->prolongator) TRY(find_if_outgrown(multigrid, &part->is_outgrown));
  if (part->is_outgrown) return SPARGO_SUCCESS;
  TRY(level_prepare(multigrid, multigrid->levels));
  for (struct level *level = multigrid->levels; level->prolongator; level++)
    TRY(level_refresh_next(multigrid, level));
  return SPARGO_SUCCESS;
}

static spargo_status prepare(struct part *part, bool adjoint) {
  const struct multigrid *multigrid = part->state;
  for (const struct level *level = multigrid->levels; level->prolongator; level++) {
    TRY(matrix_prepare(level->prolongator, adjoint));
    TRY(matrix_prepare(level->restrictor, adjoint));
  }
  return SPARGO_SUCCESS;
}

const struct part_kind amg_kind = {.name = "amg",
                                   .settings = settings,
                                   .state_size = sizeof(struct multigrid),
                                   .traits = PART_AGES,
                                   .has_adjoint = true,
                                   .smooths_undamped = true,
                                   .analyse = analyse,
                                   .fill = fill,
                                   .finish = finish,
                                   .prepare = prepare,
                                   .widen = widen,
                                   .takes_columns = true,
                                   .apply = multigrid_apply,
                                   .release = release};

double multigrid_complexity(const struct multigrid *multigrid) {
  int64_t entries = 0;
  for (int i = 0; i < multigrid->count; i++)
    entries += multigrid->levels[i].matrix->summary.entries;
  return (double)entries / (double)MAXIMUM(matrix_of(multigrid->part)->summary.entries, 1);
}
