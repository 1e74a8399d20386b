#include "cpu/typed/scalar.h"

#define DEFINE_STEP(name)                                                                          \
  TYPED_KERNEL(name) {                                                                             \
    const struct name##_arguments copy = *a; /* which no store can alias */                        \
    _Pragma("omp parallel for num_threads(stream->width) if (a->count > 1024) "                    \
            "firstprivate(copy)") for (int64_t i = 0; i < copy.count; i++) name(&copy, i);         \
  }
STEPS(DEFINE_STEP)
