/* The steps that change the values of an assembled matrix in place: updates, and Dirichlet
 * constraints. */
#ifndef SPARGO_COMMON_MATRIX_VALUES_H
#define SPARGO_COMMON_MATRIX_VALUES_H

#include "common/csr.h"
#include "common/kernels.h"

/* An entry at global indices, as it travels between ranks. */
struct triplet {
  int64_t row, column;
  spargo_scalar value;
};

struct swap_values_arguments {
  STEP_FIELDS;
  void *left, *right;
};

/* A slot is a place in a rank's values: those of the local block, then those of the remote one. */
struct pattern {
  struct csr local, remote;
  struct index_map rows, columns, ghosts;
};

/* An entry that the rank does not hold gets `missing`. Sets `moved` unless each slot equals its
 * position. */
struct find_slots_arguments {
  STEP_FIELDS;
  struct pattern pattern;
  const int64_t *rows, *columns;
  int64_t missing, *slots, *moved;
};

/* Finds the off-rank entries: marks in `places` those of other ranks' rows. After a prefix sum of
 * the marks, and given `departures`, lists them there; each one's value is `first` plus its
 * position. */
struct list_departures_arguments {
  STEP_FIELDS;
  struct index_map row_map;
  const int64_t *rows, *columns;
  int64_t *places, first;
  struct triplet *departures;
};

/* Slot i takes the values at sources[starts[i]] to below sources[starts[i + 1]]. Sources number the
 * given values, and then those received from other ranks. */
struct gather_values_arguments {
  STEP_FIELDS;
  const int32_t *starts, *sources;
  const void *given, *received;
  int64_t given_count;
  bool add, replace; /* as the insert modes of these names */
  void *values;
};

/* Marks are values, so that a halo can carry them. */
struct mark_fixed_arguments {
  STEP_FIELDS;
  const int64_t *indices;
  void *marks;
};

/* What constraints do to one block. */
struct constrained_block {
  struct csr matrix;
  struct csr hidden; /* the rows that they change, as these would be without them */
  const void *fixed_rows;
  const void *fixed_columns; /* null if only rows are constrained */
  bool has_diagonal;
};

/* Gives the length of each row that changes, and 0 for the others. Raises `lacking` to one more
 * than a fixed row with no diagonal entry. */
struct choose_constrained_rows_arguments {
  STEP_FIELDS;
  struct constrained_block block;
  int64_t *lengths, *lacking;
};

/* For each hidden entry: saves the matrix's value and imposes the constraints, or puts it back. */
struct constrain_entries_arguments {
  STEP_FIELDS;
  struct constrained_block block;
  bool lift;
};

/* For each hidden row. x is numbered like the block's columns. */
struct correct_rhs_arguments {
  STEP_FIELDS;
  struct constrained_block block;
  const void *x;
  void *b;
};

#define VALUES_STEPS(X)                                                                            \
  X(STEP, swap_values)                                                                             \
  X(UNTYPED_STEP, find_slots)                                                                      \
  X(UNTYPED_STEP, list_departures)                                                                 \
  X(STEP, gather_values)                                                                           \
  X(STEP, mark_fixed)                                                                              \
  X(STEP, choose_constrained_rows)                                                                 \
  X(STEP, constrain_entries)                                                                       \
  X(STEP, correct_rhs)

#endif
