/* The loops of a map. */
#ifndef SPARGO_CPU_TYPED_MAP_H
#define SPARGO_CPU_TYPED_MAP_H

#include "cpu/typed/scalar.h"

/* Each lane keeps sums of its own, so the loop vectorises with no change in the order of adding. */
enum { LANES = 16, BLOCK = 16 * LANES };

struct traits {
  void (*before)(const struct map_arguments *, int, wide *);
  void (*body)(scalar *, const wide *, wide *);
  int reads, writes, sums;
  enum reduction reduction;
};

BODY void map_entry(struct traits map, scalar *const *vectors, int64_t i, const wide *c,
                    wide lanes[][LANES], int lane) {
  scalar v[MAP_VECTORS];
  wide s[MAP_GROUP];
  UNROLLED for (int k = 0; k < MAP_VECTORS; k++) v[k] = map.reads >> k & 1 ? vectors[k][i] : 0;
  map.body(v, c, s);
  UNROLLED for (int k = 0; k < MAP_VECTORS; k++) if (map.writes >> k & 1) vectors[k][i] = v[k];
  UNROLLED for (int k = 0; k < map.sums; k++) lanes[k][lane] =
      reduce(map.reduction, lanes[k][lane], s[k]);
}

BODY void map_piece(struct traits map, const struct map_arguments *a, int column, int64_t begin,
                    int64_t end, wide *sums) {
  wide c[MAP_GROUP], lanes[MAP_GROUP][LANES] = {{0}};
  scalar ones[BLOCK], *vectors[MAP_VECTORS];
  load_coefficients(a, column, c);
  map.before(a, column, c);
  for (int i = 0; i < BLOCK; i++) ones[i] = 1;
  for (; begin < end; begin += BLOCK) {
    UNROLLED for (int k = 0; k < MAP_VECTORS; k++) vectors[k] =
        a->vectors[k] ? (scalar *)a->vectors[k] + column * a->strides[k] + begin : ones;
    int64_t count = MINIMUM(end - begin, BLOCK), i = 0;
    for (; i + LANES <= count; i += LANES) {
#ifdef __clang__
#pragma clang loop unroll(disable)
#else
#pragma GCC ivdep
#pragma GCC unroll 1
#endif
      for (int lane = 0; lane < LANES; lane++) map_entry(map, vectors, i + lane, c, lanes, lane);
    }
    for (; i < count; i++) map_entry(map, vectors, i, c, lanes, 0);
  }
  for (int k = 0; k < map.sums; k++) {
    sums[k] = 0;
    for (int lane = 0; lane < LANES; lane++)
      sums[k] = reduce(map.reduction, sums[k], lanes[k][lane]);
  }
}

typedef void map_piece_function(const struct map_arguments *a, int column, int64_t begin,
                                int64_t end, wide *sums);

/* Not inlined, so that a module's maps share one parallel region. */
__attribute__((noinline, unused)) static void run_map(struct backend_stream *stream,
                                                      const struct map_arguments *a, int column,
                                                      map_piece_function *function,
                                                      enum reduction reduction) {
  int pieces = piece_count(a->count);
  wide parts[MOST_PIECES][MAP_GROUP];
  PARALLEL_FOR(pieces > 1 ? stream->width : 1)
  for (int piece = 0; piece < pieces; piece++)
    function(a, column, piece_start(a->count, pieces, piece),
             piece_start(a->count, pieces, piece + 1), parts[piece]);
  for (int k = 0; k < a->sum_count; k++) {
    wide sum = 0;
    for (int piece = 0; piece < pieces; piece++) sum = reduce(reduction, sum, parts[piece][k]);
    store_sum(a, column, k, sum);
  }
}

#define DEFINE_MAP_WITH_HOOKS(name, hooks, sum_count, kind)                                        \
  VECTORIZED static void name##_piece(const struct map_arguments *a, int column, int64_t begin,    \
                                      int64_t end, wide *sums) {                                   \
    map_piece((struct traits){.before = hooks##_before,                                            \
                              .body = map_##name,                                                  \
                              .reads = MAP_READS(name),                                            \
                              .writes = MAP_WRITES(name),                                          \
                              .sums = (sum_count),                                                 \
                              .reduction = (kind)},                                                \
              a, column, begin, end, sums);                                                        \
  }                                                                                                \
  void CPU_KERNEL_NAME(name, SCALAR_TYPE)(struct backend_stream * stream,                          \
                                          const struct map_arguments *a) {                         \
    for (int column = 0; column < a->columns; column++) {                                          \
      if (IS_SKIPPED(a->skip, column)) continue;                                                   \
      run_map(stream, a, column, name##_piece, kind);                                              \
      hooks##_after(a, column);                                                                    \
    }                                                                                              \
  }

#endif
