#include "common/vector/kernels.h"
#include "cpu/typed/module.h"

#include "common/vector/bodies.h"

DEFINE_MODULE(vector, VECTOR_KERNELS)
