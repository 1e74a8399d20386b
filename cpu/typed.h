/* The names of the CPU's kernels, and how they share out their work. */
#ifndef SPARGO_CPU_TYPED_H
#define SPARGO_CPU_TYPED_H

#include "common/kernels.h"
#include "env/threads.h"

#define CPU_KERNEL_NAME(name, type) JOIN(cpu_##name##_, type)
#define CPU_KERNEL(name, type)                                                                     \
  void CPU_KERNEL_NAME(name, type)(struct backend_stream * stream, const struct name##_arguments *a)

struct scan_arguments;
struct sort_arguments;
struct arrange_tiles_arguments;
void cpu_arrange_tiles(struct backend_stream *stream, const struct arrange_tiles_arguments *a);
void cpu_scan(struct backend_stream *stream, const struct scan_arguments *a);
void cpu_sort(struct backend_stream *stream, const struct sort_arguments *a);

/* Reductions cut their work into pieces that do not depend on the number of threads, and add the
 * pieces' sums in order. Threads take consecutive pieces, so each meets the pages it touched first.
 */
enum { MOST_PIECES = 256, LEAST_PIECE_WORK = 8192 };

static inline int piece_count(int64_t work) {
  return (int)MINIMUM(work / LEAST_PIECE_WORK + 1, MOST_PIECES);
}

static inline int64_t piece_start(int64_t count, int pieces, int piece) {
  return count * piece / pieces;
}

#endif
