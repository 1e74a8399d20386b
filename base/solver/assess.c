/* What `auto` learns of a system before it tries anything. */
#include "base/solver/solver.h"

#include "base/amg/multigrid.h"
#include "base/composite/coupling.h"
#include "base/direct/direct.h"
#include "env/communication.h"

#include <math.h>
#include <string.h>

bool solver_has_high_contrast(const spargo_solver *solver) {
  return solver->couplings.contrast >= 10 * harmless_contrast(type_epsilon(solver->op.type));
}

double solver_rtol(const spargo_solver *solver) {
  if (solver->settings.rtol != AUTOMATIC) return solver->settings.rtol;
  return type_is_single(solver->op.type) ? 1e-5 : 1e-8;
}

static spargo_status find_identity_rows(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  const struct storage *storage = &solver->system->matrix->storage;
  int64_t rows = solver->op.rows->local_size;
  TRY(BACKEND_VALUES(arena_of(solver), solver->identity_rows, rows, solver->op.type));
  LAUNCH(context, extract_diagonal, .type = solver->op.type, .count = rows,
         .matrix = storage->local.csr, .remote = storage->remote.csr,
         .inverse = solver->identity_rows, .only_identity_rows = true,
         .findings = tallies_start(context));
  return SPARGO_SUCCESS;
}

/* A saddle point has no more constraints than other unknowns. Circuits and the like have zeros on
 * the diagonal too. */
static spargo_status survey_coupling(spargo_solver *solver) {
  SCRATCH(scratch, context_of(solver));
  struct situation *situation = &solver->ladder.situation;
  const struct hints *hints = solver->hints;
  const spargo_matrix *source = source_of(solver);
  bool has_complement = hints && hints->schur_complement;
  situation->has_fields = hints && hints->field_count > 1;
  situation->has_gradient = hints && hints->gradient;
  situation->is_saddle = has_complement;
  if (has_complement) TRY(check_complement_size(source, hints));
  if (!source->properties.one_signed && !has_complement) {
    struct constraints_found found;
    TRY(find_constraints(&scratch, source, hints, &found));
    bool is_like_a_flow =
        !solver->shape.is_small_world && (situation->hermitian || situation->elliptic);
    situation->is_saddle = found.odd_rows && 2 * found.odd_rows <= source->summary.rows &&
                           (is_like_a_flow || situation->has_fields);
  }
  if (situation->hermitian || (situation->dominant && !situation->has_fields))
    return SPARGO_SUCCESS;
  struct labelling cells;
  return find_cells(source, hints, &cells, &situation->has_cells);
}

/* For the choice of a preconditioner. */
static spargo_status survey_source(spargo_solver *solver) {
  struct situation *situation = &solver->ladder.situation;
  struct survey survey;
  int64_t remote_entries = source_of(solver)->storage.remote.csr.entries;
  TRY(ranks_reduce(context_of(solver), &remote_entries, 1, MPI_INT64_T, MPI_SUM));
  situation->cut = (double)remote_entries / fmax((double)situation->whole_entries, 1);
  if (!solver->shape.diameter) TRY(solver_estimate_shape(solver));
  TRY(matrix_survey(source_of(solver), &survey));
  situation->shape = solver->shape;
  situation->elliptic = survey.elliptic || has_near_null_space(solver->hints);
  situation->dominant = survey.dominant;
  situation->block_size = survey.block_size;
  situation->has_direct = direct_is_available(context_of(solver));
  return survey_coupling(solver);
}

/* Examines the matrices only where something is left to choose. */
spargo_status solver_assess(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  spargo_matrix *system = solver->system->matrix, *source = source_of(solver);
  const spargo_operator *given = solver->given_preconditioner;
  struct situation *situation = &solver->ladder.situation;
  struct method_settings restarting;
  TRY(settings_tree_read(&solver->asked, "", restart_settings, &restarting,
                         &(struct readings){.count = 0}));
  const struct format *format = system ? system->storage.local.format : NULL;
  int64_t sizes[] = {solver->op.rows->local_size, source ? source->summary.local_entries : 0,
                     format ? format->bytes : INT64_MAX};
  TRY(ranks_reduce(context, sizes, LENGTH_OF(sizes), MPI_INT64_T, MPI_MAX));
  memset(solver->ladder.rungs, 0, sizeof solver->ladder.rungs);
  *situation = (struct situation){
      .method = solver_named_kind(solver, METHOD_SLOT),
      .precond = given ? NULL : solver_named_kind(solver, PRECOND_SLOT),
      .restart = restarting.restart,
      .memory = solver->settings.memory,
      .has_operator = given,
      .precond_traits = !given ? 0 : PART_NOT_HERMITIAN | (given->varies ? PART_VARIES : 0),
      .has_source = source,
      .is_complex = type_is_complex(solver->op.type),
      .high_contrast = solver_has_high_contrast(solver),
      .contrast = solver->couplings.contrast,
      .digits = -log10(fmax(solver_rtol(solver), type_epsilon(solver->op.type))),
      .near_null_count = solver->hints ? solver->hints->near_null_count : 0,
      .backend = cost_model_of(context),
      .ranks = context->ranks,
      .value_bytes = type_size(solver->op.type),
      .rows = sizes[0],
      .entries = sizes[1],
      .product_bytes = sizes[2],
      .whole_rows = solver->op.rows->global_size,
      .whole_entries = source ? source->summary.entries : 0};
  arena_free(arena_of(solver), solver->identity_rows);
  solver->identity_rows = NULL;
  if (!source || !solver_chooses(solver)) return SPARGO_SUCCESS;
  TRY(matrix_inspect(source));
  if (system) TRY(matrix_inspect(system));
  situation->full_diagonal = !source->properties.zero_diagonals;
  situation->hermitian = system && system->properties.suits_cg && source->properties.suits_cg;
  situation->one_signed = system && system->properties.one_signed && source->properties.one_signed;
  if (situation->hermitian && system->properties.has_identity_columns &&
      !system->properties.zero_diagonals)
    TRY(find_identity_rows(solver));
  return ladder_chooses_precond(situation) ? survey_source(solver) : SPARGO_SUCCESS;
}
