/* The caller's NVTX ranges and thread names. These only read the context, so any thread may call.
 */
#include "env/context.h"
#include "env/threads.h"

#include <omp.h>
#include <stdio.h>

/* NVTX itself counts levels only while a consumer listens. */
static _Thread_local int open_ranges;

spargo_status spargo_range_push(spargo_context *context, const char *name, int *level) {
  REQUIRE_GIVEN(context);
  REQUIRE_GIVEN(name);
  if (context->mark) context->mark->push(name);
  if (level) *level = open_ranges;
  open_ranges++;
  return SPARGO_SUCCESS;
}

spargo_status spargo_range_pop(spargo_context *context, int *level) {
  REQUIRE_GIVEN(context);
  REQUIRE(open_ranges, "cannot pop a range: this thread has none open");
  if (context->mark) context->mark->pop();
  open_ranges--;
  if (level) *level = open_ranges;
  return SPARGO_SUCCESS;
}

spargo_status spargo_thread_set_name(spargo_context *context, const char *name) {
  REQUIRE_GIVEN(context);
  REQUIRE_GIVEN(name);
  if (context->mark) context->mark->name_thread(name);
  return SPARGO_SUCCESS;
}

spargo_status spargo_thread_set_team_name(spargo_context *context, const char *name) {
  REQUIRE_GIVEN(context);
  REQUIRE_GIVEN(name);
  if (!context->mark) return SPARGO_SUCCESS;
  PARALLEL(MAXIMUM(omp_get_max_threads(), context->host_stream.width)) {
    char numbered[SPARGO_TEXT_SIZE];
    snprintf(numbered, sizeof numbered, "%.480s %d", name, omp_get_thread_num());
    context->mark->name_thread(numbered);
  }
  return SPARGO_SUCCESS;
}
