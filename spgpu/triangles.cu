/* Synchronisation-free factorisation and triangular solves: each row polls for those that it
 * depends on, so that a whole triangle is one launch. Neither can deadlock: blocks take their rows
 * in the order in which they start, and a warp polls as a whole, so no lane waits in a branch for
 * another. */
#include "common/precond/kernels.h"
#include "spgpu/grid.cuh"

template <typename scalar>
struct triangle_bodies {
#include "spgpu/members.cuh"

#include "common/precond/triangle_bodies.h"
};

/* The thread's number in the order of starting. The counter begins at `first`. */
DEVICE int64_t take_ticket(int32_t *counter, int32_t first) {
  __shared__ int32_t ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1) - first;
  __syncthreads();
  return (int64_t)ticket * BLOCK + threadIdx.x;
}

template <typename scalar>
__global__ void __launch_bounds__(BLOCK) walk(const __grid_constant__ walk_rows_arguments a) {
  using body = triangle_bodies<scalar>;
  int64_t i = take_ticket(a.levels + a.count, 0), row = 0, k = 0, end = 0;
  bool waiting = i < a.count;
  if (waiting) {
    row = body::walked_row(&a, i);
    k = body::side_begin(&a.matrix, row, a.schedule.upper);
    end = body::side_end(&a.matrix, row, a.schedule.upper);
  }
  volatile int32_t *levels = a.levels;
  /* From the far end of the row, since the nearest rows finish last. */
  int step = a.schedule.upper ? -1 : 1, left = (int)(end - k), level = 0;
  const int32_t *column = a.matrix.indices + (a.schedule.upper ? end - 1 : k);
  while (__any_sync(ALL_LANES, waiting)) {
    for (int seen; left && (seen = levels[load_constant(column)]); left--, column += step)
      level = max(level, seen);
    if (!waiting || left) continue;
    if (a.elimination) {
      __threadfence();
      body::eliminate_row(&a, row);
      __threadfence();
    }
    levels[row] = ++level;
    waiting = false;
  }
  if (a.deepest) atomic_raise(a.deepest, level);
}

void spgpu_walk_rows(backend_stream *stream, const walk_rows_arguments *a) {
  if (!a->count) return;
  with_type(a->type, [&](auto zero) {
    launch(stream, walk<decltype(zero)>, {DIVIDE_UP(a->count, BLOCK)}, *a);
  });
}

/* An unknown that is not solved yet has every bit set, which is a NaN. So the value is its own
 * flag, and needs no fence. */
DEVICE bool is_unsolved(float number) { return __float_as_int(number) == -1; }
DEVICE bool is_unsolved(double number) { return __double_as_longlong(number) == -1; }
template <typename real>
DEVICE bool is_unsolved(complex<real> number) {
  return is_unsolved(number.re) || is_unsolved(number.im);
}

template <typename real>
DEVICE real poll(const real *address) {
  return *(const volatile real *)address;
}
BY_PARTS(poll)

template <typename real>
DEVICE void publish(real *address, real number) {
  *(volatile real *)address = is_unsolved(number) ? (real)NAN : number;
}
template <typename real>
DEVICE void publish(complex<real> *address, complex<real> number) {
  publish(&address->re, number.re);
  publish(&address->im, number.im);
}

constexpr int HELD = 4; /* entries that a lane holds in registers, and polls for at once */

/* `lanes` of a warp share a row. */
template <typename scalar, int lanes>
__global__ void __launch_bounds__(BLOCK)
    substitute(const __grid_constant__ solve_triangle_arguments a) {
  using body = triangle_bodies<scalar>;
  if (is_skipped(a.skip)) return;
  const triangle &t = a.triangle;
  scalar *work = (scalar *)t.work, sum = 0, inverse = 1, values[HELD];
  int64_t row = take_ticket((int32_t *)(work + t.matrix.rows), -1) / lanes, k = 0, end = 0;
  int member = lane_number() % lanes, target = 0, columns[HELD];
  unsigned team = ALL_LANES >> (WARP - lanes) << (lane_number() - member);
  bool waiting = row < t.matrix.rows;
  if (waiting) {
    k = t.matrix.offsets[row] + member;
    end = t.matrix.offsets[row + 1];
    target = (int)body::through(t.targets, row);
    if (!member) sum = ((const scalar *)a.b)[body::through(t.sources, row)];
    if (t.inverse) inverse = load_once((const scalar *)t.inverse + row);
  }
  auto hold = [&] {
    UNROLLED for (int j = 0; j < HELD; j++) {
      int64_t entry = k + j * lanes;
      columns[j] = entry < end ? load_constant(t.matrix.indices + entry) : -1;
      values[j] = entry < end ? load_constant((const scalar *)t.matrix.values + entry) : scalar(0);
    }
  };
  hold();
  while (__any_sync(ALL_LANES, waiting)) {
    scalar inputs[HELD];
    bool ready = k < end;
    UNROLLED for (int j = 0; j < HELD; j++) inputs[j] =
        columns[j] < 0 ? scalar(0) : poll(work + columns[j]);
    UNROLLED for (int j = 0; j < HELD; j++) ready &= !is_unsolved(inputs[j]);
    if (ready) {
      UNROLLED for (int j = 0; j < HELD; j++) sum = sum - values[j] * inputs[j];
      k += HELD * lanes;
      hold();
    }
    unsigned busy = __ballot_sync(ALL_LANES, k < end);
    scalar total = sum;
    UNROLLED for (int distance = lanes / 2; distance; distance /= 2) total =
        total + from_partner(total, distance);
    if (!waiting || busy & team) continue;
    waiting = false;
    if (member) continue;
    if (t.inverse) total = total * inverse;
    publish(work + row, total);
    ((scalar *)a.x)[target] = total;
  }
}

void spgpu_solve_triangle(backend_stream *stream, const solve_triangle_arguments *a) {
  const csr &matrix = a->triangle.matrix;
  if (!matrix.rows) return;
  note(stream, cudaMemsetAsync(a->triangle.work, 0xff, (matrix.rows + 1) * type_size(a->type),
                               (cudaStream_t)stream->native));
  with_type(a->type, [&](auto zero) {
    using scalar = decltype(zero);
    auto run = [&](auto kernel, int lanes) {
      launch(stream, kernel, {DIVIDE_UP(matrix.rows * lanes, BLOCK)}, *a);
    };
    if (matrix.entries <= HELD * matrix.rows) return run(substitute<scalar, 1>, 1);
    if (matrix.entries <= 4 * HELD * matrix.rows) return run(substitute<scalar, 4>, 4);
    run(substitute<scalar, WARP>, WARP);
  });
}
