/* A plugin that runs the CPU's kernels under a GPU's rules, and aborts when one is broken. Work is
 * held back until something waits for it, and "device" memory is unreadable except while that work
 * runs. See docs/accelerator.md. */
#ifndef SPARGO_TEST_CHECKING_H
#define SPARGO_TEST_CHECKING_H

#include "env/backend.h"

#include <pthread.h>

enum { MOST_DEVICES = 16 };

static const struct outcome success = {SPARGO_SUCCESS, NULL};

_Noreturn void violation(const char *format, ...) __attribute__((format(printf, 1, 2)));
#define INSIST(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))

/* Zeroed, for the plugin's own records. */
void *must_allocate(size_t bytes);

/* A number from the environment. */
int variable(const char *name, int otherwise);

/* One recursive lock guards everything, until the end of the scope. */
pthread_mutex_t *lock(void);
void unlock(pthread_mutex_t **mutex);
#define LOCK pthread_mutex_t *held __attribute__((cleanup(unlock), unused)) = lock()

int current_device(void);

struct task {
  const char *name;
  void (*run)(const void *arguments);
  bool reads_pointers; /* as a kernel does: the arguments may point only to what a GPU can reach */
  bool (*is_ready)(const void *arguments); /* to run; null if it always is */
};

/* Copies the arguments, to run later or to go into the graph that is being recorded. */
void enqueue(struct backend_stream *stream, const struct task *task, const void *arguments,
             size_t size);
void forbid_in_graph(const struct backend_stream *stream, const char *what);
void finish_stream(struct backend_stream *stream);
struct outcome finish_device(void);

void set_memory_readable(bool readable);
void check_pointers(const char *kernel, const void *arguments, size_t size);
struct outcome measure_memory(int64_t *free_bytes, int64_t *total_bytes);

extern const struct stream_calls checking_stream_calls;
extern const struct event_calls checking_event_calls;
extern const struct graph_calls checking_graph_calls;
extern const struct collective_calls checking_collective_calls;
extern const struct memory_calls checking_memory_calls;

#endif
