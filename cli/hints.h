/* What the flags of `solve` and `eigen` say of the system besides A and b. Collective. */
#ifndef SPARGO_CLI_HINTS_H
#define SPARGO_CLI_HINTS_H

#include "command.h"

/* Each may be null. */
struct hints {
  spargo_vector *null_space, *near_null_space, *coordinates, *fields;
  spargo_matrix *gradient, *schur_complement;
};

/* Where the coordinates imply a block size, A and b move to a layout of such blocks. */
struct hints read_hints(const struct command *command, spargo_matrix **a, spargo_vector **b);
void give_hints(spargo_solver *solver, const struct hints *hints);
void destroy_hints(struct hints *hints);

#endif
