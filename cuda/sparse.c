/* Products through cuSPARSE. */
#include "common/products.h"
#include "cuda/plugin.h"

#include <stdlib.h>

struct vendor {
  spargo_type type;
  cudaDataType values;
  cusparseSpMVAlg_t algorithm;
  cusparseSpMatDescr_t matrix;
  cusparseDnVecDescr_t x, y;
  void *workspace;
};

union coefficient {
  float single[2];
  _Alignas(cuDoubleComplex) spargo_scalar wide;
};

static union coefficient coefficient_of(spargo_type type, spargo_scalar number) {
  if (type_is_single(type)) return (union coefficient){{(float)number.re, (float)number.im}};
  return (union coefficient){.wide = number};
}

static cusparseStatus_t describe(const struct vendor_matrix *a, struct vendor *vendor) {
  const cusparseIndexType_t index = CUSPARSE_INDEX_32I;
  const cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
  int64_t size = a->block_size;
  switch (a->format) {
  case VENDOR_COO:
    vendor->algorithm = CUSPARSE_SPMV_COO_ALG2;
    return cusparse.cusparseCreateCoo(&vendor->matrix, a->rows, a->columns, a->entries, a->starts,
                                      a->indices, a->values, index, base, vendor->values);
  case VENDOR_SLICED:
    vendor->algorithm = CUSPARSE_SPMV_SELL_ALG1;
    return cusparse.cusparseCreateSlicedEll(&vendor->matrix, a->rows, a->columns, a->entries,
                                            a->stored, SLICE_ROWS, a->starts, a->indices, a->values,
                                            index, index, base, vendor->values);
  case VENDOR_BLOCKS:
    if (size == 1) break; /* which is CSR */
#if CUSPARSE_VERSION >= 12603
    vendor->algorithm = CUSPARSE_SPMV_BSR_ALG1;
    return cusparse.cusparseCreateBsr(
        &vendor->matrix, a->rows / size, a->columns / size, a->stored / (size * size), size, size,
        a->starts, a->indices, a->values, index, index, base, vendor->values, CUSPARSE_ORDER_ROW);
#else
    return CUSPARSE_STATUS_NOT_SUPPORTED;
#endif
  default: break;
  }
  vendor->algorithm =
      a->format == VENDOR_CSR_FASTEST ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2;
  return cusparse.cusparseCreateCsr(&vendor->matrix, a->rows, a->columns, a->entries, a->starts,
                                    a->indices, a->values, index, index, base, vendor->values);
}

static struct outcome create(struct backend_stream *stream, const struct vendor_matrix *matrix,
                             void **handle, size_t *workspace_bytes) {
  static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F};
  struct vendor *vendor = *handle = calloc(1, sizeof *vendor);
  if (!vendor) return (struct outcome){SPARGO_OUT_OF_MEMORY, "out of host memory"};
  RETURN_IF_FAILED(cuda_open_sparse());
  vendor->type = matrix->type;
  vendor->values = types[matrix->type];
  RETURN_IF_FAILED(cuda_sparse_outcome(describe(matrix, vendor)));
  /* The vectors are not read until a product gives their real addresses. */
  RETURN_IF_FAILED(cuda_sparse_outcome(
      cusparse.cusparseCreateDnVec(&vendor->x, matrix->columns, matrix->values, vendor->values)));
  RETURN_IF_FAILED(cuda_sparse_outcome(
      cusparse.cusparseCreateDnVec(&vendor->y, matrix->rows, matrix->values, vendor->values)));
  union coefficient one = coefficient_of(vendor->type, spargo_real(1));
  return cuda_sparse_outcome(cusparse.cusparseSpMV_bufferSize(
      cuda_sparse_handle(stream), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, vendor->matrix, vendor->x,
      &one, vendor->y, vendor->values, vendor->algorithm, workspace_bytes));
}

static struct outcome prepare(struct backend_stream *stream, void *handle, void *workspace) {
  struct vendor *vendor = handle;
  vendor->workspace = workspace;
  union coefficient one = coefficient_of(vendor->type, spargo_real(1));
  cusparseSpMVAlg_t algorithm = vendor->algorithm;
  if (algorithm == CUSPARSE_SPMV_CSR_ALG1 || algorithm == CUSPARSE_SPMV_CSR_ALG2)
    return cuda_sparse_outcome(cusparse.cusparseSpMV_preprocess(
        cuda_sparse_handle(stream), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, vendor->matrix,
        vendor->x, &one, vendor->y, vendor->values, algorithm, workspace));
  return (struct outcome){SPARGO_SUCCESS, NULL};
}

static struct outcome queue_product(cusparseHandle_t sparse, const struct vendor *vendor,
                                    const struct product *product) {
  union coefficient alpha = coefficient_of(vendor->type, product->alpha);
  union coefficient beta =
      coefficient_of(vendor->type, product->z ? product->beta : spargo_real(0));
  /* A descriptor that refuses an address keeps its old one, which the product would then use. */
  RETURN_IF_FAILED(
      cuda_sparse_outcome(cusparse.cusparseDnVecSetValues(vendor->x, (void *)product->x)));
  RETURN_IF_FAILED(cuda_sparse_outcome(cusparse.cusparseDnVecSetValues(vendor->y, product->y)));
  return cuda_sparse_outcome(cusparse.cusparseSpMV(
      sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, vendor->matrix, vendor->x, &beta, vendor->y,
      vendor->values, vendor->algorithm, vendor->workspace));
}

static void multiply(struct backend_stream *stream, void *handle, const struct product *product) {
  cusparseHandle_t sparse = cuda_sparse_handle(stream);
  if (sparse) stream_note(stream, queue_product(sparse, handle, product));
}

static struct outcome destroy(void *handle) {
  struct vendor *vendor = handle;
  struct outcome outcome = {SPARGO_SUCCESS, NULL};
  if (vendor->x)
    outcome_keep_first(&outcome, cuda_sparse_outcome(cusparse.cusparseDestroyDnVec(vendor->x)));
  if (vendor->y)
    outcome_keep_first(&outcome, cuda_sparse_outcome(cusparse.cusparseDestroyDnVec(vendor->y)));
  if (vendor->matrix)
    outcome_keep_first(&outcome,
                       cuda_sparse_outcome(cusparse.cusparseDestroySpMat(vendor->matrix)));
  free(vendor);
  return outcome;
}

const struct vendor_calls cuda_vendor_calls = {create, prepare, multiply, destroy};
