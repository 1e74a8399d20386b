/* The analysis of a direct solver: its ordering, its ranks, and whether it can be afforded. */
#ifndef SPARGO_BASE_DIRECT_PLAN_H
#define SPARGO_BASE_DIRECT_PLAN_H

#include "base/direct/factorisation.h"

enum { RANKS_AUTO, RANKS_ONE, RANKS_ALL };
enum { FILL_ORDERING_AUTO, FILL_ORDERING_MINIMUM_DEGREE, FILL_ORDERING_NESTED_DISSECTION };

struct direct_plan {
  /* For the caller to set. */
  int ranks, ordering;
  double memory;
  struct direct_problem problem;

  struct direct_factors factors;
  int32_t *column_places; /* from 1, if the problem's columns have been renumbered */
  double most_growth;     /* of the predicted bytes, on the rank with the least to spare */
  double factor_seconds;
};

/* Collective. The caller releases the factors, even on a failure. */
spargo_status direct_plan_make(struct part *part, struct direct_plan *plan);

#endif
