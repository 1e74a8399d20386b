/* Brings a matrix and its right-hand sides to the host of the first rank, in double precision and
 * by global index, and takes the solutions back. */
#ifndef SPARGO_BASE_DIRECT_GATHER_H
#define SPARGO_BASE_DIRECT_GATHER_H

#include "base/direct/calls.h"
#include "base/matrix/matrix.h"

/* Collective. The other ranks get no entries. */
spargo_status gather_entries(struct arena *arena, const spargo_matrix *matrix, bool lower_only,
                             struct coordinates *entries);

struct vector_gather {
  const spargo_layout *layout;
  spargo_type type;
  void *staged; /* this rank's values, and on the first rank the others' after them */
  /* On the first rank: */
  int *counts, *starts; /* of each rank's values in `staged` */
  int32_t *globals;     /* of each value in `staged` */
};

/* Collective. */
spargo_status vector_gather_create(struct arena *arena, const spargo_layout *layout,
                                   spargo_type type, struct vector_gather *gather);

/* Where the first rank keeps a whole vector. */
struct whole_vector {
  double *values;
  const int32_t *places; /* of each global index, from 1; null if that is its place */
  bool is_conjugated;
};

/* Collective, with no agreement. A failure is noted in the stream. */
void vector_gather(const struct vector_gather *gather, const void *x, struct whole_vector whole);
void vector_scatter(const struct vector_gather *gather, struct whole_vector whole, void *y);

/* Copies between backend and host memory, waits, and leaves any failure noted in the stream. */
void transfer_in_stream(spargo_context *context, void *target, const void *source, int64_t bytes);

#endif
