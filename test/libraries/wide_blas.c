/* Preloaded, it stands for a program's own BLAS and LAPACK with 64-bit integers. */
#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

/* It would read 64 bits behind each pointer to an int. */
EXPORTED void zgesv_(void) { abort(); }

EXPORTED int64_t idamax_(const int64_t *n, const double *x, const int64_t *incx) {
  int64_t largest = *n > 0;
  for (int64_t i = 1; i < *n; i++)
    if (fabs(x[i * *incx]) > fabs(x[(largest - 1) * *incx])) largest = i + 1;
  return largest;
}

static int narrowed(int64_t number) {
  if (number != (int)number) abort();
  return (int)number;
}

EXPORTED void cblas_dgemv(int order, int transpose, int64_t m, int64_t n, double alpha,
                          const double *a, int64_t lda, const double *x, int64_t incx, double beta,
                          double *y, int64_t incy) {
  void (*narrow)(int, int, int, int, double, const double *, int, const double *, int, double,
                 double *, int) = dlsym(RTLD_NEXT, __func__);
  narrow(order, transpose, narrowed(m), narrowed(n), alpha, a, narrowed(lda), x, narrowed(incx),
         beta, y, narrowed(incy));
}
