/* The one definition of each setting: its key, default, limits and help. */
#include "env/settings.h"

#include <float.h>

#define SETTING(owner, name, kind, default_text, ...)                                              \
  {                                                                                                \
    .object = (owner), .key = #name, .type = (kind), .offset = offsetof(struct settings, name),    \
    .initial = (default_text), __VA_ARGS__                                                         \
  }

const struct field settings_fields[] = {
    SETTING(FOR_CONTEXT, backend, FIELD_CHOICE, "auto", .choices = BACKEND_CHOICES,
            .help = "Where to compute. auto takes a GPU if there is one."),
    SETTING(FOR_CONTEXT, device, FIELD_INTEGER, "auto", .choices = "auto|current",
            .most = INT32_MAX, .per_rank = true,
            .help = "The GPU's number. auto deals GPUs out by rank on the host."),
    SETTING(FOR_CONTEXT, threads, FIELD_INTEGER, "auto", .choices = "auto", .least = 1,
            .most = 1024, .per_rank = true,
            .help = "CPU threads for this rank. auto shares the cores among the host's ranks."),
    SETTING(FOR_CONTEXT, free_halo_buffers, FIELD_FLAG, "no",
            .help = "Free a matrix's halo buffers after each solve."),
    SETTING(FOR_CONTEXT, profile, FIELD_FLAG, "no",
            .help = "Time each phase, and mark it with an NVTX range."),
    SETTING(FOR_CONTEXT, fail_allocation, FIELD_INTEGER, "0", .most = INT32_MAX, .per_rank = true,
            .help = "For tests: make the n-th allocation from now fail. 0 is never."),
    SETTING(FOR_CONTEXT, poison, FIELD_FLAG, "no", .per_rank = true,
            .help = "For tests: fill new backend memory with NaN."),

    SETTING(FOR_MATRIX, format, FIELD_CHOICE, "auto", .choices = FORMAT_CHOICES,
            .help = "How the matrix is stored for products. auto moves the fewest bytes."),
    SETTING(FOR_MATRIX, scalar, FIELD_CHOICE, "auto", .choices = "auto|" TYPE_CHOICES,
            .help = "The type of a matrix read from a file. auto is real64 or complex128."),
    SETTING(FOR_MATRIX, block_size, FIELD_INTEGER, "1", .least = 1, .most = 1024,
            .help = "Unknowns at each node of a matrix read from a file."),
    SETTING(FOR_MATRIX, symmetric, FIELD_CHOICE, "no", .choices = "no|upper|lower|average",
            .help = "At assembly, mirror one triangle and ignore the other, or average the two."),
    SETTING(FOR_MATRIX, hermitian, FIELD_FLAG, "no",
            .help = "Conjugate the values that `symmetric` mirrors."),

    SETTING(FOR_SOLVER, method, FIELD_CHOICE, "auto", .choices = METHOD_CHOICES,
            .help = "The Krylov method. auto takes cg where the matrix allows it, else gmres."),
    SETTING(FOR_SOLVER, precond, FIELD_CHOICE, "auto", .choices = PRECOND_CHOICES,
            .help = "The preconditioner. auto takes jacobi if the diagonal has no zero."),
    SETTING(FOR_SOLVER, rtol, FIELD_REAL, "auto", .choices = "auto", .most = 1,
            .help = "The residual to reach, over |b|. auto is 1e-8, or 1e-5 in single precision."),
    SETTING(FOR_SOLVER, atol, FIELD_REAL, "0", .most = DBL_MAX,
            .help = "A residual this small is converged, whatever |b| is."),
    SETTING(FOR_SOLVER, max_iterations, FIELD_INTEGER, "10000", .most = 1e15,
            .help = "The most iterations for one right-hand side."),
    SETTING(FOR_SOLVER, restart, FIELD_INTEGER, "30", .least = 1, .most = 1000,
            .help = "The iterations between restarts of gmres."),
    SETTING(FOR_SOLVER, guess, FIELD_CHOICE, "zero", .choices = "zero|given",
            .help = "Start from zero, or from the x that is passed in."),
    SETTING(FOR_SOLVER, reuse, FIELD_CHOICE, "refresh", .choices = "keep|refresh|rebuild",
            .help = "What becomes of the preconditioner when the matrix has new values."),
    SETTING(FOR_SOLVER, scaled_test, FIELD_FLAG, "yes",
            .help = "Also test the residual with each row divided by its largest entry."),
    {.key = NULL}};
