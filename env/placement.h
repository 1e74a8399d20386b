/* Deals out a host's devices and cores among its ranks. */
#ifndef SPARGO_ENV_PLACEMENT_H
#define SPARGO_ENV_PLACEMENT_H

#include "env/context.h"

/* Collective. Sets the context's host, device and its properties, sharers and automatic threads. */
spargo_status placement_decide(spargo_context *context, int device_count);

#endif
