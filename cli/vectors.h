/* The vectors that `spargo solve` makes or reads for a matrix. Collective. */
#ifndef SPARGO_CLI_VECTORS_H
#define SPARGO_CLI_VECTORS_H

#include "command.h"

/* Over the matrix's rows, and of its type. */
spargo_vector *read_vector(const spargo_matrix *a, const char *path);
/* `name` is `ones`, `rowsums` or a file's. */
spargo_vector *make_vector(spargo_matrix *a, const char *name);
/* An x for b, from the file `guess` unless that is null. */
spargo_vector *make_start(const spargo_matrix *a, const spargo_vector *b, const char *guess);

#endif
