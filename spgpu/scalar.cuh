/* Complex numbers, and the shared bodies of common/ for each scalar type. */
#pragma once

#include "common/maps.h"
#include "common/products.h"
#include "spgpu/spgpu.h"

#include <cmath>
#include <cstring>
#include <cuda_fp16.h>
#include <type_traits>

#define DEVICE __device__ __forceinline__

/* Aligned as C's complex types are, which is less than CUDA's own. */
template <typename real>
struct complex {
  real re, im;

  complex() = default;
  DEVICE complex(real real_part, real imaginary_part = 0) : re(real_part), im(imaginary_part) {}
  template <typename other>
  DEVICE explicit complex(complex<other> number) : re((real)number.re), im((real)number.im) {}

  friend DEVICE complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
  friend DEVICE complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
  friend DEVICE complex operator*(complex a, complex b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  /* Scaled, so that the divisor's square stays in range. */
  friend DEVICE complex operator/(complex a, complex b) {
    real size = fmax(fabs(b.re), fabs(b.im));
    complex unit = {b.re / size, -b.im / size}, product = a * unit;
    real divisor = b.re * unit.re - b.im * unit.im;
    return {product.re / divisor, product.im / divisor};
  }
  friend DEVICE bool operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }
  friend DEVICE bool operator!=(complex a, complex b) { return !(a == b); }
};

DEVICE float conjugate(float number) { return number; }
DEVICE double conjugate(double number) { return number; }
DEVICE double real_part(double number) { return number; }
DEVICE double imaginary_part(double) { return 0; }
template <typename real>
DEVICE complex<real> conjugate(complex<real> z) {
  return {z.re, -z.im};
}
template <typename real>
DEVICE double real_part(complex<real> z) {
  return z.re;
}
template <typename real>
DEVICE double imaginary_part(complex<real> z) {
  return z.im;
}

DEVICE int32_t atomic_add(int32_t *target, int32_t amount) { return atomicAdd(target, amount); }
DEVICE int64_t atomic_add(int64_t *target, int64_t amount) {
  return (int64_t)atomicAdd((unsigned long long *)target, (unsigned long long)amount);
}

/* Looks first, since most threads would change nothing. A stale value only costs an atomic. */
DEVICE void atomic_raise(int64_t *target, int64_t least) {
  if (*target < least) atomicMax((long long *)target, (long long)least);
}

/* The bits of the team's lanes in its warp. */
DEVICE unsigned team_mask(team team) {
  return ~0U >> (32 - team.lanes) << (threadIdx.x % 32 - team.lane);
}
DEVICE double team_exchange(team team, double number, int distance) {
  return __shfl_xor_sync(team_mask(team), number, distance);
}
DEVICE uint32_t team_votes(team team, bool vote) {
  return (__ballot_sync(team_mask(team), vote) & team_mask(team)) >> (threadIdx.x % 32 - team.lane);
}
DEVICE void team_meet(team team) { __syncwarp(team_mask(team)); }
DEVICE int count_bits(uint32_t bits) { return __popc(bits); }

DEVICE float from_half(uint32_t half) { return __half2float(__ushort_as_half((uint16_t)half)); }
DEVICE uint32_t to_half(float number) { return __half_as_ushort(__float2half_rn(number)); }

#define BODY static DEVICE
#define UNROLLED _Pragma("unroll")

template <typename scalar>
struct bodies {
#include "spgpu/members.cuh"
};

template <typename scalar>
using wide_of = typename bodies<scalar>::wide;

/* Calls the function with a number of the scalar type. */
template <typename function>
void with_type(spargo_type type, function call) {
  if (type == SPARGO_REAL32) call(float{});
  if (type == SPARGO_REAL64) call(double{});
  if (type == SPARGO_COMPLEX64) call(complex<float>{});
  if (type == SPARGO_COMPLEX128) call(complex<double>{});
}
