/* What the library, the backends and the kernels all agree on. No MPI and no CUDA. */
#ifndef SPARGO_COMMON_TYPES_H
#define SPARGO_COMMON_TYPES_H

#include "spargo/types.h"

#include <stdbool.h>

/* How a backend call ended. The text is static, since a plugin cannot reach the library's error. */
struct outcome {
  spargo_status status;
  const char *text;
};

/* Queued work returns nothing. Its first failure stays here until the library collects it, so a
 * rank whose device fails still takes part in each collective call. */
struct backend_stream {
  void *native; /* a cudaStream_t on the GPU */
  void *state;  /* the backend's own */
  int width;    /* threads to use on the CPU; multiprocessors on the GPU */
  struct outcome failure;
};

static inline void stream_note(struct backend_stream *stream, struct outcome outcome) {
  if (!stream->failure.status) stream->failure = outcome;
}

static inline bool type_is_scalar(spargo_type type) { return (unsigned)type <= SPARGO_COMPLEX128; }

static inline bool type_is_index(spargo_type type) {
  return type == SPARGO_INT32 || type == SPARGO_INT64;
}

static inline bool type_is_complex(spargo_type type) {
  return type == SPARGO_COMPLEX64 || type == SPARGO_COMPLEX128;
}

static inline bool type_is_single(spargo_type type) {
  return type == SPARGO_REAL32 || type == SPARGO_COMPLEX64;
}

/* The distance from 1 to the next number. */
static inline double type_epsilon(spargo_type type) {
  return type_is_single(type) ? 0x1p-23 : 0x1p-52;
}

static inline int64_t type_size(spargo_type type) {
  if (type == SPARGO_COMPLEX128) return 16;
  return type == SPARGO_REAL32 || type == SPARGO_INT32 ? 4 : 8;
}

/* The type in which sums are kept. */
static inline spargo_type type_widened(spargo_type type) {
  return type_is_complex(type) ? SPARGO_COMPLEX128 : SPARGO_REAL64;
}

static inline void *element_at(const void *array, spargo_type type, int64_t index) {
  return array ? (char *)array + index * type_size(type) : NULL;
}

#define MINIMUM(a, b) ((a) < (b) ? (a) : (b))
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define DIVIDE_UP(a, b) (((a) + (b)-1) / (b))
#define LENGTH_OF(array) ((int)(sizeof(array) / sizeof *(array)))

#endif
