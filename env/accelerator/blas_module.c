/* The host's BLAS is large, starts threads as it loads, and serves only the calls of blas.h. So a
 * module links it, and is opened when first needed. */
#include "env/plugin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* These are global, as the loader's state is. */
static __typeof__(cpu_dense) *module_dense;
static char why_missing[SPARGO_TEXT_SIZE];

static void open_module(void) {
  char path[PATH_MAX];
  plugin_beside_library("libspargo_blas.so", path);
  void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  module_dense = module ? dlsym(module, "spargo_module_dense") : NULL;
  if (!module_dense)
    snprintf(why_missing, sizeof why_missing, "the host's BLAS did not load: %.400s", dlerror());
}

void cpu_dense(struct backend_stream *stream, const struct dense_call *call) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_module);
  if (module_dense)
    module_dense(stream, call);
  else
    stream_note(stream, (struct outcome){SPARGO_UNSUPPORTED, why_missing});
}
