/* A solver's settings for its method and its tests. env/settings.h says how to read the list. */
#ifndef SPARGO_ENV_SETTINGS_METHOD_H
#define SPARGO_ENV_SETTINGS_METHOD_H

#define METHOD_CHOICES "auto|cg|bicgstab|gmres"
enum { METHOD_AUTO, METHOD_CG, METHOD_BICGSTAB, METHOD_GMRES };

enum { GUESS_ZERO, GUESS_GIVEN };

#define METHOD_SETTINGS(X)                                                                         \
  X(method, "method", CHOICE, "auto", .choices = METHOD_CHOICES,                                   \
    .help = "The Krylov method. auto takes cg where the matrix allows it, else gmres.")            \
  X(rtol, "rtol", REAL, "auto", .choices = "auto", .most = 1,                                      \
    .help = "The residual to reach, over |b|. auto is 1e-8, or 1e-5 in single precision.")         \
  X(atol, "atol", REAL, "0", .most = DBL_MAX,                                                      \
    .help = "A residual this small is converged, whatever |b| is.")                                \
  X(max_iterations, "max_iterations", INTEGER, "10000", .most = 1e15,                              \
    .help = "The most iterations for one right-hand side.")                                        \
  X(restart, "restart", INTEGER, "30", .least = 1, .most = 1000,                                   \
    .help = "The iterations between restarts of gmres.")                                           \
  X(guess, "guess", CHOICE, "zero", .choices = "zero|given",                                       \
    .help = "Start from zero, or from the x that is passed in.")                                   \
  X(scaled_test, "scaled_test", FLAG, "yes",                                                       \
    .help = "Also test the residual with each row divided by its largest entry.")

#endif
