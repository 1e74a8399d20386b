/* The kernels of the preconditioners for coupled systems: fields, saddle points, the cells of a
 * reservoir, and edge elements. */
#ifndef SPARGO_COMMON_COMPOSITE_KERNELS_H
#define SPARGO_COMMON_COMPOSITE_KERNELS_H

#include "common/algebra/kernels.h"

/* Each row's field: its label or, with no labels, its place in a block. */
struct labelling {
  const int32_t *labels;
  int count;
  int first; /* the place of the rank's first row in its block */
};

/* Puts 1 in `marks` for each row whose field's bit is set, and 0 for the others. */
struct mark_fields_arguments {
  STEP_FIELDS;
  struct labelling labelling;
  uint32_t fields;
  int64_t *marks;
};

/* The same with scalars. */
struct indicate_fields_arguments {
  STEP_FIELDS;
  struct labelling labelling;
  uint32_t fields;
  void *marks;
};

/* The prolongator's offsets say which rows are chosen. Fills in the rest of it, and the
 * restrictor's entries, if it has room for any. */
struct list_chosen_arguments {
  STEP_FIELDS;
  struct csr prolongator, restrictor;
};

/* Sets `differs` unless two arrays are equal. */
struct compare_offsets_arguments {
  STEP_FIELDS;
  const int64_t *first, *second;
  int64_t *differs;
};

/* Copies the hints of the listed rows. The labels are renumbered within the set of `fields`. */
struct gather_hints_arguments {
  STEP_FIELDS;
  const int32_t *rows;
  int width;
  const void *vectors;
  void *gathered_vectors;
  struct labelling labelling;
  uint32_t fields;
  int32_t *gathered_labels; /* may be null */
};

/* Adds the signs of a sample of the diagonal. */
struct sum_signs_arguments {
  STEP_FIELDS;
  const void *diagonal;
  int64_t spacing, *sum;
};

/* Labels a row 1 if its diagonal is zero or lacks the sign, and else 0. Given `votes`, it adds to
 * that of the row's field: 1 for such a row, and -1 for each other, from a sample of those. */
struct label_constraints_arguments {
  STEP_FIELDS;
  const void *diagonal;
  double sign;
  int32_t *labels;
  struct labelling labelling;
  int64_t spacing, *votes;
};

/* Sets to zero each entry that is at most `negligible` times its row's size. A diagonal entry of
 * zero then becomes that size. */
struct mend_rows_arguments {
  STEP_FIELDS;
  struct blocks blocks;
  const void *sizes;
  double negligible;
};

enum { LARGEST_CELL = 10 };

/* Votes on whether a sample of the rows are balances of mass: tallies[0] for, and [1] against.
 * A row with ghosts abstains, unless their global indices give their fields. */
struct survey_cells_arguments {
  STEP_FIELDS;
  struct blocks blocks;
  bool knows_ghosts;
  struct labelling labelling;
  int64_t spacing, *tallies;
};

/* Gives the rows of one field their global indices in a system of whole cells. The field's unknown
 * k, counted over the ranks, is in the cell of pressure k. A rank's wells follow its cells. */
struct place_in_cells_arguments {
  STEP_FIELDS;
  const int32_t *rows;
  int64_t first;     /* the k of the first of these rows, or the first cell of these wells */
  int64_t *partners; /* each row's pressure, where the ranks do not list the rows in order */
  int cell_size, unknown;
  bool are_wells;
  int64_t ranks;
  const int64_t *first_pressures, *first_cells; /* of each rank */
  int64_t *places;
};

/* Fills two matrices that combine each cell's equations: into one for its pressure, and into one
 * for each of its other unknowns. sums[e] holds the sum of equation e's entries in each column. */
struct decouple_cells_arguments {
  STEP_FIELDS;
  struct csr matrix;
  int cell_size;
  const void *sums[LARGEST_CELL];
  struct csr pressure, transport;
  int64_t *singular; /* is raised to `count` less a cell whose diagonal block is singular */
};

/* Raises `flawed` to `count` less a row that is neither zero nor one -1 and one 1. */
struct check_gradient_arguments {
  STEP_FIELDS;
  struct blocks blocks;
  int64_t *flawed;
};

/* y = 1 / x, or 0 where x is 0 */
#define OPERANDS_invert_nonzero out(y), in(x)

/* w = max(Re q, 1) / d, or 0 where d is 0 */
#define OPERANDS_permeability out(w), in(q), in(d)

/* y = c0 y + d x, and the same with the conjugates of c0 and d */
#define OPERANDS_add_product inout(y), in(d), in(x)
#define OPERANDS_add_conjugate_product inout(y), in(d), in(x)

/* x = 1 where it is 0 */
#define OPERANDS_replace_zeros inout(x)

#define COMPOSITE_KERNELS(X)                                                                       \
  X(UNTYPED_STEP, mark_fields)                                                                     \
  X(STEP, indicate_fields)                                                                         \
  X(STEP, list_chosen)                                                                             \
  X(UNTYPED_STEP, compare_offsets)                                                                 \
  X(STEP, gather_hints)                                                                            \
  X(STEP, sum_signs)                                                                               \
  X(STEP, label_constraints)                                                                       \
  X(STEP, mend_rows)                                                                               \
  X(STEP, survey_cells)                                                                            \
  X(UNTYPED_STEP, place_in_cells)                                                                  \
  X(STEP, decouple_cells)                                                                          \
  X(STEP, check_gradient)                                                                          \
  X(MAP, invert_nonzero, 0, ADD)                                                                   \
  X(MAP, permeability, 0, ADD)                                                                     \
  X(MAP, add_product, 0, ADD)                                                                      \
  X(MAP, add_conjugate_product, 0, ADD)                                                            \
  X(MAP, replace_zeros, 0, ADD)

#define MODULE composite
DECLARE_KERNELS(COMPOSITE_KERNELS)
#undef MODULE

#endif
