#include "common/amg/kernels.h"

#define MODULE_BODIES "common/amg/bodies.h"
#include "spgpu/module.cuh"

DEFINE_MODULE(amg, AMG_KERNELS)
