/* Builds a solver's method and preconditioner, and keeps them up to date. */
#include "base/solver/pooling.h"

#include "env/communication.h"
#include "env/profile.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static int64_t assemblies_of(const spargo_matrix *matrix) {
  return matrix ? matrix->assemblies : 0;
}

void solver_outdate_operators(spargo_solver *solver) {
  object_destroy(&solver->twin);
  solver->approximation.version++;
  solver->preconditioner.version++;
}

static void drop_preconditioner(spargo_solver *solver) {
  object_destroy(&solver->krylov);
  object_destroy(&solver->root);
  solver_outdate_operators(solver);
}

void solver_forget(spargo_solver *solver) {
  ENTER(context_of(solver));
  if (solver->pooling && solver->pooling->inner) solver_forget(solver->pooling->inner);
  drop_preconditioner(solver);
  solver->is_set_up = solver->exhausted = false;
  solver_describe(solver);
}

static bool has_automatic_precision(const spargo_solver *solver) {
  return !strcmp(settings_tree_value(&solver->asked, "precond.precision"), "auto");
}

/* The inverse of a singular last level is huge. Unless one of our methods keeps a known null space
 * away from it, the level is only smoothed. To project in a preconditioner that is applied alone
 * would make that singular, and it may serve a regular system. */
static bool spares_last_level(const spargo_solver *solver) {
  bool is_alone = solver->is_applied_alone || solver->ladder.situation.method == &none_kind;
  bool is_exposed =
      solver->null_space || solver->constants
          ? is_alone
          : solver->settings.singular || (is_alone && solver->couplings.rows_sum_to_zero);
  return is_exposed && !strcmp(settings_tree_value(&solver->asked, "precond.coarse"), "auto");
}

static spargo_status choose(spargo_solver *solver, int rung, int traits) {
  char text[SPARGO_TEXT_SIZE];
  ladder_settings(&solver->ladder.situation, rung, traits, text);
  bool may_have_levels = solver->ladder.situation.precond || has_levels(ladder_precond(rung));
  if (solver->needs_precision && may_have_levels && has_automatic_precision(solver))
    snprintf(text + strlen(text), SPARGO_TEXT_SIZE - strlen(text), " precond.precision=matrix");
  if (may_have_levels && spares_last_level(solver))
    snprintf(text + strlen(text), SPARGO_TEXT_SIZE - strlen(text), " precond.coarse=none");
  solver->chosen = solver->asked;
  TRY(settings_tree_parse(&solver->chosen, text));
  solver->method = kind_find(SLOT_METHOD, settings_tree_value(&solver->chosen, "method"));
  return SPARGO_SUCCESS;
}

/* `reason` completes "Built, since ...". */
static spargo_status update_preconditioner(spargo_solver *solver, int rung, const char *reason) {
  TRY(choose(solver, rung, solver->ladder.situation.precond_traits));
  if (solver->given_preconditioner) return SPARGO_SUCCESS;
  PHASE(context_of(solver), "preconditioner", 0);
  spargo_matrix *source = source_of(solver);
  bool is_singular = solver->null_space || solver->constants ||
                     !strcmp(settings_tree_value(&solver->chosen, "precond.singular"), "yes");
  bool may_decline = ladder_chooses_precond(&solver->ladder.situation);
  solver->allowance = (struct allowance){.seconds = ladder_allowance(&solver->ladder, rung)};
  solver->scope =
      (struct scope){.settings = &solver->chosen,
                     .find_kind = kind_find,
                     .wants_hermitian = needs_hermitian(solver->ladder.situation.method),
                     .keeps_values = solver->settings.reuse == REUSE_KEEP,
                     .may_be_singular = is_singular,
                     .allowance = may_decline ? &solver->allowance : NULL,
                     .poll = solver_poll,
                     .solver = solver};
  int64_t analyses = solver->root ? solver->root->analyses : 0;
  bool changed = true;
  if (solver->root)
    TRY(part_update(solver->root, &changed));
  else
    TRY(part_create_root(
        &solver->scope, (struct slot){.field = &solver_settings[PRECOND_SLOT]},
        (struct system){.op = source ? &source->op : solver->system, .hints = solver->hints},
        &solver->root));
  if (!changed) return SPARGO_SUCCESS;
  object_destroy(&solver->krylov);
  solver_outdate_operators(solver);
  solver->setups++;
  snprintf(solver->setup_reason, SPARGO_TEXT_SIZE, "%s, since %s.",
           solver->root->analyses == analyses ? "Refreshed" : "Built", reason);
  return SPARGO_SUCCESS;
}

static spargo_status update_method(spargo_solver *solver) {
  spargo_context *context = context_of(solver);
  const struct method *method = method_of(solver->method);
  if (solver->root) {
    TRY(method_check_preconditioner(solver->method, "method", solver->root));
    TRY(operator_prepare(&solver->root->op, solver->op.type, false));
  }
  if (solver->krylov && solver->krylov->method == method &&
      !readings_changed(&solver->method_readings, &solver->chosen, ""))
    return SPARGO_SUCCESS;
  object_destroy(&solver->krylov);
  struct method_settings settings = {.restart = 0};
  struct part_summary *summary = &solver->method_summary;
  solver->method_readings.count = 0;
  *summary = (struct part_summary){.bytes = 0};
  if (!method) return SPARGO_SUCCESS;
  int64_t bytes = context_whole(context)->live_bytes;
  double start = seconds_now();
  TRY(settings_tree_read(&solver->chosen, "", method->settings, &settings,
                         &solver->method_readings));
  TRY(krylov_create(solver->system, method, &settings, preconditioner_of(solver), 1,
                    &solver->krylov));
  summary->bytes = context_whole(context)->live_bytes - bytes;
  summary->setup_seconds = seconds_now() - start;
  return SPARGO_SUCCESS;
}

static spargo_status build(spargo_solver *solver, const char *reason) {
  PHASE(context_of(solver), "set-up", 0);
  TRY(ranks_agree(context_of(solver), update_preconditioner(solver, solver->rung, reason)));
  if (solver->root) TRY(choose(solver, solver->rung, solver->root->traits));
  TRY(update_method(solver));
  return solver_describe_settings(solver);
}

/* Takes in what a set-up has shown. Returns how it ended, if another rung may do better; else null.
 */
static const char *learn_from_set_up(spargo_solver *solver, spargo_status status) {
  struct situation *situation = &solver->ladder.situation;
  struct experience *experience = &solver->ladder.rungs[solver->rung];
  const struct allowance *allowance = &solver->allowance;
  bool is_direct = !strcmp(settings_tree_value(&solver->chosen, "precond"), "direct");
  if (allowance->setup_seconds) experience->cost.setup = allowance->setup_seconds;
  if (allowance->apply_seconds) experience->cost.iteration = 2 * allowance->apply_seconds;
  if (situation->precond || !status) return NULL;
  if (allowance->is_exceeded) {
    experience->has_yielded = true;
    return "too dear to set up";
  }
  bool is_refusal = status == SPARGO_OUT_OF_MEMORY || status == SPARGO_UNSUPPORTED;
  if (status != SPARGO_BAD_INPUT && !(is_direct && is_refusal)) return NULL;
  experience->has_failed = true;
  if (!is_direct || status == SPARGO_UNSUPPORTED) return "could not be set up";
  situation->has_null_pivot |= status == SPARGO_BAD_INPUT;
  return status == SPARGO_BAD_INPUT ? "met a null pivot" : "does not fit in memory";
}

static bool multiplies_by(const struct part *root, const spargo_matrix *matrix) {
  for (const struct part *part = root; part; part = part_next(part))
    if (part->kind->multiplies && matrix_of(part) == matrix) return true;
  return false;
}

/* If no other rung can be set up, it goes back to the one that was. */
static spargo_status climb(spargo_solver *solver, int rung, const char *reason) {
  spargo_status status;
  int start = solver->is_set_up && rung != solver->rung ? solver->rung : NO_RUNG;
  for (;;) {
    /* What the last rung holds is of no use to this one, and the budget is for one of them. */
    if (rung != solver->rung) object_destroy(&solver->krylov);
    solver->rung = rung;
    solver->allowance = (struct allowance){.seconds = INFINITY};
    status = ranks_agree(context_of(solver), build(solver, reason));
    const char *outcome = learn_from_set_up(solver, status);
    if (!outcome) break;
    drop_preconditioner(solver);
    solver_note_try(solver, outcome);
    rung = ladder_cheapest(&solver->ladder, NO_RUNG);
    if (rung == NO_RUNG && solver->rung != start) rung = start;
    if (rung == NO_RUNG) break;
  }
  solver->is_set_up = true;
  solver->multiplies_by_given =
      solver->given_matrix && multiplies_by(solver->root, solver->given_matrix);
  if (status) solver_forget(solver);
  solver_describe(solver);
  return status;
}

/* What it makes is for the present values, and has shown no iterations yet. */
spargo_status solver_climb(spargo_solver *solver, int rung, const char *reason) {
  double start = seconds_now();
  int64_t setups = solver->setups;
  spargo_status status = climb(solver, rung, reason);
  if (solver->setups != setups) solver->history.has_new_values = false;
  solver->history.iterations_per_decade = 0;
  solver->setup_seconds += seconds_now() - start;
  return status;
}

bool solver_may_widen(const spargo_solver *solver) {
  return solver->root && solver->root->traits & PART_LOWER_PRECISION && !solver->needs_precision &&
         has_automatic_precision(solver) && solver_has_high_contrast(solver);
}

spargo_status solver_widen(spargo_solver *solver) {
  solver->needs_precision = true;
  object_destroy(&solver->krylov);
  return solver_climb(solver, solver->rung, "the contrast is too high for single precision");
}

static bool has_new_values(const spargo_solver *solver) {
  int64_t source = assemblies_of(source_of(solver));
  return assemblies_of(solver->system->matrix) != solver->system_assemblies ||
         source != solver->source_assemblies ||
         (solver->root && solver->settings.reuse != REUSE_KEEP &&
          source != solver->root->assemblies);
}

/* Why `auto` should go back to its first choice, and parts that have aged be rebuilt; or null. */
static spargo_status find_complaint(spargo_solver *solver, bool new_values,
                                    const char **complaint) {
  int reuse = solver->settings.reuse;
  *complaint = solver->history.complaint;
  if (!solver->is_set_up)
    *complaint = "there was none";
  else if (solver->has_new_settings)
    *complaint = "there are new settings";
  else if (new_values && reuse == REUSE_REBUILD)
    *complaint = "there are new values";
  else if (new_values && reuse == REUSE_AUTO && !*complaint)
    return history_judge_values(solver, complaint);
  return SPARGO_SUCCESS;
}

static spargo_status start_history(spargo_solver *solver) {
  int reuse = solver->settings.reuse;
  bool has_aged = solver->history.has_new_values && solver->root;
  if (has_aged &&
      (reuse == REUSE_REBUILD || (reuse == REUSE_AUTO && solver->root->traits & PART_AGES)))
    drop_preconditioner(solver);
  has_aged &= solver->root && (reuse == REUSE_KEEP || reuse == REUSE_REFRESH);
  solver->exhausted = false;
  TRY(history_start(solver));
  solver->history.has_new_values = has_aged;
  return SPARGO_SUCCESS;
}

/* The rung to go on from, where `earlier` is what was known of the last values. */
static int continuing_rung(spargo_solver *solver, const struct ladder *earlier) {
  struct ladder *ladder = &solver->ladder;
  int first = ladder_cheapest(ladder, NO_RUNG);
  bool chooses_precond = ladder_chooses_precond(&ladder->situation);
  if (!chooses_precond && first != solver->history.first_rung) {
    solver->history.first_rung = first;
    return first;
  }
  ladder->situation.indefinite = earlier->situation.indefinite;
  ladder->situation.has_null_pivot = earlier->situation.has_null_pivot;
  ladder->situation.multigrid_has_failed = earlier->situation.multigrid_has_failed;
  memcpy(ladder->rungs, earlier->rungs, sizeof ladder->rungs);
  ladder->rungs[solver->rung].has_failed = false;
  if (chooses_precond && solver->settings.reuse == REUSE_KEEP) return solver->rung;
  ladder_note_new_values(ladder, solver->rung);
  if (ladder_is_open(ladder, solver->rung)) return solver->rung;
  memset(ladder->rungs, 0, sizeof ladder->rungs);
  return ladder_cheapest(ladder, NO_RUNG);
}

static spargo_status set_up(spargo_solver *solver, bool keeps_notes) {
  spargo_context *context = context_of(solver);
  spargo_matrix *source = source_of(solver);
  struct situation *situation = &solver->ladder.situation;
  struct ladder earlier = solver->ladder;
  bool new_values = has_new_values(solver);
  const char *complaint;
  /* The method may have estimated the spectrum of the old values. */
  if (new_values) object_destroy(&solver->krylov);
  if (solver->given_matrix && !solver->given_preconditioner)
    TRY(ranks_agree(context, matrix_check_assembled(source)));
  TRY(ranks_agree(context, solver_examine(solver)));
  solver->needs_precision &= solver_has_high_contrast(solver);
  TRY(ranks_agree(context, solver_assess(solver)));
  TRY(find_complaint(solver, new_values, &complaint));
  solver->history.has_new_values |= assemblies_of(source) != solver->source_assemblies;
  solver->system_assemblies = assemblies_of(solver->system->matrix);
  solver->source_assemblies = assemblies_of(source);
  solver->has_new_settings = false;
  if (complaint) TRY(ranks_agree(context, start_history(solver)));

  const char *reason = complaint ? complaint : "there are new values";
  /* The traits of a preconditioner that was named decide which methods suit it. */
  if (situation->precond) {
    PHASE(context, "set-up", 0);
    TRY(ranks_agree(context, update_preconditioner(solver, 0, reason)));
    situation->precond_traits = solver->root->traits;
  }
  if (complaint) solver->history.first_rung = ladder_cheapest(&solver->ladder, NO_RUNG);
  if (keeps_notes)
    solver->settled_length = strlen(solver->tried);
  else
    solver_start_notes(solver);
  return climb(solver, complaint ? solver->history.first_rung : continuing_rung(solver, &earlier),
               reason);
}

/* The public operators take on the traits of what they apply. */
static void update_operators(spargo_solver *solver) {
  const spargo_operator *inner = preconditioner_of(solver);
  if (inner->version != solver->preconditioner_version) solver_outdate_operators(solver);
  solver->preconditioner_version = inner->version;
  solver->preconditioner.only_queues = inner->only_queues;
  solver->preconditioner.varies = inner->varies;
  solver->approximation.only_queues = !solver->krylov && inner->only_queues;
  solver->approximation.varies = solver->krylov || inner->varies;
}

static spargo_status bring_up_to_date(spargo_solver *solver, bool keeps_notes) {
  if (!solver->is_set_up || solver->has_new_settings || solver->history.complaint ||
      has_new_values(solver)) {
    double start = seconds_now();
    spargo_status status = ranks_agree(context_of(solver), set_up(solver, keeps_notes));
    if (status) solver_forget(solver);
    solver->setup_seconds = (keeps_notes ? solver->setup_seconds : 0) + seconds_now() - start;
    TRY(status);
    solver_outdate_operators(solver);
  } else if (solver->root) {
    TRY(operator_prepare(&solver->root->op, solver->op.type, false));
  }
  update_operators(solver);
  return SPARGO_SUCCESS;
}

spargo_status solver_start_over(spargo_solver *solver) { return bring_up_to_date(solver, true); }

spargo_status solver_check_inputs(const spargo_solver *solver) {
  TRY(solver_check_hints(solver));
  if (!solver->is_set_up || !solver->multiplies_by_given) return SPARGO_SUCCESS;
  return ranks_agree(context_of(solver), matrix_check_assembled(solver->given_matrix));
}

spargo_status solver_prepare(spargo_solver *solver) {
  if (solver->is_least_squares) return least_squares_prepare(solver);
  if (solver_pools(solver)) return pooled_set_up(solver, solver_prepare);
  TRY(solver_check_inputs(solver));
  TRY(operator_prepare(solver->system, solver->op.type, false));
  if (solver->given_preconditioner)
    TRY(operator_prepare(solver->given_preconditioner, solver->op.type, false));
  return bring_up_to_date(solver, false);
}

spargo_status solver_prepare_alone(spargo_solver *solver) {
  if (solver_pools(solver)) return pooled_set_up(solver, solver_prepare_alone);
  bool was_spared = spares_last_level(solver);
  solver->is_applied_alone = true;
  TRY(solver_prepare(solver));
  if (was_spared || !spares_last_level(solver) || !solver->root) return SPARGO_SUCCESS;
  TRY(solver_climb(solver, solver->rung, "the preconditioner is applied alone"));
  update_operators(solver);
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_set_up(spargo_solver *solver) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  if (solver_pools(solver))
    return ranks_agree(context_of(solver), pooled_set_up(solver, spargo_solver_set_up));
  if (solver->settings.reuse == REUSE_KEEP && solver->root &&
      solver->root->assemblies != assemblies_of(source_of(solver)))
    solver_forget(solver);
  return ranks_agree(context_of(solver), solver_prepare(solver));
}

spargo_status spargo_solver_rebuild(spargo_solver *solver) {
  REQUIRE_GIVEN(solver);
  solver_forget(solver);
  return spargo_solver_set_up(solver);
}
