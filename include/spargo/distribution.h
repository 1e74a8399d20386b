/* Moving entries between ranks: halos, gathers and new partitions. */
#ifndef SPARGO_DISTRIBUTION_H
#define SPARGO_DISTRIBUTION_H

#include "types.h"

#endif
