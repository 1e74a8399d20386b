/* The primitives on plain arrays. */
#ifndef SPARGO_COMMON_ARRAYS_H
#define SPARGO_COMMON_ARRAYS_H

#include "common/types.h"

/* Starts the arguments of every step. Those that touch no values leave `type` at zero. */
#define STEP_FIELDS                                                                                \
  spargo_type type;                                                                                \
  int64_t count

#define ARRAY_STEPS(X) X(convert) X(enumerate) X(find_outside)

/* Item i is at `indices[i]` if there are indices, else at i * stride. */
struct strided {
  void *data;
  spargo_type type;
  int64_t stride;
  const int64_t *indices;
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

/* Raises `found` to one more than the position of an index that is not in [0, end). */
struct find_outside_arguments {
  STEP_FIELDS;
  const int64_t *indices;
  int64_t end;
  int64_t *found;
};

/* Exclusive sums, in place. */
struct scan_arguments {
  int64_t count;
  int64_t *numbers;
  void *scratch;
};

/* Stable and in place, by the low `bits` of the keys. The payloads may be null. */
struct sort_arguments {
  int64_t count;
  int bits;
  int64_t *keys, *spare_keys;
  int64_t *payload, *spare_payload;
  void *scratch;
};

#endif
