/* Opens the GPU plugin, and chooses between it and the CPU. */
#ifndef SPARGO_ENV_PLUGIN_H
#define SPARGO_ENV_PLUGIN_H

#include "env/context.h"

#include <limits.h>

/* The path of a file in the folder of libspargo.so. */
void plugin_beside_library(const char *file, char path[PATH_MAX]);

/* Collective. Sets the context's backend, the reason for it, and its NVTX marks. */
spargo_status plugin_choose_backend(spargo_context *context, int *device_count);
void plugin_close(void *plugin);

int plugin_count_devices(void);

#endif
