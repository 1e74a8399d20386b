/* What kind of coupled system a matrix and its hints describe. */
#ifndef SPARGO_BASE_COMPOSITE_COUPLING_H
#define SPARGO_BASE_COMPOSITE_COUPLING_H

#include "base/composite/selection.h"

/* A diagonal entry is odd if it is zero, or lacks the sign of most. */
struct constraints_found {
  struct selection_of_fields selection; /* whose labels may lie in the arena */
  bool are_fields;                      /* whole ones of the caller's */
  int64_t odd_rows;
};

/* Collective. Finds a saddle point's constraints: the fields in which most diagonal entries are
 * odd; or else the rows whose entry is; or else the last field. The set is empty if there are none.
 */
spargo_status find_constraints(struct arena *arena, const spargo_matrix *matrix,
                               const struct hints *hints, struct constraints_found *found);

/* Collective. Whether the rows look like a reservoir's balances of mass, with the pressure as field
 * 0. Without fields or a block size, this tries some sizes of cell, and gives the one that fits. */
spargo_status find_cells(const spargo_matrix *matrix, const struct hints *hints,
                         struct labelling *labelling, bool *are_balances);

/* Collective. Refuses a `schur_complement` that has not a row for each constraint. */
spargo_status check_complement_size(const spargo_matrix *matrix, const struct hints *hints);

#endif
