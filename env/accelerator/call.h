/* Starts each public call of the accelerator layer. Until the end of the scope the context stays
 * alive and its device is current, and the caller's callback hears of both ends. */
#ifndef SPARGO_ENV_ACCELERATOR_CALL_H
#define SPARGO_ENV_ACCELERATOR_CALL_H

#include "env/context.h"

struct call {
  spargo_context *context;
  const char *name;
  int queue;
  struct entry entry;
};

struct call call_begin(spargo_context *context, const char *name, int queue);
struct call call_begin_on_stream(spargo_stream *stream, const char *name);
void call_end(struct call *call);

#define SCOPED_CALL struct call call __attribute__((cleanup(call_end), unused))
#define CALL_ON_QUEUE(context, queue) SCOPED_CALL = call_begin(context, __func__, queue)
#define CALL_ON_STREAM(stream) SCOPED_CALL = call_begin_on_stream(stream, __func__)
#define CALL(context) CALL_ON_QUEUE(context, SPARGO_QUEUE_SYNCHRONOUS)

#endif
