/* A solver's life, its settings and its operators. */
#include "base/solver/pooling.h"

#include "env/communication.h"

#include <float.h>
#include <string.h>

/* No part reads such a setting, and a change of it needs no new set-up. */
#define OWN(member, kind, ...)                                                                     \
  SETTING(struct solver_settings, member, #member, kind, __VA_ARGS__, .whole_solver = true)

const struct field solver_settings[] = {
    [METHOD_SLOT] = {.key = "method",
                     .type = FIELD_CHOICE,
                     .slot = SLOT_METHOD,
                     .initial = "auto",
                     .whole_solver = true,
                     .help = "The Krylov method. auto chooses from the matrix, and moves on if "
                             "progress stalls. none applies the preconditioner once."},
    [PRECOND_SLOT] = {.key = "precond",
                      .type = FIELD_CHOICE,
                      .slot = SLOT_PART,
                      .initial = "auto",
                      .whole_solver = true,
                      .help = "The preconditioner. auto starts cheaply, and moves on when progress "
                              "stalls."},
    OWN(rtol, REAL, "auto", .choices = "auto", .most = 1,
        .help =
            "The residual to reach, over |b|. auto: 1e-8, 1e-5 in single precision, or rounding."),
    OWN(atol, REAL, "0", .most = DBL_MAX,
        .help = "A residual this small is converged, whatever |b| is."),
    OWN(max_iterations, INTEGER, "10000", .most = 1e15,
        .help = "The most iterations for one right-hand side."),
    OWN(columns_together, INTEGER, "8", .least = 1, .most = BLOCK_COLUMNS,
        .help = "The most right-hand sides that cg, fcg and bicgstab iterate on at once."),
    OWN(inconsistent, CHOICE, "report", .choices = "report|project",
        .help = "With a null space: stop if no x can match b, or drop that part of b."),
    OWN(guess, CHOICE, "zero", .choices = "zero|given",
        .help = "Start from zero, or from the x that is passed in."),
    OWN(scaled_test, FLAG, "yes",
        .help = "Also test the row-scaled residual and the error. no leaves the plain residual."),
    OWN(on_failure, CHOICE, "best", .choices = "best|last",
        .help =
            "The x that a failed solve leaves: the best seen, the start included, or the last."),
    OWN(reuse, CHOICE, "auto", .choices = "auto|keep|refresh|rebuild",
        .help = "What new values do to the preconditioner. auto refreshes it, and rebuilds it when "
                "that would pay."),
    OWN(name, TEXT, DEFAULT_SOLVER_NAME,
        .help = "A key written as NAME:KEY reaches only the solvers of that name."),
    MEMORY_SETTING(struct solver_settings, memory),
    SETTING(struct solver_settings, singular, "precond.singular", FLAG, "no",
            .help =
                "The matrix may be singular: direct replaces a pivot that "
                "vanishes, and amg only smooths its last level unless the null space is known."),
    {.key = NULL}};

const struct part_kind *solver_named_kind(const spargo_solver *solver, int slot) {
  const struct setting *entry = settings_tree_find(&solver->asked, solver_settings[slot].key);
  return entry ? kind_find(solver_settings[slot].slot, entry->value) : NULL;
}

static spargo_status prepare_adjoint(spargo_solver *solver) {
  if (solver_pools(solver)) return pooled_set_up(solver, prepare_adjoint);
  TRY(solver_prepare(solver));
  return operator_prepare(preconditioner_of(solver), solver->op.type, true);
}

static spargo_status prepare_operators(void *solver, bool adjoint) {
  if (((spargo_solver *)solver)->is_least_squares)
    return FAIL(SPARGO_UNSUPPORTED,
                "a least-squares solver only solves, for vectors of its own type");
  return adjoint ? prepare_adjoint(solver) : solver_prepare(solver);
}

static spargo_status prepare_preconditioner(void *solver, bool adjoint) {
  if (((spargo_solver *)solver)->is_least_squares) return prepare_operators(solver, adjoint);
  TRY(solver_prepare_alone(solver));
  return adjoint ? prepare_adjoint(solver) : SPARGO_SUCCESS;
}

static spargo_status prepare(void *solver, bool adjoint) {
  if (adjoint && solver_named_kind(solver, METHOD_SLOT) != &none_kind)
    return FAIL(SPARGO_UNSUPPORTED, "a solver's operator has no adjoint, unless its method is "
                                    "none; call spargo_solver_solve_transposed");
  return prepare_operators(solver, adjoint);
}

static spargo_status widen_preconditioner(void *solver, int columns) {
  return solver_pools(solver) ? SPARGO_SUCCESS : operator_widen(preconditioner_of(solver), columns);
}

static const struct operator_calls solver_calls = {.prepare = prepare,
                                                   .apply = solver_apply,
                                                   .release_buffers = solver_release_buffers,
                                                   .apply_to_vector = solver_apply_to_vector};
static const struct operator_calls approximation_calls = {
    .prepare = prepare, .apply = solver_approximate, .release_buffers = solver_release_buffers};
static const struct operator_calls preconditioner_calls = {.prepare = prepare_preconditioner,
                                                           .widen = widen_preconditioner,
                                                           .apply = solver_precondition,
                                                           .release_buffers =
                                                               solver_release_buffers};

static void finalize(void *object) {
  spargo_solver *solver = object;
  object_release(solver->twin);
  object_release(solver->pooling);
  object_release(solver->krylov);
  object_release(solver->root);
  operator_keep(&solver->system, NULL);
  operator_keep(&solver->given_preconditioner, NULL);
  object_release(solver->given_matrix);
  object_release(solver->null_space);
  object_release(solver->hints);
  object_release(solver->constants);
  operator_finalize(&solver->op);
  operator_finalize(&solver->approximation);
  operator_finalize(&solver->preconditioner);
}

static bool concerns_set_up(const char *key) {
  for (const struct field *field = solver_settings; field->key; field++)
    if (!strcmp(field->key, key)) return field->slot || !field->whole_solver;
  return true;
}

/* Settings are only ever added or changed. */
static bool changes_set_up(const struct settings_tree *old, const struct settings_tree *changed) {
  for (const struct setting *entry = changed->entries; entry < changed->entries + changed->count;
       entry++)
    if (concerns_set_up(entry->key) &&
        strcmp(entry->value, settings_tree_value(old, entry->key)) != 0)
      return true;
  return false;
}

spargo_status solver_take_settings(spargo_solver *solver, const struct settings_tree *settings) {
  solver->has_new_settings |= changes_set_up(&solver->asked, settings);
  solver->asked = *settings;
  settings_view_update(&solver->settings_view, &solver->asked);
  solver->readings.count = 0;
  return settings_tree_read(&solver->asked, "", solver_settings, &solver->settings,
                            &solver->readings);
}

static spargo_status configure(spargo_solver *solver, bool is_new, const char *text) {
  spargo_context *context = context_of(solver);
  struct settings_tree changed = solver->asked;
  TRY(settings_parse_solver(&changed, &context->solver_settings, is_new, text));
  TRY(settings_tree_compare(context, &changed));
  return solver_take_settings(solver, &changed);
}

static spargo_status create(spargo_operator *system, const char *settings, spargo_solver **solver) {
  spargo_context *context = context_of(system->owner);
  TRY(object_create(context, sizeof **solver, finalize, solver));
  spargo_solver *created = *solver;
  TRY(operator_initialize(&created->op, &solver_calls, created, system->columns, system->rows,
                          system->type));
  TRY(operator_initialize(&created->approximation, &approximation_calls, created, system->columns,
                          system->rows, system->type));
  TRY(operator_initialize(&created->preconditioner, &preconditioner_calls, created, system->columns,
                          system->rows, system->type));
  created->preconditioner.most_columns = ANY_COLUMNS;
  created->examined_assemblies = -1;
  created->couplings.contrast = 1;
  operator_keep(&created->system, system);
  created->report = (spargo_report){.fields = solver_fields, .values = created};
  solver_describe(created);
  return configure(created, true, settings);
}

static spargo_status create_square(spargo_operator *system, const char *settings,
                                   spargo_solver **solver) {
  REQUIRE(system->rows->global_size == system->columns->global_size,
          "a solver needs a square system, and this one is %" PRId64 " x %" PRId64
          "; for least squares, call spargo_solver_create_least_squares, or in Python "
          "spargo.least_squares",
          system->rows->global_size, system->columns->global_size);
  REQUIRE(layouts_match(system->rows, system->columns),
          "a solver needs the system's rows and columns in the same layout");
  return create(system, settings, solver);
}

static spargo_status create_least_squares(spargo_operator *system, double damping,
                                          const char *settings, spargo_solver **solver) {
  double ends[] = {damping, -damping};
  REQUIRE(damping >= 0 && damping <= DBL_MAX, "the damping must be finite, and not negative");
  TRY(ranks_reduce(context_of(system->owner), ends, LENGTH_OF(ends), MPI_DOUBLE, MPI_MAX));
  REQUIRE(ends[0] == -ends[1], "the ranks give different dampings");
  TRY(create(system, settings, solver));
  (*solver)->is_least_squares = true;
  (*solver)->damping = damping;
  (*solver)->report.fields = least_squares_fields;
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_create_least_squares(spargo_operator *op, double damping,
                                                 const char *settings, spargo_solver **solver) {
  REQUIRE_GIVEN(op);
  DEFAULT_FLOATING_POINT;
  spargo_solver *created = NULL;
  spargo_status status = create_least_squares(op, damping, settings, &created);
  return object_deliver(context_of(op->owner), status, created, solver);
}

spargo_status spargo_solver_create(spargo_operator *op, const char *settings,
                                   spargo_solver **solver) {
  REQUIRE_GIVEN(op);
  DEFAULT_FLOATING_POINT;
  spargo_solver *created = NULL;
  spargo_status status = create_square(op, settings, &created);
  return object_deliver(context_of(op->owner), status, created, solver);
}

spargo_status spargo_solver_destroy(spargo_solver **solver) { return object_destroy(solver); }

spargo_status spargo_solver_configure(spargo_solver *solver, const char *settings) {
  REQUIRE_GIVEN(solver);
  DEFAULT_FLOATING_POINT;
  return ranks_agree(context_of(solver), configure(solver, false, settings));
}

static bool uses(const spargo_operator *op, const spargo_solver *solver) {
  if (!op || op->calls->release_buffers != solver_release_buffers) return false;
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
  solver_forget(solver);
  object_retain(matrix);
  object_release(solver->given_matrix);
  solver->given_matrix = matrix;
  solver->shape.diameter = 0;
  return SPARGO_SUCCESS;
}

spargo_status spargo_solver_set_preconditioner(spargo_solver *solver,
                                               spargo_operator *preconditioner) {
  REQUIRE_GIVEN(solver);
  TRY(ranks_agree(context_of(solver), check_preconditioner(solver, preconditioner)));
  if (preconditioner && preconditioner->calls == &solver_calls)
    preconditioner = &((spargo_solver *)preconditioner->owner)->approximation;
  solver_forget(solver);
  operator_keep(&solver->given_preconditioner, preconditioner);
  if (preconditioner) object_destroy(&solver->pooling);
  return SPARGO_SUCCESS;
}

spargo_operator *spargo_solver_operator(spargo_solver *solver) {
  return solver ? &solver->op : NULL;
}

spargo_operator *spargo_solver_preconditioner(spargo_solver *solver) {
  return solver ? &solver->preconditioner : NULL;
}
