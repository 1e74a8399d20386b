#ifndef SPARGO_ENV_STREAM_H
#define SPARGO_ENV_STREAM_H

#include "env/backend.h"

struct spargo_stream {
  struct backend_stream backend;
};

#endif
