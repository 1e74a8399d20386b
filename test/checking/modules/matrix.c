#include "common/matrix/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(matrix, MATRIX_KERNELS)
