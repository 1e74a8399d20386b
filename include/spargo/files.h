/* Reads and writes matrices and vectors. Every rank names the same file, and must be able to see
 * it.
 *
 * A file that is read is known by its contents: Matrix Market, also with AmgX's extension,
 * Harwell-Boeing, Rutherford-Boeing, PETSc binary or hypre's IJ; for matrices also triplets, and
 * for vectors plain columns of numbers, such as CSV. Any of hypre's files for each rank, or their
 * stem, names them all.
 *
 * A file that is written is chosen by its ending: .mtx for Matrix Market, .petsc or .bin for PETSc
 * binary, and for vectors .csv or .txt for plain columns. Any may be gzipped (.gz).
 *
 * Written values read back exactly. A written file appears whole or not at all. */
#ifndef SPARGO_FILES_H
#define SPARGO_FILES_H

#include "types.h"

/* Collective. Gives an assembled matrix over layouts as spargo_layout_create makes them. `settings`
 * are those of a matrix; `scalar` chooses its type and `block_size` its layouts' blocks. */
SPARGO_API spargo_status spargo_matrix_read(spargo_context *context, const char *path,
                                            const char *settings, spargo_matrix **matrix);
/* Collective. Also gives the right-hand sides that the file holds, or null if it holds none. */
SPARGO_API spargo_status spargo_matrix_read_system(spargo_context *context, const char *path,
                                                   const char *settings, spargo_matrix **matrix,
                                                   spargo_vector **rhs);
/* Collective. */
SPARGO_API spargo_status spargo_matrix_write(const spargo_matrix *matrix, const char *path);

/* Collective. Gives a vector with as many columns as the file has. Row i is global index i. */
SPARGO_API spargo_status spargo_vector_read(spargo_layout *layout, spargo_type type,
                                            const char *path, spargo_vector **vector);
/* Collective. Writes the rows in the order of their global indices. */
SPARGO_API spargo_status spargo_vector_write(const spargo_vector *vector, const char *path);

/* Collective. Fails if writing a vector to the path would fail for its ending or its folder, so
 * that a program can find out before long work. Changes no file. */
SPARGO_API spargo_status spargo_file_check_writable(spargo_context *context, const char *path);
/* Collective. Whether two paths lead to one file, also through symbolic or hard links, as rank 0
 * sees them. The file need not exist yet. */
SPARGO_API spargo_status spargo_file_is_same(spargo_context *context, const char *first,
                                             const char *second, int *same);
/* Collective. Writes rank 0's text as it is, under any name, whole or not at all. With null text it
 * only tests that it could. */
SPARGO_API spargo_status spargo_file_write_text(spargo_context *context, const char *path,
                                                const char *text);

#endif
