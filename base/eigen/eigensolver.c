/* An eigensolver's life, its arguments and its reports. */
#include "base/eigen/eigen.h"

#include "env/communication.h"
#include "env/plain_locale.h"

#include <math.h>

#define KEY(owner, member, kind, ...)                                                              \
  FIELD_OF(struct owner, member, #member, FIELD_##kind, __VA_ARGS__)

static const struct field result_fields[] = {
    KEY(eigen_result, converged, FLAG, .help = "Each recomputed residual passed."),
    KEY(eigen_result, reason, CHOICE, .choices = STOP_CHOICES, .help = "Why the solve stopped."),
    KEY(eigen_result, iterations, INTEGER, .help = "Iterations on the block."),
    KEY(eigen_result, converged_pairs, INTEGER, .help = "The pairs that passed."),
    KEY(eigen_result, relative_residual, REAL, .help = "The largest of the pairs'."),
    KEY(eigen_result, block_columns, INTEGER, .help = "The wanted vectors and the guard vectors."),
    KEY(eigen_result, products, INTEGER, .help = "The vectors that A multiplied."),
    KEY(eigen_result, mass_products, INTEGER, .help = "The vectors that B multiplied."),
    KEY(eigen_result, precond_applications, INTEGER,
        .help = "The vectors that the preconditioner, or the direct solver, was applied to."),
    KEY(eigen_result, precond, TEXT, .help = "The last preconditioner in use."),
    KEY(eigen_result, shift, REAL, .help = "The s of the A - s B from which that was built."),
    KEY(eigen_result, setups, INTEGER, .help = "How often this solve built a preconditioner."),
    KEY(eigen_result, setup_seconds, REAL, .help = "The time of those set-ups on this rank."),
    KEY(eigen_result, solve_seconds, REAL, .help = "The rest of the solve's."),
    {.key = NULL}};

static const struct field pair_fields[] = {
    KEY(eigenpair, value, REAL, .help = "The eigenvalue."),
    KEY(eigenpair, converged, FLAG, .help = "Its recomputed residual passed."),
    KEY(eigenpair, residual, REAL, .help = "|A x - lambda B x| / |B x|."),
    FIELD_OF(struct eigenpair, floor, "rounding_floor", FIELD_REAL,
             .help = "The residual that rounding x may leave."),
    KEY(eigenpair, relative_residual, REAL,
        .help =
            "rtol times the residual, over the largest that passes. Usually residual / |lambda|."),
    {.key = NULL}};

static void finalize(void *object) {
  spargo_eigensolver *eigensolver = object;
  object_release(eigensolver->solver);
  object_release(eigensolver->constraints);
  operator_keep(&eigensolver->mass, NULL);
}

static spargo_status check_mass(const spargo_operator *a, const spargo_operator *mass) {
  spargo_context *context = context_of(a->owner);
  int given[] = {mass != NULL, mass == NULL};
  TRY(ranks_reduce(context, given, LENGTH_OF(given), MPI_INT, MPI_MAX));
  REQUIRE(!given[0] || !given[1], "`mass` is null on some ranks only");
  if (!mass) return SPARGO_SUCCESS;
  REQUIRE(context_of(mass->owner) == context, "`mass` belongs to another context");
  REQUIRE(layouts_match(mass->rows, a->rows) && layouts_match(mass->columns, a->rows),
          "`mass` must have the size and the layout of A");
  REQUIRE(mass->type == a->type, "`mass` holds %s, and A %s", type_name(mass->type),
          type_name(a->type));
  return SPARGO_SUCCESS;
}

static spargo_status create(spargo_solver *solver, spargo_operator *mass,
                            spargo_eigensolver **eigensolver) {
  TRY(check_mass(solver->system, mass));
  TRY(object_create(context_of(solver), sizeof **eigensolver, finalize, eigensolver));
  spargo_eigensolver *created = *eigensolver;
  created->solver = object_retain(solver);
  operator_keep(&created->mass, mass);
  created->report = (spargo_report){.fields = result_fields, .values = &created->result};
  return SPARGO_SUCCESS;
}

spargo_status spargo_eigensolver_create(spargo_solver *solver, spargo_operator *mass,
                                        spargo_eigensolver **eigensolver) {
  REQUIRE_GIVEN(solver);
  DEFAULT_FLOATING_POINT;
  spargo_eigensolver *created = NULL;
  spargo_status status = create(solver, mass, &created);
  return object_deliver(context_of(solver), status, created, eigensolver);
}

spargo_status spargo_eigensolver_destroy(spargo_eigensolver **eigensolver) {
  return object_destroy(eigensolver);
}

static spargo_status check_target(spargo_context *context, struct eigen_target target) {
  REQUIRE((unsigned)target.which <= SPARGO_EIGEN_NEAREST,
          "`target` must be SPARGO_EIGEN_LOWEST, SPARGO_EIGEN_HIGHEST or SPARGO_EIGEN_NEAREST");
  REQUIRE(isfinite(target.shift), "`shift` is a NaN or an infinity");
  double first[] = {target.which, target.shift};
  TRY(ranks_broadcast(context, 0, first, sizeof first));
  REQUIRE(first[0] == target.which && first[1] == target.shift,
          "the target and the shift must be the same on every rank");
  return SPARGO_SUCCESS;
}

spargo_status spargo_eigensolver_set_target(spargo_eigensolver *eigensolver,
                                            spargo_eigen_target target, double shift) {
  REQUIRE_GIVEN(eigensolver);
  DEFAULT_FLOATING_POINT;
  spargo_context *context = context_of(eigensolver);
  struct eigen_target given = {target, target == SPARGO_EIGEN_NEAREST ? shift : 0};
  TRY(ranks_agree(context, check_target(context, given)));
  eigensolver->target = given;
  return SPARGO_SUCCESS;
}

static spargo_status copy_constraints(const spargo_operator *a, const spargo_vector *given,
                                      spargo_vector **copy) {
  TRY(shape_compare(context_of(a->owner), a->type, given ? given->columns : 0));
  if (!given) return SPARGO_SUCCESS;
  TRY(vector_check_shape(given, "constraints", a->rows, a->type, given->columns));
  TRY(vector_create(a->rows, a->type, given->columns, copy));
  return spargo_vector_copy(given, *copy);
}

spargo_status spargo_eigensolver_set_constraints(spargo_eigensolver *eigensolver,
                                                 const spargo_vector *constraints) {
  REQUIRE_GIVEN(eigensolver);
  ENTER(context_of(eigensolver));
  spargo_vector *copy RELEASED = NULL;
  TRY(ranks_agree(context_of(eigensolver),
                  copy_constraints(eigensolver->solver->system, constraints, &copy)));
  object_release(eigensolver->constraints);
  eigensolver->constraints = object_retain(copy);
  return SPARGO_SUCCESS;
}

static spargo_status solve(spargo_eigensolver *eigensolver, spargo_vector *vectors) {
  const spargo_operator *a = eigensolver->solver->system;
  TRY(vector_check(vectors, "vectors"));
  int count = vectors->columns;
  int fixed = eigensolver->constraints ? eigensolver->constraints->columns : 0;
  TRY(vector_check_shape(vectors, "vectors", a->rows, a->type, count));
  TRY(shape_compare(context_of(eigensolver), a->type, count));
  REQUIRE(count <= a->rows->global_size - fixed,
          "%d eigenpairs are too many for %" PRId64 " rows and %d constraints", count,
          a->rows->global_size, fixed);
  TRY(HOST_ARRAY(arena_of(eigensolver), eigensolver->pairs, count));
  TRY(lobpcg_solve(eigensolver, vectors));
  for (struct eigenpair *pair = eigensolver->pairs; pair < eigensolver->pairs + count; pair++)
    pair->report = (spargo_report){.fields = pair_fields, .values = pair};
  return SPARGO_SUCCESS;
}

static void forget_pairs(spargo_eigensolver *eigensolver) {
  arena_free(arena_of(eigensolver), eigensolver->pairs);
  eigensolver->pairs = NULL;
  eigensolver->pair_count = 0;
  eigensolver->result = (struct eigen_result){.converged = false};
}

static spargo_status not_converged(const spargo_eigensolver *eigensolver) {
  PLAIN_LOCALE;
  const struct eigen_result *result = &eigensolver->result;
  char reason[SPARGO_TEXT_SIZE];
  choice_to_text(STOP_CHOICES, result->reason, reason);
  const char *advice =
      ". Start again from these vectors, with a stronger preconditioner or a shift";
  if (result->is_unsettled)
    advice = ". Eigenvalues near or below their rounding floor have not settled. Use double "
             "precision, or give an atol above the floor if they may count as zero";
  return FAIL(SPARGO_NOT_CONVERGED,
              "not converged (%s) after %" PRId64 " iterations: %" PRId64 " of %d eigenpairs "
              "passed, and the worst has a relative residual of %.3g%s",
              reason, result->iterations, result->converged_pairs, eigensolver->pair_count,
              result->relative_residual, result->reason == STOP_INTERRUPTED ? "" : advice);
}

spargo_status spargo_eigensolver_solve(spargo_eigensolver *eigensolver, spargo_vector *vectors) {
  REQUIRE_GIVEN(eigensolver);
  ENTER(context_of(eigensolver));
  forget_pairs(eigensolver);
  spargo_status status = ranks_agree(context_of(eigensolver), solve(eigensolver, vectors));
  solver_release_buffers(eigensolver->solver);
  operator_release_buffers(eigensolver->mass);
  if (status) {
    forget_pairs(eigensolver);
    return status;
  }
  eigensolver->pair_count = vectors->columns;
  return eigensolver->result.converged ? SPARGO_SUCCESS : not_converged(eigensolver);
}

spargo_status spargo_eigensolver_get_values(const spargo_eigensolver *eigensolver, int64_t count,
                                            double *values) {
  REQUIRE_GIVEN(eigensolver);
  DEFAULT_FLOATING_POINT;
  REQUIRE(count >= 0 && count <= eigensolver->pair_count,
          "`count` is %" PRId64 ", and the last solve gave %d eigenvalues", count,
          eigensolver->pair_count);
  REQUIRE(values || !count, "`values` is null");
  for (int i = 0; i < count; i++) values[i] = eigensolver->pairs[i].value;
  return SPARGO_SUCCESS;
}

const spargo_report *spargo_eigensolver_report(const spargo_eigensolver *eigensolver) {
  return eigensolver ? &eigensolver->report : NULL;
}

const spargo_report *spargo_eigensolver_pair_report(const spargo_eigensolver *eigensolver,
                                                    int column) {
  return eigensolver && column >= 0 && column < eigensolver->pair_count
             ? &eigensolver->pairs[column].report
             : NULL;
}
