/* The checking plugin's devices and kernels. */
#include "test/checking/module.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void violation(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("checking plugin: ", stderr);
  vfprintf(stderr, format, arguments);
  fputs("\n", stderr);
  va_end(arguments);
  abort();
}

void *must_allocate(size_t bytes) {
  void *memory = calloc(1, bytes);
  INSIST(memory, "out of host memory");
  return memory;
}

pthread_mutex_t *lock(void) {
  static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  pthread_mutex_lock(&mutex);
  return &mutex;
}

void unlock(pthread_mutex_t **mutex) { pthread_mutex_unlock(*mutex); }

int variable(const char *name, int otherwise) {
  const char *text = getenv(name);
  return text ? (int)strtol(text, NULL, 10) : otherwise;
}

/* Null until the thread chooses, so that a call that forgets to is caught on one device too. */
static const char devices[MOST_DEVICES];
static _Thread_local const char *current;

int current_device(void) {
  INSIST(current, "a call was made with no device current");
  return (int)(current - devices);
}

static struct outcome count_devices(int *count) {
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  *count = visible && !*visible ? 0 : variable("SPARGO_CHECKING_DEVICES", 2);
  INSIST(*count <= MOST_DEVICES, "there can be at most %d devices", MOST_DEVICES);
  return *count ? success : (struct outcome){SPARGO_DEVICE_FAILURE, "no device is detected"};
}

static struct outcome describe(int device, struct device_properties *properties) {
  *properties = (struct device_properties){.name = "Checking device",
                                           .compute_capability = 75,
                                           .warp_size = 32,
                                           .multiprocessors = 1,
                                           .threads_per_multiprocessor = 1024,
                                           .registers_per_block = 65536,
                                           .memory_clock_khz = 1000000,
                                           .memory_bus_bits = 128,
                                           .unified_addressing = true};
  snprintf(properties->uuid, sizeof properties->uuid, "GPU-checking-%d",
           variable("SPARGO_CHECKING_FIRST_UUID", 0) + device);
  return success;
}

static struct outcome get_current(int *device) {
  *device = current ? current_device() : 0;
  return success;
}

static struct outcome enter(int device, void **previous) {
  *previous = (void *)current;
  current = &devices[device];
  return success;
}

static void leave(void *previous) { current = previous; }

RUN_ON_HOST(dense_blas, cpu_dense)

/* Two of its sizes share a word, which could pass for a pointer. So only its arrays are checked. */
static void queue_dense_blas(struct backend_stream *stream, const struct dense_call *call) {
  static const struct task task = {"dense_blas", run_dense_blas, false, NULL};
  const void *arrays[] = {call->a.data, call->b.data, call->c.data};
  check_pointers(task.name, (const void *)arrays, sizeof arrays);
  enqueue(stream, &task, call, sizeof *call);
}

static int64_t scratch_bytes(int64_t count) { return cpu_kernels.scratch_bytes(count); }

/* A GPU's, so that the formats chosen there are the ones checked. */
static struct cost_model cost_model(struct backend_stream *stream) {
  (void)stream;
  return (struct cost_model){.launch_bytes = 8 << 20,
                             .entry_bytes = 1 << 18,
                             .cache_bytes = 16384,
                             .bytes_per_second = 2.5e12,
                             .entry_seconds = 5e-12};
}

#define DECLARE(module) extern const struct module##_kernels checking_##module##_kernels;
MODULES(DECLARE)

#define ENTRY(module) .module = &checking_##module##_kernels,
static const struct kernels kernels = {
    .scratch_bytes = scratch_bytes, .cost_model = cost_model, MODULES(ENTRY)};

static const struct backend backend = {
    .version = SPARGO_VERSION,
    .size = sizeof backend,
    .interface = PLUGIN_INTERFACE,
    .name = "cuda",
    .device = &(const struct device_calls){.count = count_devices,
                                           .describe = describe,
                                           .get_current = get_current,
                                           .enter = enter,
                                           .leave = leave,
                                           .synchronize = finish_device,
                                           .get_memory = measure_memory},
    .stream = &checking_stream_calls,
    .event = &checking_event_calls,
    .memory = &checking_memory_calls,
    .graph = &checking_graph_calls,
    .collective = &checking_collective_calls,
    .vendor = &(const struct vendor_calls){.create = NULL},
    .mark = &(const struct mark_calls){.push = NULL},
    .kernels = &kernels,
    .dense = queue_dense_blas};

const struct backend *spargo_plugin_backend(void) { return &backend; }
