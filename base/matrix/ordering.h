/* Renumbers a square block so that its entries lie near the diagonal. */
#ifndef SPARGO_BASE_ORDERING_H
#define SPARGO_BASE_ORDERING_H

#include "base/layout/arrays.h"
#include "common/matrix/conversion.h"

/* Local. Reverse Cuthill-McKee, on a host copy of the pattern, which need not be symmetric. The
 * ordering's arrays are backend memory of the arena. */
spargo_status ordering_by_rcm(struct arena *arena, const struct csr *matrix,
                              struct ordering *ordering);

/* The same of a pattern in host memory. Rows of more than `longest` entries come last. */
spargo_status rcm_on_host(spargo_context *context, const struct csr *graph, int64_t longest,
                          int32_t *order);

#endif
