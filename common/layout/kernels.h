/* The kernels on plain arrays: conversion, gather and scatter, prefix sum, sort, and the packing of
 * halos. */
#ifndef SPARGO_COMMON_LAYOUT_KERNELS_H
#define SPARGO_COMMON_LAYOUT_KERNELS_H

#include "common/kernels.h"

/* Item i is at i * stride. */
struct strided {
  void *data;
  spargo_type type;
  int64_t stride;
};

/* Both sides hold indices, or both hold scalars. */
struct convert_arguments {
  STEP_FIELDS;
  struct strided source, target;
};

struct enumerate_arguments {
  STEP_FIELDS;
  int64_t *numbers;
};

/* Turns numbers into labels, and sets `seen` at each. A number that is not a whole one from 0 to
 * below `end` sets seen[end]. `seen[end + period]` is set unless each label is its position modulo
 * that period, for periods from 1 to LONGEST_LABEL_PERIOD. */
enum { LONGEST_LABEL_PERIOD = 3 };

struct make_labels_arguments {
  STEP_FIELDS;
  const double *numbers;
  int32_t end;
  int32_t *labels;
  int64_t *seen;
};

/* The steps over a list of indices take several each, so that their loads overlap. */
enum { INDICES_AT_ONCE = 4 };
#define INDEX_STEPS(length) DIVIDE_UP(length, INDICES_AT_ONCE)

struct index_list {
  const void *data;
  spargo_type type;
  int64_t length;
};

/* Raises `found` to one more than the position of an index that is not in [0, end). */
struct find_outside_arguments {
  STEP_FIELDS;
  struct index_list indices;
  int64_t end;
  int64_t *found;
};

/* A gather, packed[i] = spread[indices[i]], or the scatter that reverses it. */
struct permute_arguments {
  STEP_FIELDS;
  struct index_list indices;
  void *spread, *packed;
  bool scatter;
};

/* Marks the first of each run of equal keys with 1. Sets `disorder` unless keys strictly ascend. */
struct mark_runs_arguments {
  STEP_FIELDS;
  const int64_t *keys;
  int64_t *marks, *disorder; /* either may be null */
};

/* An exclusive prefix sum, in place. */
struct scan_arguments {
  int64_t count;
  int64_t *numbers;
  void *scratch;
};

/* A stable radix sort, in place, by the low `bits` of the keys. The payloads may be null. */
struct sort_arguments {
  int64_t count;
  int bits;
  int64_t *keys, *spare_keys;
  int64_t *payload, *spare_payload;
  void *scratch;
};

/* The steps of a halo exchange. An item is `width` adjacent values, and `count` counts values. */

/* target[to[i]] = source[from[i]]. A null list stands for i itself. */
struct move_items_arguments {
  STEP_FIELDS;
  int64_t width;
  const int64_t *from, *to;
  const void *source;
  void *target;
  int64_t source_stride, target_stride; /* if not 0, an item's values lie in columns so far apart */
};

/* target[to[i]] += source[from[i]], in the order of i. `to` is sorted. */
struct add_items_arguments {
  STEP_FIELDS;
  int64_t width;
  const int64_t *from, *to;
  const void *source;
  void *target;
  bool integers; /* of the size of `type` */
};

#define LAYOUT_KERNELS(X)                                                                          \
  X(STEP, convert)                                                                                 \
  X(UNTYPED_STEP, enumerate)                                                                       \
  X(UNTYPED_STEP, make_labels)                                                                     \
  X(UNTYPED_STEP, find_outside)                                                                    \
  X(UNTYPED_STEP, mark_runs)                                                                       \
  X(STEP, permute)                                                                                 \
  X(STEP, move_items)                                                                              \
  X(STEP, add_items)                                                                               \
  X(UNTYPED_NATIVE, scan)                                                                          \
  X(UNTYPED_NATIVE, sort)

#define MODULE layout
DECLARE_KERNELS(LAYOUT_KERNELS)
#undef MODULE

#endif
