/* A host copy of a rank's rows of a square matrix, for work on its graph. */
#ifndef SPARGO_BASE_HOST_ROWS_H
#define SPARGO_BASE_HOST_ROWS_H

#include "base/matrix/matrix.h"

struct host_rows {
  const spargo_layout *layout;
  int64_t entries;
  int64_t *offsets, *columns; /* global */
  spargo_scalar *values;
};

/* Local. Refuses a matrix that is not assembled, or not square. */
spargo_status host_rows_copy(struct arena *arena, const spargo_matrix *matrix,
                             struct host_rows *rows);
/* Collective. The entries of any ranks' rows, by their global indices. */
spargo_status host_rows_fetch(struct arena *arena, const struct host_rows *rows, int64_t count,
                              const int64_t *globals, int64_t *entries, struct triplet **triplets);

#endif
