#include "common/krylov/kernels.h"
#include "cpu/typed/module.h"

#include "common/krylov/bodies.h"

DEFINE_MODULE(krylov, KRYLOV_KERNELS)
