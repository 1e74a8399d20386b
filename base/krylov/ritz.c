/* CG's coefficients are the factors L D L* of the Lanczos tridiagonal, whose eigenvalues approach
 * the extreme ones of the preconditioned matrix from within. */
#include "base/krylov/krylov.h"

#include <float.h>
#include <math.h>

enum { ENDS = 2, BISECTIONS = 23 };

/* The eigenvalues of smaller size than each shift, from the negative pivots of the shifted
 * tridiagonal. The two go together, so that their divisions overlap. */
static void count_below(const struct trace *traces, int64_t count, const double *shifts,
                        int64_t *negative) {
  double carried[ENDS] = {0, 0};
  for (int64_t k = 0; k < count; k++) {
    double unshifted = 1 / fabs(traces[k].alpha);
    for (int end = 0; end < ENDS; end++) {
      double change = carried[end] * traces[k].beta - shifts[end], pivot = unshifted + change;
      if (pivot == 0) pivot = -DBL_EPSILON * unshifted;
      negative[end] += pivot < 0;
      carried[end] = change / pivot * unshifted;
    }
  }
}

/* Bisects the exponent, and so finds a tiny eigenvalue to as many digits as a large one. */
struct interval ritz_interval(const struct trace *traces, int64_t iterations) {
  int64_t count = MINIMUM(iterations, MOST_TRACES);
  double first = 1 / fabs(traces[0].alpha), ends[ENDS] = {first, first}, factor = 0x1p32;
  for (int i = 0; count > 1 && i < BISECTIONS; i++, factor = sqrt(factor)) {
    int64_t negative[ENDS] = {0, 0};
    count_below(traces, count, ends, negative);
    ends[0] *= negative[0] ? 1 / factor : factor;
    ends[1] *= negative[1] == count ? 1 / factor : factor;
  }
  return (struct interval){copysign(ends[0], traces[0].alpha), copysign(ends[1], traces[0].alpha)};
}
