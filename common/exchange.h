/* The steps that move entries between ranks. */
#ifndef SPARGO_COMMON_EXCHANGE_H
#define SPARGO_COMMON_EXCHANGE_H

#include "common/csr.h"

#define EXCHANGE_STEPS(X)

#endif
