/* A map makes one pass over up to MAP_VECTORS vectors: it reads some, writes some, and may reduce.
 * Its body in common/bodies/maps.h sees one entry of each, so a fused kernel is a line or two. */
#ifndef SPARGO_COMMON_MAPS_H
#define SPARGO_COMMON_MAPS_H

#include "common/krylov.h"

enum { MAP_GROUP = 8, MAP_VECTORS = MAP_GROUP + 1, MAP_COLUMNS = 16 };

/* For the parts of reductions. It starts at zero, and kernels leave their counters so. */
enum { WORKSPACE_BYTES = 1 << 20 };

/* Both start from +0, which KEEP_LARGEST takes as no number at all. */
enum reduction { ADD, KEEP_LARGEST };

/* The name, the vectors read and written (bit k for vector k), and the number and kind of sums. */
#define MAPS(X)                                                                                    \
  X(fill, 0x0, 0x1, 0, ADD)                                                                        \
  X(scale, 0x2, 0x1, 0, ADD)                                                                       \
  X(axpby, 0x3, 0x1, 0, ADD)                                                                       \
  X(multiply, 0x6, 0x1, 0, ADD)                                                                    \
  X(divide, 0x6, 0x1, 0, ADD)                                                                      \
  X(absolute, 0x2, 0x1, 0, ADD)                                                                    \
  X(extreme, 0x1, 0x0, 1, KEEP_LARGEST)                                                            \
  X(dot, 0x3, 0x0, 1, ADD)                                                                         \
  X(norm_maximum, 0x1, 0x0, 1, KEEP_LARGEST)                                                       \
  X(norm_1, 0x1, 0x0, 1, ADD)                                                                      \
  X(norm_2, 0x1, 0x0, 3, ADD)                                                                      \
  X(norm_2_divided, 0x3, 0x0, 3, ADD)                                                              \
  X(largest_ratios, 0x7, 0x0, 4, KEEP_LARGEST)                                                     \
  X(correct, 0x3, 0x1, 0, ADD)                                                                     \
  X(correct_two_words, 0x7, 0x3, 0, ADD)                                                           \
  X(direction, 0x7, 0x1, 0, ADD)                                                                   \
  X(advance, 0x1f, 0x3, 2, ADD)                                                                    \
  X(cg_residual, 0x7, 0x1, 2, ADD)                                                                 \
  X(cg_direction, 0xf, 0x3, 0, ADD)                                                                \
  X(flexible_cg_dots, 0x7, 0x0, 3, ADD)                                                            \
  X(pipelined_cg_solution, 0x3f, 0xf, 0, ADD)                                                      \
  X(pipelined_cg_images, 0x7f, 0xf, 3, ADD)                                                        \
  X(minres_lanczos, 0xf, 0x1, 1, ADD)                                                              \
  X(minres_update, 0xff, 0xf, 1, ADD)                                                              \
  X(bicg_residuals, 0x7f, 0x7, 2, ADD)                                                             \
  X(bicg_directions, 0x1f, 0x3, 0, ADD)                                                            \
  X(cgs_direction, 0x3a, 0x7, 0, ADD)                                                              \
  X(cgs_half_step, 0x19, 0x7, 0, ADD)                                                              \
  X(bicgstab_direction, 0x1d, 0x3, 0, ADD)                                                         \
  X(bicgstab_half_step, 0xd, 0x3, 0, ADD)                                                          \
  X(dot_and_square, 0x3, 0x0, 2, ADD)                                                              \
  X(bicgstab_update, 0x3f, 0x3, 2, ADD)                                                            \
  X(group_dots, 0x1ff, 0x0, 8, ADD)                                                                \
  X(group_subtract, 0x1ff, 0x1, 1, ADD)                                                            \
  X(normalize, 0x5, 0x3, 0, ADD)

/* The sums of largest_ratios, whose vectors are u, v and the rows' sizes s. */
enum {
  PEAK_FIRST,         /* |u| */
  PEAK_SECOND,        /* |v| */
  PEAK_SCALED_FIRST,  /* |u| / s */
  PEAK_SCALED_SECOND, /* |v| / s */
  PEAK_RATIOS
};

enum map_name {
#define ENUMERATE(name, ...) MAP_##name,
  MAPS(ENUMERATE)
#undef ENUMERATE
};

struct map_arguments {
  spargo_type type;
  int64_t count;
  enum map_name name;
  void *vectors[MAP_VECTORS]; /* a null one reads as ones */
  int columns;                /* at most MAP_COLUMNS */
  int64_t strides[MAP_VECTORS];
  /* The body's coefficients: `coefficient_count` in backend memory, or else the constants. */
  spargo_scalar constants[2];
  const spargo_scalar *coefficients;
  int coefficient_count;
  /* Gets the first `sum_count` sums of each column. */
  spargo_scalar *sums;
  int sum_count;
  /* For the map whose launches a solver cannot spare: see map_begin and map_end. */
  struct krylov_state *state;
  bool decides, may_converge; /* if its sums are final, or at least the residual's square is */
  const int *skip;            /* if this is given and set, nothing is done */
  void *workspace;
};

/* A 2-norm sums its tiny, ordinary and huge entries apart, the outer two scaled by this factor, so
 * that no square overflows or underflows (Blue's method). */
#define NORM_SCALE 0x1p600
#define NORM_HUGE 0x1p450

#endif
