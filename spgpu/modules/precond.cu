#include "common/precond/kernels.h"

#define MODULE_BODIES "common/precond/bodies.h"
#include "spgpu/module.cuh"

DEFINE_MODULE(precond, PRECOND_KERNELS)
