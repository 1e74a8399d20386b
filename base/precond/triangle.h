/* The one mechanism for triangular solves, and the orderings that go with it. All of it is local,
 * and runs on the backend. The matrices are square, and store every row. */
#ifndef SPARGO_BASE_TRIANGLE_H
#define SPARGO_BASE_TRIANGLE_H

#include "base/matrix/csr.h"
#include "common/precond/kernels.h"

spargo_status schedule_create(struct arena *arena, const struct csr *matrix, bool upper,
                              struct schedule *schedule);

/* A schedule whose levels are colours. If the pattern is symmetric, no entry joins two rows of one
 * colour. */
spargo_status schedule_from_colours(struct arena *arena, const struct csr *matrix,
                                    struct schedule *schedule);

/* A schedule in which each row follows those that flow into it. Where the flow has loops, rows stop
 * waiting for their weaker inflows. */
spargo_status schedule_from_flow(struct arena *arena, spargo_type type, const struct csr *matrix,
                                 struct schedule *schedule);

/* The triangle reads the schedule's starts for as long as it lives, and nothing else of the source.
 */
spargo_status triangle_create(struct arena *arena, spargo_type type,
                              const struct triangle_source *source, struct triangle *triangle);
spargo_status triangle_create_adjoint(struct arena *arena, spargo_type type,
                                      const struct triangle *triangle, struct triangle *adjoint);

/* Only queues. */
void triangle_solve(spargo_context *context, spargo_type type, const struct triangle *triangle,
                    const void *b, void *x, const int *skip);

/* Also gives the first row whose diagonal entry is zero or missing, or -1. */
spargo_status invert_diagonal(struct arena *arena, spargo_type type, const struct csr *matrix,
                              void **inverse, int64_t *singular_row);

#endif
