#include "common/vector/kernels.h"
#include "test/checking/module.h"

DEFINE_MODULE(vector, VECTOR_KERNELS)
