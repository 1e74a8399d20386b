#ifndef SPARGO_BASE_DIRECT_DISSECTION_H
#define SPARGO_BASE_DIRECT_DISSECTION_H

#include "base/direct/calls.h"
#include "env/arena.h"

#ifdef SPARGO_WITH_METIS
enum { HAS_DISSECTION = true };
#else
enum { HAS_DISSECTION = false };
#endif

/* Local. Gives the problem METIS's nested dissection of A + A^T as its order. Gives it none if this
 * build has no METIS, or the graph is too large for it. */
spargo_status direct_dissect(struct arena *arena, struct direct_problem *problem);

#endif
