/* What matrices, solvers and callers' functions have in common. Each holds one of these. */
#ifndef SPARGO_BASE_OPERATOR_H
#define SPARGO_BASE_OPERATOR_H

#include "base/vector/vector.h"
#include "spargo/operator.h"

/* y = A x, or the same with A's conjugate transpose. */
struct request {
  const void *x;
  void *y;
  int columns; /* 0 stands for 1 */
  int64_t x_stride, y_stride;
  bool adjoint;
  /* May be null. Each column's flag: once it is set, the work queued for it may do nothing. */
  const int *skip;
  /* With a w, which has y's stride, each column's dot gets w . y over this rank's entries. */
  const void *w;
  spargo_scalar *dot;
};

struct operator_calls {
  /* Collective, and may be null if there is no adjoint. Afterwards `apply` allocates nothing. Asked
   * for an adjoint that it lacks, it returns SPARGO_UNSUPPORTED on all ranks. */
  spargo_status (*prepare)(void *owner, bool adjoint);
  /* Collective, and may be null. Makes room for `apply` to take so many columns together. What was
   * recorded before stays valid. */
  spargo_status (*widen)(void *owner, int columns);
  /* A failure on one rank is noted in the stream, not returned. A solver may return
   * SPARGO_NOT_CONVERGED, on all ranks, with its best y. */
  spargo_status (*apply)(void *owner, const struct request *request);
  /* May be null. Called when a solve has ended. */
  void (*release_buffers)(void *owner);
  /* Collective, and may be null. Takes the place of `prepare` and `apply` for a caller's vectors of
   * the operator's type. */
  spargo_status (*apply_to_vector)(void *owner, const spargo_vector *x, spargo_vector *y);
  bool is_rank_local; /* no rank waits for another */
};

enum { ANY_COLUMNS = INT32_MAX };

struct spargo_operator {
  const struct operator_calls *calls;
  void *owner; /* an object, whose references are the operator's */
  spargo_layout *rows, *columns;
  spargo_type type;
  spargo_matrix *matrix; /* if it is one */
  int64_t version;       /* grows whenever a recorded `apply` would go stale */

  int most_columns; /* that `apply` takes at once */
  bool fuses_dot;   /* of one column; or else `apply` gets no w */
  bool only_queues; /* it never waits, but for other ranks, so it can be recorded in a graph */
  bool varies;      /* it is not linear, as an inner iteration is not */
  /* If it is one of these, a method can fold it into its own maps. */
  bool is_identity;
  void *diagonal;

  void *converted_x, *converted_y;
};

/* Fills in the calls, the owner and the shape. Retains the layouts, which operator_finalize
 * releases. */
spargo_status operator_initialize(spargo_operator *op, const struct operator_calls *calls,
                                  void *owner, spargo_layout *rows, spargo_layout *columns,
                                  spargo_type type);
void operator_finalize(spargo_operator *op);

/* Holds a reference to `op`, which may be null, in place of the one kept before. */
void operator_keep(spargo_operator **kept, spargo_operator *op);

/* Collective. Gets ready for vectors of this type, which may have another precision, and if asked
 * for the adjoint as well. */
spargo_status operator_prepare(spargo_operator *op, spargo_type type, bool adjoint);

/* Collective. Follows operator_prepare, and accepts null. Any number of columns works without it.
 */
spargo_status operator_widen(spargo_operator *op, int columns);

spargo_status operator_apply(spargo_operator *op, spargo_type type, struct request request);

/* Accepts null. */
void operator_release_buffers(spargo_operator *op);

#endif
