#include "cuda/plugin.h"

#include <cuda.h>
#include <pthread.h>
#include <stdio.h>

/* The caller's device is saved and restored through the driver. With the runtime alone, "no device
 * yet" reads as device 0, and restoring that would make every rank start a context there. The
 * driver is looked up, not linked, so that the plugin loads where there is none. */
static CUresult (*get_context)(CUcontext *), (*set_context)(CUcontext);
static cudaError_t driver_found;

static void find_driver(void) {
  const char *names[] = {"cuCtxGetCurrent", "cuCtxSetCurrent"};
  void **functions[] = {(void **)&get_context, (void **)&set_context};
  for (int i = 0; i < LENGTH_OF(names) && !driver_found; i++)
    driver_found =
        cudaGetDriverEntryPointByVersion(names[i], functions[i], 12000, cudaEnableDefault, NULL);
}

static struct outcome count_devices(int *count) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  cudaError_t code = cudaGetDeviceCount(count);
  if (code == cudaErrorInsufficientDriver)
    return (struct outcome){SPARGO_DEVICE_FAILURE,
                            "the NVIDIA driver is missing, or too old for this build's CUDA"};
  RETURN_IF_FAILED(cuda_outcome(code));
  pthread_once(&once, find_driver);
  return cuda_outcome(driver_found);
}

static void write_uuid(const cudaUUID_t *uuid, char *text) {
  text += snprintf(text, 4, "GPU");
  for (int i = 0; i < LENGTH_OF(uuid->bytes); i++) {
    bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += snprintf(text, 4, "%s%02x", starts_group ? "-" : "", (unsigned char)uuid->bytes[i]);
  }
}

static struct outcome describe(int device, struct device_properties *properties) {
  struct cudaDeviceProp found;
  int memory_clock;
  RETURN_IF_FAILED(cuda_outcome(cudaGetDeviceProperties(&found, device)));
  RETURN_IF_FAILED(
      cuda_outcome(cudaDeviceGetAttribute(&memory_clock, cudaDevAttrMemoryClockRate, device)));
  *properties =
      (struct device_properties){.compute_capability = 10 * found.major + found.minor,
                                 .warp_size = found.warpSize,
                                 .multiprocessors = found.multiProcessorCount,
                                 .threads_per_multiprocessor = found.maxThreadsPerMultiProcessor,
                                 .registers_per_block = found.regsPerBlock,
                                 .memory_clock_khz = memory_clock,
                                 .memory_bus_bits = found.memoryBusWidth,
                                 .unified_addressing = found.unifiedAddressing};
  snprintf(properties->name, sizeof properties->name, "%s", found.name);
  write_uuid(&found.uuid, properties->uuid);
  return cuda_outcome(cudaSuccess);
}

struct outcome cuda_current_context(void **context) {
  CUcontext current = NULL;
  CUresult code = get_context(&current);
  *context = current;
  return cuda_outcome((cudaError_t)code); /* the runtime numbers its errors as the driver does */
}

/* With no context, the plugin's runtime would answer with the device that we used last. */
static struct outcome get_current(int *device) {
  void *context;
  *device = 0;
  RETURN_IF_FAILED(cuda_current_context(&context));
  return cuda_outcome(context ? cudaGetDevice(device) : cudaSuccess);
}

static struct outcome enter(int device, void **previous) {
  RETURN_IF_FAILED(cuda_current_context(previous));
  return cuda_outcome(cudaSetDevice(device));
}

/* This fails only once the driver has shut down, which the next `enter` reports. */
static void leave(void *previous) { set_context(previous); }

static struct outcome synchronize(void) {
  cuda_hold_recordings();
  cudaError_t code = cudaDeviceSynchronize();
  cuda_allow_recordings();
  return cuda_outcome(code);
}

static struct outcome get_memory(int64_t *free_bytes, int64_t *total_bytes) {
  size_t unused = 0, total = 0;
  cudaError_t code = cudaMemGetInfo(&unused, &total);
  *free_bytes = (int64_t)unused;
  *total_bytes = (int64_t)total;
  return cuda_outcome(code);
}

const struct device_calls cuda_device_calls = {.count = count_devices,
                                               .describe = describe,
                                               .get_current = get_current,
                                               .enter = enter,
                                               .leave = leave,
                                               .synchronize = synchronize,
                                               .get_memory = get_memory};
