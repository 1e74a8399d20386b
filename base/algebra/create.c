/* The public calls that make a matrix. They check their arguments, and derive.c does the work. */
#include "base/algebra/derive.h"

#include "base/algebra/submatrix.h"
#include "base/vector/vector.h"
#include "spargo/algebra.h"

/* The body of a public call whose work is `call`, which makes `created` from the matrix `a`. */
#define DELIVER(call)                                                                              \
  REQUIRE_GIVEN(a);                                                                                \
  ENTER(context_of(a));                                                                            \
  spargo_matrix *created = NULL;                                                                   \
  spargo_status status = matrix_check_values(a);                                                   \
  if (!status) status = (call);                                                                    \
  return object_deliver(context_of(a), status, created, result)

/* A context's `symmetric` is about the caller's entries, so a result does not inherit it. */
static spargo_status create(spargo_layout *rows, spargo_layout *columns, const spargo_matrix *like,
                            const char *settings, spargo_matrix **result) {
  TRY(spargo_matrix_create(rows, columns, like->op.type, "symmetric=no", result));
  (*result)->lost_constraints = constraints_shaped(like);
  return spargo_matrix_configure(*result, settings);
}

spargo_status operands_check(const spargo_matrix *a, const spargo_matrix *b) {
  TRY(matrix_check_values(b));
  REQUIRE(context_of(a) == context_of(b), "the two matrices belong to different contexts");
  REQUIRE(a->op.type == b->op.type, "one matrix holds %s, and the other %s", type_name(a->op.type),
          type_name(b->op.type));
  return SPARGO_SUCCESS;
}

static spargo_status refuse_sizes(const char *operation, const spargo_matrix *a,
                                  const spargo_matrix *b) {
  return FAIL(SPARGO_BAD_INPUT,
              "cannot form %s from matrices of %" PRId64 " x %" PRId64 " and %" PRId64
              " x %" PRId64,
              operation, a->summary.rows, a->summary.cols, b->summary.rows, b->summary.cols);
}

spargo_status operands_check_product(const spargo_matrix *a, const spargo_matrix *b) {
  TRY(operands_check(a, b));
  return a->summary.cols == b->summary.rows ? SPARGO_SUCCESS : refuse_sizes("A B", a, b);
}

static spargo_status create_sum(spargo_scalar alpha, const spargo_matrix *a, spargo_scalar beta,
                                const spargo_matrix *b, const char *settings,
                                spargo_matrix **result) {
  TRY(operands_check(a, b));
  TRY(scalar_check(alpha, a->op.type, "alpha"));
  TRY(scalar_check(beta, a->op.type, "beta"));
  if (a->summary.rows != b->summary.rows || a->summary.cols != b->summary.cols)
    return refuse_sizes("A + B", a, b);
  TRY(create(a->op.rows, a->op.columns, a, settings, result));
  (*result)->lost_constraints |= constraints_shaped(b);
  return derive_sum(alpha, a, beta, b, *result);
}

spargo_status spargo_matrix_create_sum(spargo_scalar alpha, const spargo_matrix *a,
                                       spargo_scalar beta, const spargo_matrix *b,
                                       const char *settings, spargo_matrix **result) {
  DELIVER(create_sum(alpha, a, beta, b, settings, &created));
}

static spargo_status create_transpose(const spargo_matrix *a, spargo_transpose transpose,
                                      const char *settings, spargo_matrix **result) {
  REQUIRE((unsigned)transpose <= SPARGO_CONJUGATE_TRANSPOSE, "`transpose` cannot be %d", transpose);
  TRY(create(transpose ? a->op.columns : a->op.rows, transpose ? a->op.rows : a->op.columns, a,
             settings, result));
  bool carries = transpose ? constraints_cover_columns(a) : a->constraints != NULL;
  if (!carries) return derive_transpose(a, transpose, *result);
  constraints_lift(a);
  spargo_status status = derive_transpose(a, transpose, *result);
  constraints_impose(a);
  return status ? status : constraints_copy(a, *result);
}

spargo_status spargo_matrix_create_transpose(const spargo_matrix *a, spargo_transpose transpose,
                                             const char *settings, spargo_matrix **result) {
  DELIVER(create_transpose(a, transpose, settings, &created));
}

static spargo_status create_product(const spargo_matrix *a, const spargo_matrix *b,
                                    const char *settings, spargo_matrix **result) {
  TRY(operands_check_product(a, b));
  TRY(create(a->op.rows, b->op.columns, a, settings, result));
  (*result)->lost_constraints |= constraints_shaped(b);
  return derive_product(a, b, *result);
}

spargo_status spargo_matrix_create_product(const spargo_matrix *a, const spargo_matrix *b,
                                           const char *settings, spargo_matrix **result) {
  DELIVER(create_product(a, b, settings, &created));
}

static spargo_status create_galerkin(const spargo_matrix *a, const spargo_matrix *p,
                                     spargo_transpose transpose, const char *settings,
                                     spargo_matrix **result) {
  TRY(operands_check(a, p));
  REQUIRE(transpose == SPARGO_TRANSPOSE || transpose == SPARGO_CONJUGATE_TRANSPOSE,
          "`transpose` must be SPARGO_TRANSPOSE or SPARGO_CONJUGATE_TRANSPOSE");
  if (a->summary.rows != p->summary.rows || a->summary.cols != p->summary.rows)
    return refuse_sizes("P^T A P", a, p);
  TRY(create(p->op.columns, p->op.columns, a, settings, result));
  (*result)->lost_constraints |= constraints_shaped(p);
  return derive_galerkin(a, p, transpose, *result);
}

spargo_status spargo_matrix_create_galerkin(const spargo_matrix *a, const spargo_matrix *p,
                                            spargo_transpose transpose, const char *settings,
                                            spargo_matrix **result) {
  DELIVER(create_galerkin(a, p, transpose, settings, &created));
}

static spargo_status create_filtered(const spargo_matrix *a, struct filter filter,
                                     const char *settings, spargo_matrix **result) {
  REQUIRE(filter.lowest <= filter.highest,
          "a band's lowest diagonal, %" PRId64 ", is above its highest, %" PRId64, filter.lowest,
          filter.highest);
  REQUIRE(filter.tolerance >= 0, "`tolerance` must be at least 0, not %g", filter.tolerance);
  TRY(create(a->op.rows, a->op.columns, a, settings, result));
  return derive_filtered(a, filter, *result);
}

spargo_status spargo_matrix_create_band(const spargo_matrix *a, int64_t lowest, int64_t highest,
                                        const char *settings, spargo_matrix **result) {
  struct filter band = {.banded = true, .lowest = lowest, .highest = highest};
  DELIVER(create_filtered(a, band, settings, &created));
}

spargo_status spargo_matrix_create_without_zeros(const spargo_matrix *a, double tolerance,
                                                 const char *settings, spargo_matrix **result) {
  struct filter large = {.drops = true, .tolerance = tolerance};
  DELIVER(create_filtered(a, large, settings, &created));
}

static spargo_status create_row_selection(const spargo_matrix *a, int64_t count, spargo_array rows,
                                          const char *settings, spargo_matrix **result) {
  SCRATCH(scratch, context_of(a));
  spargo_layout *layout RELEASED = NULL;
  int64_t *wanted;
  TRY(array_check_input(context_of(a), rows, count, SPARGO_INT64, "rows"));
  TRY(spargo_layout_create_from_count(context_of(a), count, 1, &layout));
  TRY(array_fetch(&scratch, count, rows, 1, SPARGO_INT64, SPARGO_HOST, &wanted));
  TRY(create(layout, a->op.columns, a, settings, result));
  return derive_rows(a, wanted, *result);
}

spargo_status spargo_matrix_create_row_selection(const spargo_matrix *a, int64_t count,
                                                 spargo_array rows, const char *settings,
                                                 spargo_matrix **result) {
  DELIVER(create_row_selection(a, count, rows, settings, &created));
}

static spargo_status create_submatrix(const spargo_matrix *a, int64_t row_count, spargo_array rows,
                                      int64_t column_count, spargo_array columns,
                                      const char *settings, spargo_matrix **result) {
  spargo_context *context = context_of(a);
  spargo_layout *row_layout RELEASED = NULL, *column_layout RELEASED = NULL;
  TRY(array_check_input(context, rows, row_count, SPARGO_INT64, "rows"));
  TRY(array_check_input(context, columns, column_count, SPARGO_INT64, "columns"));
  /* The context's `block_size` describes whole matrices, so only the call's own counts here. */
  struct settings given;
  settings_initialize(&given);
  TRY(settings_parse_matrix(&given, settings));
  REQUIRE(given.scalar == SCALAR_AUTO || given.scalar == (int)a->op.type + 1,
          "a submatrix holds %s, as its source does, and `scalar` cannot change that",
          type_name(a->op.type));
  TRY(layout_create_from_count(context, row_count, (int)given.block_size, &row_layout));
  TRY(layout_create_from_count(context, column_count, (int)given.block_size, &column_layout));
  bool shared = layouts_match(row_layout, column_layout);
  TRY(create(row_layout, shared ? row_layout : column_layout, a, settings, result));
  return submatrix_extract(a, rows, columns, *result);
}

spargo_status spargo_matrix_create_submatrix(const spargo_matrix *a, int64_t row_count,
                                             spargo_array rows, int64_t column_count,
                                             spargo_array columns, const char *settings,
                                             spargo_matrix **result) {
  DELIVER(create_submatrix(a, row_count, rows, column_count, columns, settings, &created));
}
