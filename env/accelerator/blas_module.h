#ifndef SPARGO_ENV_ACCELERATOR_BLAS_MODULE_H
#define SPARGO_ENV_ACCELERATOR_BLAS_MODULE_H

#include "env/error.h"

/* Opens the host's BLAS, and finds a routine of LAPACK, whose integers may have either width. */
spargo_status lapack_find(const char *name, void **routine);

#endif
