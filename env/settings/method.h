/* A solver's settings for its method and its tests. env/settings.h says how to read the list. */
#ifndef SPARGO_ENV_SETTINGS_METHOD_H
#define SPARGO_ENV_SETTINGS_METHOD_H

#include <stdbool.h>

#define METHOD_CHOICES                                                                             \
  "auto|cg|fcg|pipecg|minres|bicg|cgs|bicgstab|bicgstabl|gmres|fgmres|gcr|richardson|chebyshev"
enum {
  METHOD_AUTO,
  METHOD_CG,
  METHOD_FCG,
  METHOD_PIPECG,
  METHOD_MINRES,
  METHOD_BICG,
  METHOD_CGS,
  METHOD_BICGSTAB,
  METHOD_BICGSTABL,
  METHOD_GMRES,
  METHOD_FGMRES,
  METHOD_GCR,
  METHOD_RICHARDSON,
  METHOD_CHEBYSHEV
};

/* Whether it needs a Hermitian matrix and preconditioner. */
static inline bool method_is_hermitian(int method) {
  return method == METHOD_CG || method == METHOD_FCG || method == METHOD_PIPECG ||
         method == METHOD_MINRES || method == METHOD_CHEBYSHEV;
}

enum { INCONSISTENT_REPORT, INCONSISTENT_PROJECT };

enum { GUESS_ZERO, GUESS_GIVEN };

enum { ON_FAILURE_BEST, ON_FAILURE_LAST };

#define METHOD_SETTINGS(X)                                                                         \
  X(method, "method", CHOICE, "auto", .choices = METHOD_CHOICES,                                   \
    .help = "The Krylov method. auto chooses from the matrix, and moves on if progress stalls.")   \
  X(rtol, "rtol", REAL, "auto", .choices = "auto", .most = 1,                                      \
    .help = "The residual to reach, over |b|. auto: 1e-8, 1e-5 in single precision, or rounding.") \
  X(atol, "atol", REAL, "0", .most = DBL_MAX,                                                      \
    .help = "A residual this small is converged, whatever |b| is.")                                \
  X(max_iterations, "max_iterations", INTEGER, "10000", .most = 1e15,                              \
    .help = "The most iterations for one right-hand side.")                                        \
  X(restart, "restart", INTEGER, "30", .least = 1, .most = 1000,                                   \
    .help = "The iterations between restarts of gmres, fgmres and gcr.")                           \
  X(method_degree, "method.degree", INTEGER, "2", .least = 1, .most = 8,                           \
    .help = "The l of bicgstabl.")                                                                 \
  X(method_damping, "method.damping", REAL, "1", .least = 1e-300, .most = 1e300,                   \
    .help = "The step length of richardson.")                                                      \
  X(method_lowest, "method.lowest", REAL, "auto", .choices = "auto", .least = 1e-300,              \
    .most = 1e300, .help = "For chebyshev: the preconditioned matrix's lowest eigenvalue.")        \
  X(method_highest, "method.highest", REAL, "auto", .choices = "auto", .least = 1e-300,            \
    .most = 1e300, .help = "For chebyshev: a bound on its highest. auto estimates either by cg.")  \
  X(inconsistent, "inconsistent", CHOICE, "report", .choices = "report|project",                   \
    .help = "With a null space: stop if no x can match b, or drop that part of b.")                \
  X(guess, "guess", CHOICE, "zero", .choices = "zero|given",                                       \
    .help = "Start from zero, or from the x that is passed in.")                                   \
  X(scaled_test, "scaled_test", FLAG, "yes",                                                       \
    .help = "Also test the row-scaled residual and the error. no leaves the plain residual.")      \
  X(on_failure, "on_failure", CHOICE, "best", .choices = "best|last",                              \
    .help = "The x that a failed solve leaves: the best seen, the start included, or the last.")

#endif
