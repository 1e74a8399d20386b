#include "common/krylov/kernels.h"

#define MODULE_BODIES "common/krylov/bodies.h"
#include "spgpu/module.cuh"

DEFINE_MODULE(krylov, KRYLOV_KERNELS)
