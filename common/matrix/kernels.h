/* The kernels of matrices: assembly, updates, conversion to formats, and products. */
#ifndef SPARGO_COMMON_MATRIX_KERNELS_H
#define SPARGO_COMMON_MATRIX_KERNELS_H

#include "common/matrix/accuracy.h"
#include "common/matrix/assembly.h"
#include "common/matrix/conversion.h"
#include "common/matrix/values.h"

#define MATRIX_KERNELS(X)                                                                          \
  X(NATIVE, multiply_csr)                                                                          \
  X(NATIVE, multiply_slices)                                                                       \
  X(NATIVE, multiply_diagonals)                                                                    \
  ACCURACY_STEPS(X)                                                                                \
  ASSEMBLY_STEPS(X)                                                                                \
  CONVERSION_STEPS(X)                                                                              \
  VALUES_STEPS(X)

#define MODULE matrix
DECLARE_KERNELS(MATRIX_KERNELS)
#undef MODULE

#endif
