/* A solver's life, settings and report. */
#include "base/krylov/solver.h"

#include "env/communication.h"

#define KEY(name, member, kind, ...)                                                               \
  { .key = (name), .type = (kind), .offset = offsetof(spargo_solver, member), __VA_ARGS__ }

static const struct field fields[] = {
    KEY("converged", result.converged, FIELD_FLAG, .help = "The true residual passed."),
    KEY("reason", result.reason, FIELD_CHOICE, .choices = STOP_CHOICES,
        .help = "Why the solve stopped."),
    KEY("iterations", result.iterations, FIELD_INTEGER, .help = "Iterations of the method."),
    KEY("relative_residual", result.accuracy.residual[PLAIN], FIELD_REAL,
        .help = "|b - A x| / |b|, recomputed from x."),
    KEY("scaled_residual", result.accuracy.residual[SCALED], FIELD_REAL,
        .help = "The same, with each row divided by its largest entry."),
    KEY("rounding_floor", result.accuracy.floor[PLAIN], FIELD_REAL,
        .help = "The relative residual that rounding x may leave: eps |(|A| |x|)| / |b|."),
    KEY("error_estimate", result.error_estimate, FIELD_REAL,
        .help = "Of x's relative error, from the preconditioner. NaN with scaled_test=no."),
    KEY("contrast", couplings.contrast, FIELD_REAL,
        .help = "The matrix's strongest coupling over its weakest. 1 for any other operator."),
    KEY("condition_estimate", result.condition, FIELD_REAL,
        .help = "From cg: a lower bound on the preconditioned condition number. Else 0."),
    KEY("setup_seconds", setup_seconds, FIELD_REAL, .help = "The last set-up's time on this rank."),
    KEY("solve_seconds", solve_seconds, FIELD_REAL, .help = "The last solve's, without set-up."),
    KEY("method", method, FIELD_CHOICE, .choices = METHOD_CHOICES, .help = "The method in use."),
    KEY("precond", precond, FIELD_CHOICE, .choices = REPORTED_PRECOND_CHOICES,
        .help = "The preconditioner in use."),
    KEY("setup_on_host", setup_on_host, FIELD_FLAG,
        .help = "Part of the set-up ran on the host, for a context on a GPU."),
    KEY("levels", levels, FIELD_INTEGER, .help = "Those of amg. Else 0."),
    KEY("operator_complexity", operator_complexity, FIELD_REAL,
        .help = "The entries of those levels, over the matrix's."),
    KEY("tried", tried, FIELD_TEXT, .help = "What auto tried, and why it moved on."),
    KEY("advice", advice, FIELD_TEXT, .help = "What to try if the solve did not converge."),
    {.key = NULL}};

static spargo_status prepare(void *solver) { return solver_prepare(solver); }

static const struct operator_calls solver_calls = {.prepare = prepare,
                                                   .apply = solver_apply,
                                                   .rest = solver_rest,
                                                   .apply_to_vector = solver_apply_to_vector};
static const struct operator_calls approximation_calls = {
    .prepare = prepare, .apply = solver_approximate, .rest = solver_rest};

static void finalize(void *object) {
  spargo_solver *solver = object;
  object_release(solver->krylov);
  object_release(solver->built);
  operator_keep(&solver->system, NULL);
  operator_keep(&solver->given_preconditioner, NULL);
  object_release(solver->given_matrix);
  object_release(solver->null_space);
  object_release(solver->modes);
  object_release(solver->constants);
  operator_finalize(&solver->op);
  operator_finalize(&solver->approximation);
}

static bool precond_settings_differ(const struct settings *a, const struct settings *b) {
  struct settings other = *b;
  other.reuse = a->reuse;
#define DIFFERS(member, ...) a->member != other.member ||
  return PRECOND_SETTINGS(DIFFERS) false;
#undef DIFFERS
}

static spargo_status configure(spargo_solver *solver, const char *text) {
  struct settings *settings = &solver->settings, changed = *settings;
  TRY(settings_parse(&changed, FOR_SOLVER, text));
  TRY(settings_compare(context_of(solver), &changed));
  if (precond_settings_differ(&changed, settings) ||
      (changed.method != settings->method &&
       (solver_chooses(solver) || settings->precond == PRECOND_SCHWARZ)))
    solver_forget(solver, false);
  if (method_settings_differ(&changed, settings)) solver_forget(solver, true);
  *settings = changed;
  return SPARGO_SUCCESS;
}

static spargo_status create(spargo_operator *system, const char *settings, spargo_solver **solver) {
  spargo_context *context = context_of(system->owner);
  REQUIRE(system->rows->global_size == system->columns->global_size,
          "a solver needs a square system, and this one is %" PRId64 " x %" PRId64,
          system->rows->global_size, system->columns->global_size);
  REQUIRE(layouts_match(system->rows, system->columns),
          "a solver needs the system's rows and columns in the same layout");
  TRY(object_create(context, sizeof **solver, finalize, solver));
  spargo_solver *created = *solver;
  TRY(operator_initialize(&created->op, &solver_calls, created, system->columns, system->rows,
                          system->type));
  TRY(operator_initialize(&created->approximation, &approximation_calls, created, system->columns,
                          system->rows, system->type));
  created->examined_assemblies = -1;
  created->couplings.contrast = 1;
  operator_keep(&created->system, system);
  created->settings = context->settings;
  created->report = (spargo_report){fields, created, 0};
  created->settings_report = (spargo_report){settings_fields, &created->settings, FOR_SOLVER};
  return configure(created, settings);
}

spargo_status spargo_solver_create(spargo_operator *op, const char *settings,
                                   spargo_solver **solver) {
  REQUIRE_GIVEN(op);
  DEFAULT_FLOATING_POINT;
  spargo_solver *created = NULL;
  spargo_status status = create(op, settings, &created);
  return object_deliver(context_of(op->owner), status, created, solver);
}

spargo_status spargo_solver_destroy(spargo_solver **solver) { return object_destroy(solver); }

spargo_status spargo_solver_configure(spargo_solver *solver, const char *settings) {
  REQUIRE_GIVEN(solver);
  DEFAULT_FLOATING_POINT;
  return ranks_agree(context_of(solver), configure(solver, settings));
}

static bool uses(const spargo_operator *op, const spargo_solver *solver) {
  if (!op || op->calls->rest != solver_rest) return false;
  const spargo_solver *inner = op->owner;
  return inner == solver || uses(inner->system, solver) ||
         uses(inner->given_preconditioner, solver);
}

static spargo_status check_preconditioner(const spargo_solver *solver, const spargo_operator *op) {
  if (!op) return SPARGO_SUCCESS;
  REQUIRE(layouts_match(op->rows, solver->op.rows) && layouts_match(op->columns, solver->op.rows),
          "a preconditioner must have the size and the layout of the system");
  REQUIRE(type_is_complex(op->type) == type_is_complex(solver->op.type),
          "a preconditioner of %s cannot serve a system of %s", type_name(op->type),
          type_name(solver->op.type));
  REQUIRE(!uses(op, solver), "a solver cannot be part of its own preconditioner");
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_set_preconditioner_matrix(spargo_solver *solver,
                                                      spargo_matrix *matrix) {
  REQUIRE_GIVEN(solver);
  TRY(ranks_agree(context_of(solver),
                  check_preconditioner(solver, spargo_matrix_operator(matrix))));
  solver_forget(solver, false);
  object_retain(matrix);
  object_release(solver->given_matrix);
  solver->given_matrix = matrix;
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_set_preconditioner(spargo_solver *solver,
                                               spargo_operator *preconditioner) {
  REQUIRE_GIVEN(solver);
  TRY(ranks_agree(context_of(solver), check_preconditioner(solver, preconditioner)));
  solver_forget(solver, false);
  if (preconditioner && preconditioner->calls == &solver_calls)
    preconditioner = &((spargo_solver *)preconditioner->owner)->approximation;
  operator_keep(&solver->given_preconditioner, preconditioner);
  return SPARGO_SUCCESS;
}

spargo_operator *spargo_solver_operator(spargo_solver *solver) {
  return solver ? &solver->op : NULL;
}

const spargo_report *spargo_solver_report(const spargo_solver *solver) {
  return solver ? &solver->report : NULL;
}

const spargo_report *spargo_solver_settings(const spargo_solver *solver) {
  return solver ? &solver->settings_report : NULL;
}
