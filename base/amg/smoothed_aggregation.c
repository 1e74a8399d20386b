/* Coarsening by aggregation. The tentative prolongator T holds the near-null space on each
 * aggregate.
 *   aggregation:          P = T, and R = P^H
 *   smoothed_aggregation: P = J(A) T, where J(A) = I - omega A and A keeps only its strong
 *                         couplings (Vanek, Mandel and Brezina, 1996). Galerkin's restrictor is
 *                         R = P^H. Petrov-Galerkin's is R = (J(A^H) T)^H
 *                         (Sala and Tuminaro, 2008). */
#include "base/amg/multigrid.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>

enum { DENSE_ROW = 16, SHORT_ROW = 64 }; /* times the mean length, and beyond that */
static const double NOTICEABLE_SKEW = 0.1;
static const double MANY_WRONG_SIGNS = 0.15, WIDE_STRENGTH = 0.08;

/* The default is above the quarter that the corners of a stretched bilinear element reach. */
#define USUAL_STRENGTH 0.3
#define AS_TEXT(number) #number
#define TEXT_OF(number) AS_TEXT(number)

enum { RESTRICTION_AUTO, RESTRICTION_GALERKIN, RESTRICTION_PETROV_GALERKIN };

struct aggregation {
  double strength;
  int64_t energy_sweeps;
  int restriction, wide;
  bool smooths;
};

#define STRENGTH_SETTING                                                                           \
  SETTING(struct aggregation, strength, "precond.strength", REAL, TEXT_OF(USUAL_STRENGTH),         \
          .most = 1,                                                                               \
          .help = "For amg: a coupling is strong from this share of its row's strongest.")

static const struct field plain_settings[] = {STRENGTH_SETTING, {.key = NULL}};

static const struct field smoothed_settings[] = {
    STRENGTH_SETTING,
    SETTING(struct aggregation, energy_sweeps, "precond.energy_sweeps", INTEGER, "auto",
            .choices = "auto", .most = 12,
            .help = "For amg: the sweeps that lower the energy of Galerkin's prolongators."),
    SETTING(struct aggregation, restriction, "precond.restriction", CHOICE, "auto",
            .choices = "auto|galerkin|petrov_galerkin",
            .help = "For amg. auto is petrov_galerkin on levels that are far from Hermitian."),
    SETTING(struct aggregation, wide, "precond.wide", CHOICE, "auto", .choices = "auto|yes|no",
            .help = "Whether amg smooths its prolongators with some weak couplings too."),
    {.key = NULL}};

/* The coarsening of one level, while its coarse unknowns are each on the rank that made it. */
struct work {
  double strength;
  bool smooths, is_petrov_galerkin;
  int64_t energy_sweeps;
  struct level *level;
  struct near_null_space near_null_space; /* in the scaled unknowns */
  bool is_scalar, is_wide, has_fields;
  const int32_t *fields;
  struct coarse_unknowns coarse;
};

/* J(M) for a matrix M over the level's rows, in a strip's columns. */
struct jacobi_step {
  struct strip rows; /* of M */
  struct csr step;
};

/* One near-null vector stands for one in each component, and the components then stay apart, which
 * keeps P sparse. */
static bool keeps_components_apart(const struct work *work) {
  return work->near_null_space.count == 1;
}

static spargo_status filter(struct arena *arena, spargo_type type, struct filter_rows_arguments how,
                            struct csr *result) {
  spargo_context *context = arena->context;
  PHASE(context, "strength", 0);
  how.type = type;
  how.count = how.matrix.rows;
  how.lanes = lanes_for(context, how.count, csr_mean_length(&how.matrix) / 2);
  how.longest = DENSE_ROW * how.matrix.entries / MAXIMUM(how.count, 1) + SHORT_ROW;
  how.result = (struct csr){.rows = how.count, .columns = how.matrix.columns};
  SCRATCH(scratch, context);
  TRY(BACKEND_ARRAY(&scratch, how.least, how.count));
  TRY(BACKEND_ARRAY(arena, how.result.offsets, how.count + 1));
  LAUNCH_WITH(context, filter_rows, &how);
  TRY(scan_total(context, how.count, how.result.offsets, &how.result.entries));
  TRY(csr_allocate_entries(arena, type, &how.result));
  LAUNCH_WITH(context, filter_rows, &how);
  *result = how.result;
  return SPARGO_SUCCESS;
}

/* Unless it is wide, the step's pattern is the strength graph. */
static spargo_status keep_strong(struct arena *arena, const struct work *work, bool is_wide,
                                 struct jacobi_step *jacobi) {
  SCRATCH(scratch, arena->context);
  const spargo_operator *op = &work->level->matrix->op;
  const struct index_map *ghosts = &jacobi->rows.ghosts.host;
  struct filter_rows_arguments how = {.matrix = jacobi->rows.csr,
                                      .nodes = work->coarse.aggregates.nodes,
                                      .ghosts = jacobi->rows.ghosts.backend,
                                      .fields = work->fields,
                                      .threshold = work->strength,
                                      .lower_threshold = is_wide ? WIDE_STRENGTH : 0,
                                      .highest = INFINITY};
  if (work->has_fields)
    TRY(extend_to_ghosts(&scratch, op->rows, ghosts, LABEL_TYPE, 1, &how.fields));
  if (keeps_components_apart(work)) {
    how.near_null_vector = work->near_null_space.values;
    TRY(extend_to_ghosts(&scratch, op->rows, ghosts, type_widened(op->type), 1,
                         &how.near_null_vector));
  }
  return filter(arena, op->type, how, &jacobi->step);
}

/* No diagonal can make up for dropped entries on several near-null vectors, so none are dropped. */
static spargo_status make_step(struct arena *arena, const struct work *work,
                               struct jacobi_step *jacobi) {
  if (keeps_components_apart(work)) return keep_strong(arena, work, work->is_wide, jacobi);
  struct filter_rows_arguments how = {
      .matrix = jacobi->rows.csr, .nodes.size = 1, .keeps_all = true};
  TRY(spectral_bound_of_matrix(work->level->matrix, &how.highest));
  return filter(arena, work->level->matrix->op.type, how, &jacobi->step);
}

static spargo_status aggregate(struct arena *arena, struct work *work,
                               const struct jacobi_step *strong) {
  struct strip graph = {strong->step, strong->rows.ghosts};
  return find_aggregates(arena, work->level, &graph, work->near_null_space, &work->coarse);
}

/* Leaves `forward` with no step, unless the strength graph serves as that. */
static spargo_status aggregate_level(struct arena *arena, struct work *work,
                                     const spargo_matrix *adjoint, struct jacobi_step *forward) {
  if (!adjoint && !work->is_wide && keeps_components_apart(work)) {
    TRY(keep_strong(arena, work, false, forward));
    return aggregate(arena, work, forward);
  }
  SCRATCH(scratch, arena->context);
  const spargo_matrix *a = work->level->matrix;
  spargo_matrix *hermitian_part RELEASED = NULL;
  struct jacobi_step graph = {.rows = forward->rows};
  if (adjoint) {
    TRY(matrix_create_plain(a->op.rows, a->op.columns, a->op.type, &hermitian_part));
    TRY(derive_sum(spargo_real(0.5), a, spargo_real(0.5), adjoint, hermitian_part));
    TRY(matrix_own_rows(&scratch, hermitian_part, &graph.rows));
  }
  TRY(keep_strong(&scratch, work, false, &graph));
  return aggregate(arena, work, &graph);
}

/* An aggregate's owner adds up its Gram matrix, and returns the factor to its other members. */
static spargo_status factor_aggregates(const struct work *work, struct near_null_space coarse) {
  spargo_context *context = context_of(work->level->matrix);
  spargo_type type = work->level->matrix->op.type, wide = type_widened(type);
  const struct aggregates *all = &work->coarse.aggregates;
  const spargo_layout *spread = work->coarse.spread;
  const struct index_map *ghosts = &work->coarse.ghosts.host;
  void *foreign = element_at(coarse.values, wide, spread->local_size * coarse.count);
  struct halo *halo RELEASED = NULL;
  LAUNCH(context, sum_grams, type, all->count * all->parts,
         lanes_for(context, 1, coarse.count * coarse.count), *all, work->near_null_space, coarse);
  if (context->ranks > 1) {
    TRY(halo_create_listed(spread, wide, coarse.count, ghosts->count, ghosts->globals, &halo));
    TRY(ranks_agree(context, SPARGO_SUCCESS));
    TRY(halo_begin_reverse(halo, foreign));
    TRY(halo_end_into(halo, coarse.values));
  }
  LAUNCH(context, factor_grams, type, all->owned * all->parts, coarse);
  if (!halo) return SPARGO_SUCCESS;
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  return halo_exchange(halo, coarse.values, foreign);
}

/* Also makes the handover the next level's. */
static spargo_status make_tentative(struct arena *arena, const struct work *work,
                                    struct handover *handover, struct csr *t) {
  spargo_context *context = arena->context;
  spargo_type type = work->level->matrix->op.type;
  struct aggregates all = work->coarse.aggregates;
  struct near_null_space fine = work->near_null_space, coarse = {.count = fine.count};
  *t = (struct csr){.rows = all.rows, .columns = all.count * all.parts * coarse.count};
  TRY(BACKEND_VALUES(&handover->arena, coarse.values, t->columns * coarse.count,
                     type_widened(type)));
  handover->near_null_space = coarse;
  TRY(factor_aggregates(work, coarse));
  TRY(BACKEND_ARRAY(arena, t->offsets, t->rows + 1));
  LAUNCH(context, fill_tentative, type, t->rows, all, fine, coarse, *t);
  TRY(scan_total(context, t->rows, t->offsets, &t->entries));
  TRY(csr_allocate_entries(arena, type, t));
  LAUNCH(context, fill_tentative, type, t->rows, all, fine, coarse, *t);
  if (handover->has_fields) {
    int32_t *fields;
    TRY(BACKEND_ARRAY(&handover->arena, fields, all.owned));
    LAUNCH(context, label_aggregates, .count = all.owned, .aggregates = all, .fine = work->fields,
           .coarse = fields);
    handover->fields = fields;
  }
  const void *spent[] = {all.labels, all.members, all.starts, fine.values};
  for (int i = 0; i < LENGTH_OF(spent); i++) arena_free(arena, spent[i]);
  return SPARGO_SUCCESS;
}

static spargo_status smooth(const struct level *level, const struct jacobi_step *jacobi,
                            const spargo_matrix *tentative, spargo_matrix **smoothed) {
  SCRATCH(scratch, context_of(tentative));
  const spargo_operator *op = &tentative->op;
  const struct index_map *ghosts = &jacobi->rows.ghosts.host;
  struct strip right;
  TRY(matrix_fetch_rows(&scratch, tentative, ghosts->count, ghosts->globals, &right));
  struct strip strip = {.ghosts = right.ghosts};
  TRY(csr_product_in_blocks(&scratch, op->type, &jacobi->step, &right.csr,
                            shape_of_a_times_p(level), &strip.csr));
  TRY(matrix_create_plain(op->rows, op->columns, op->type, smoothed));
  return matrix_from_strip(*smoothed, &scratch, &strip);
}

/* Gives the level its prolongator, and `left` what the restrictor is the adjoint of, if not that.
 */
static spargo_status create_transfers(const struct multigrid *multigrid, struct work *work,
                                      const spargo_matrix *adjoint, struct handover *handover,
                                      spargo_matrix **left) {
  struct level *level = work->level;
  SCRATCH(scratch, context_of(level->matrix));
  struct jacobi_step forward = {.step.offsets = NULL}, backward;
  TRY(matrix_own_rows(&scratch, level->matrix, &forward.rows));
  TRY(level_weigh(&scratch, multigrid, level, &forward.rows.csr, handover->near_null_space,
                  &work->near_null_space));
  arena_free(&handover->arena, handover->near_null_space.values);
  bool apart = keeps_components_apart(work), smooths = work->smooths;
  work->coarse.aggregates.parts = apart ? handover->block_size : 1;
  int count = work->near_null_space.count;
  level->transfer_blocks = (struct block_shape){apart ? 1 : handover->block_size, count};
  spargo_status status = aggregate_level(&scratch, work, adjoint, &forward);
  spargo_layout *spread RELEASED = work->coarse.spread;
  struct strip t = {.ghosts = work->coarse.ghosts};
  TRY(status);
  if (!spread) return SPARGO_SUCCESS;
  if (smooths && !forward.step.offsets) TRY(make_step(&scratch, work, &forward));
  if (adjoint) {
    TRY(matrix_own_rows(&scratch, adjoint, &backward.rows));
    TRY(make_step(&scratch, work, &backward));
  }
  TRY(make_tentative(&scratch, work, handover, &t.csr));
  TRY(level_hand_over(&scratch, level, spread, &t, handover));
  if (!smooths) return SPARGO_SUCCESS;
  spargo_matrix *tentative RELEASED = level->prolongator;
  level->prolongator = NULL;
  TRY(smooth(level, &forward, tentative, &level->prolongator));
  return adjoint ? smooth(level, &backward, tentative, left) : SPARGO_SUCCESS;
}

static struct nodes nodes_of(const spargo_layout *layout, int block_size) {
  int shift = layout->directory ? 0 : (int)(layout->owned.host.first % block_size);
  int64_t rows = layout->local_size;
  return (struct nodes){rows ? DIVIDE_UP(rows + shift, block_size) : 0, block_size, shift};
}

/* With several near-null vectors nothing keeps smoothed levels stable under strong convection.
 * Without nodes, only weak couplings too make aggregates that are large enough for them. */
static struct work plan_work(const struct aggregation *asked, struct level *level,
                             const struct handover *handover) {
  bool has_one_vector = handover->near_null_space.count == 1;
  struct work work = {
      .smooths = asked->smooths && (has_one_vector || level->skew < STRONG_SKEW),
      .strength =
          has_one_vector || handover->block_size > 1 ? asked->strength : asked->strength / 10,
      .level = level,
      .is_scalar = handover->block_size == 1 && !handover->has_fields,
      .has_fields = handover->has_fields,
      .fields = handover->fields,
      .coarse.aggregates = {.rows = level_rows(level),
                            .nodes = nodes_of(level->matrix->op.rows, handover->block_size)}};
  work.is_petrov_galerkin = asked->restriction == RESTRICTION_AUTO
                                ? has_one_vector && level->skew > NOTICEABLE_SKEW
                                : asked->restriction == RESTRICTION_PETROV_GALERKIN && work.smooths;
  bool looks_flat = !work.is_petrov_galerkin && level->wrong_signs > MANY_WRONG_SIGNS;
  work.is_wide =
      work.is_scalar && (asked->wide == WANTED_AUTO ? looks_flat : asked->wide == WANTED_YES);
  work.energy_sweeps = asked->energy_sweeps == AUTOMATIC ? 1 : asked->energy_sweeps;
  return work;
}

static spargo_status coarsen(const struct multigrid *multigrid, struct level *level,
                             struct handover *handover) {
  spargo_matrix *adjoint RELEASED = NULL, *left RELEASED = NULL;
  struct work work = plan_work(multigrid->coarsening->state, level, handover);
  {
    PHASE(context_of(level->matrix), "prolongator", 0);
    if (work.is_petrov_galerkin)
      TRY(derive_transposed(level->matrix, SPARGO_CONJUGATE_TRANSPOSE, &adjoint));
    TRY(create_transfers(multigrid, &work, adjoint, handover, &left));
    object_destroy(&adjoint);
    if (!level->prolongator) return SPARGO_SUCCESS;
    level->may_cancel_diagonals = left && work.is_scalar && handover->block_size == 1;
    if (!left && work.smooths)
      TRY(level_lower_energy(level, handover->near_null_space, work.energy_sweeps));
  }
  return level_restrict_by(level, left ? left : level->prolongator);
}

static spargo_status analyse_plain(struct part *part) {
  struct aggregation *aggregation = part->state;
  aggregation->restriction = RESTRICTION_GALERKIN;
  aggregation->wide = WANTED_NO;
  return SPARGO_SUCCESS;
}

static spargo_status analyse_smoothed(struct part *part) {
  struct aggregation *aggregation = part->state;
  aggregation->smooths = true;
  part->sees_contrast = aggregation->strength >= USUAL_STRENGTH;
  return SPARGO_SUCCESS;
}

static const struct coarsening coarsening = {.coarsen = coarsen};

#define COMMON .state_size = sizeof(struct aggregation), .has_adjoint = true, .variant = &coarsening

const struct part_kind smoothed_aggregation_kind = {.name = "smoothed_aggregation",
                                                    .settings = smoothed_settings,
                                                    .analyse = analyse_smoothed,
                                                    COMMON};
const struct part_kind aggregation_kind = {
    .name = "aggregation", .settings = plain_settings, .analyse = analyse_plain, COMMON};
