/* A sparse matrix over a row layout and a column layout.
 *
 * Insert entries, then assemble. The first assembly fixes the pattern. Each later one replaces all
 * values by the sum of those inserted since, and refuses an entry outside the pattern. */
#ifndef SPARGO_MATRIX_H
#define SPARGO_MATRIX_H

#include "types.h"

/* Collective. */
SPARGO_API spargo_status spargo_matrix_create(spargo_layout *rows, spargo_layout *columns,
                                              spargo_type type, const char *settings,
                                              spargo_matrix **matrix);
SPARGO_API spargo_status spargo_matrix_destroy(spargo_matrix **matrix);

/* Adds entries at global indices, in any rank's rows. Duplicates are summed, stored zeros stay in
 * the pattern, and an entry with a negative index is skipped. With values.data null the entries are
 * zeros, which gives a pattern alone. An index out of range fails the next assembly. */
SPARGO_API spargo_status spargo_matrix_insert_triplets(spargo_matrix *matrix, int64_t count,
                                                       spargo_array rows, spargo_array columns,
                                                       spargo_array values);
/* The same for all of this rank's rows, in CSR form: local row i has the entries from offsets[i] to
 * below offsets[i + 1]. Columns are global, in any order. */
SPARGO_API spargo_status spargo_matrix_insert_rows(spargo_matrix *matrix, spargo_array offsets,
                                                   spargo_array columns, spargo_array values);
/* Collective. Uses up the inserted entries. On an error the matrix keeps its old values. */
SPARGO_API spargo_status spargo_matrix_assemble(spargo_matrix *matrix);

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
 * must not overlap. The first transposed product after an assembly builds a stored transpose. */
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
