#include "common/composite/kernels.h"

#define MODULE_BODIES "common/composite/bodies.h"
#include "spgpu/module.cuh"

DEFINE_MODULE(composite, COMPOSITE_KERNELS)
