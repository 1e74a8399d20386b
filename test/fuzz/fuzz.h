/* What the fuzzers share. A failed check aborts, which makes libFuzzer keep the input. */
#ifndef SPARGO_TEST_FUZZ_H
#define SPARGO_TEST_FUZZ_H

#include <spargo.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The OpenMP runtime loses some of its own records. */
const char *leak_suppressions(void) __asm__("__lsan_default_suppressions");
const char *leak_suppressions(void) {
  return "leak:libomp.so";
} // NOLINT(misc-definitions-in-headers)

static inline void insist(bool passed, int line, const char *text) {
  if (passed) return;
  fprintf(stderr, "line %d: failed: %s\nlast error: %s\n", line, text, spargo_last_error());
  abort();
}
#define INSIST(condition) insist(condition, __LINE__, #condition)

static inline int64_t integer_at(const spargo_report *report, const char *key) {
  int64_t value = 0;
  INSIST(!spargo_report_get_integer(report, key, &value));
  return value;
}

static inline int64_t bytes_held(const spargo_context *context) {
  const spargo_report *report = spargo_context_report(context);
  return integer_at(report, "live_bytes") + integer_at(report, "host_bytes");
}

static inline spargo_context *shared_context(void) {
  static spargo_context *context;
  if (!context) INSIST(!spargo_context_create_serial("backend=cpu threads=1", &context));
  return context;
}

/* For free(). */
static inline char *text_of(const uint8_t *data, size_t size) {
  char *text = calloc(size + 1, 1);
  INSIST(text);
  return memcpy(text, data, size);
}

#endif
