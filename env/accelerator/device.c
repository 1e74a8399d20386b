#include "spargo/device.h"

#include "env/accelerator/call.h"
#include "env/plugin.h"

spargo_status spargo_device_count(int *count) {
  REQUIRE_GIVEN(count);
  DEFAULT_FLOATING_POINT;
  *count = plugin_count_devices();
  return SPARGO_SUCCESS;
}

spargo_status spargo_device_get_memory(spargo_context *context, int64_t *free_bytes,
                                       int64_t *total_bytes) {
  REQUIRE_GIVEN(context);
  CALL(context);
  int64_t unused, total;
  TRY(outcome_check(context->backend->device->get_memory(&unused, &total),
                    "measure the device's memory"));
  if (free_bytes) *free_bytes = unused;
  if (total_bytes) *total_bytes = total;
  return SPARGO_SUCCESS;
}

spargo_status spargo_device_synchronize(spargo_context *context) {
  REQUIRE_GIVEN(context);
  CALL(context);
  stream_note(context->stream, context->backend->device->synchronize());
  return context_check(context);
}

spargo_status spargo_device_make_current(spargo_context *context) {
  REQUIRE_GIVEN(context);
  CALL(context);
  /* Entering again makes our own device the one that the call's end restores. */
  return outcome_check(context->backend->device->enter((int)context->device, &call.entry.previous),
                       "use the device");
}
