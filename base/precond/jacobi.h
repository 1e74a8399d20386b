/* The Jacobi preconditioner is the inverse of the diagonal. Methods fold it into their own maps. */
#ifndef SPARGO_BASE_JACOBI_H
#define SPARGO_BASE_JACOBI_H

#include "base/matrix/matrix.h"

/* Local. `inverse` gets an array of this type in the arena. */
spargo_status jacobi_set_up(struct arena *arena, const spargo_matrix *matrix, spargo_type type,
                            void **inverse);

#endif
