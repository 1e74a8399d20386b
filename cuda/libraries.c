#include "cuda/libraries.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define QUOTED(word) #word
#define EXPANDED(word) QUOTED(word)

struct cublas_calls cublas;
struct cusparse_calls cusparse;

struct symbol {
  const char *name;
  void **address;
};

struct library {
  const char *file;
  const struct symbol *symbols; /* ends with a null name */
  bool is_tried;
  char why_missing[512];
};

/* The library stays open, since it leaves exit handlers behind. */
static bool find_symbols(const struct library *library) {
  void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
  if (!handle) return false;
  for (const struct symbol *symbol = library->symbols; symbol->name; symbol++) {
    *symbol->address = dlsym(handle, symbol->name);
    if (!*symbol->address) return false;
  }
  return true;
}

static struct outcome open_once(struct library *library) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!library->is_tried && !find_symbols(library))
    snprintf(library->why_missing, sizeof library->why_missing,
             "%.300s; this needs CUDA %d's %s on LD_LIBRARY_PATH", dlerror(), CUBLAS_VER_MAJOR,
             library->file);
  library->is_tried = true;
  pthread_mutex_unlock(&lock);
  if (*library->why_missing) return (struct outcome){SPARGO_UNSUPPORTED, library->why_missing};
  return (struct outcome){SPARGO_SUCCESS, NULL};
}

#define BLAS_SYMBOL(name) {EXPANDED(name), (void **)&cublas.name},
struct outcome cuda_open_blas(void) {
  static const struct symbol symbols[] = {CUBLAS_CALLS(BLAS_SYMBOL){NULL, NULL}};
  static struct library library = {.file = "libcublas.so." EXPANDED(CUBLAS_VER_MAJOR),
                                   .symbols = symbols};
  return open_once(&library);
}

#define SPARSE_SYMBOL(name) {EXPANDED(name), (void **)&cusparse.name},
struct outcome cuda_open_sparse(void) {
  static const struct symbol symbols[] = {CUSPARSE_CALLS(SPARSE_SYMBOL){NULL, NULL}};
  static struct library library = {.file = "libcusparse.so." EXPANDED(CUSPARSE_VER_MAJOR),
                                   .symbols = symbols};
  return open_once(&library);
}
