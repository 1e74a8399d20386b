/* Builds a solver's method and preconditioner, and keeps them up to date with the matrix. */
#include "base/krylov/solver.h"

#include "base/amg/multigrid.h"
#include "base/precond/preconditioner.h"
#include "env/communication.h"
#include "env/profile.h"

static bool has_high_contrast(const spargo_solver *solver) {
  return solver->couplings.contrast >= 10 * harmless_contrast(type_epsilon(solver->op.type));
}

static spargo_matrix *source_of(const spargo_solver *solver) {
  return solver->given_matrix ? solver->given_matrix : solver->system->matrix;
}

static int64_t assemblies_of(const spargo_matrix *matrix) {
  return matrix ? matrix->assemblies : 0;
}

void solver_forget(spargo_solver *solver, bool keep_preconditioner) {
  ENTER(context_of(solver));
  object_destroy(&solver->krylov);
  if (keep_preconditioner) return;
  object_destroy(&solver->built);
  solver->sees_contrast = false;
  solver->precond = PRECOND_AUTO;
  solver->rung = 0;
  solver->exhausted = false;
}

/* Examines the matrices only where something is left to choose. */
static spargo_status assess(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  spargo_matrix *system = solver->system->matrix, *source = source_of(solver);
  const struct settings *asked = &solver->settings;
  const spargo_operator *given = solver->given_preconditioner;
  struct situation *situation = &solver->situation;
  int64_t sizes[] = {solver->op.rows->local_size, source ? source->summary.local_entries : 0};
  TRY(ranks_reduce(context, sizes, LENGTH_OF(sizes), MPI_INT64_T, MPI_MAX));
  *situation =
      (struct situation){.asked = asked,
                         .has_operator = given,
                         .operator_varies = given && given->calls->apply == solver_approximate,
                         .has_source = source,
                         .indefinite = solver->rung && situation->indefinite,
                         .high_contrast = has_high_contrast(solver),
                         .ranks = context->ranks,
                         .value_bytes = type_size(solver->op.type),
                         .rows = sizes[0],
                         .entries = sizes[1],
                         .whole_rows = solver->op.rows->global_size,
                         .whole_entries = source ? source->summary.entries : 0};
  if (!source || !solver_chooses(solver)) return SPARGO_SUCCESS;
  TRY(matrix_inspect(source));
  if (system) TRY(matrix_inspect(system));
  situation->full_diagonal = !source->properties.zero_diagonals;
  situation->hermitian = system && system->properties.hermitian_to_rounding &&
                         source->properties.hermitian_to_rounding;
  situation->positive_diagonal =
      system && system->properties.positive_diagonal && source->properties.positive_diagonal;
  struct survey survey = {.elliptic = solver->modes};
  if (!solver->modes && ladder_weighs_multigrid(situation)) TRY(matrix_survey(source, &survey));
  situation->elliptic = survey.elliptic;
  return SPARGO_SUCCESS;
}

/* A preconditioner that is there already lends its analysis to the new one. */
static spargo_status build_preconditioner(spargo_solver *solver, const struct settings *chosen) {
  spargo_context *context = context_of(solver);
  /* New values may have led to another kind. */
  if (solver->built && !solver->built->multigrid != (chosen->precond != PRECOND_AMG))
    object_destroy(&solver->built);
  struct preconditioner *earlier RELEASED = solver->built;
  int on_host = false;
  solver->built = NULL;
  solver->source_assemblies = assemblies_of(source_of(solver));
  if (chosen->precond != PRECOND_NONE && chosen->precond != PRECOND_OPERATOR) {
    char name[SPARGO_TEXT_SIZE];
    choice_to_text(PRECOND_CHOICES, chosen->precond, name);
    REQUIRE(source_of(solver),
            "precond=%s needs a matrix; give one with spargo_solver_set_preconditioner_matrix, or "
            "use precond=none",
            name);
    TRY(preconditioner_create(source_of(solver), chosen, solver->modes, earlier, &solver->built));
    on_host = solver->built->on_host && !context->backend->uses_host_memory;
  }
  TRY(ranks_reduce(context, &on_host, 1, MPI_INT, MPI_MAX));
  solver->setup_on_host = on_host;
  solver->precond = chosen->precond;
  const struct multigrid *multigrid = solver->built ? solver->built->multigrid : NULL;
  /* Its coarse levels hold every weakly held group of unknowns if the aggregates follow the
   * system's present couplings, and the near-null space is right. */
  solver->sees_contrast =
      multigrid && !earlier && multigrid->elliptic && multigrid->source == solver->system->matrix;
  solver->levels_type = multigrid ? multigrid->type : solver->op.type;
  solver->levels = multigrid ? multigrid->count : 0;
  solver->operator_complexity = multigrid ? multigrid_complexity(multigrid) : 0;
  return SPARGO_SUCCESS;
}

static spargo_status build(spargo_solver *solver) {
  PHASE(context_of(solver), "set-up", 0);
  struct settings chosen = ladder_settings(&solver->situation, solver->rung);
  spargo_operator *preconditioner = solver->given_preconditioner;
  void *diagonal = NULL;
  solver->method = chosen.method;
  if (chosen.precond_precision == PRECISION_AUTO && solver->needs_precision)
    chosen.precond_precision = PRECISION_MATRIX;
  if (solver->precond == PRECOND_AUTO) TRY(build_preconditioner(solver, &chosen));
  if (solver->built) TRY(preconditioner_as_diagonal(solver->built, solver->op.type, &diagonal));
  if (solver->built && !diagonal) {
    preconditioner = &solver->built->op;
    TRY(operator_prepare(preconditioner, solver->op.type));
  }
  TRY(ranks_agree(context_of(solver), SPARGO_SUCCESS));
  return krylov_create(solver->system, solver->method, &chosen, preconditioner, diagonal,
                       &solver->krylov);
}

spargo_status solver_climb(spargo_solver *solver, int rung) {
  double start = seconds_now();
  spargo_status status;
  for (;;) {
    if (rung != solver->rung) solver_forget(solver, false);
    solver->rung = rung;
    status = ranks_agree(context_of(solver), build(solver));
    rung = ladder_next(&solver->situation, rung + 1);
    if (status != SPARGO_BAD_INPUT || solver->settings.precond != PRECOND_AUTO || rung == NO_RUNG)
      break;
    solver_note_try(solver, "could not be set up");
  }
  if (status) solver_forget(solver, false);
  solver->setup_seconds += seconds_now() - start;
  return status;
}

bool solver_may_widen(const spargo_solver *solver) {
  return solver->levels && solver->settings.precond_precision == PRECISION_AUTO &&
         solver->levels_type != source_of(solver)->op.type && has_high_contrast(solver);
}

spargo_status solver_widen(spargo_solver *solver) {
  int rung = solver->rung;
  solver->needs_precision = true;
  solver_forget(solver, false);
  return solver_climb(solver, rung);
}

spargo_status solver_prepare(spargo_solver *solver) {
  TRY(operator_prepare(solver->system, solver->op.type));
  if (solver->given_preconditioner)
    TRY(operator_prepare(solver->given_preconditioner, solver->op.type));
  if (solver->built) TRY(operator_prepare(&solver->built->op, solver->built->op.type));
  int reuse = solver->settings.reuse;
  int64_t system = assemblies_of(solver->system->matrix), source = assemblies_of(source_of(solver));
  bool keep = source == solver->source_assemblies || reuse == REUSE_KEEP;
  if (solver->krylov && keep && system == solver->system_assemblies && !solver->exhausted)
    return SPARGO_SUCCESS;

  double start = seconds_now();
  solver_forget(solver, !solver->exhausted && (keep || reuse == REUSE_REFRESH));
  if (!keep) solver->precond = PRECOND_AUTO;
  if (system != solver->system_assemblies) solver->sees_contrast = false;
  solver->system_assemblies = system;
  TRY(ranks_agree(context_of(solver), solver_examine(solver)));
  solver->needs_precision &= has_high_contrast(solver);
  TRY(ranks_agree(context_of(solver), assess(solver)));
  solver->setup_seconds = seconds_now() - start;
  solver_start_notes(solver);
  int rung = solver->rung;
  if (solver->precond == PRECOND_AUTO || !rung) rung = ladder_next(&solver->situation, rung);
  return solver_climb(solver, rung == NO_RUNG ? ladder_next(&solver->situation, 0) : rung);
}

spargo_status spargo_solver_set_up(spargo_solver *solver) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  solver_forget(solver, false);
  return ranks_agree(context_of(solver), solver_prepare(solver));
}

const spargo_report *spargo_solver_level_report(const spargo_solver *solver, int level) {
  const struct multigrid *multigrid = solver && solver->built ? solver->built->multigrid : NULL;
  if (!multigrid || level < 0 || level >= multigrid->count) return NULL;
  return &multigrid->levels[level].matrix->report;
}
