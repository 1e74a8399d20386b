/* A Krylov method as a part: a few iterations from zero, with a preconditioner of its own. */
#include "base/krylov/driver.h"

#include <math.h>

const struct field inner_method_settings[] = {
    INNER_PRECONDITIONER,
    SETTING(struct inner_method, rtol, "precond.rtol", REAL, "0.01", .most = 1,
            .help = "The relative residual at which an inner method stops."),
    SETTING(struct inner_method, max_iterations, "precond.max_iterations", INTEGER, "20",
            .least = 1, .most = 1e15, .help = "The most iterations of an inner method."),
    {.key = NULL}};

spargo_status method_check_preconditioner(const struct part_kind *kind, const char *path,
                                          const struct part *preconditioner) {
  const struct method *method = kind->variant;
  REQUIRE(!method || method->is_flexible || !preconditioner->op.varies,
          "%s=%s needs a fixed preconditioner, and %s=%s varies from one application to the next, "
          "as an inner method and the K-cycle do; use %s=%s",
          path, kind->name, preconditioner->path, preconditioner->kind->name, path,
          method->needs_hermitian ? "fcg" : "fgmres");
  return SPARGO_SUCCESS;
}

spargo_status inner_method_analyse(struct part *part) {
  struct inner_method *inner = part->state;
  const struct method *method = part->kind->variant;
  struct slot slot = {.field = inner_method_settings,
                      .automatic = matrix_of(part) ? "jacobi" : "none",
                      .hermitian =
                          method->needs_hermitian ? HERMITIAN_WANTED : HERMITIAN_NOT_WANTED};
  TRY(part_read(part, method->settings, &inner->settings));
  return part_create_child(part, slot, part->system, &inner->preconditioner);
}

spargo_status inner_method_finish(struct part *part) {
  struct inner_method *inner = part->state;
  object_destroy(&inner->krylov);
  TRY(method_check_preconditioner(part->kind, part->path, inner->preconditioner));
  if (matrix_of(part)) TRY(matrix_prepare(matrix_of(part), false));
  TRY(operator_prepare(&inner->preconditioner->op, part->op.type, false));
  return krylov_create(part->system.op, part->kind->variant, &inner->settings,
                       &inner->preconditioner->op, 1, &inner->krylov);
}

spargo_status inner_method_apply(struct part *part, const struct request *request) {
  const struct inner_method *inner = part->state;
  struct goal goal = {.tolerances = {.rtol = inner->rtol,
                                     .epsilon = type_epsilon(part->op.type),
                                     .plain_only = true,
                                     .contrast = 1,
                                     .of_guess = {INFINITY, INFINITY}},
                      .max_iterations = inner->max_iterations,
                      .inner = true};
  struct result result;
  return krylov_solve(inner->krylov, 1, &(struct task){goal, request->x, request->y, &result});
}

void inner_method_release(struct part *part) {
  object_release(((struct inner_method *)part->state)->krylov);
}
