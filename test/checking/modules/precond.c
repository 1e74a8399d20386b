#include "common/precond/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(precond, PRECOND_KERNELS)
