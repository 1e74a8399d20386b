/* cuBLAS and cuSPARSE. They are large and a default solve needs neither, so each is opened when
 * first needed, and called through a table. */
#ifndef SPARGO_CUDA_LIBRARIES_H
#define SPARGO_CUDA_LIBRARIES_H

#include "common/types.h"

#include <cublas_v2.h>
#include <cusparse.h>

// clang-format off
#define CUBLAS_CALLS(X)                                                                            \
  X(cublasCreate) X(cublasDestroy) X(cublasGetStatusName) X(cublasSetPointerMode)                  \
  X(cublasSetStream)                                                                               \
  X(cublasSgemm) X(cublasDgemm) X(cublasCgemm) X(cublasZgemm)                                      \
  X(cublasSgemv) X(cublasDgemv) X(cublasCgemv) X(cublasZgemv)                                      \
  X(cublasStrmm) X(cublasDtrmm) X(cublasCtrmm) X(cublasZtrmm)                                      \
  X(cublasStrsm) X(cublasDtrsm) X(cublasCtrsm) X(cublasZtrsm)

#define CUSPARSE_CALLS(X)                                                                          \
  X(cusparseCreate) X(cusparseDestroy) X(cusparseGetErrorName) X(cusparseSetPointerMode)           \
  X(cusparseSetStream)                                                                             \
  X(cusparseCreateBsr) X(cusparseCreateCoo) X(cusparseCreateCsr) X(cusparseCreateSlicedEll)        \
  X(cusparseDestroySpMat)                                                                          \
  X(cusparseCreateDnVec) X(cusparseDnVecSetValues) X(cusparseDestroyDnVec)                         \
  X(cusparseSpMV) X(cusparseSpMV_bufferSize) X(cusparseSpMV_preprocess)
// clang-format on

/* Members have the calls' whole names, which cuBLAS's macros then change alike everywhere. */
#define LIBRARY_MEMBER(name) __typeof__(name) *name;
extern struct cublas_calls { CUBLAS_CALLS(LIBRARY_MEMBER) } cublas;
extern struct cusparse_calls { CUSPARSE_CALLS(LIBRARY_MEMBER) } cusparse;

/* Each fills its table, once. A table may be used only after a success. */
struct outcome cuda_open_blas(void);
struct outcome cuda_open_sparse(void);

#endif
