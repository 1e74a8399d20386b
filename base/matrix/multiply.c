/* The distributed product. */
#include "base/matrix/matrix.h"

#include "env/communication.h"
#include "env/profile.h"
#include "env/queued_transport.h"

static int64_t bytes_moved(const spargo_matrix *matrix, const struct product *product) {
  const struct block *local = &matrix->storage.local;
  int64_t entries = local->csr.columns + local->csr.rows * (product->z ? 2 : 1);
  return format_bytes(local->format) + product->columns * entries * type_size(matrix->op.type);
}

static const struct storage *storage_of_products(const spargo_matrix *matrix) {
  return matrix->neighbour ? &matrix->neighbour->storage : &matrix->storage;
}

static spargo_status multiply_block(const spargo_matrix *matrix, struct product product) {
  const struct storage *storage = storage_of_products(matrix);
  struct halo *halo = storage->halo;
  if (halo) TRY(halo_begin_block(halo, product.x, product.columns, product.x_stride));
  {
    PHASE(context_of(matrix), "product", bytes_moved(matrix, &product));
    format_multiply(matrix->storage.local.format, &product);
  }
  if (!halo) return SPARGO_SUCCESS;
  TRY(halo_end_into(halo, halo_ghosts(halo)));
  struct product addition = product_addition(&product);
  addition.x = halo_ghosts(halo);
  addition.x_stride = column_stride(halo->wanted.count);
  if (storage->remote.csr.entries) format_multiply(storage->remote.format, &addition);
  return SPARGO_SUCCESS;
}

spargo_status matrix_product(spargo_matrix *matrix, struct product product) {
  const struct halo *halo = storage_of_products(matrix)->halo;
  int width = halo ? halo->most_columns : BLOCK_COLUMNS;
  if (product.w) product.workspace = context_take_workspace(context_of(matrix));
  for (int first = 0; first < product.columns; first += width)
    TRY(multiply_block(matrix, product_columns(&product, matrix->op.type, first,
                                               MINIMUM(width, product.columns - first))));
  return SPARGO_SUCCESS;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
spargo_status matrix_widen(spargo_matrix *matrix, int columns) {
  if (!matrix) return SPARGO_SUCCESS;
  struct halo *halo = storage_of_products(matrix)->halo;
  if (halo) TRY(halo_widen(halo, block_width(columns)));
  for (int i = 0; i < LENGTH_OF(matrix->transposes); i++)
    TRY(matrix_widen(matrix->transposes[i], columns));
  return SPARGO_SUCCESS;
}

static spargo_status prepare_halo(const spargo_matrix *matrix) {
  return matrix->storage.halo ? halo_prepare(matrix->storage.halo) : SPARGO_SUCCESS;
}

spargo_status matrix_or_adjoint(spargo_matrix *matrix, bool adjoint, spargo_matrix **result) {
  *result = matrix;
  return adjoint ? matrix_transposed(matrix, type_is_complex(matrix->op.type), result)
                 : SPARGO_SUCCESS;
}

static spargo_status settle_format(spargo_matrix *matrix) {
  if (!matrix->defers_format) return SPARGO_SUCCESS;
  matrix->defers_format = false;
  return matrix->settings.format == FORMAT_AUTO ? matrix_rebuild_format(matrix, FORMAT_AUTO)
                                                : SPARGO_SUCCESS;
}

spargo_status matrix_prepare(spargo_matrix *matrix, bool adjoint) {
  TRY(settle_format(matrix));
  TRY(prepare_halo(matrix));
  TRY(matrix_or_adjoint(matrix, adjoint, &matrix));
  return prepare_halo(matrix);
}

/* Insertion is local, so one rank alone may know that the matrix is not ready. */
static spargo_status prepare(void *matrix, bool adjoint) {
  TRY(ranks_agree(context_of(matrix), matrix_check_assembled(matrix)));
  return matrix_prepare(matrix, adjoint);
}

static spargo_status apply(void *owner, const struct request *request) {
  spargo_matrix *matrix;
  TRY(matrix_or_adjoint(owner, request->adjoint, &matrix));
  return matrix_product(matrix, (struct product){.x = request->x,
                                                 .y = request->y,
                                                 .alpha = {1, 0},
                                                 .columns = request->columns,
                                                 .x_stride = request->x_stride,
                                                 .y_stride = request->y_stride,
                                                 .w = request->w,
                                                 .dot = request->dot,
                                                 .skip = request->skip});
}

static spargo_status widen(void *matrix, int columns) { return matrix_widen(matrix, columns); }

static void release_buffers(void *owner) {
  struct halo *halo = ((spargo_matrix *)owner)->storage.halo;
  const spargo_context *context = context_of(owner);
  /* A suspended solve may need them still, and so may a graph whose messages are queued. */
  bool are_held = context->suspensions || context_queues_messages(context);
  if (halo && context->settings.free_halo_buffers && !are_held) halo_free_buffers(halo);
}

const struct operator_calls matrix_operator_calls = {
    .prepare = prepare, .widen = widen, .apply = apply, .release_buffers = release_buffers};

/* In the matrix's format if that suits the transpose too. */
static spargo_status build_transpose(const spargo_matrix *matrix, bool conjugated,
                                     spargo_matrix **transpose) {
  TRY(matrix_create_plain(matrix->op.columns, matrix->op.rows, matrix->op.type, transpose));
  spargo_matrix *built = *transpose;
  TRY(matrix_insert_matrix(built, matrix, (struct selection){WHOLE_MATRIX, 1, true, conjugated}));
  TRY(matrix_assemble(built));
  built->format_hints = matrix->format_hints;
  built->settings.reorder = matrix->settings.reorder;
  TRY(matrix_rebuild_format(built, matrix->settings.format));
  return matrix_widen(built, matrix->storage.halo ? matrix->storage.halo->most_columns : 1);
}

spargo_status matrix_transposed(spargo_matrix *matrix, bool conjugated, spargo_matrix **result) {
  spargo_matrix **stored = &matrix->transposes[conjugated];
  if (!*stored) {
    spargo_matrix *built = NULL;
    spargo_status status = build_transpose(matrix, conjugated, &built);
    TRY(object_deliver(context_of(matrix), status, built, stored));
  }
  *result = *stored;
  return SPARGO_SUCCESS;
}

static spargo_status check_product(const spargo_matrix *matrix, spargo_transpose transpose,
                                   spargo_scalar alpha, const spargo_vector *x, spargo_scalar beta,
                                   const spargo_vector *y) {
  TRY(matrix_check_assembled(matrix));
  REQUIRE((unsigned)transpose <= SPARGO_CONJUGATE_TRANSPOSE, "`transpose` cannot be %d", transpose);
  const spargo_operator *op = &matrix->op;
  TRY(vector_check_pair(x, "x", transpose ? op->rows : op->columns, y, "y",
                        transpose ? op->columns : op->rows, op->type));
  TRY(scalar_check(alpha, op->type, "alpha"));
  return scalar_check(beta, op->type, "beta");
}

spargo_status spargo_matrix_multiply(spargo_matrix *matrix, spargo_transpose transpose,
                                     spargo_scalar alpha, const spargo_vector *x,
                                     spargo_scalar beta, spargo_vector *y) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  TRY(ranks_agree(context_of(matrix), check_product(matrix, transpose, alpha, x, beta, y)));
  TRY(settle_format(matrix));
  if (transpose)
    TRY(matrix_transposed(
        matrix, transpose == SPARGO_CONJUGATE_TRANSPOSE && type_is_complex(matrix->op.type),
        &matrix));
  TRY(prepare_halo(matrix));
  TRY(matrix_widen(matrix, x->columns));
  TRY(matrix_product(matrix, (struct product){.x = x->data,
                                              .y = y->data,
                                              .z = beta.re != 0 || beta.im != 0 ? y->data : NULL,
                                              .alpha = alpha,
                                              .beta = beta,
                                              .columns = x->columns,
                                              .x_stride = x->stride,
                                              .y_stride = y->stride}));
  return context_check(context_of(matrix));
}
