#include "common/krylov/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(krylov, KRYLOV_KERNELS)
