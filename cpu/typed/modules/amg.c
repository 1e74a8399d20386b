#include "common/amg/kernels.h"
#include "cpu/typed/module.h"

#include "common/amg/bodies.h"

DEFINE_MODULE(amg, AMG_KERNELS)
