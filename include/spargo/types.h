/* Statuses, numbers, arrays and handles. */
#ifndef SPARGO_TYPES_H
#define SPARGO_TYPES_H

#include <stddef.h>
#include <stdint.h>

#define SPARGO_VERSION "1.1.0"
#define SPARGO_VERSION_MAJOR 1
#define SPARGO_VERSION_MINOR 1
#define SPARGO_VERSION_PATCH 0

#ifdef __cplusplus
#define SPARGO_API extern "C" __attribute__((visibility("default")))
#else
#define SPARGO_API __attribute__((visibility("default")))
#endif

typedef enum {
  SPARGO_SUCCESS = 0,
  SPARGO_NOT_CONVERGED = 1,  /* x is finite, and the solver's report has the reason */
  SPARGO_BAD_INPUT = 2,      /* an argument, a setting or a file */
  SPARGO_UNSUPPORTED = 3,    /* a valid request that this matrix, backend or build cannot meet */
  SPARGO_OUT_OF_MEMORY = 4,  /* nothing is lost, and smaller work may follow */
  SPARGO_DEVICE_FAILURE = 5, /* no usable device, or an error from its runtime */
  SPARGO_SYSTEM_FAILURE = 6  /* an error from MPI or the operating system, such as a full disk */
} spargo_status;

/* The first four are the scalar types. The integers describe arrays of indices. */
typedef enum {
  SPARGO_REAL32 = 0,
  SPARGO_REAL64 = 1,
  SPARGO_COMPLEX64 = 2,
  SPARGO_COMPLEX128 = 3,
  SPARGO_INT32 = 4,
  SPARGO_INT64 = 5
} spargo_type;

/* SPARGO_DEVICE is the backend's memory, which on the CPU backend is the host's. */
typedef enum { SPARGO_HOST = 0, SPARGO_DEVICE = 1 } spargo_space;

typedef enum {
  SPARGO_NO_TRANSPOSE = 0,
  SPARGO_TRANSPOSE = 1,
  SPARGO_CONJUGATE_TRANSPOSE = 2
} spargo_transpose;

typedef struct {
  double re, im;
} spargo_scalar;

/* An array is converted to the type that a call needs, and is modified only if it is an output. */
typedef struct {
  void *data;
  spargo_type type;
  spargo_space space;
} spargo_array;

typedef struct spargo_context spargo_context;
typedef struct spargo_layout spargo_layout;
typedef struct spargo_matrix spargo_matrix;
typedef struct spargo_operator spargo_operator;
typedef struct spargo_report spargo_report;
typedef struct spargo_solver spargo_solver;
typedef struct spargo_vector spargo_vector;

static inline spargo_scalar spargo_complex(double re, double im) {
  spargo_scalar number = {re, im};
  return number;
}

static inline spargo_scalar spargo_real(double re) { return spargo_complex(re, 0.0); }

static inline spargo_array spargo_host_array(const void *data, spargo_type type) {
  spargo_array array = {(void *)data, type, SPARGO_HOST};
  return array;
}

static inline spargo_array spargo_device_array(const void *data, spargo_type type) {
  spargo_array array = {(void *)data, type, SPARGO_DEVICE};
  return array;
}

/* The message of this thread's last failed call. It is valid until the thread's next call. */
SPARGO_API const char *spargo_last_error(void);

/* The version of the library that is loaded; SPARGO_VERSION is that of the header. */
SPARGO_API const char *spargo_version(void);

#endif
