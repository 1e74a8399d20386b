/* The steps that build and apply preconditioners. */
#ifndef SPARGO_COMMON_FACTORS_H
#define SPARGO_COMMON_FACTORS_H

#include "common/csr.h"

#define FACTORS_STEPS(X)

#endif
