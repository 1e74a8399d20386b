#include "common/algebra/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(algebra, ALGEBRA_KERNELS)
