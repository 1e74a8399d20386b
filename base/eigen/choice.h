/* Sets a solver up for a block of eigenvectors. Each call is collective, and leaves a
 * preconditioner that was named as it is. */
#ifndef SPARGO_BASE_EIGEN_CHOICE_H
#define SPARGO_BASE_EIGEN_CHOICE_H

#include "base/solver/solver.h"

spargo_status choose_for_block(spargo_solver *solver);
/* After the last choice has proved slow. */
spargo_status choose_again(spargo_solver *solver);

#endif
