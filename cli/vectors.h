/* The vectors that the command makes or reads for a matrix. Collective. */
#ifndef SPARGO_CLI_VECTORS_H
#define SPARGO_CLI_VECTORS_H

#include "command.h"

#include <limits.h>

/* Over the matrix's rows, and of its type. */
spargo_vector *read_vector(const spargo_matrix *a, const char *path);
/* The files that a flag's text names. */
struct path_list {
  int count;
  char paths[3][PATH_MAX];
};
/* Takes `text` as x,y or x,y,z unless a file has that very name. Null text names none. */
struct path_list list_axis_files(const char *text);
/* Gives real coordinates from one file, or from one for each axis, as hypre keeps them. */
spargo_status read_coordinates(spargo_layout *nodes, const char *text, spargo_vector **coordinates);

/* `name` is `ones`, `rowsums` or a file's. */
spargo_vector *make_vector(spargo_matrix *a, const char *name);
/* An x for b, from the file `guess` unless that is null. */
spargo_vector *make_start(const spargo_matrix *a, const spargo_vector *b, const char *guess);

#endif
