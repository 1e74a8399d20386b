/* Incomplete factors, with L and U in one matrix, and the two triangular solves that apply them. */
#ifndef SPARGO_BASE_PRECOND_FACTORS_H
#define SPARGO_BASE_PRECOND_FACTORS_H

#include "base/precond/stages.h"

/* All of it is in backend memory. */
struct factor_pattern {
  int32_t *rows, *columns; /* the matrix's, for each of the factors'; null if they are the same */
  struct csr pattern;
  struct schedule lower, upper;
};

/* Local. Copies a pattern, which may be in host memory, and finds its schedules. */
spargo_status factor_pattern_schedule(struct arena *arena, const struct csr *pattern,
                                      struct factor_pattern *factors);

/* Local. Makes the part's two stages, from values on that pattern. */
spargo_status factors_add_stages(struct part *part, const struct factor_pattern *pattern,
                                 void *values);

#endif
