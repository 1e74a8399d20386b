#include "base/direct/module.h"

#include "base/direct/direct.h"
#include "env/communication.h"
#include "env/plugin.h"
#include "env/threads.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

struct candidate {
  const char *file;
  struct direct_module module;
  atomic_bool is_open, has_failed;
  char finding[SPARGO_TEXT_SIZE];
};

/* These are global, as the loader's state and MUMPS's are. */
static struct candidate sequential = {.file = "libspargo_mumps.so"};
static struct candidate parallel = {.file = "libspargo_mumps_mpi.so", .module.uses_mpi = true};
static pthread_mutex_t turns = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) { pthread_mutex_lock(&turns); }
static void unlock(void) { pthread_mutex_unlock(&turns); }

/* A child must inherit neither a lock that nobody will release, nor MUMPS in the middle of a call.
 */
__attribute__((constructor)) static void hold_forks_back(void) {
  pthread_atfork(lock, unlock, unlock);
}

/* Whether the program would bind the name to something other than this library's. */
static bool is_interposed(void *library, const char *name) {
  void *programs = dlsym(RTLD_DEFAULT, name);
  return programs && programs != dlsym(library, name);
}

/* Deep binding prefers a module's own libraries to the program's. It would bypass a replaced
 * malloc, and also the program's copies of MPI's constants, which the parallel module needs. */
static bool can_bind_deeply(const struct candidate *candidate) {
  void *libc = candidate->module.uses_mpi ? NULL : dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  if (!libc) return false;
  bool has_own_malloc = is_interposed(libc, "malloc");
  dlclose(libc);
  return !has_own_malloc;
}

/* The length is 1 to a BLAS with 32-bit integers, and negative to one with 64. */
static bool has_wide_blas(void) {
  int (*largest)(const int32_t *, const double *, const int32_t *) = dlsym(RTLD_DEFAULT, "idamax_");
  return largest && !largest((int32_t[]){1, -1}, &(double){1}, (int32_t[]){1, 0});
}

/* What the program exports that a module would call in place of its own, or null. */
static const char *find_clash(const struct candidate *candidate, void *library,
                              const struct direct_calls *calls) {
  for (const char *const *name = calls->own_symbols; *name; name++)
    if (is_interposed(library, *name)) return "another MUMPS";
  if (!candidate->module.uses_mpi && is_interposed(library, "mpi_comm_dup_"))
    return "MPI's Fortran calls";
  if (candidate->module.uses_mpi && is_interposed(library, "PMPI_Init")) return "another MPI";
  return has_wide_blas() ? "a BLAS with 64-bit integers" : NULL;
}

static bool load(struct candidate *candidate) {
  char path[PATH_MAX];
  plugin_beside_library(candidate->file, path);
  bool is_deep = can_bind_deeply(candidate);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | (is_deep ? RTLD_DEEPBIND : 0));
  const struct direct_calls *calls = library ? dlsym(library, "spargo_direct_calls") : NULL;
  if (!calls || calls->interface != DIRECT_INTERFACE) {
    snprintf(candidate->finding, sizeof candidate->finding,
             "%.300s; install MUMPS, run configure again and rebuild",
             calls ? "its module was not built with this library" : dlerror());
    return false;
  }
  const char *clash = is_deep ? NULL : find_clash(candidate, library, calls);
  if (clash) {
    snprintf(candidate->finding, sizeof candidate->finding,
             "the program exports %s, which %s would call", clash, candidate->file);
    return false;
  }
  candidate->module.calls = calls;
  candidate->module.get_blas_threads = dlsym(library, "openblas_get_num_threads");
  candidate->module.set_blas_threads = dlsym(library, "openblas_set_num_threads");
  return true;
}

static bool open_once(struct candidate *candidate) {
  if (candidate->is_open) return true;
  lock();
  if (!candidate->is_open && !candidate->has_failed)
    *(load(candidate) ? &candidate->is_open : &candidate->has_failed) = true;
  unlock();
  return candidate->is_open;
}

spargo_status direct_module_open(bool is_distributed, const struct direct_module **module) {
  struct candidate *wanted = is_distributed ? &parallel : &sequential;
  *module = &wanted->module;
  if (open_once(wanted)) return SPARGO_SUCCESS;
  /* One rank can also use the parallel module, alone. */
  *module = &parallel.module;
  if (mpi_is_running() && open_once(&parallel)) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED, "cannot use MUMPS: %s", wanted->finding);
}

static bool may_open(const struct candidate *candidate) {
  if (candidate->is_open || candidate->has_failed) return candidate->is_open;
  char path[PATH_MAX];
  plugin_beside_library(candidate->file, path);
  return !access(path, R_OK);
}

bool direct_is_available(spargo_context *context) {
  int available = may_open(&sequential) || (mpi_is_running() && may_open(&parallel));
  return !ranks_reduce(context, &available, 1, MPI_INT, MPI_MIN) && available;
}

/* If each rank waited for its own lock, two threads could each hold some of them for ever. */
static void lock_on_all_ranks(const spargo_context *context) {
  for (;;) {
    int ours = !pthread_mutex_trylock(&turns), all = 0;
    bool failed = MPI_Allreduce(&ours, &all, 1, MPI_INT, MPI_MIN, context->communicator);
    if (all || (failed && ours)) return;
    if (ours) unlock();
    usleep(100 + (useconds_t)((int64_t)(seconds_now() * 1e9) % 900)); /* out of step */
  }
}

struct turn direct_begin_turn(const struct direct_module *module, spargo_context *context,
                              bool is_distributed) {
  if (is_distributed)
    lock_on_all_ranks(context);
  else
    lock();
  struct turn turn = {.module = module};
  if (!module->get_blas_threads || !module->set_blas_threads) return turn;
  int before = module->get_blas_threads();
  int wanted = threads_usable(context_whole(context)->host_stream.width);
  if (wanted == before) return turn;
  module->set_blas_threads(wanted);
  turn.blas_threads = before;
  return turn;
}

void direct_end_turn(struct turn turn) {
  if (turn.blas_threads) turn.module->set_blas_threads(turn.blas_threads);
  unlock();
}
