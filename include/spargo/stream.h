/* Streams, events and numbered queues. */
#ifndef SPARGO_STREAM_H
#define SPARGO_STREAM_H

#include "types.h"

typedef struct spargo_stream spargo_stream;

typedef enum {
  SPARGO_NATIVE_DEVICE = 0,   /* a CUdevice, cast to a pointer */
  SPARGO_NATIVE_CONTEXT = 1,  /* a CUcontext */
  SPARGO_NATIVE_STREAM = 2,   /* a cudaStream_t */
  SPARGO_NATIVE_CUBLAS = 3,   /* a cublasHandle_t */
  SPARGO_NATIVE_CUSPARSE = 4, /* a cusparseHandle_t */
  SPARGO_NATIVE_SPGPU = 5     /* the first argument of the kernels in spgpu/ */
} spargo_native;

#endif
