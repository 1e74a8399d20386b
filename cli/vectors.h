/* The vectors that `spargo solve` makes or reads for a matrix. Collective. */
#ifndef SPARGO_CLI_VECTORS_H
#define SPARGO_CLI_VECTORS_H

#include "command.h"

/* `name` is `ones`, `rowsums` or a file's. */
spargo_vector *make_vector(spargo_matrix *a, const char *name);
/* An x for b, from the file `guess` unless that is null. */
spargo_vector *make_start(const spargo_matrix *a, const spargo_vector *b, const char *guess);

/* What the flags say of the system besides A and b. Each may be null. */
struct hints {
  spargo_vector *null_space, *near_null_space, *coordinates;
};

struct hints read_hints(const struct command *command, spargo_matrix *a);

#endif
