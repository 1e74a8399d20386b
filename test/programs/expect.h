/* Checks for the test programs. A failed one names its line and ends the process. */
#ifndef SPARGO_TEST_EXPECT_H
#define SPARGO_TEST_EXPECT_H

#include <spargo.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect(bool passed, const char *file, int line, const char *text) {
  if (passed) return;
  fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, text, spargo_last_error());
  exit(1);
}

#define EXPECT(condition) expect(condition, __FILE__, __LINE__, #condition)
#define SUCCEEDS(call) expect((call) == SPARGO_SUCCESS, __FILE__, __LINE__, #call)
#define FAILS(call, status, words)                                                                 \
  expect((call) == (status) && strstr(spargo_last_error(), words), __FILE__, __LINE__, #call)
#define REFUSED(call, words) FAILS(call, SPARGO_BAD_INPUT, words)

static inline int64_t reported(const spargo_context *context, const char *key) {
  int64_t value = 0;
  SUCCEEDS(spargo_report_get_integer(spargo_context_report(context), key, &value));
  return value;
}

static inline bool has_text(const spargo_report *report, const char *key, const char *wanted) {
  char text[SPARGO_TEXT_SIZE];
  SUCCEEDS(spargo_report_get_text(report, key, sizeof text, text));
  return !strcmp(text, wanted);
}

static inline bool on_cpu(const spargo_context *context) {
  return has_text(spargo_context_report(context), "backend", "cpu");
}

static inline bool on_checking_plugin(const spargo_context *context) {
  return has_text(spargo_context_report(context), "name", "Checking device");
}

static inline spargo_context *serial_context(const char *settings) {
  spargo_context *context = NULL;
  SUCCEEDS(spargo_context_create_serial(settings, &context));
  return context;
}

static inline char *backend_memory(spargo_context *context, int64_t bytes) {
  void *pointer = NULL;
  SUCCEEDS(spargo_memory_allocate(context, bytes, &pointer));
  return (char *)pointer;
}

static inline char *pinned_memory(spargo_context *context, int64_t bytes) {
  void *pointer = NULL;
  SUCCEEDS(spargo_memory_allocate_pinned(context, bytes, &pointer));
  memset(pointer, 0, (size_t)bytes);
  return (char *)pointer;
}

/* The library's own account of the device that this thread has selected. */
static inline int64_t callers_device(void) {
  spargo_context *context = serial_context("backend=cuda device=current");
  int64_t device = reported(context, "device");
  SUCCEEDS(spargo_context_destroy(&context));
  return device;
}

#endif
