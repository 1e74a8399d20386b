#include "common/algebra/kernels.h"

#define MODULE_BODIES "common/algebra/bodies.h"
#include "spgpu/module.cuh"

WALKS_ROWS(combine_rows)
WALKS_ROWS(reduce_rows)

DEFINE_MODULE(algebra, ALGEBRA_KERNELS)
