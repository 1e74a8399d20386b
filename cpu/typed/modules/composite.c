#include "common/composite/kernels.h"
#include "cpu/typed/module.h"

#include "common/composite/bodies.h"

DEFINE_MODULE(composite, COMPOSITE_KERNELS)
