/* Inverses that are stored, and applied as products. Each row comes from a small dense system.
 *   block_jacobi: the inverses of the diagonal blocks
 *   fsai:         M = H G, where G A is nearly unit upper triangular and A H nearly lower (the
 *                 factored sparse approximate inverse of Kolotilina and Yeremin, 1993) */
#include "base/precond/stages.h"

#include "base/algebra/local.h"

enum { USUAL_BLOCK = 4, USUAL_ROW = 16, SMOOTHER_ROW = 5, WIDEST = 64, ROOM_BYTES = 64 << 20 };

struct inverse {
  struct stages stages;
  int64_t width;
};

static const struct field settings[] = {
    SETTING(
        struct inverse, width, "precond.width", INTEGER, "auto", .choices = "auto", .least = 1,
        .most = WIDEST,
        .help =
            "The size of block_jacobi's blocks, or the most entries in a row of fsai's factors."),
    {.key = NULL}};

static spargo_status choose_pattern(struct part *part, int64_t width, bool blocks,
                                    struct csr *pattern) {
  spargo_context *context = context_of(part);
  int64_t rows = rows_of(part);
  *pattern = (struct csr){.rows = rows, .columns = rows};
  TRY(BACKEND_ARRAY(&part->filled, pattern->offsets, rows + 1));
  for (int pass = 0; pass < 2; pass++) {
    LAUNCH(context, choose_neighbours, .type = part->op.type, .count = rows,
           .lanes = pass && !blocks
                        ? lanes_for(context, rows,
                                    csr_mean_length(&matrix_of(part)->storage.local.csr) / 4)
                        : 1,
           .matrix = matrix_of(part)->storage.local.csr, .pattern = *pattern, .width = width,
           .blocks = blocks);
    if (pass) break;
    TRY(scan_total(context, rows, pattern->offsets, &pattern->entries));
    TRY(BACKEND_ARRAY(&part->filled, pattern->indices, pattern->entries));
  }
  return SPARGO_SUCCESS;
}

/* Gives a pattern its values, as many rows at a time as there is room for. `unit` may be null. */
static spargo_status invert(struct arena *arena, const struct part *part, int64_t width,
                            bool adjoint, struct csr *inverse, void *unit) {
  spargo_context *context = arena->context;
  SCRATCH(scratch, context);
  spargo_type type = part->op.type;
  int64_t bytes = width <= NARROW_ROW ? 0 : width * (width + 1) * type_size(type_widened(type));
  int64_t batch = MINIMUM(inverse->rows, bytes ? ROOM_BYTES / bytes : INT64_MAX), singular;
  char *room;
  TRY(BACKEND_VALUES(arena, inverse->values, inverse->entries, type));
  TRY(BACKEND_ARRAY(&scratch, room, batch * bytes));
  int64_t *tallies = tallies_start(context);
  for (int64_t first = 0; first < inverse->rows; first += batch)
    LAUNCH(context, invert_rows, .type = type, .count = MINIMUM(batch, inverse->rows - first),
           .matrix = matrix_of(part)->storage.local.csr, .inverse = *inverse, .unit = unit,
           .first = first, .width = width, .adjoint = adjoint, .room = room, .singular = tallies);
  TRY(tallies_read(context, 1, &singular));
  return singular ? part_refuse(part, "a singular block", inverse->rows - singular)
                  : SPARGO_SUCCESS;
}

static int64_t width_or(const struct part *part, int64_t usual) {
  int64_t width = ((const struct inverse *)part->state)->width;
  return width == AUTOMATIC ? usual : width;
}

static spargo_status fill_block_jacobi(struct part *part) {
  const struct hints *hints = part->system.hints;
  int block_size = MAXIMUM(part->op.rows->block_size, hints ? hints->block_size : 1);
  int64_t width = width_or(part, block_size > 1 ? MINIMUM(block_size, WIDEST) : USUAL_BLOCK);
  struct csr blocks;
  stages_release(part);
  TRY(choose_pattern(part, width, true, &blocks));
  TRY(invert(&part->filled, part, width, false, &blocks, NULL));
  return stages_add_product(part, &blocks);
}

/* The two factors of a Hermitian matrix come from the same small systems. Those of the adjoint
 * leave out the columns of identity rows, which are all that may keep it from being Hermitian. */
static spargo_status fill_fsai(struct part *part) {
  SCRATCH(scratch, context_of(part));
  int64_t width = width_or(part, part->slot.sweeps ? SMOOTHER_ROW : USUAL_ROW);
  bool is_hermitian = part->system.skew && !*part->system.skew;
  struct csr lower, upper;
  stages_release(part);
  TRY(choose_pattern(part, width, false, &lower));
  struct csr unit = lower;
  if (is_hermitian) TRY(BACKEND_VALUES(&scratch, unit.values, unit.entries, part->op.type));
  TRY(invert(&part->filled, part, width, is_hermitian, &lower, unit.values));
  TRY(stages_add_product(part, &lower));
  if (!is_hermitian) TRY(invert(&scratch, part, width, true, &unit, NULL));
  TRY(csr_transpose(&part->filled, part->op.type, &unit, true, &upper));
  return stages_add_product(part, &upper);
}

const struct part_kind block_jacobi_kind = {.name = "block_jacobi",
                                            .settings = settings,
                                            .state_size = sizeof(struct inverse),
                                            .fill = fill_block_jacobi,
                                            .apply_scaled = stages_apply_scaled,
                                            STAGED_CALLS};
const struct part_kind fsai_kind = {.name = "fsai",
                                    .settings = settings,
                                    .state_size = sizeof(struct inverse),
                                    .sweeps_once = true,
                                    .fill = fill_fsai,
                                    .apply_scaled = stages_apply_scaled,
                                    STAGED_CALLS};
