/* Inverses that are stored, and applied as products. Each row comes from a small dense system. */
#include "base/precond/preconditioner.h"

#include "base/algebra/local.h"

enum { USUAL_BLOCK = 4, USUAL_ROW = 16, WIDEST_BLOCK = 64, ROOM_BYTES = 64 << 20 };

static int64_t width_of(const struct problem *problem) {
  int block_size = problem->layout->block_size;
  if (problem->settings->precond_width != AUTOMATIC) return problem->settings->precond_width;
  if (problem->kind == PRECOND_FSAI) return USUAL_ROW;
  return block_size > 1 ? MINIMUM(block_size, WIDEST_BLOCK) : USUAL_BLOCK;
}

static spargo_status choose_pattern(struct arena *arena, const struct problem *problem,
                                    struct csr *pattern) {
  spargo_context *context = arena->context;
  int64_t rows = problem->local.rows;
  *pattern = (struct csr){rows, rows, .entries = 0};
  TRY(BACKEND_ARRAY(arena, pattern->offsets, rows + 1));
  for (int pass = 0; pass < 2; pass++) {
    LAUNCH(context, choose_neighbours, .type = problem->type, .count = rows,
           .matrix = problem->local, .pattern = *pattern, .width = width_of(problem),
           .blocks = problem->kind == PRECOND_BLOCK_JACOBI);
    if (pass) break;
    TRY(scan_total(context, rows, pattern->offsets, &pattern->entries));
    TRY(BACKEND_ARRAY(arena, pattern->indices, pattern->entries));
  }
  return SPARGO_SUCCESS;
}

/* Gives a pattern its values, as many rows at a time as there is room for. */
static spargo_status invert(struct arena *arena, const struct problem *problem, bool adjoint,
                            struct csr *inverse) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  int64_t width = width_of(problem), singular;
  int64_t bytes = width * (width + 1) * type_size(type_widened(problem->type));
  int64_t batch = MINIMUM(inverse->rows, ROOM_BYTES / bytes);
  char *room;
  TRY(BACKEND_VALUES(arena, inverse->values, inverse->entries, problem->type));
  TRY(BACKEND_ARRAY(&scratch, room, batch * bytes));
  int64_t *tallies = tallies_start(context);
  for (int64_t first = 0; first < inverse->rows; first += batch)
    LAUNCH(context, invert_rows, .type = problem->type,
           .count = MINIMUM(batch, inverse->rows - first), .matrix = problem->local,
           .inverse = *inverse, .first = first, .width = width, .adjoint = adjoint, .room = room,
           .singular = tallies);
  TRY(tallies_read(context, 1, &singular));
  return singular ? problem_refuse(problem, "a singular block", inverse->rows - singular)
                  : SPARGO_SUCCESS;
}

/* fsai is H G, where G A is nearly unit upper triangular and A H nearly lower. */
spargo_status build_explicit_inverse(struct preconditioner *built, const struct problem *problem) {
  struct arena *arena = arena_of(built);
  struct csr lower, upper;
  TRY(choose_pattern(arena, problem, &lower));
  TRY(invert(arena, problem, false, &lower));
  TRY(add_product(built, &lower));
  if (problem->kind == PRECOND_BLOCK_JACOBI) return SPARGO_SUCCESS;
  SCRATCH(scratch, arena->context);
  TRY(invert(&scratch, problem, true, &lower));
  TRY(csr_transpose(arena, problem->type, &lower, true, &upper));
  return add_product(built, &upper);
}
