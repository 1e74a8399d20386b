/* The CPU backend. Work runs as it is queued, so a stream is always in order and always idle. */
#include "env/backend.h"

#include "env/free_memory.h"
#include "env/threads.h"

#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, LARGE_BYTES = 4 << 20, THREADED_BYTES = 256 << 10 };

static const struct outcome success = {SPARGO_SUCCESS, NULL};
static const struct outcome no_memory = {SPARGO_OUT_OF_MEMORY, "out of memory"};

/* Leaves the name as it is where the kernel gives none. */
static void read_processor_name(char name[256]) {
  FILE *file = fopen("/proc/cpuinfo", "re");
  if (!file) return;
  char line[256];
  while (fgets(line, sizeof line, file))
    if (sscanf(line, "model name : %255[^\n]", name) == 1) break;
  fclose(file);
}

static struct outcome count_devices(int *count) {
  *count = 1;
  return success;
}

static struct outcome describe(int device, struct device_properties *properties) {
  (void)device;
  *properties = (struct device_properties){.name = "CPU",
                                           .warp_size = 1,
                                           .multiprocessors = omp_get_num_procs(),
                                           .threads_per_multiprocessor = 1,
                                           .unified_addressing = true};
  read_processor_name(properties->name);
  return success;
}

static struct outcome get_current(int *device) {
  *device = 0;
  return success;
}

static struct outcome enter(int device, void **previous) {
  (void)device, (void)previous;
  return success;
}

static void leave(void *previous) { (void)previous; }

static struct outcome synchronize_device(void) { return success; }

static struct outcome get_memory(int64_t *free_bytes, int64_t *total_bytes) {
  *total_bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  *free_bytes = (int64_t)fmin(free_host_bytes(), (double)*total_bytes);
  return success;
}

static struct outcome create_stream(const struct stream_request *request,
                                    struct backend_stream *stream) {
  *stream = (struct backend_stream){.native = request->native, .width = 1};
  return success;
}

static struct outcome destroy_stream(struct backend_stream *stream) { return stream->failure; }

static void stay_idle(struct backend_stream *stream) { (void)stream; }

static bool query_stream(struct backend_stream *stream) {
  (void)stream;
  return true;
}

static void *get_native(struct backend_stream *stream, spargo_native which) {
  return which == SPARGO_NATIVE_STREAM ? stream->native : NULL;
}

/* An event is the time at which it was recorded. */
static struct outcome create_event(bool timed, void **event) {
  (void)timed;
  *event = calloc(1, sizeof(double));
  return *event ? success : no_memory;
}

static struct outcome destroy_event(void *event) {
  free(event);
  return success;
}

static void record(struct backend_stream *stream, void *event) {
  (void)stream;
  *(double *)event = omp_get_wtime();
}

static void wait_for_event(struct backend_stream *stream, void *event) {
  (void)stream, (void)event;
}

static struct outcome query_event(void *event, bool *done) {
  (void)event;
  *done = true;
  return success;
}

static struct outcome succeed(void *anything) {
  (void)anything;
  return success;
}

static struct outcome elapsed(void *start, void *end, double *seconds) {
  *seconds = *(double *)end - *(double *)start;
  return success;
}

/* The pages stay untouched, so that each lands beside the thread that first writes it. */
static struct outcome allocate(struct backend_stream *stream, enum memory_kind kind, size_t bytes,
                               void **pointer) {
  (void)stream, (void)kind;
  if (posix_memalign(pointer, CACHE_LINE, bytes)) return no_memory;
  if (bytes >= LARGE_BYTES) {
    size_t into_page = (uintptr_t)*pointer % (size_t)sysconf(_SC_PAGESIZE);
    madvise((char *)*pointer - into_page, bytes + into_page, MADV_HUGEPAGE);
  }
  return success;
}

static void release(struct backend_stream *stream, enum memory_kind kind, void *pointer) {
  (void)stream, (void)kind;
  free(pointer);
}

static int threads_for(const struct backend_stream *stream, size_t bytes) {
  return bytes < THREADED_BYTES ? 1 : stream->width;
}

/* Threads take the same even parts as in the kernels, since this may be the first touch. */
static void copy(struct backend_stream *stream, void *target, const void *source, size_t bytes) {
  int parts = threads_for(stream, bytes);
  PARALLEL_FOR(parts)
  for (int part = 0; part < parts; part++) {
    size_t first = bytes * part / parts, end = bytes * (part + 1) / parts;
    memmove((char *)target + first, (const char *)source + first, end - first);
  }
}

static void set(struct backend_stream *stream, void *target, int byte, size_t bytes) {
  int parts = threads_for(stream, bytes);
  PARALLEL_FOR(parts)
  for (int part = 0; part < parts; part++) {
    size_t first = bytes * part / parts, end = bytes * (part + 1) / parts;
    memset((char *)target + first, byte, end - first);
  }
}

static void copy_pitched(struct backend_stream *stream, const struct pitched_copy *runs) {
  PARALLEL_FOR(threads_for(stream, runs->width * runs->count))
  for (size_t i = 0; i < runs->count; i++)
    memmove((char *)runs->target + i * runs->target_pitch,
            (const char *)runs->source + i * runs->source_pitch, runs->width);
}

static int locate(const void *pointer) {
  (void)pointer;
  return LOCATION_EVERYWHERE;
}

static struct outcome pin(void *pointer, size_t bytes, void **mapped) {
  (void)bytes;
  *mapped = pointer;
  return success;
}

struct dense_job {
  struct backend_stream *stream;
  const struct dense_call *call;
};

static void *run_dense_job(void *untyped) {
  const struct dense_job *job = untyped;
  cpu_dense(job->stream, job->call);
  return NULL;
}

/* A BLAS that uses OpenMP would compute on the caller's workers, under their traps. A new thread
 * has a team of its own, which inherits the default floating-point environment. */
static void dense(struct backend_stream *stream, const struct dense_call *call) {
  pthread_t thread;
  if (!floating_point_caller_traps())
    cpu_dense(stream, call);
  else if (pthread_create(&thread, NULL, run_dense_job, &(struct dense_job){stream, call}) ||
           pthread_join(thread, NULL))
    stream_note(stream, (struct outcome){SPARGO_SYSTEM_FAILURE, "no thread could start for BLAS"});
}

const struct backend cpu_backend = {
    .version = SPARGO_VERSION,
    .size = sizeof(struct backend),
    .name = "cpu",
    .uses_host_memory = true,
    .device = &(const struct device_calls){.count = count_devices,
                                           .describe = describe,
                                           .get_current = get_current,
                                           .enter = enter,
                                           .leave = leave,
                                           .synchronize = synchronize_device,
                                           .get_memory = get_memory},
    .stream = &(const struct stream_calls){.create = create_stream,
                                           .destroy = destroy_stream,
                                           .synchronize = stay_idle,
                                           .query = query_stream,
                                           .get_native = get_native},
    .event = &(const struct event_calls){.create = create_event,
                                         .destroy = destroy_event,
                                         .record = record,
                                         .wait = wait_for_event,
                                         .query = query_event,
                                         .synchronize = succeed,
                                         .elapsed = elapsed},
    .memory = &(const struct memory_calls){.allocate = allocate,
                                           .free = release,
                                           .copy = copy,
                                           .set = set,
                                           .copy_pitched = copy_pitched,
                                           .locate = locate,
                                           .pin = pin,
                                           .unpin = succeed,
                                           .trim = stay_idle},
    .graph = &(const struct graph_calls){.begin = NULL},
    .collective = &(const struct collective_calls){.load = NULL},
    .vendor = &(const struct vendor_calls){.create = NULL},
    .mark = &(const struct mark_calls){.push = NULL},
    .kernels = &cpu_kernels,
    .dense = dense};
