#include "common/layout/kernels.h"

#define MODULE_BODIES "common/layout/bodies.h"
#include "spgpu/module.cuh"

DEFINE_MODULE(layout, LAYOUT_KERNELS)
