/* Compressed sparse rows (CSR), from which every format is built, and the maps between local and
 * global indices. */
#ifndef SPARGO_COMMON_CSR_H
#define SPARGO_COMMON_CSR_H

#include "common/types.h"

/* Each row's column indices are sorted, with no duplicates. */
struct csr {
  int64_t rows, columns, entries;
  int32_t *row_map; /* if only some rows are stored: which, ascending */
  int64_t *offsets;
  int32_t *indices;
  void *values;
};

static inline double csr_mean_length(const struct csr *matrix) {
  return (double)matrix->entries / (double)MAXIMUM(matrix->rows, 1);
}

/* A local-to-global map: a contiguous range from `first`, or a list. */
struct index_map {
  int64_t count, first;
  int64_t *globals;                /* in local order; null for a range */
  int64_t *sorted, *sorted_locals; /* the same, ascending, and where each is */
};

/* The global indices of a rank's rows and columns. The ghosts' columns follow the owned ones. */
struct frame {
  struct index_map rows, columns, ghosts;
};

#endif
