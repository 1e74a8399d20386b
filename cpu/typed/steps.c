#include "cpu/typed/scalar.h"

enum { FEW = 1024 }; /* indices, which one thread does before others would have started */

/* The arguments are copied, so that the compiler knows that no store changes them. */
#define DEFINE_STEP(name)                                                                          \
  TYPED_KERNEL(name) {                                                                             \
    if (a->count <= FEW) {                                                                         \
      for (int64_t i = 0; i < a->count; i++) name(a, i);                                           \
      return;                                                                                      \
    }                                                                                              \
    const struct name##_arguments copy = *a;                                                       \
    PARALLEL_FOR(stream->width, firstprivate(copy))                                                \
    for (int64_t i = 0; i < copy.count; i++) name(&copy, i);                                       \
  }
STEPS(DEFINE_STEP)
