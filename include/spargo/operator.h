/* An operator is anything that applies: a matrix, a solver, or the caller's function. Any can be a
 * solver's system or its preconditioner. */
#ifndef SPARGO_OPERATOR_H
#define SPARGO_OPERATOR_H

#include "types.h"

/* Sets y = A x for one column, on every rank at once. x and y are this rank's entries in the
 * backend's memory. On a GPU, queue the work on `stream`, a cudaStream_t. Returns 0 on success. */
typedef int (*spargo_apply_function)(void *user, const void *x, void *y, void *stream);

/* Collective. y lies over `rows` and x over `columns`. */
SPARGO_API spargo_status spargo_operator_create(spargo_layout *rows, spargo_layout *columns,
                                                spargo_type type, spargo_apply_function apply,
                                                void *user, spargo_operator **op);
/* Collective. Gives such an operator the function for its conjugate transpose, which method=bicg,
 * transposed solves and least squares need. It gets the same `user`. */
SPARGO_API spargo_status spargo_operator_set_adjoint(spargo_operator *op,
                                                     spargo_apply_function apply);
/* Only for operators from spargo_operator_create. */
SPARGO_API spargo_status spargo_operator_destroy(spargo_operator **op);

/* Collective. y = A x for each column. x and y must not overlap. */
SPARGO_API spargo_status spargo_operator_apply(spargo_operator *op, const spargo_vector *x,
                                               spargo_vector *y);
/* Collective. y = the conjugate transpose of A, times x. A matrix stores its transpose for this.
 * An operator that has no adjoint returns SPARGO_UNSUPPORTED. */
SPARGO_API spargo_status spargo_operator_apply_adjoint(spargo_operator *op, const spargo_vector *x,
                                                       spargo_vector *y);

#endif
