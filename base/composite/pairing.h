/* Pairs the k-th unknown of one field with the k-th of another, counted by global index, however
 * the ranks list their rows. */
#ifndef SPARGO_BASE_COMPOSITE_PAIRING_H
#define SPARGO_BASE_COMPOSITE_PAIRING_H

#include "base/matrix/matrix.h"

/* Collective. The two restrictors select equally many unknowns. For each of this rank's rows of the
 * second, `partners` gets the global index of a row of the first, in backend memory. */
spargo_status pair_fields(struct arena *arena, const spargo_matrix *first,
                          const spargo_matrix *second, int64_t **partners);

#endif
