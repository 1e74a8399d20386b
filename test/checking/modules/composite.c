#include "common/composite/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(composite, COMPOSITE_KERNELS)
