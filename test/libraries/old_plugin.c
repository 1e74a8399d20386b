/* A plugin from another release, which the library must refuse before it calls anything. */
#include "env/backend.h"

const struct backend *spargo_plugin_backend(void) {
  static const struct backend backend = {.version = "0.0.0", .size = sizeof backend};
  return &backend;
}
