/* The kernels of vector arithmetic. c0, c1, ... are a map's coefficients. */
#ifndef SPARGO_COMMON_VECTOR_KERNELS_H
#define SPARGO_COMMON_VECTOR_KERNELS_H

#include "common/maps.h"

/* x = c0 */
#define OPERANDS_fill out(x)

/* y = c0 x */
#define OPERANDS_scale out(y), in(x)

/* y = c0 x + c1 y */
#define OPERANDS_axpby inout(y), in(x)

/* z = x y, entry by entry */
#define OPERANDS_multiply out(z), in(x), in(y)

/* z = x conj(y), entry by entry */
#define OPERANDS_multiply_conjugate out(z), in(x), in(y)

/* z = x / y, entry by entry */
#define OPERANDS_divide out(z), in(x), in(y)

/* y = |x| */
#define OPERANDS_absolute out(y), in(x)

/* The largest entry of c0 x, for real numbers. */
#define OPERANDS_extreme in(x)

/* Sum: x . y, which conjugates x. */
#define OPERANDS_dot in(x), in(y)

/* Sums: x . y and x . x */
#define OPERANDS_dot_and_square in(x), in(y)

/* The largest |x|. */
#define OPERANDS_norm_maximum in(x)

/* Sum: |x| */
#define OPERANDS_norm_1 in(x)

/* Sums: the squares of the tiny, the ordinary and the huge entries of x. */
#define OPERANDS_norm_2 in(x)

/* A 2-norm sums its tiny, ordinary and huge entries apart, the outer two scaled by this factor, so
 * that no square overflows or underflows (Blue's method). */
#define NORM_SCALE 0x1p600
#define NORM_HUGE 0x1p450

/* The sums of norm_2 for x / divisor, leaving out the entries whose divisor is zero. */
#define OPERANDS_norm_2_divided in(x), in(divisor)

/* The largest magnitudes of two vectors, plain and divided by `size`, in the order of PEAK_... */
#define OPERANDS_largest_ratios in(first), in(second), in(size)
enum { PEAK_FIRST, PEAK_SECOND, PEAK_SCALED_FIRST, PEAK_SCALED_SECOND, PEAK_RATIOS };

/* x += c0 e */
#define OPERANDS_correct inout(x), in(e)

/* x + low += c0 e, where `low` keeps the rounding error of x. */
#define OPERANDS_correct_two_words inout(x), inout(low), in(e)

/* v = c0 v, and z = d v */
#define OPERANDS_normalize inout(v), out(z), in(d)

/* Sums: each basis[k] . w */
#define OPERANDS_group_dots in(w), in_group(basis)

/* w -= c0 basis[0] + ... + c7 basis[7]. Sum: w . w */
#define OPERANDS_group_subtract inout(w), in_group(basis)

/* Fills a vector with reproducible pseudo-random numbers from -1 to 1. */
struct scramble_arguments {
  STEP_FIELDS;
  void *vector;
  int64_t seed;
};

#define VECTOR_KERNELS(X)                                                                          \
  X(MAP, fill, 0, ADD)                                                                             \
  X(MAP, scale, 0, ADD)                                                                            \
  X(MAP, axpby, 0, ADD)                                                                            \
  X(MAP, multiply, 0, ADD)                                                                         \
  X(MAP, multiply_conjugate, 0, ADD)                                                               \
  X(MAP, divide, 0, ADD)                                                                           \
  X(MAP, absolute, 0, ADD)                                                                         \
  X(MAP, extreme, 1, KEEP_LARGEST)                                                                 \
  X(MAP, dot, 1, ADD)                                                                              \
  X(MAP, dot_and_square, 2, ADD)                                                                   \
  X(MAP, norm_maximum, 1, KEEP_LARGEST)                                                            \
  X(MAP, norm_1, 1, ADD)                                                                           \
  X(MAP, norm_2, 3, ADD)                                                                           \
  X(MAP, norm_2_divided, 3, ADD)                                                                   \
  X(MAP, largest_ratios, 4, KEEP_LARGEST)                                                          \
  X(MAP, correct, 0, ADD)                                                                          \
  X(MAP, correct_two_words, 0, ADD)                                                                \
  X(MAP, normalize, 0, ADD)                                                                        \
  X(MAP, group_dots, 8, ADD)                                                                       \
  X(MAP, group_subtract, 1, ADD)                                                                   \
  X(STEP, scramble)

#define MODULE vector
DECLARE_KERNELS(VECTOR_KERNELS)
#undef MODULE

#endif
