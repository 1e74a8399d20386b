/* What matrices, solvers and callers' functions have in common. Each holds one of these. */
#ifndef SPARGO_BASE_OPERATOR_H
#define SPARGO_BASE_OPERATOR_H

#include "base/vector/vector.h"
#include "spargo/operator.h"

struct operator_calls {
  /* Collective, and may be null. Afterwards `apply` allocates nothing. */
  spargo_status (*prepare)(void *owner);
  /* y = A x for one column. A failure on one rank is noted in the stream, not returned. A
   * solver may return SPARGO_NOT_CONVERGED, on all ranks, with its best y. */
  spargo_status (*apply)(void *owner, const void *x, void *y);
  /* May be null. The same, and *dot = w . y over this rank's entries, in backend memory. */
  spargo_status (*apply_dot)(void *owner, const void *x, void *y, const void *w,
                             spargo_scalar *dot);
  /* May be null. Called when a solve has ended. */
  void (*rest)(void *owner);
  /* Collective, and may be null. The conjugate transpose, which stays the owner's, or null. */
  spargo_status (*adjoint)(void *owner, spargo_operator **adjoint);
  /* Collective, and may be null. Takes the place of `prepare` and `apply` for a caller's vectors of
   * the operator's type. */
  spargo_status (*apply_to_vector)(void *owner, const spargo_vector *x, spargo_vector *y);
  bool only_queues; /* so that on one rank it can be recorded in a graph */
};

struct spargo_operator {
  const struct operator_calls *calls;
  void *owner; /* an object, whose references are the operator's */
  spargo_layout *rows, *columns;
  spargo_type type;
  spargo_matrix *matrix; /* if it is one */
  int64_t version;       /* grows whenever a recorded `apply` would go stale */
  void *converted_x, *converted_y;
};

/* Fills in all but `matrix`, and retains the layouts, which operator_finalize releases. */
spargo_status operator_initialize(spargo_operator *op, const struct operator_calls *calls,
                                  void *owner, spargo_layout *rows, spargo_layout *columns,
                                  spargo_type type);
void operator_finalize(spargo_operator *op);

/* Holds a reference to `op`, which may be null, in place of the one kept before. */
void operator_keep(spargo_operator **kept, spargo_operator *op);

/* Collective. Gets ready for vectors of this type, which may have another precision. */
spargo_status operator_prepare(spargo_operator *op, spargo_type type);

/* y = A x. With a w, also this rank's part of w . y. */
spargo_status operator_apply(spargo_operator *op, spargo_type type, const void *x, void *y,
                             const void *w, spargo_scalar *dot);

#endif
