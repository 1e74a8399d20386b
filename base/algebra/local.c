#include "base/algebra/local.h"

#include "env/profile.h"

spargo_status csr_check_shape(int64_t rows, int64_t columns) {
  int64_t extent = MAXIMUM(rows, columns);
  if (extent <= INT32_MAX) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED,
              "one rank would work on %" PRId64 " rows or columns, with those of other ranks, and "
              "the limit is %d; use more ranks",
              extent, INT32_MAX);
}

spargo_status csr_allocate_entries(struct arena *arena, spargo_type type, struct csr *matrix) {
  TRY(BACKEND_ARRAY(arena, matrix->indices, matrix->entries));
  return BACKEND_VALUES(arena, matrix->values, matrix->entries, type);
}

spargo_status csr_combine(struct arena *arena, spargo_type type,
                          const struct combination *combination, struct csr *result) {
  spargo_context *context = arena->context;
  struct csr sum = {.rows = combination->rows, .columns = combination->columns};
  TRY(csr_check_shape(sum.rows, sum.columns));
  TRY(BACKEND_ARRAY(arena, sum.offsets, sum.rows + 1));
  LAUNCH(context, combine_rows, type, sum.rows, *combination, sum);
  TRY(scan_total(context, sum.rows, sum.offsets, &sum.entries));
  TRY(csr_allocate_entries(arena, type, &sum));
  LAUNCH(context, combine_rows, type, sum.rows, *combination, sum);
  *result = sum;
  return SPARGO_SUCCESS;
}

spargo_status csr_add(struct arena *arena, spargo_type type, const struct term terms[2],
                      struct csr *result) {
  spargo_context *context = arena->context;
  const struct csr *first = &terms[0].matrix;
  if (first->entries == terms[1].matrix.entries) {
    SCRATCH(scratch, context);
    int64_t differs;
    *result =
        (struct csr){.rows = first->rows, .columns = first->columns, .entries = first->entries};
    TRY(BACKEND_ARRAY(&scratch, result->offsets, result->rows + 1));
    TRY(csr_allocate_entries(&scratch, type, result));
    LAUNCH(context, add_entries, .type = type, .count = MAXIMUM(result->entries, result->rows + 1),
           .terms = {terms[0], terms[1]}, .result = *result, .differs = tallies_start(context));
    TRY(tallies_read(context, 1, &differs));
    if (!differs) {
      csr_move(&scratch, arena, result);
      return SPARGO_SUCCESS;
    }
  }
  return csr_combine(
      arena, type,
      &(struct combination){first->rows, first->columns, .terms = {terms[0], terms[1]}}, result);
}

spargo_status csr_leading_columns(struct arena *arena, spargo_type type, const struct csr *matrix,
                                  int64_t columns, struct csr *result) {
  return csr_combine(arena, type,
                     &(struct combination){matrix->rows, columns, .terms[0].matrix = *matrix},
                     result);
}

spargo_status csr_transpose(struct arena *arena, spargo_type type, const struct csr *matrix,
                            bool conjugated, struct csr *transposed) {
  spargo_context *context = arena->context;
  PHASE(context, "transpose", 0);
  SCRATCH(scratch, context);
  struct csr result = {matrix->columns, matrix->rows, .entries = matrix->entries};
  struct transposition sorted = {*matrix, .column_bits = bits_for(matrix->columns - 1)};
  REQUIRE(sorted.column_bits + bits_for(matrix->entries) < 64,
          "one rank cannot transpose %" PRId64 " entries; use more ranks", matrix->entries);
  TRY(BACKEND_ARRAY(&scratch, sorted.keys, matrix->entries));
  TRY(BACKEND_ARRAY(&scratch, sorted.rows, matrix->entries));
  LAUNCH(context, key_transpose, .count = matrix->rows, .lanes = csr_lanes(context, matrix),
         .unsorted = sorted);
  TRY(sort_keys(context, SPARGO_DEVICE, matrix->entries, matrix->columns - 1, sorted.keys, NULL));
  TRY(BACKEND_ARRAY(arena, result.offsets, result.rows + 1));
  TRY(csr_allocate_entries(arena, type, &result));
  LAUNCH(context, fill_transpose, type, result.entries, sorted, result, conjugated);
  LAUNCH(context, find_offsets, .count = result.rows + 1,
         .entries = {.count = result.entries, .keys = sorted.keys}, .offsets = result.offsets);
  *transposed = result;
  return SPARGO_SUCCESS;
}

/* Small operands can have a vast product, which a host that overcommits memory would accept. */
#define MOST_PRODUCT_ENTRIES INT32_MAX

static spargo_status count_entries(spargo_context *context, struct csr *c) {
  TRY(scan_total(context, c->rows, c->offsets, &c->entries));
  if (c->entries <= MOST_PRODUCT_ENTRIES) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED,
              "a product of matrices would have at least %" PRId64
              " entries on one rank, and the limit is %d; use more ranks or sparser operands",
              c->entries, MOST_PRODUCT_ENTRIES);
}

/* Counting a vast product takes long, so a lower bound comes first where it could be too large. */
static spargo_status refuse_early(spargo_context *context, const struct csr *a, const struct csr *b,
                                  struct csr *c) {
  int64_t most = MOST_PRODUCT_ENTRIES / MAXIMUM(a->rows, 1), found;
  if (b->columns <= most) return SPARGO_SUCCESS;
  LAUNCH(context, find_long_row, .count = b->rows, .matrix = *b, .most = most,
         .found = tallies_start(context));
  TRY(tallies_read(context, 1, &found));
  if (!found) return SPARGO_SUCCESS;
  LAUNCH(context, bound_product, .count = a->rows, .a = *a, .b = *b, .least = c->offsets);
  return count_entries(context, c);
}

static spargo_status run_phase(spargo_context *context, spargo_type type, enum product_phase phase,
                               const struct csr *a, const struct csr *b, const struct csr *c) {
  SCRATCH(scratch, context);
  int64_t affordable = (a->entries + b->entries) / MAXIMUM(2 * b->columns, 1);
  int workers = (int)MAXIMUM(MINIMUM(affordable, context->stream->width), 1);
  bool lists = context->backend->kernels->hashes_rows;
  int32_t *room;
  TRY(BACKEND_ARRAY(&scratch, room, lists ? PRODUCT_COUNTERS + 2 * a->rows : workers * b->columns));
  LAUNCH(context, multiply_rows, type, workers, phase, *a, *b, *c, room);
  return SPARGO_SUCCESS;
}

static spargo_status create_product(struct arena *arena, spargo_type type, enum product_phase last,
                                    const struct csr *a, const struct csr *b, struct csr *c) {
  spargo_context *context = arena->context;
  {
    PHASE(context, "product_pattern", 0);
    *c = (struct csr){.rows = a->rows, .columns = b->columns};
    TRY(BACKEND_ARRAY(arena, c->offsets, c->rows + 1));
    TRY(refuse_early(context, a, b, c));
    TRY(run_phase(context, type, COUNT_COLUMNS, a, b, c));
    TRY(count_entries(context, c));
  }
  PHASE(context, last == FILL_ROWS ? "product_values" : "product_pattern", 0);
  TRY(csr_allocate_entries(arena, type, c));
  return run_phase(context, type, last, a, b, c);
}

spargo_status csr_product_pattern(struct arena *arena, spargo_type type, const struct csr *a,
                                  const struct csr *b, struct csr *c) {
  return create_product(arena, type, LIST_COLUMNS, a, b, c);
}

spargo_status csr_product_values(spargo_context *context, spargo_type type, const struct csr *a,
                                 const struct csr *b, const struct csr *c) {
  PHASE(context, "product_values", 0);
  return run_phase(context, type, SUM_VALUES, a, b, c);
}

spargo_status csr_product(struct arena *arena, spargo_type type, const struct csr *a,
                          const struct csr *b, struct csr *c) {
  return create_product(arena, type, FILL_ROWS, a, b, c);
}
