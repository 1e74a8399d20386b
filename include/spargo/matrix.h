/* A sparse matrix over a row layout and a column layout.
 *
 * Insert entries, then assemble. The first assembly fixes the pattern. Each later one gives new
 * values, and refuses an entry outside the pattern. From an insertion to the next assembly, calls
 * that need the values refuse the matrix. */
#ifndef SPARGO_MATRIX_H
#define SPARGO_MATRIX_H

#include "types.h"

/* Local indices number the layout's owned indices, and then its ghosts. */
typedef enum { SPARGO_INDICES_GLOBAL = 0, SPARGO_INDICES_LOCAL = 1 } spargo_indexing;

/* What an entry becomes at an assembly. */
typedef enum {
  SPARGO_INSERT_RENEW = 0,  /* the sum of the values inserted there, or zero */
  SPARGO_INSERT_ADD = 1,    /* its old value plus that sum */
  SPARGO_INSERT_REPLACE = 2 /* the last value inserted there, or its old value */
} spargo_insert_mode;

typedef enum {
  SPARGO_CONSTRAIN_ROWS = 0,
  SPARGO_CONSTRAIN_ROWS_AND_COLUMNS = 1 /* which keeps a matrix symmetric */
} spargo_constraint;

/* Collective. */
SPARGO_API spargo_status spargo_matrix_create(spargo_layout *rows, spargo_layout *columns,
                                              spargo_type type, const char *settings,
                                              spargo_matrix **matrix);
SPARGO_API spargo_status spargo_matrix_destroy(spargo_matrix **matrix);

/* How this rank's later calls give indices and offsets, which count from `first`: 0 or 1. At first
 * they are global and count from 0, and spargo_matrix_get_rows always answers so. */
SPARGO_API spargo_status spargo_matrix_set_indexing(spargo_matrix *matrix, spargo_indexing indexing,
                                                    int first);
/* Outputs that are null are skipped. */
SPARGO_API spargo_status spargo_matrix_get_indexing(const spargo_matrix *matrix,
                                                    spargo_indexing *indexing, int *first);
/* Collective. Holds for later assemblies and spargo_matrix_set_values. At first it is RENEW. */
SPARGO_API spargo_status spargo_matrix_set_insert_mode(spargo_matrix *matrix,
                                                       spargo_insert_mode mode);

/* Inserts entries in any rank's rows. Stored zeros stay in the pattern, and an entry with a
 * negative index is skipped. With values.data null the entries are zeros, which gives a pattern
 * alone. An index out of range fails the next assembly. */
SPARGO_API spargo_status spargo_matrix_insert_triplets(spargo_matrix *matrix, int64_t count,
                                                       spargo_array rows, spargo_array columns,
                                                       spargo_array values);
/* The same for all of this rank's rows, in CSR form: local row i has the entries from offsets[i] to
 * below offsets[i + 1]. Columns may be in any order. */
SPARGO_API spargo_status spargo_matrix_insert_rows(spargo_matrix *matrix, spargo_array offsets,
                                                   spargo_array columns, spargo_array values);
/* The same for `count` dense blocks. Each takes the next `height` rows, the next `width` columns,
 * and the next height * width values, row after row. */
SPARGO_API spargo_status spargo_matrix_insert_blocks(spargo_matrix *matrix, int64_t count,
                                                     int height, int width, spargo_array rows,
                                                     spargo_array columns, spargo_array values);
/* Collective. Uses up the inserted entries. If no rank has inserted any, and on an error, the
 * matrix keeps its old values. After an error, a retry with no entries is refused. */
SPARGO_API spargo_status spargo_matrix_assemble(spargo_matrix *matrix);

/* Collective. Does what inserting the last assembly's entries again with these values, in the same
 * order, and assembling would. That assembly needs the setting updates=yes. From a device array of
 * the matrix's type, it allocates nothing unless the values no longer fit the format. */
SPARGO_API spargo_status spargo_matrix_set_values(spargo_matrix *matrix, int64_t count,
                                                  spargo_array values);

/* Lends this rank's values, free of constraints, for work on the context's stream: the report's
 * `local_entries` slots. Until all ranks give them back, calls that need the values refuse. */
SPARGO_API spargo_status spargo_matrix_borrow(spargo_matrix *matrix, spargo_array *values);
/* Collective. */
SPARGO_API spargo_status spargo_matrix_give_back(spargo_matrix *matrix);
/* The slot of each entry, counting from 0, or -1 if this rank does not hold it. */
SPARGO_API spargo_status spargo_matrix_find_slots(const spargo_matrix *matrix, int64_t count,
                                                  spargo_array rows, spargo_array columns,
                                                  spargo_array slots);

/* Collective. Fixes the unknowns that any rank lists, in place of those fixed before, for these
 * values and all later ones. Their rows, and columns, become zero but for the diagonal entry, which
 * stays, or becomes 1 if it is zero. Rows and columns must share their layout. */
SPARGO_API spargo_status spargo_matrix_constrain(spargo_matrix *matrix, spargo_constraint kind,
                                                 int64_t count, spargo_array indices);
/* Collective. Turns the unconstrained system's b into that whose solution equals x at the fixed
 * unknowns. The other entries of x do not matter. x and b must not overlap. */
SPARGO_API spargo_status spargo_matrix_correct_rhs(spargo_matrix *matrix, const spargo_vector *x,
                                                   spargo_vector *b);

/* Collective. Changes settings, or on an error none. "format=hll" converts an assembled matrix. */
SPARGO_API spargo_status spargo_matrix_configure(spargo_matrix *matrix, const char *settings);

/* The layouts stay the matrix's: do not destroy them. Outputs that are null are skipped. */
SPARGO_API spargo_status spargo_matrix_get_shape(const spargo_matrix *matrix, spargo_layout **rows,
                                                 spargo_layout **columns, spargo_type *type);
/* Copies out this rank's rows in CSR form, with ascending global columns. The report's
 * `local_entries` is the length of `columns` and `values`. */
SPARGO_API spargo_status spargo_matrix_get_rows(const spargo_matrix *matrix, spargo_array offsets,
                                                spargo_array columns, spargo_array values);

/* Collective. Zero vectors of one column that suit b = A x. Either output may be null. */
SPARGO_API spargo_status spargo_matrix_create_vectors(const spargo_matrix *matrix,
                                                      spargo_vector **x, spargo_vector **b);

/* Collective. y = alpha op(A) x + beta y, for each column. With beta zero, y is not read. x and y
 * must not overlap. The first transposed product after new values builds a stored transpose. */
SPARGO_API spargo_status spargo_matrix_multiply(spargo_matrix *matrix, spargo_transpose transpose,
                                                spargo_scalar alpha, const spargo_vector *x,
                                                spargo_scalar beta, spargo_vector *y);

/* Collective. Examines the values, and fills in the report's keys on symmetry and the diagonal. */
SPARGO_API spargo_status spargo_matrix_inspect(spargo_matrix *matrix);

/* These stay the matrix's: do not destroy them. They return NULL for a null matrix. */
SPARGO_API spargo_operator *spargo_matrix_operator(spargo_matrix *matrix);
SPARGO_API const spargo_report *spargo_matrix_report(const spargo_matrix *matrix);
SPARGO_API const spargo_report *spargo_matrix_settings(const spargo_matrix *matrix);

#endif
