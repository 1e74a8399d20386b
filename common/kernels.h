/* How modules declare their kernels. This header knows only the modules' names, so that a change to
 * one module's kernels recompiles no other's.
 *
 * Every kernel is queued on a stream and takes one struct of arguments, which holds no pointer to
 * the caller's stack, so that it can be copied and run later. A module lists its kernels in
 * common/MODULE/kernels.h, each as X(KIND, name):
 *
 *   STEP            runs the body `name` once for each index below `count`
 *   UNTYPED_STEP    a step that uses neither `scalar` nor `wide`, and so is compiled only once
 *   TEAM_STEP       a step whose indices each get a team of lanes; also UNTYPED_TEAM_STEP
 *   NATIVE          is written by each backend, for each scalar type
 *   UNTYPED_NATIVE  is written by each backend, once
 *   MAP, HOOKED_MAP see common/maps.h */
#ifndef SPARGO_COMMON_KERNELS_H
#define SPARGO_COMMON_KERNELS_H

#include "common/types.h"

#define MODULES(X) X(layout) X(vector) X(matrix) X(algebra) X(precond) X(krylov) X(amg) X(composite)

/* Starts the arguments of every step. Untyped ones leave `type` at zero. */
#define STEP_FIELDS                                                                                \
  spargo_type type;                                                                                \
  int64_t count

/* A team is a power of two of a warp's threads, which share the entries of a row so that their
 * loads coalesce. All of its lanes must reach each of the team_ calls. On a CPU a team is one lane,
 * whatever `lanes` says. */
#define TEAM_FIELDS                                                                                \
  STEP_FIELDS;                                                                                     \
  int lanes

struct team {
  int lane, lanes;
};

/* A block of columns is solved together. Each has scalars of its own in backend memory, such as its
 * sums and the flag that empties its work, and those of two neighbours lie COLUMN_PITCH bytes
 * apart.
 */
enum { BLOCK_COLUMNS = 8, COLUMN_PITCH = 768 };
#define OF_COLUMN(first, column)                                                                   \
  ((__typeof__(&*(first)))((char *)(first) + (column) * (int64_t)COLUMN_PITCH))
#define OF_COLUMN_IF_ANY(first, column) ((first) ? OF_COLUMN(first, column) : NULL)
#define IS_SKIPPED(skip, column) ((skip) && (skip)[(column) * (COLUMN_PITCH / (int)sizeof(int))])

/* Room is made for a power of two, so that it seldom has to grow. */
static inline int block_width(int columns) {
  int width = 1;
  while (width < columns && width < BLOCK_COLUMNS) width *= 2;
  return width;
}

/* Between the columns that the library allocates, so that each starts on a cache line. */
static inline int64_t column_stride(int64_t rows) { return DIVIDE_UP(rows, 32) * 32; }

/* For the partial sums of reductions, after counters that start at zero and that kernels leave so.
 */
enum { WORKSPACE_BYTES = 1 << 20, WORKSPACE_COUNTER_BYTES = 4096 };

/* What the choice of a format needs to know. Delays are the bytes that could move meanwhile. */
struct cost_model {
  int64_t launch_bytes; /* of one more kernel */
  int64_t entry_bytes;  /* of each entry in the longest row, where a thread takes a whole row */
  int64_t cache_bytes;  /* room for hot columns beside each processor; 0 if hardware caches do */
  /* These two are nominal, so that choices repeat. On a CPU they are of one core. */
  double bytes_per_second; /* of a kernel that streams */
  double entry_seconds;    /* of an entry that is reached through its index */
};

/* A backend's kernels: a table for each module. */
struct kernels {
#define TABLE_POINTER(module) const struct module##_kernels *module;
  MODULES(TABLE_POINTER)
#undef TABLE_POINTER
  /* Backend memory that a scan or a sort of `count` items needs. */
  int64_t (*scratch_bytes)(int64_t count);
  struct cost_model (*cost_model)(struct backend_stream *);
  bool hashes_rows; /* multiply_rows takes a GPU's scratch, and not a CPU's */
};

/* Pastes two tokens after expanding them. */
#define JOIN(a, b) JOIN_EXPANDED(a, b)
#define JOIN_EXPANDED(a, b) a##b

/* Calls F(name, type of its arguments) for an entry of a module's list. */
#define WITH_SIGNATURE(F, kind, ...) SIGNATURE_OF_##kind(F, __VA_ARGS__)
#define SIGNATURE_OF_STEP(F, name) F(name, struct name##_arguments)
#define SIGNATURE_OF_UNTYPED_STEP SIGNATURE_OF_STEP
#define SIGNATURE_OF_TEAM_STEP SIGNATURE_OF_STEP
#define SIGNATURE_OF_UNTYPED_TEAM_STEP SIGNATURE_OF_STEP
#define SIGNATURE_OF_NATIVE SIGNATURE_OF_STEP
#define SIGNATURE_OF_UNTYPED_NATIVE SIGNATURE_OF_STEP
#define SIGNATURE_OF_MAP(F, name, ...) F(name, struct map_arguments)
#define SIGNATURE_OF_HOOKED_MAP SIGNATURE_OF_MAP

#define KERNEL_POINTER(name, arguments) void (*name)(struct backend_stream *, const arguments *);
#define TABLE_FIELD(...) WITH_SIGNATURE(KERNEL_POINTER, __VA_ARGS__)

/* launch_NAME finds the kernel in its module's table, so that a caller need not name the module. */
#define LAUNCH_FUNCTION(name, arguments)                                                           \
  static inline void launch_##name(const struct kernels *kernels, struct backend_stream *stream,   \
                                   const arguments *a) {                                           \
    kernels->MODULE->name(stream, a);                                                              \
  }
#define LAUNCHER(kind, ...) LAUNCHER_OF_##kind(__VA_ARGS__)
#define LAUNCHER_OF_STEP(name) LAUNCH_FUNCTION(name, struct name##_arguments)
#define LAUNCHER_OF_UNTYPED_STEP LAUNCHER_OF_STEP
#define LAUNCHER_OF_TEAM_STEP LAUNCHER_OF_STEP
#define LAUNCHER_OF_UNTYPED_TEAM_STEP LAUNCHER_OF_STEP
#define LAUNCHER_OF_NATIVE LAUNCHER_OF_STEP
#define LAUNCHER_OF_UNTYPED_NATIVE LAUNCHER_OF_STEP

/* Declares the table of the module that MODULE names, and the launchers of its kernels. */
#define DECLARE_KERNELS(LIST)                                                                      \
  struct JOIN(MODULE, _kernels) {                                                                  \
    LIST(TABLE_FIELD)                                                                              \
  };                                                                                               \
  LIST(LAUNCHER)

#endif
