/* The table behind which a run-time module hides a sparse factorisation. Values are in double
 * precision and in host memory. The matrix and the right-hand sides are on the first rank alone. */
#ifndef SPARGO_BASE_DIRECT_CALLS_H
#define SPARGO_BASE_DIRECT_CALLS_H

#include "common/types.h"

/* Raise it when a module built before a change would misread this file. */
enum { DIRECT_INTERFACE = 2 };

/* Coordinates from 1. A symmetric matrix gives its lower triangle. */
struct coordinates {
  int64_t count;
  int32_t *rows, *columns;
  double *values; /* real and imaginary parts alternate */
};

/* The arrays must outlive the factorisation. */
struct direct_problem {
  int32_t size;
  bool is_complex, is_symmetric;
  bool has_positive_diagonal; /* so a symmetric matrix needs no matching */
  bool may_be_singular;       /* so a null pivot is replaced, and not refused */
  double null_pivot;          /* the most that one is, relative to the scaled matrix */
  struct coordinates entries;
  int64_t longest_line; /* the most entries in a row or a column, on the first rank */
  int32_t *order;   /* the step, from 1, that eliminates each unknown; null for minimum degree */
  bool is_alone;    /* the communicator has one rank */
  int communicator; /* a Fortran handle, which a sequential module ignores */
};

struct direct_prediction {
  double factor_entries, flops; /* of all ranks, in the matrix's own arithmetic */
  double bytes;                 /* of this rank */
  /* Null, or on the first rank the column, from 1, that a matching has moved to each place. */
  const int32_t *matched_columns;
};

/* The same on all ranks. */
struct direct_outcome {
  enum { DIRECT_DONE, DIRECT_SINGULAR, DIRECT_NO_MEMORY, DIRECT_FAILED } kind;
  int code, detail; /* the package's own */
};

struct factorisation;

/* One thread may call at a time. All calls but `destroy` are collective. */
struct direct_calls {
  int interface;
  const char *package;
  /* Names that must not be bound to another copy of the package. Ends with a null. */
  const char *const *own_symbols;
  size_t state_size; /* of a factorisation, which the caller allocates, and fills with zeros */

  /* Call `destroy` whatever the outcome. */
  struct direct_outcome (*analyse)(struct factorisation *, const struct direct_problem *,
                                   struct direct_prediction *);
  /* Takes the values that the problem's array now holds. Pivoting may take up to `most_growth`
   * times the predicted bytes. */
  struct direct_outcome (*factor)(struct factorisation *, double most_growth, int64_t *null_pivots);
  /* In place, on adjacent columns. The transpose is not conjugated. */
  struct direct_outcome (*solve)(struct factorisation *, bool transposed, int columns, double *x);
  /* `alone` is the Fortran handle of MPI_COMM_SELF, as `communicator` is. */
  void (*destroy)(struct factorisation *, int alone);
};

/* What a module exports. */
extern const struct direct_calls spargo_direct_calls;

#endif
