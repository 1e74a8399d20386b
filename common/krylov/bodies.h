/* The bodies of common/krylov/kernels.h. */
#include "common/krylov/decision_bodies.h"
#include "common/krylov/map_bodies.h"
