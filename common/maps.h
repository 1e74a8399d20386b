/* A map is a fused vector kernel. It makes one pass over up to MAP_VECTORS vectors: it reads some,
 * writes some, and may reduce. A module declares one in three places:
 *
 *   #define OPERANDS_axpby inout(y), in(x)   its vectors, in order, as in, out or inout
 *   X(MAP, axpby, 0, ADD)                    the number of its sums, and their reduction
 *   MAP_BODY(axpby) { v->y = ...; }          what it does to one entry of each vector
 *
 * The last operand may be in_group, an array of MAP_GROUP vectors.
 *
 * A HOOKED_MAP has two more bodies. Every thread calls NAME_before, which may change its copy of
 * the coefficients. One thread calls NAME_after, once the sums are stored and the others have
 * ended. */
#ifndef SPARGO_COMMON_MAPS_H
#define SPARGO_COMMON_MAPS_H

#include "common/kernels.h"

enum { MAP_GROUP = 8, MAP_VECTORS = MAP_GROUP + 1, MAP_COLUMNS = 16 };

/* Both start from +0, which KEEP_LARGEST takes as no number at all. */
enum reduction { ADD, KEEP_LARGEST };

struct map_arguments {
  spargo_type type;
  int64_t count;
  const struct map_kind *name; /* MAP_axpby or the like, for map_launch; a kernel gets null */
  void *vectors[MAP_VECTORS];  /* in the order of the operands; a null one reads as ones */
  int columns;                 /* at most MAP_COLUMNS */
  int64_t strides[MAP_VECTORS];
  /* The body's coefficients: `coefficient_count` in backend memory, or else the constants. */
  spargo_scalar constants[2];
  const spargo_scalar *coefficients;
  int coefficient_count;
  /* Gets the first `sum_count` sums of each column. */
  spargo_scalar *sums;
  int sum_count;
  /* Each column has its own coefficients, sums, state and flag, as in a block. Otherwise the
   * columns have none of these but the sums, which are adjacent. */
  bool is_block;
  /* For the hooks of cg_residual, which take CG's scalar steps without a launch of their own. */
  struct krylov_state *state;
  bool decides, may_converge; /* if its sums are final, or at least the residual's square is */
  const int *skip;            /* if this is given and set, nothing is done */
  void *workspace;
};

/* Calls F(position, bits read, bits written, field) for each operand, padded to MAP_VECTORS. */
#define EACH_OPERAND(F, map) PAD_OPERANDS(F, OPERANDS_##map)
#define PAD_OPERANDS(F, ...)                                                                       \
  NINE_OPERANDS(F, __VA_ARGS__, none, none, none, none, none, none, none, none, )
#define NINE_OPERANDS(F, a, b, c, d, e, f, g, h, i, ...)                                           \
  THREE_OPERANDS(F, 0, a, b, c) THREE_OPERANDS(F, 3, d, e, f) THREE_OPERANDS(F, 6, g, h, i)
#define THREE_OPERANDS(F, k, a, b, c)                                                              \
  ONE_OPERAND(F, k, USE_##a) ONE_OPERAND(F, k + 1, USE_##b) ONE_OPERAND(F, k + 2, USE_##c)
#define ONE_OPERAND(F, k, ...) F(k, __VA_ARGS__)
#define USE_in(name) 1, 0, const scalar name;
#define USE_out(name) 0, 1, scalar name;
#define USE_inout(name) 1, 1, scalar name;
#define USE_in_group(name) (1 << MAP_GROUP) - 1, 0, const scalar name[MAP_GROUP];
#define USE_none 0, 0,

/* Bit k is set if the map reads, or writes, its vector k. */
#define MAP_READS(map) (0 EACH_OPERAND(READ_BITS, map))
#define MAP_WRITES(map) (0 EACH_OPERAND(WRITE_BITS, map))
#define READ_BITS(k, read, written, field) | (read) << (k)
#define WRITE_BITS(k, read, written, field) | (written) << (k)

/* Starts a map's body, in which `v` holds one entry of each operand and `c` the coefficients. It
 * sets `s` to its terms of the sums. Inputs are const, so a body cannot write what would not be
 * stored. Backends call map_NAME with the entries in an array, which the struct overlays. */
#define MAP_BODY(map)                                                                              \
  struct __attribute__((may_alias)) map##_operands {                                               \
    EACH_OPERAND(OPERAND_FIELD, map)                                                               \
  };                                                                                               \
  MAP_PROTOTYPE(map)                                                                               \
  BODY void map_##map(scalar *entries, const wide *c, wide *s) {                                   \
    map##_entry((struct map##_operands *)entries, c, s);                                           \
  }                                                                                                \
  MAP_SIGNATURE(map)
#define OPERAND_FIELD(k, read, written, field) field
#define MAP_SIGNATURE(map)                                                                         \
  BODY void map##_entry(struct map##_operands *v, __attribute__((unused)) const wide *c,           \
                        __attribute__((unused)) wide *s)
#ifdef __cplusplus
#define MAP_PROTOTYPE(map) /* the class that holds the bodies needs none, and allows none */
#else
#define MAP_PROTOTYPE(map) MAP_SIGNATURE(map);
#endif

/* What the library knows of a map. Each has one, as MAP_NAME. */
struct map_kind {
  const char *name;
  int reads, writes;
  void (*launch)(const struct kernels *, struct backend_stream *, const struct map_arguments *);
};

#define LAUNCHER_OF_MAP(map, ...)                                                                  \
  LAUNCH_FUNCTION(map, struct map_arguments)                                                       \
  __attribute__((unused)) static const struct map_kind MAP_##map[] = {                             \
      {#map, MAP_READS(map), MAP_WRITES(map), launch_##map}};
#define LAUNCHER_OF_HOOKED_MAP LAUNCHER_OF_MAP

#endif
