/* A vector is one or more columns over a layout, in the backend's memory. Vectors in one call share
 * their layout, scalar type and number of columns, and may be the same vector. An output that
 * overlaps an input only in part is refused. */
#ifndef SPARGO_VECTOR_H
#define SPARGO_VECTOR_H

#include "types.h"

typedef enum {
  SPARGO_VECTOR_NORM_MAXIMUM = 0,
  SPARGO_VECTOR_NORM_1 = 1,
  SPARGO_VECTOR_NORM_2 = 2
} spargo_vector_norm_kind;

/* Collective. The entries start at zero. */
SPARGO_API spargo_status spargo_vector_create(spargo_layout *layout, spargo_type type, int columns,
                                              spargo_vector **vector);
/* Collective. Uses the caller's array in place: it must be in the backend's memory and outlive the
 * vector. Column j starts at entry j * stride; with one column, stride is ignored. */
SPARGO_API spargo_status spargo_vector_wrap(spargo_layout *layout, spargo_array array, int columns,
                                            int64_t stride, spargo_vector **vector);
SPARGO_API spargo_status spargo_vector_destroy(spargo_vector **vector);

/* The layout stays the vector's: do not destroy it. Outputs that are null are skipped. */
SPARGO_API spargo_status spargo_vector_get_shape(const spargo_vector *vector,
                                                 spargo_layout **layout, spargo_type *type,
                                                 int *columns);

/* Lends the vector's memory, for work on the context's stream. Until it is given back, other calls
 * refuse the vector. `stride` may be null. */
SPARGO_API spargo_status spargo_vector_borrow(spargo_vector *vector, spargo_array *array,
                                              int64_t *stride);
SPARGO_API spargo_status spargo_vector_give_back(spargo_vector *vector);

/* Copy all of this rank's entries, column after column with no gaps. */
SPARGO_API spargo_status spargo_vector_set_values(spargo_vector *vector, spargo_array values);
SPARGO_API spargo_status spargo_vector_get_values(const spargo_vector *vector, spargo_array values);

/* Copy `count` entries of each column, at local indices. A scatter refuses one that repeats. */
SPARGO_API spargo_status spargo_vector_scatter(spargo_vector *vector, int64_t count,
                                               spargo_array indices, spargo_array values);
SPARGO_API spargo_status spargo_vector_gather(const spargo_vector *vector, int64_t count,
                                              spargo_array indices, spargo_array values);

SPARGO_API spargo_status spargo_vector_fill(spargo_vector *x, spargo_scalar value);
SPARGO_API spargo_status spargo_vector_scale(spargo_vector *x, spargo_scalar alpha);
/* y = x. The scalar types may differ, but complex does not convert to real. */
SPARGO_API spargo_status spargo_vector_copy(const spargo_vector *x, spargo_vector *y);
/* y = alpha x + beta y. With beta zero, y is not read. */
SPARGO_API spargo_status spargo_vector_axpby(spargo_scalar alpha, const spargo_vector *x,
                                             spargo_scalar beta, spargo_vector *y);
/* z[i] = x[i] y[i] */
SPARGO_API spargo_status spargo_vector_multiply(const spargo_vector *x, const spargo_vector *y,
                                                spargo_vector *z);
/* z[i] = x[i] / y[i], and y[i] = 1 / x[i]. A zero divisor gives an infinity or a NaN. */
SPARGO_API spargo_status spargo_vector_divide(const spargo_vector *x, const spargo_vector *y,
                                              spargo_vector *z);
SPARGO_API spargo_status spargo_vector_invert(const spargo_vector *x, spargo_vector *y);
/* y[i] = |x[i]| */
SPARGO_API spargo_status spargo_vector_absolute(const spargo_vector *x, spargo_vector *y);

/* Collective. One result for each column, summed in double precision and in a fixed order. The dot
 * product conjugates x. The 2-norm neither overflows nor underflows on the way. */
SPARGO_API spargo_status spargo_vector_dot(const spargo_vector *x, const spargo_vector *y,
                                           spargo_scalar results[]);
SPARGO_API spargo_status spargo_vector_norm(const spargo_vector *x, spargo_vector_norm_kind norm,
                                            double results[]);
SPARGO_API spargo_status spargo_vector_sum(const spargo_vector *x, spargo_scalar results[]);

/* Collective. For each column of a real vector: NaN if an entry is, and with no entries +infinity
 * and -infinity. */
SPARGO_API spargo_status spargo_vector_minimum(const spargo_vector *x, double results[]);
SPARGO_API spargo_status spargo_vector_maximum(const spargo_vector *x, double results[]);

#endif
