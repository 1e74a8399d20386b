#include "common/vector/kernels.h"

#define MODULE_BODIES "common/vector/bodies.h"
#include "spgpu/module.cuh"

DEFINE_MODULE(vector, VECTOR_KERNELS)
