/* Files in this folder and below are compiled once for each SCALAR_TYPE. This gives them the type's
 * arithmetic, and the shared bodies. */
#ifndef SPARGO_CPU_TYPED_SCALAR_H
#define SPARGO_CPU_TYPED_SCALAR_H

#include "common/maps.h"
#include "common/products.h"
#include "cpu/typed.h"

#include <complex.h>
#include <math.h>
#include <string.h>

#ifndef SCALAR_TYPE
#define SCALAR_TYPE 1 /* for tools that read one file alone */
#endif

#if SCALAR_TYPE == 0
typedef float scalar;
#elif SCALAR_TYPE == 1
typedef double scalar;
#elif SCALAR_TYPE == 2
typedef float complex scalar;
#else
typedef double complex scalar;
#endif

#if SCALAR_TYPE < 2
typedef double wide;
#define conjugate(number) (number)
#define real_part(number) ((double)(number))
#define imaginary_part(number) ((void)(number), 0.0)
#define wide_from(stored) ((stored).re)
#else
typedef double complex wide;
#define conjugate(number) _Generic((number), float complex : conjf, default : conj)(number)
#define real_part(number) creal(number)
#define imaginary_part(number) cimag(number)
#define wide_from(stored) __builtin_complex((stored).re, (stored).im) /* clang may lack CMPLX */
#endif

#define BODY static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* it leaves complex sums as they are */
#endif

/* The loader picks the widest version that the processor has. clang's versions of static functions
 * clash between files, and gcc 11 cannot choose by level. */
#if !defined __x86_64__ || defined __clang__
#define VECTORIZED
#elif __GNUC__ < 12
#define VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#endif

#define atomic_add(target, amount) __atomic_fetch_add(target, amount, __ATOMIC_RELAXED)

BODY void atomic_raise(int64_t *target, int64_t least) {
  int64_t seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (seen < least && !__atomic_compare_exchange_n(target, &seen, least, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
}

#define ALONE ((struct team){0, 1})
#define team_exchange(team, number, distance) ((void)(team), (void)(distance), (number))
#define team_votes(team, vote) ((void)(team), (uint32_t)(bool)(vote))
#define team_meet(team) ((void)(team))
#define count_bits(bits) (int)(bits) /* of a lone vote */

/* IEEE's binary16, which not every compiler has. Its 5 bits of exponent lie in a float's lowest 5
 * once that is divided by 2^112. */
BODY float from_half(uint32_t half) {
  uint32_t bits = (half & 0x8000) << 16 | (half & 0x7fff) << 13;
  float small;
  memcpy(&small, &bits, sizeof small);
  return small * 0x1p112F;
}

BODY uint32_t to_half(float number) {
  float small = number * 0x1p-112F;
  uint32_t bits;
  memcpy(&bits, &small, sizeof bits);
  return (bits >> 16 & 0x8000) | ((bits & INT32_MAX) + 0xfff + (bits >> 13 & 1)) >> 13;
}

#include "common/bodies.h"

#define TYPED_KERNEL(name) CPU_KERNEL(name, SCALAR_TYPE)

#endif
