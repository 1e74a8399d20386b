#include "common/algebra/kernels.h"
#include "cpu/typed/module.h"

#include "common/algebra/bodies.h"

DEFINE_MODULE(algebra, ALGEBRA_KERNELS)
