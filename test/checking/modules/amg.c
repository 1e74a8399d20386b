#include "common/amg/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(amg, AMG_KERNELS)
