/* The steps of arithmetic on matrices. */
#ifndef SPARGO_COMMON_ALGEBRA_H
#define SPARGO_COMMON_ALGEBRA_H

#include "common/csr.h"

#define ALGEBRA_STEPS(X)

#endif
