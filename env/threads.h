/* The library's parallel regions, whose OpenMP workers are also the caller's. */
#ifndef SPARGO_ENV_THREADS_H
#define SPARGO_ENV_THREADS_H

#include "env/floating_point.h"

/* `wanted`, or 1 on a thread whose OpenMP team was lost in a fork. */
int threads_usable(int wanted);

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

/* Runs the next statement in that floating-point environment. */
#define IN_FLOATING_POINT(wanted, previous)                                                        \
  for (enum floating_point previous = floating_point_switch(wanted), *previous##_once = &previous; \
       previous##_once; floating_point_restore(previous##_once), previous##_once = 0)

/* `omp parallel` for the next statement, with optional clauses after `threads`. Each thread takes
 * the default floating-point environment. The team starts in the caller's, because a new worker
 * inherits it and keeps it for the caller's own regions. */
#define PARALLEL(...) PARALLEL_WITH_CLAUSES(__VA_ARGS__, )
#define PARALLEL_WITH_CLAUSES(threads, clauses, ...)                                               \
  IN_FLOATING_POINT((threads) > 1 ? FLOATING_POINT_CALLERS : FLOATING_POINT_DEFAULT, outside)      \
  PRAGMA(omp parallel num_threads(threads_usable(threads)) clauses)                                \
  IN_FLOATING_POINT(FLOATING_POINT_DEFAULT, inside)

/* The same for the next loop, of which each thread takes an even, consecutive part. */
#define PARALLEL_FOR(...) PARALLEL(__VA_ARGS__) PRAGMA(omp for schedule(static) nowait)

#endif
