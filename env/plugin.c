#include "env/plugin.h"

#include "env/communication.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Having no GPU is not an error, so this leaves the thread's message alone. */
struct search {
  void *plugin;
  const struct backend *backend; /* null unless the plugin is usable */
  int device_count;
  char finding[SPARGO_TEXT_SIZE];
};

void plugin_beside_library(const char *file, char path[PATH_MAX]) {
  static const char in_library = 0;
  Dl_info library;
  dladdr(&in_library, &library);
  snprintf(path, PATH_MAX, "%.*s%s", (int)(basename(library.dli_fname) - library.dli_fname),
           library.dli_fname, file);
}

static void plugin_path(char path[PATH_MAX]) {
  static const char file[] = "libspargo_cuda.so";
  const char *folder = getenv("SPARGO_PLUGIN_PATH");
  if (folder && *folder)
    snprintf(path, PATH_MAX, "%s/%s", folder, file);
  else
    plugin_beside_library(file, path);
}

static void open_plugin(struct search *search) {
  char path[PATH_MAX];
  plugin_path(path);
  /* The CUDA runtime keeps threads and exit handlers, so its code must stay mapped. */
  search->plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  const struct backend *(*entry)(void) =
      search->plugin ? dlsym(search->plugin, "spargo_plugin_backend") : NULL;
  if (!entry) {
    snprintf(search->finding, sizeof search->finding, "the CUDA plugin did not load: %s",
             dlerror());
    return;
  }
  const struct backend *backend = entry();
  if (!strcmp(backend->version, SPARGO_VERSION) && backend->size == sizeof *backend &&
      backend->interface == PLUGIN_INTERFACE)
    search->backend = backend;
  else
    snprintf(search->finding, sizeof search->finding,
             "the plugin %.300s (version %s) was not built with this library (version %s)", path,
             backend->version, SPARGO_VERSION);
}

static void count_devices(struct search *search) {
  if (!search->backend) return;
  int count = 0;
  struct outcome outcome = search->backend->device->count(&count);
  if (outcome.status) {
    snprintf(search->finding, sizeof search->finding, "found no GPU: %s", outcome.text);
    return;
  }
  search->device_count = count;
  snprintf(search->finding, sizeof search->finding, "found %d GPU%s", count, count == 1 ? "" : "s");
}

void plugin_close(void *plugin) {
  if (plugin) dlclose(plugin);
}

int plugin_count_devices(void) {
  struct search search = {.plugin = NULL};
  open_plugin(&search);
  count_devices(&search);
  plugin_close(search.plugin);
  return search.device_count;
}

static spargo_status require_same_backend(spargo_context *context, const struct search *ours) {
  struct search first = *ours;
  TRY(ranks_broadcast(context, 0, &first, sizeof first));
  REQUIRE(!first.device_count == !ours->device_count,
          "the ranks differ in their backend: rank 0 has %s (%s) and rank %" PRId64
          " has %s (%s); give every rank a GPU, or set backend=cpu",
          first.device_count ? "cuda" : "cpu", first.finding, context->rank, context->backend->name,
          ours->finding);
  return SPARGO_SUCCESS;
}

spargo_status plugin_choose_backend(spargo_context *context, int *device_count) {
  int wanted = context->settings.backend;
  const char *consumer = getenv("NVTX_INJECTION64_PATH"); /* how profilers attach */
  bool listening = consumer && *consumer;
  struct search search = {.plugin = NULL};
  if (wanted != BACKEND_CPU || listening) open_plugin(&search);
  if (wanted != BACKEND_CPU) count_devices(&search);
  context->plugin = search.plugin;
  if (listening && search.backend && search.backend->mark->push)
    context->mark = search.backend->mark;
  if (wanted == BACKEND_CUDA && !search.device_count)
    return FAIL(SPARGO_DEVICE_FAILURE, "backend=cuda needs a GPU (%s); backend=cpu runs without",
                search.finding);

  if (search.backend && search.device_count) context->backend = search.backend;
  *device_count = MAXIMUM(search.device_count, 1);
  snprintf(context->backend_name, sizeof context->backend_name, "%s", context->backend->name);
  snprintf(context->backend_reason, sizeof context->backend_reason, "%s",
           wanted == BACKEND_AUTO ? search.finding : "the backend setting asks for it");
  return require_same_backend(context, &search);
}
