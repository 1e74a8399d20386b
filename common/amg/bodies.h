/* The bodies of common/amg/kernels.h. Aggregation uses some of those of levels. */
#include "common/amg/level_bodies.h"

#include "common/amg/aggregation_bodies.h"
