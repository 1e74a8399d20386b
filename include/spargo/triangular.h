/* Solves with a triangle of a matrix, within each rank. */
#ifndef SPARGO_TRIANGULAR_H
#define SPARGO_TRIANGULAR_H

#include "blas.h"

typedef struct spargo_triangular spargo_triangular;

/* Collective. Copies that triangle of each rank's diagonal block, in the rank's local order, and
 * ignores all other entries. Rows and columns must share a layout. A zero on the diagonal is an
 * error, unless ones stand for it. */
SPARGO_API spargo_status spargo_triangular_create(spargo_matrix *matrix, spargo_triangle triangle,
                                                  spargo_diagonal diagonal,
                                                  spargo_triangular **triangular);
SPARGO_API spargo_status spargo_triangular_destroy(spargo_triangular **triangular);

/* The inverse of the triangle: spargo_operator_apply solves, with no messages. It stays the
 * triangle's, and is NULL for a null one. */
SPARGO_API spargo_operator *spargo_triangular_operator(spargo_triangular *triangular);

#endif
