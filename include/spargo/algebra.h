/* Arithmetic on assembled matrices. Every call is collective. Operands share a context and a scalar
 * type, and vectors have one column. */
#ifndef SPARGO_ALGEBRA_H
#define SPARGO_ALGEBRA_H

#include "types.h"

typedef enum { SPARGO_SUM_VALUES = 0, SPARGO_SUM_MAGNITUDES = 1 } spargo_sum_kind;

typedef enum {
  SPARGO_MATRIX_NORM_MAXIMUM = 0,  /* the largest magnitude of an entry */
  SPARGO_MATRIX_NORM_1 = 1,        /* the largest sum of a column's magnitudes */
  SPARGO_MATRIX_NORM_INFINITY = 2, /* the same of a row's */
  SPARGO_MATRIX_NORM_FROBENIUS = 3
} spargo_matrix_norm_kind;

/* Over the row layout, with zero for a row that stores no diagonal entry. */
SPARGO_API spargo_status spargo_matrix_get_diagonal(const spargo_matrix *a,
                                                    spargo_vector *diagonal);
/* Over the row layout, and over the column layout. */
SPARGO_API spargo_status spargo_matrix_sum_rows(const spargo_matrix *a, spargo_sum_kind sum,
                                                spargo_vector *sums);
SPARGO_API spargo_status spargo_matrix_sum_columns(const spargo_matrix *a, spargo_sum_kind sum,
                                                   spargo_vector *sums);
SPARGO_API spargo_status spargo_matrix_norm(const spargo_matrix *a, spargo_matrix_norm_kind norm,
                                            double *result);

/* These change the values in place, and keep the pattern. */

/* A = alpha A */
SPARGO_API spargo_status spargo_matrix_scale(spargo_matrix *a, spargo_scalar alpha);
/* A = diag(left) A diag(right). Either vector may be null, on every rank, for ones. */
SPARGO_API spargo_status spargo_matrix_scale_by_vectors(spargo_matrix *a, const spargo_vector *left,
                                                        const spargo_vector *right);
/* A = A + alpha I. The pattern must hold the whole diagonal. */
SPARGO_API spargo_status spargo_matrix_shift(spargo_matrix *a, spargo_scalar alpha);
/* C = A B within C's pattern, which leaves out any other terms. C has A's row layout and B's column
 * layout. This is the cheap way to follow new values of A and B. */
SPARGO_API spargo_status spargo_matrix_refresh_product(const spargo_matrix *a,
                                                       const spargo_matrix *b, spargo_matrix *c);
/* Gives a submatrix the current values of A, from which spargo_matrix_create_submatrix made it.
 * They are gathered by a stored plan, with no search and no sort. */
SPARGO_API spargo_status spargo_matrix_refresh_submatrix(const spargo_matrix *a,
                                                         spargo_matrix *submatrix);

/* These make a new, assembled matrix with the given settings. An entry that comes to zero stays in
 * its pattern. */

/* alpha A + beta B, with the union of their patterns, over A's layouts. */
SPARGO_API spargo_status spargo_matrix_create_sum(spargo_scalar alpha, const spargo_matrix *a,
                                                  spargo_scalar beta, const spargo_matrix *b,
                                                  const char *settings, spargo_matrix **result);
/* SPARGO_NO_TRANSPOSE gives a copy, which has the constraints too. So has a transpose, if they are
 * of rows and columns. */
SPARGO_API spargo_status spargo_matrix_create_transpose(const spargo_matrix *a,
                                                        spargo_transpose transpose,
                                                        const char *settings,
                                                        spargo_matrix **result);
/* A B, over A's row layout and B's column layout. A rank's share is at most 2^31 - 1 entries. */
SPARGO_API spargo_status spargo_matrix_create_product(const spargo_matrix *a,
                                                      const spargo_matrix *b, const char *settings,
                                                      spargo_matrix **result);
/* P^T A P or P^H A P, as `transpose` says, over P's column layout. */
SPARGO_API spargo_status spargo_matrix_create_galerkin(const spargo_matrix *a,
                                                       const spargo_matrix *p,
                                                       spargo_transpose transpose,
                                                       const char *settings,
                                                       spargo_matrix **result);
/* The entries with lowest <= column - row <= highest, at global indices. From INT64_MIN to 0 is the
 * lower triangle, and from 1 to INT64_MAX the strictly upper one. */
SPARGO_API spargo_status spargo_matrix_create_band(const spargo_matrix *a, int64_t lowest,
                                                   int64_t highest, const char *settings,
                                                   spargo_matrix **result);
/* All entries but those whose magnitude is at most `tolerance`, which may be 0. */
SPARGO_API spargo_status spargo_matrix_create_without_zeros(const spargo_matrix *a,
                                                            double tolerance, const char *settings,
                                                            spargo_matrix **result);
/* Each rank lists the global rows that it wants: any rank's, in any order, with any repeats. They
 * become its rows of the result, which are numbered consecutively in rank order. */
SPARGO_API spargo_status spargo_matrix_create_row_selection(const spargo_matrix *a, int64_t count,
                                                            spargo_array rows, const char *settings,
                                                            spargo_matrix **result);
/* A(rows, columns). Each rank lists the global rows that become its rows of the result, and the
 * global columns that become the columns it owns: any rank's, in any order, or none. Both are
 * numbered consecutively in rank order. Rows may repeat, and columns may not. If every rank's two
 * lists are equally long, rows and columns share one layout. The setting `block_size` gives the
 * layouts' blocks, and `symmetric` is refused. */
SPARGO_API spargo_status spargo_matrix_create_submatrix(const spargo_matrix *a, int64_t row_count,
                                                        spargo_array rows, int64_t column_count,
                                                        spargo_array columns, const char *settings,
                                                        spargo_matrix **result);

#endif
