/* The settings of a context. env/settings.h says how to read the list. */
#ifndef SPARGO_ENV_SETTINGS_CONTEXT_H
#define SPARGO_ENV_SETTINGS_CONTEXT_H

#define BACKEND_CHOICES "auto|cpu|cuda"
enum { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA };

#define TRANSPORT_CHOICES "auto|direct|staging|nccl"
enum { TRANSPORT_AUTO, TRANSPORT_DIRECT, TRANSPORT_STAGING, TRANSPORT_NCCL };

enum { POOL_AUTO, POOL_YES, POOL_NO };

enum { COMMA_REFUSE, COMMA_DECIMAL, COMMA_SEPARATOR };

#define CONTEXT_SETTINGS(X)                                                                        \
  X(backend, "backend", CHOICE, "auto", .choices = BACKEND_CHOICES,                                \
    .help = "Where to compute. auto takes a GPU if there is one.")                                 \
  X(device, "device", INTEGER, "auto", .choices = "auto|current", .most = INT32_MAX,               \
    .per_rank = true, .help = "The GPU's number. auto deals GPUs out by rank on the host.")        \
  X(threads, "threads", INTEGER, "auto", .choices = "auto", .least = 1, .most = 1024,              \
    .per_rank = true,                                                                              \
    .help = "CPU threads for this rank. auto shares the cores among the host's ranks.")            \
  X(halo_transport, "halo_transport", CHOICE, "auto", .choices = TRANSPORT_CHOICES,                \
    .help = "Whether MPI gets GPU memory or a host copy, or NCCL carries the iterations. auto is " \
            "direct where that is proven, and moves to nccl once that pays.")                      \
  X(pool_ranks, "pool_ranks", CHOICE, "auto", .choices = "auto|yes|no",                            \
    .help = "Whether the ranks that share a GPU leave their solves to one of them. yes also "      \
            "pools a host's ranks on the CPU.")                                                    \
  X(free_halo_buffers, "free_halo_buffers", FLAG, "no",                                            \
    .help = "Free a matrix's halo buffers after each solve, unless NCCL carries them.")            \
  X(profile, "profile", FLAG, "no", .help = "Time each phase.")                                    \
  X(ambiguous_comma, "ambiguous_comma", CHOICE, "refuse", .choices = "refuse|decimal|separator",   \
    .help = "What the comma of 1,5 or 1,234 is, where a file of plain columns does not show it.")  \
  X(fail_allocation, "fail_allocation", INTEGER, "0", .most = INT32_MAX, .per_rank = true,         \
    .help = "For tests: make the n-th allocation from now fail. 0 is never.")                      \
  X(own_neighbour, "own_neighbour", FLAG, "no",                                                    \
    .help = "For benchmarks: one rank sends itself the halos and the sums of two.")                \
  X(poison, "poison", FLAG, "no", .per_rank = true,                                                \
    .help = "For tests: fill new backend memory with NaN.")

#endif
