/* The bodies of common/amg/kernels.h. Aggregation calls some of a level's, so those come first. */
#include "common/amg/level_bodies.h"

#include "common/amg/aggregation_bodies.h"
#include "common/amg/energy_bodies.h"
#include "common/amg/field_bodies.h"
#include "common/amg/quadratic_bodies.h"
