/* Decides whether MPI gets a halo's device buffers, or a staged copy in host memory. */
#ifndef SPARGO_ENV_TRANSPORT_H
#define SPARGO_ENV_TRANSPORT_H

#include "env/context.h"

/* Collective, once the device is started. Sets `direct_halos` and the report's keys. */
spargo_status transport_decide(spargo_context *context);

#endif
