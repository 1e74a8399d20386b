#include "common/matrix/kernels.h"

#define MODULE_BODIES "common/matrix/bodies.h"
#include "spgpu/module.cuh"

WALKS_ROWS(fill_diagonals)
WALKS_ROWS(check_mirrors)
WALKS_ROWS(survey_couplings)
WALKS_ROWS(compensated_residual)

DEFINE_MODULE(matrix, MATRIX_KERNELS)
