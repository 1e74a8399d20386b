/* A solver's settings for its preconditioner. env/settings.h says how to read the list. */
#ifndef SPARGO_ENV_SETTINGS_PRECOND_H
#define SPARGO_ENV_SETTINGS_PRECOND_H

#define PRECOND_CHOICES "auto|none|jacobi"
enum { PRECOND_AUTO, PRECOND_NONE, PRECOND_JACOBI };

enum { REUSE_KEEP, REUSE_REFRESH, REUSE_REBUILD };

#define PRECOND_SETTINGS(X)                                                                        \
  X(precond, "precond", CHOICE, "auto", .choices = PRECOND_CHOICES,                                \
    .help = "The preconditioner. auto takes jacobi if the diagonal has no zero.")                  \
  X(reuse, "reuse", CHOICE, "refresh", .choices = "keep|refresh|rebuild",                          \
    .help = "What becomes of the preconditioner when the matrix has new values.")

#endif
