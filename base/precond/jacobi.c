/* Preconditioners that are a diagonal, which methods fold into their own maps.
 *   none:      M = I
 *   jacobi:    M = D^-1
 *   l1_jacobi: the same with each row's 1-norm, and the diagonal's sign (Baker, Falgout, Kolev and
 *              Yang, "Multigrid smoothers for ultraparallel computing", 2011) */
#include "base/part/part.h"
#include "base/precond/triangle.h"

static spargo_status fill_none(struct part *part) {
  REQUIRE(!part->slot.sweeps,
          "%s=none is no smoother, and a coarse correction alone cannot reach every error; name "
          "another",
          part->path);
  part->op.is_identity = part->is_empty = true;
  return SPARGO_SUCCESS;
}

static spargo_status invert(struct part *part) {
  int64_t singular_row;
  TRY(invert_diagonal(&part->filled, part->op.type, &matrix_of(part)->storage.local.csr,
                      &part->op.diagonal, &singular_row));
  return singular_row < 0 ? SPARGO_SUCCESS : part_refuse(part, ZERO_DIAGONAL, singular_row);
}

static spargo_status fill_jacobi(struct part *part) {
  part->op.is_identity = part->system.unit_diagonal;
  return part->op.is_identity ? SPARGO_SUCCESS : invert(part);
}

static spargo_status fill_l1_jacobi(struct part *part) {
  const struct storage *storage = &matrix_of(part)->storage;
  TRY(invert(part));
  LAUNCH(context_of(part), add_magnitudes, .type = part->op.type, .count = rows_of(part),
         .local = storage->local.csr, .remote = storage->remote.csr,
         .diagonal_inverse = part->op.diagonal, .sums = part->op.diagonal);
  return SPARGO_SUCCESS;
}

/* A map reads a null vector as ones. */
static spargo_status apply(struct part *part, const struct request *request) {
  void *x = (void *)request->x;
  if (request->adjoint)
    MAP(context_of(part), multiply_conjugate, part->op.type, rows_of(part),
        .vectors = {request->y, x, part->op.diagonal}, .skip = request->skip);
  else
    MAP(context_of(part), multiply, part->op.type, rows_of(part),
        .vectors = {request->y, x, part->op.diagonal}, .skip = request->skip);
  return SPARGO_SUCCESS;
}

const struct part_kind none_kind = {.name = "none",
                                    .takes_any_operator = true,
                                    .has_adjoint = true,
                                    .fill = fill_none,
                                    .apply = apply};
const struct part_kind jacobi_kind = {
    .name = "jacobi", .has_adjoint = true, .fill = fill_jacobi, .apply = apply};
const struct part_kind l1_jacobi_kind = {.name = "l1_jacobi",
                                         .has_adjoint = true,
                                         .smooths_undamped = true,
                                         .fill = fill_l1_jacobi,
                                         .apply = apply};
