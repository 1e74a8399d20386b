/* The public calls that read a matrix's values, or change them in place. */
#include "base/algebra/derive.h"

#include "base/algebra/submatrix.h"
#include "base/vector/vector.h"
#include "env/communication.h"
#include "spargo/algebra.h"

#include <string.h>

/* The body of a public call on the matrix `a`, whose work is `call`. */
#define AGREED(call)                                                                               \
  REQUIRE_GIVEN(a);                                                                                \
  ENTER(context_of(a));                                                                            \
  spargo_status status = matrix_check_values(a);                                                   \
  if (!status) status = (call);                                                                    \
  return ranks_agree(context_of(a), status ? status : context_check(context_of(a)))

static spargo_status get_diagonal(const spargo_matrix *a, spargo_vector *diagonal) {
  TRY(vector_check_shape(diagonal, "diagonal", a->op.rows, a->op.type, 1));
  LAUNCH(context_of(a), visit_diagonal, a->op.type, a->op.rows->local_size, blocks_of(a),
         .diagonal = diagonal->data);
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_get_diagonal(const spargo_matrix *a, spargo_vector *diagonal) {
  AGREED(get_diagonal(a, diagonal));
}

/* Columns are reduced as the rows of a transpose, which fixes the order of their sums. */
static spargo_status oriented(const spargo_matrix *a, bool by_columns, spargo_matrix **result) {
  if (!by_columns) {
    *result = object_retain(a);
    return SPARGO_SUCCESS;
  }
  return derive_transposed(a, SPARGO_TRANSPOSE, result);
}

static spargo_status sum_lines(const spargo_matrix *a, bool by_columns, spargo_sum_kind sum,
                               spargo_vector *sums) {
  REQUIRE((unsigned)sum <= SPARGO_SUM_MAGNITUDES,
          "`sum` must be SPARGO_SUM_VALUES or SPARGO_SUM_MAGNITUDES");
  TRY(vector_check_shape(sums, "sums", by_columns ? a->op.columns : a->op.rows, a->op.type, 1));
  spargo_matrix *lines RELEASED = NULL;
  TRY(oriented(a, by_columns, &lines));
  LAUNCH(context_of(a), reduce_rows, a->op.type, lines->op.rows->local_size, blocks_of(lines), ADD,
         .magnitudes = sum == SPARGO_SUM_MAGNITUDES, .results = sums->data);
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_sum_rows(const spargo_matrix *a, spargo_sum_kind sum,
                                     spargo_vector *sums) {
  AGREED(sum_lines(a, false, sum, sums));
}

spargo_status spargo_matrix_sum_columns(const spargo_matrix *a, spargo_sum_kind sum,
                                        spargo_vector *sums) {
  AGREED(sum_lines(a, true, sum, sums));
}

static spargo_status frobenius_norm(const spargo_matrix *a, double *result) {
  spargo_context *context = context_of(a);
  spargo_scalar *sums = sums_on_host(context);
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  for (int i = 0; i < 2; i++) {
    const struct csr *block = i ? &a->storage.remote.csr : &a->storage.local.csr;
    MAP(context, norm_2, a->op.type, block->entries, .vectors = {block->values},
        .sums = sums + i * NORM_2_SUMS, .sum_count = NORM_2_SUMS);
  }
  TRY(sums_collect(context, 2 * NORM_2_SUMS, ADD));
  for (int i = 0; i < NORM_2_SUMS; i++) sums[i].re += sums[NORM_2_SUMS + i].re;
  *result = norm_from_sums(sums);
  return SPARGO_SUCCESS;
}

static spargo_status find_norm(const spargo_matrix *a, spargo_matrix_norm_kind norm,
                               double *result) {
  spargo_context *context = context_of(a);
  REQUIRE((unsigned)norm <= SPARGO_MATRIX_NORM_FROBENIUS,
          "`norm` must be SPARGO_MATRIX_NORM_MAXIMUM, _1, _INFINITY or _FROBENIUS");
  REQUIRE(result, "the output for the norm is null");
  if (norm == SPARGO_MATRIX_NORM_FROBENIUS) return frobenius_norm(a, result);
  spargo_matrix *lines RELEASED = NULL;
  int64_t bits;
  TRY(oriented(a, norm == SPARGO_MATRIX_NORM_1, &lines));
  LAUNCH(context, reduce_rows, a->op.type, lines->op.rows->local_size, blocks_of(lines),
         norm == SPARGO_MATRIX_NORM_MAXIMUM ? KEEP_LARGEST : ADD, .magnitudes = true,
         .largest = tallies_start(context));
  TRY(tallies_read(context, 1, &bits));
  TRY(ranks_reduce(context, &bits, 1, MPI_INT64_T, MPI_MAX));
  memcpy(result, &bits, sizeof bits);
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_norm(const spargo_matrix *a, spargo_matrix_norm_kind norm,
                                 double *result) {
  AGREED(find_norm(a, norm, result));
}

spargo_status matrix_scale(spargo_matrix *a, spargo_scalar alpha, const void *left, bool has_right,
                           const void *right) {
  spargo_context *context = context_of(a);
  struct blocks blocks = blocks_of(a);
  struct halo *halo = a->storage.halo;
  if (has_right && halo) {
    TRY(halo_prepare(halo));
    TRY(halo_exchange(halo, right, halo->values));
  }
  matrix_open_values(a);
  LAUNCH(context, scale_entries, a->op.type, blocks.local.entries, blocks.local, alpha, left,
         right);
  LAUNCH(context, scale_entries, a->op.type, blocks.remote.entries, blocks.remote, alpha, left,
         has_right && halo ? halo->values : NULL);
  return matrix_values_changed(a);
}

static spargo_status scale(spargo_matrix *a, spargo_scalar alpha, const spargo_vector *left,
                           const spargo_vector *right) {
  TRY(scalar_check(alpha, a->op.type, "alpha"));
  if (left) TRY(vector_check_shape(left, "left", a->op.rows, a->op.type, 1));
  if (right) TRY(vector_check_shape(right, "right", a->op.columns, a->op.type, 1));
  int given[] = {right != NULL, right == NULL};
  TRY(ranks_reduce(context_of(a), given, LENGTH_OF(given), MPI_INT, MPI_MAX));
  REQUIRE(!given[0] || !given[1], "`right` is null on some ranks only");
  TRY(matrix_scale(a, alpha, left ? left->data : NULL, right != NULL, right ? right->data : NULL));
  operator_release_buffers(&a->op);
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_scale(spargo_matrix *a, spargo_scalar alpha) {
  AGREED(scale(a, alpha, NULL, NULL));
}

spargo_status spargo_matrix_scale_by_vectors(spargo_matrix *a, const spargo_vector *left,
                                             const spargo_vector *right) {
  AGREED(scale(a, spargo_real(1), left, right));
}

static spargo_status shift(spargo_matrix *a, spargo_scalar alpha) {
  spargo_context *context = context_of(a);
  int64_t rows = a->op.rows->local_size, length = a->summary.cols, missing;
  TRY(scalar_check(alpha, a->op.type, "alpha"));
  LAUNCH(context, visit_diagonal, a->op.type, rows, blocks_of(a), .length = length,
         .missing = tallies_start(context));
  TRY(tallies_read(context, 1, &missing));
  TRY(ranks_reduce(context, &missing, 1, MPI_INT64_T, MPI_MAX));
  REQUIRE(!missing,
          "cannot shift, since row %" PRId64 " stores no diagonal entry; store a zero there, or "
          "add an identity matrix with spargo_matrix_create_sum",
          length - missing);
  matrix_open_values(a);
  LAUNCH(context, visit_diagonal, a->op.type, rows, blocks_of(a), .shift = alpha);
  return matrix_values_changed(a);
}

spargo_status spargo_matrix_shift(spargo_matrix *a, spargo_scalar alpha) {
  AGREED(shift(a, alpha));
}

/* The values are computed aside, so that a failure on any rank leaves the old ones. */
spargo_status matrix_refresh_product(const spargo_matrix *a, const spargo_matrix *b,
                                     struct product_shape shape, spargo_matrix *c) {
  spargo_context *context = context_of(a);
  SCRATCH(scratch, context);
  TRY(operands_check_product(a, b));
  TRY(operands_check(a, c));
  REQUIRE(layouts_match(c->op.rows, a->op.rows) && layouts_match(c->op.columns, b->op.columns),
          "`c` must have the row layout of `a` and the column layout of `b`");
  struct blocks fresh = blocks_of(c);
  TRY(derive_product_values(&scratch, a, b, shape, &fresh));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  c->lost_constraints = !c->constraints && (constraints_shaped(a) || constraints_shaped(b));
  matrix_open_values(c);
  context_copy(context, c->storage.local.csr.values, fresh.local.values,
               (fresh.local.entries + fresh.remote.entries) * type_size(c->op.type));
  return matrix_values_changed(c);
}

spargo_status spargo_matrix_refresh_product(const spargo_matrix *a, const spargo_matrix *b,
                                            spargo_matrix *c) {
  AGREED(matrix_refresh_product(a, b, NO_BLOCKS, c));
}

spargo_status spargo_matrix_refresh_submatrix(const spargo_matrix *a, spargo_matrix *submatrix) {
  AGREED(submatrix_refresh(a, submatrix));
}
