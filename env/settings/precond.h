/* A solver's settings for its preconditioner. env/settings.h says how to read the list. */
#ifndef SPARGO_ENV_SETTINGS_PRECOND_H
#define SPARGO_ENV_SETTINGS_PRECOND_H

#define LOCAL_PRECOND_CHOICES "jacobi|l1_jacobi|block_jacobi|chebyshev|sgs|ilu|ic|ilut|fsai"
#define PRECOND_CHOICES "auto|none|" LOCAL_PRECOND_CHOICES "|schwarz|amg"
enum {
  PRECOND_AUTO,
  PRECOND_NONE,
  PRECOND_JACOBI, /* the first of the local choices */
  PRECOND_L1_JACOBI,
  PRECOND_BLOCK_JACOBI,
  PRECOND_CHEBYSHEV,
  PRECOND_SGS,
  PRECOND_ILU,
  PRECOND_IC,
  PRECOND_ILUT,
  PRECOND_FSAI,
  PRECOND_SCHWARZ,
  PRECOND_AMG,
  PRECOND_OPERATOR /* the caller's, which only a report names */
};

enum { ORDERING_NATURAL, ORDERING_MULTICOLOR };
enum { ALL_LAYERS = -1 };
enum { RESTRICTED_AUTO, RESTRICTED_NO, RESTRICTED_YES };
enum { CYCLE_V, CYCLE_W, CYCLE_K };
enum { SMOOTHER_CHEBYSHEV, SMOOTHER_L1_JACOBI, SMOOTHER_SGS, SMOOTHER_ILU };
enum { PRECISION_AUTO, PRECISION_SINGLE, PRECISION_MATRIX };
enum { REUSE_KEEP, REUSE_REFRESH, REUSE_REBUILD };

#define PRECOND_SETTINGS(X)                                                                        \
  X(precond, "precond", CHOICE, "auto", .choices = PRECOND_CHOICES,                                \
    .help = "The preconditioner. auto starts cheaply, and moves on when progress stalls.")         \
  X(precond_fill_levels, "precond.fill_levels", INTEGER, "0", .most = 1000,                        \
    .help = "The levels of fill in ilu and ic.")                                                   \
  X(precond_ordering, "precond.ordering", CHOICE, "natural", .choices = "natural|multicolor",      \
    .help = "The order of the rows in ilu and ic. multicolor is more parallel, and weaker.")       \
  X(precond_drop, "precond.drop", REAL, "0.001", .most = 1,                                        \
    .help = "ilut drops entries below this share of their row, after scaling.")                    \
  X(precond_fill_limit, "precond.fill_limit", REAL, "10", .least = 1, .most = 1e9,                 \
    .help = "The most entries in ilut's factors, as a multiple of the matrix's.")                  \
  X(precond_width, "precond.width", INTEGER, "auto", .choices = "auto", .least = 1, .most = 64,    \
    .help = "The size of block_jacobi's blocks, or the most entries in a row of fsai's factors.")  \
  X(precond_degree, "precond.degree", INTEGER, "3", .least = 1, .most = 100,                       \
    .help = "The steps of chebyshev in one application.")                                          \
  X(precond_overlap, "precond.overlap", INTEGER, "1", .choices = "all", .most = 1e6,               \
    .help = "The layers of other ranks' rows in a subdomain of schwarz.")                          \
  X(precond_local, "precond.local", CHOICE, "ilu", .choices = LOCAL_PRECOND_CHOICES,               \
    .help = "What schwarz applies on each subdomain.")                                             \
  X(precond_restricted, "precond.restricted", CHOICE, "auto", .choices = "auto|no|yes",            \
    .help = "Whether schwarz drops its answers on the overlap. auto: unless M must be Hermitian.") \
  X(precond_cycle, "precond.cycle", CHOICE, "v", .choices = "v|w|k",                               \
    .help = "The cycle of amg. k varies, so it needs a flexible method.")                          \
  X(precond_smoother, "precond.smoother", CHOICE, "chebyshev",                                     \
    .choices = "chebyshev|l1_jacobi|sgs|ilu", .help = "The smoother of amg.")                      \
  X(precond_sweeps, "precond.sweeps", INTEGER, "2", .least = 1, .most = 12,                        \
    .help = "The smoother's steps before a coarse correction, and again after it.")                \
  X(precond_precision, "precond.precision", CHOICE, "auto", .choices = "auto|single|matrix",       \
    .help = "The precision of amg's levels. auto is single, unless the contrast is too high.")     \
  X(precond_memory, "precond.memory", REAL, "auto", .choices = "auto", .most = 1e18,               \
    .help = "Bytes a rank for ilut, and for all that auto tries. auto: 256 MiB, or 8 matrices.")   \
  X(reuse, "reuse", CHOICE, "refresh", .choices = "keep|refresh|rebuild",                          \
    .help = "What becomes of the preconditioner when the matrix has new values.")

#endif
