/* The public solve with one triangle of each rank's diagonal block. */
#include "spargo/triangular.h"

#include "base/part/part.h"
#include "base/precond/triangle.h"
#include "env/communication.h"

struct spargo_triangular {
  struct object object;
  spargo_operator op;
  struct triangle forward, adjoint;
  bool has_adjoint;
};

static spargo_status prepare(void *owner, bool adjoint) {
  spargo_triangular *triangular = owner;
  if (!adjoint || triangular->has_adjoint) return SPARGO_SUCCESS;
  TRY(ranks_agree(context_of(owner),
                  triangle_create_adjoint(arena_of(owner), triangular->op.type,
                                          &triangular->forward, &triangular->adjoint)));
  triangular->has_adjoint = true;
  return SPARGO_SUCCESS;
}

static spargo_status apply(void *owner, const struct request *request) {
  const spargo_triangular *triangular = owner;
  triangle_solve(context_of(owner), triangular->op.type,
                 request->adjoint ? &triangular->adjoint : &triangular->forward, request->x,
                 request->y, request->skip);
  return SPARGO_SUCCESS;
}

static const struct operator_calls calls = {
    .prepare = prepare, .apply = apply, .is_rank_local = true};

static void finalize(void *object) { operator_finalize(&((spargo_triangular *)object)->op); }

static spargo_status create(spargo_matrix *matrix, spargo_triangle triangle,
                            spargo_diagonal diagonal, spargo_triangular **created) {
  TRY(matrix_check_assembled(matrix));
  const spargo_operator *op = &matrix->op;
  REQUIRE((unsigned)triangle <= SPARGO_LOWER, "`triangle` cannot be %d", triangle);
  REQUIRE((unsigned)diagonal <= SPARGO_UNIT_DIAGONAL, "`diagonal` cannot be %d", diagonal);
  REQUIRE(layouts_match(op->rows, op->columns),
          "a triangular solve needs a square matrix whose rows and columns share a layout");
  TRY(object_create(context_of(matrix), sizeof **created, finalize, created));
  TRY(operator_initialize(&(*created)->op, &calls, *created, op->columns, op->rows, op->type));
  (*created)->op.only_queues = true;
  SCRATCH(scratch, context_of(matrix));
  struct arena *arena = arena_of(*created);
  struct triangle_source source = {.matrix = matrix->storage.local.csr};
  void *inverse = NULL;
  int64_t singular_row = -1;
  if (diagonal != SPARGO_UNIT_DIAGONAL)
    TRY(invert_diagonal(&scratch, op->type, &source.matrix, &inverse, &singular_row));
  REQUIRE(singular_row < 0,
          "the triangle has " ZERO_DIAGONAL " in row %" PRId64 " (counting from 0)",
          layout_to_global(op->rows, singular_row));
  source.inverse = inverse;
  TRY(schedule_create(arena, &source.matrix, triangle == SPARGO_UPPER, &source.schedule));
  return triangle_create(arena, op->type, &source, &(*created)->forward);
}

spargo_status spargo_triangular_create(spargo_matrix *matrix, spargo_triangle triangle,
                                       spargo_diagonal diagonal, spargo_triangular **triangular) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  spargo_triangular *created = NULL;
  spargo_status status = create(matrix, triangle, diagonal, &created);
  return object_deliver(context_of(matrix), status, created, triangular);
}

spargo_status spargo_triangular_destroy(spargo_triangular **triangular) {
  return object_destroy(triangular);
}

spargo_operator *spargo_triangular_operator(spargo_triangular *triangular) {
  return triangular ? &triangular->op : NULL;
}
