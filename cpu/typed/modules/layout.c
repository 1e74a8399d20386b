#include "common/layout/kernels.h"
#include "cpu/typed/module.h"

#include "common/layout/bodies.h"

DEFINE_MODULE(layout, LAYOUT_KERNELS)
