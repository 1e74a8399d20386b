#include "common/precond/kernels.h"
#include "cpu/typed/module.h"

#include "common/precond/bodies.h"

DEFINE_MODULE(precond, PRECOND_KERNELS)
