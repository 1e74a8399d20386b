#include "common/layout/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(layout, LAYOUT_KERNELS)
