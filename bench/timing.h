/* What the benchmark programs share. One that calls seconds_for defines `struct operands`. */
#ifndef SPARGO_BENCH_TIMING_H
#define SPARGO_BENCH_TIMING_H

#include <spargo.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

struct operands;

static inline void check(spargo_status status) {
  if (!status) return;
  fprintf(stderr, "%s: %s\n", program_invocation_short_name, spargo_last_error());
  exit(EXIT_FAILURE);
}

static inline int64_t integer_of(const spargo_report *report, const char *key) {
  int64_t value;
  check(spargo_report_get_integer(report, key, &value));
  return value;
}

static inline double seconds_when_idle(spargo_context *context) {
  check(spargo_context_synchronize(context));
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline int compare_seconds(const void *left, const void *right) {
  double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* The median over batches of this many calls, after one call to warm up. */
static inline double seconds_for(spargo_context *context, int batch_size,
                                 spargo_status (*run)(const struct operands *),
                                 const struct operands *o) {
  enum { BATCHES = 5 };
  double seconds[BATCHES];
  check(run(o));
  for (int batch = 0; batch < BATCHES; batch++) {
    double start = seconds_when_idle(context);
    for (int i = 0; i < batch_size; i++) check(run(o));
    seconds[batch] = (seconds_when_idle(context) - start) / batch_size;
  }
  qsort(seconds, BATCHES, sizeof *seconds, compare_seconds);
  return seconds[BATCHES / 2];
}

#endif
