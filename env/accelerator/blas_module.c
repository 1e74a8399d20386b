/* The host's BLAS is large, starts threads as it loads, and serves only dense work. So a
 * module links it, and is opened when first needed. */
#include "env/accelerator/blas_module.h"

#include "env/plugin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

/* These are global, as the loader's state is. */
static pthread_once_t once = PTHREAD_ONCE_INIT;
static void *module;
static __typeof__(cpu_dense) *module_dense;
static char why_missing[SPARGO_TEXT_SIZE];

static void open_module(void) {
  char path[PATH_MAX];
  plugin_beside_library("libspargo_blas.so", path);
  module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  module_dense = module ? dlsym(module, "spargo_module_dense") : NULL;
  if (!module_dense)
    snprintf(why_missing, sizeof why_missing, "the host's BLAS did not load: %.400s", dlerror());
}

void cpu_dense(struct backend_stream *stream, const struct dense_call *call) {
  pthread_once(&once, open_module);
  if (module_dense)
    module_dense(stream, call);
  else
    stream_note(stream, (struct outcome){SPARGO_UNSUPPORTED, why_missing});
}

/* With 64 bits this length is negative, and with 32 it is 1. */
static bool has_wide_integers(void *idamax) {
  const int64_t length = 1 - ((int64_t)1 << 32), increment = 1;
  const double entry = 1;
  return !((int (*)(const int64_t *, const double *, const int64_t *))idamax)(&length, &entry,
                                                                              &increment);
}

/* Whether the process's first BLAS differs so from the one that the routine was linked with. */
static bool meets_other_width(void *routine) {
  Dl_info place;
  void *library = dladdr(routine, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!library) return false;
  void *first = dlsym(RTLD_DEFAULT, "idamax_"), *linked = dlsym(library, "idamax_");
  dlclose(library);
  return first && linked && has_wide_integers(first) != has_wide_integers(linked);
}

/* The loader binds LAPACK's own calls to the program's BLAS, if it has one. So the program's LAPACK
 * comes first. */
spargo_status lapack_find(const char *name, void **routine) {
  pthread_once(&once, open_module);
  if (!module_dense) return FAIL(SPARGO_UNSUPPORTED, "%s", why_missing);
  *routine = dlsym(RTLD_DEFAULT, name);
  if (!*routine) *routine = dlsym(module, name);
  if (!*routine)
    return FAIL(SPARGO_UNSUPPORTED,
                "the host's BLAS lacks LAPACK's %s; configure with a --blas that has LAPACK", name);
  if (meets_other_width(*routine))
    return FAIL(SPARGO_UNSUPPORTED, "the program's BLAS has integers of another width than the "
                                    "LAPACK that is loaded; link it with a LAPACK that matches");
  return SPARGO_SUCCESS;
}
