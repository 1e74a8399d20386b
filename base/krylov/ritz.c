/* CG's coefficients are the factors L D L* of the Lanczos tridiagonal, whose eigenvalues approach
 * the extreme ones of the preconditioned matrix from within. */
#include "base/krylov/krylov.h"

#include <float.h>
#include <math.h>

/* The eigenvalues of smaller size, from the negative pivots of the shifted tridiagonal. */
static int64_t count_below(const struct trace *traces, int64_t count, double shift) {
  int64_t negative = 0;
  double carried = -shift;
  for (int64_t k = 0; k < count; k++) {
    double unshifted = 1 / fabs(traces[k].alpha), pivot = unshifted + carried;
    if (pivot == 0) pivot = -DBL_EPSILON * unshifted;
    negative += pivot < 0;
    if (k + 1 < count) carried = carried / pivot * unshifted * traces[k + 1].beta - shift;
  }
  return negative;
}

/* Bisects the exponent, and so finds a tiny eigenvalue to as many digits as a large one. */
static double eigenvalue(const struct trace *traces, int64_t count, int64_t position) {
  double first = 1 / fabs(traces[0].alpha), below = -64, above = 64;
  for (int i = 0; count > 1 && i < 24; i++) {
    double middle = (below + above) / 2;
    *(count_below(traces, count, first * exp2(middle)) > position ? &above : &below) = middle;
  }
  return copysign(first * exp2((below + above) / 2), traces[0].alpha);
}

struct interval ritz_interval(const struct trace *traces, int64_t iterations) {
  int64_t count = MINIMUM(iterations, MOST_TRACES);
  return (struct interval){eigenvalue(traces, count, 0), eigenvalue(traces, count, count - 1)};
}
