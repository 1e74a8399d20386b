#include "common/matrix/kernels.h"
#include "cpu/typed/module.h"

#include "common/matrix/bodies.h"

DEFINE_MODULE(matrix, MATRIX_KERNELS)
