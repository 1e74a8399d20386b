/* NVTX marks. They use the default domain, so that they nest among those of the caller. */
#include "cuda/plugin.h"

#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

static void push(const char *name) { nvtxRangePushA(name); }

static void pop(void) { nvtxRangePop(); }

/* glibc 2.28 has no gettid. */
static void name_thread(const char *name) {
  nvtxNameOsThreadA((uint32_t)syscall(SYS_gettid), name);
}

const struct mark_calls cuda_mark_calls = {.push = push, .pop = pop, .name_thread = name_thread};
