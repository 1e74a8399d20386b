/* A solver's reports: of itself, of its parts, and of multigrid's levels. */
#include "base/solver/pooling.h"

#include "base/amg/multigrid.h"
#include "env/communication.h"

#include <stdio.h>
#include <string.h>

const struct field solver_fields[] = {
    SOLVER_KEY("converged", result.converged, FIELD_FLAG, .help = "The true residual passed."),
    SOLVER_KEY("reason", result.reason, FIELD_CHOICE, .choices = STOP_CHOICES,
               .help = "Why the solve stopped."),
    SOLVER_KEY("iterations", result.iterations, FIELD_INTEGER, .help = "Iterations of the method."),
    SOLVER_KEY("columns_together", result.together, FIELD_INTEGER,
               .help = "The most right-hand sides that were iterated on at once."),
    SOLVER_KEY("relative_residual", result.accuracy.residual[PLAIN], FIELD_REAL,
               .help = "|b - A x| / |b|, recomputed from x."),
    SOLVER_KEY("scaled_residual", result.accuracy.residual[SCALED], FIELD_REAL,
               .help = "The same, with each row divided by its largest entry."),
    SOLVER_KEY("rounding_floor", result.accuracy.floor[PLAIN], FIELD_REAL,
               .help = "The relative residual that rounding x may leave: eps |(|A| |x|)| / |b|."),
    SOLVER_KEY("error_estimate", result.error_estimate, FIELD_REAL,
               .help = "Of x's relative error, from the preconditioner. NaN with scaled_test=no."),
    SOLVER_KEY("contrast", couplings.contrast, FIELD_REAL,
               .help =
                   "The matrix's strongest coupling over its weakest. 1 for any other operator."),
    SOLVER_KEY("condition_estimate", result.condition, FIELD_REAL,
               .help = "From cg: a lower bound on the preconditioned condition number. Else 0."),
    SOLVER_KEY("setup_seconds", setup_seconds, FIELD_REAL,
               .help = "The last set-up's time on this rank."),
    SOLVER_KEY("solve_seconds", solve_seconds, FIELD_REAL,
               .help = "The last solve's, without set-up."),
    SOLVER_KEY("method", method_name, FIELD_TEXT, .help = "The method in use."),
    SOLVER_KEY("precond", precond_name, FIELD_TEXT,
               .help = "The preconditioner in use. The caller's own is `operator`."),
    SOLVER_KEY("chosen", chosen_text, FIELD_TEXT, .help = "The settings that name what is in use."),
    SOLVER_KEY("unused_settings", unused_settings, FIELD_TEXT,
               .help = "The keys that were given, and that nothing in use has read."),
    SOLVER_KEY("setups", setups, FIELD_INTEGER,
               .help = "How often the preconditioner has been built or refreshed."),
    SOLVER_KEY("setup_reason", setup_reason, FIELD_TEXT,
               .help = "Why it last was, and which of the two."),
    SOLVER_KEY("setup_on_host", setup_on_host, FIELD_FLAG,
               .help = "Part of the set-up ran on the host, for a context on a GPU."),
    SOLVER_KEY("levels", levels, FIELD_INTEGER, .help = "Those of amg. Else 0."),
    SOLVER_KEY("operator_complexity", operator_complexity, FIELD_REAL,
               .help = "The entries of those levels, over the matrix's."),
    SOLVER_KEY("tried", tried, FIELD_TEXT, .help = "What auto tried, and why it moved on."),
    SOLVER_KEY("advice", advice, FIELD_TEXT, .help = "What to try if the solve did not converge."),
    {.key = NULL}};

/* The outermost one that spans all ranks, or null. */
static const struct multigrid *multigrid_of(const spargo_solver *solver) {
  for (const struct part *part = solver->root; part; part = part_next(part))
    if (part->kind == &amg_kind && context_of(part) == context_of(solver)) return part->state;
  return NULL;
}

void append_word(char text[SPARGO_TEXT_SIZE], const char *key, const char *value) {
  size_t used = strlen(text);
  int length = snprintf(text + used, SPARGO_TEXT_SIZE - used, "%s%s%s%s", used ? " " : "", key,
                        value ? "=" : "", value ? value : "");
  if (used + (size_t)length >= SPARGO_TEXT_SIZE) text[used] = '\0';
}

/* `chosen` starts with the keys of `asked`, in their order. Subdomains may read different keys. */
spargo_status solver_describe_settings(spargo_solver *solver) {
  bool by_solver[MOST_SETTINGS] = {false}, by_parts[MOST_SETTINGS] = {false};
  readings_mark(&solver->readings, &solver->asked, "", by_solver);
  readings_mark(&solver->method_readings, &solver->chosen, "", by_parts);
  part_mark_settings(solver->root, by_parts);
  TRY(ranks_reduce(context_of(solver), by_parts, MOST_SETTINGS, MPI_C_BOOL, MPI_LOR));
  *solver->unused_settings = '\0';
  snprintf(solver->chosen_text, SPARGO_TEXT_SIZE, "method=%s", solver->method->name);
  for (int i = 0; i < solver->chosen.count; i++) {
    const struct setting *entry = &solver->chosen.entries[i];
    bool is_chosen = by_parts[i] || !strcmp(entry->key, "precond.singular");
    if (is_chosen && !setting_is_default(entry))
      append_word(solver->chosen_text, entry->key, entry->value);
    if (i >= solver->asked.count || by_solver[i] || !strcmp(entry->key, "method")) continue;
    const struct setting *asked = &solver->asked.entries[i];
    if (strcmp(asked->value, by_parts[i] ? entry->value : "") != 0 && !setting_is_default(asked))
      append_word(solver->unused_settings, entry->key, NULL);
  }
  return SPARGO_SUCCESS;
}

void solver_describe(spargo_solver *solver) {
  const struct part *root = solver->root;
  const struct multigrid *multigrid = multigrid_of(solver);
  const char *precond = root ? root->kind->name : "operator";
  snprintf(solver->precond_name, WORD_SIZE, "%s", solver->is_set_up ? precond : "auto");
  solver->levels = multigrid ? multigrid->count : 0;
  solver->operator_complexity = multigrid ? multigrid_complexity(multigrid) : 0;
  solver->setup_on_host =
      root && root->traits & PART_ON_HOST && !context_of(solver)->backend->uses_host_memory;
  snprintf(solver->method_name, WORD_SIZE, "%s", solver->method ? solver->method->name : "auto");
  if (!solver->is_set_up) return;
  part_summarize("method", solver->method, &solver->method_readings,
                 &(struct system){.op = solver->system}, &solver->method_summary);
}

const spargo_report *spargo_solver_report(const spargo_solver *solver) {
  return solver ? &solver->report : NULL;
}

const spargo_report *spargo_solver_settings(const spargo_solver *solver) {
  return solver ? &solver->settings_view.report : NULL;
}

const spargo_report *spargo_solver_part_report(const spargo_solver *solver, int index) {
  if (!solver || !solver->is_set_up || index < 0) return NULL;
  if (solver->pooling)
    return index < solver->pooling->part_count ? &solver->pooling->parts[index].report : NULL;
  if (index == 0) return &solver->method_summary.report;
  const struct part *part = solver->root;
  while (part && --index) part = part_next(part);
  return part ? &part->summary.report : NULL;
}

static const struct level *level_of(const spargo_solver *solver, int level) {
  const struct multigrid *multigrid = solver ? multigrid_of(solver) : NULL;
  return multigrid && level >= 0 && level < multigrid->count ? &multigrid->levels[level] : NULL;
}

const spargo_report *spargo_solver_level_report(const spargo_solver *solver, int level) {
  if (solver && solver->pooling)
    return level >= 0 && level < solver->levels ? &solver->pooling->levels[level].report : NULL;
  const struct level *found = level_of(solver, level);
  return found ? &found->matrix->report : NULL;
}

spargo_status solver_find_level(const spargo_solver *solver, int number, spargo_level_matrix which,
                                const spargo_matrix **matrix) {
  const struct level *level = level_of(solver, number);
  REQUIRE(level, "the solver has no multigrid level %d; it has %" PRId64, number, solver->levels);
  REQUIRE((unsigned)which <= SPARGO_RESTRICTOR, "`which` cannot be %d", which);
  const spargo_matrix *all[] = {level->matrix, level->prolongator, level->restrictor};
  *matrix = all[which];
  REQUIRE(*matrix, "level %d is the last, and has no prolongator or restrictor", number);
  return SPARGO_SUCCESS;
}

static spargo_status copy_level(const spargo_solver *solver, int number, spargo_level_matrix which,
                                spargo_matrix **copy) {
  const spargo_matrix *source;
  if (solver->pooling) return pooled_copy_level(solver, number, which, copy);
  TRY(solver_find_level(solver, number, which, &source));
  return derive_copy(source, source->op.rows, source->op.columns, source->op.type, copy);
}

spargo_status spargo_solver_copy_level(const spargo_solver *solver, int level,
                                       spargo_level_matrix which, spargo_matrix **copy) {
  REQUIRE_GIVEN(solver);
  ENTER(context_of(solver));
  spargo_matrix *created = NULL;
  spargo_status status = copy_level(solver, level, which, &created);
  return object_deliver(context_of(solver), status, created, copy);
}
