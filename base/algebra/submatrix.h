/* Submatrices by lists of rows and columns, which can follow their source's new values. */
#ifndef SPARGO_BASE_ALGEBRA_SUBMATRIX_H
#define SPARGO_BASE_ALGEBRA_SUBMATRIX_H

#include "base/matrix/matrix.h"

/* Collective. Assembles `result`, a new matrix of A's type over any layouts, as A(rows, columns).
 * The lists, in either memory, hold a global index of A for each row and for each column that the
 * rank owns in `result`. An index outside A and a repeated column are refused. */
spargo_status submatrix_extract(const spargo_matrix *a, spargo_array rows, spargo_array columns,
                                spargo_matrix *result);

/* Collective. Gathers A's current values. Refuses a matrix that was not extracted from A. */
spargo_status submatrix_refresh(const spargo_matrix *a, spargo_matrix *submatrix);

#endif
