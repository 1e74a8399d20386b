/* The public triangular solve is a preconditioner of one stage. */
#include "spargo/triangular.h"

#include "base/precond/preconditioner.h"

struct spargo_triangular {
  struct preconditioner solve;
};

static spargo_status create(spargo_matrix *matrix, spargo_triangle triangle,
                            spargo_diagonal diagonal, struct preconditioner **created) {
  TRY(matrix_check_assembled(matrix));
  REQUIRE((unsigned)triangle <= SPARGO_LOWER, "`triangle` cannot be %d", triangle);
  REQUIRE((unsigned)diagonal <= SPARGO_UNIT_DIAGONAL, "`diagonal` cannot be %d", diagonal);
  REQUIRE(layouts_match(matrix->op.rows, matrix->op.columns),
          "a triangular solve needs a square matrix whose rows and columns share a layout");
  TRY(preconditioner_create_empty(&matrix->op, created));
  SCRATCH(scratch, context_of(matrix));
  struct arena *arena = arena_of(*created);
  struct problem problem = {
      .kind = PRECOND_NONE, .type = matrix->op.type, .layout = matrix->op.rows};
  struct triangle_source source = {.matrix = matrix->storage.local.csr};
  void *inverse = NULL;
  if (diagonal != SPARGO_UNIT_DIAGONAL)
    TRY(invert_diagonal(&scratch, &problem, &source.matrix, NULL, &inverse));
  source.inverse = inverse;
  TRY(schedule_create(arena, &source.matrix, triangle == SPARGO_UPPER, &source.schedule));
  (*created)->stage_count = 1;
  return triangle_create(arena, problem.type, &source, &(*created)->stages[0].triangle);
}

spargo_status spargo_triangular_create(spargo_matrix *matrix, spargo_triangle triangle,
                                       spargo_diagonal diagonal, spargo_triangular **triangular) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  struct preconditioner *created = NULL;
  spargo_status status = create(matrix, triangle, diagonal, &created);
  return object_deliver(context_of(matrix), status, created, triangular);
}

spargo_status spargo_triangular_destroy(spargo_triangular **triangular) {
  return object_destroy(triangular);
}

spargo_operator *spargo_triangular_operator(spargo_triangular *triangular) {
  return triangular ? &triangular->solve.op : NULL;
}
