/* Moving entries between ranks: halos, gathers and new partitions. */
#ifndef SPARGO_DISTRIBUTION_H
#define SPARGO_DISTRIBUTION_H

#include "types.h"

/* A plan and buffers for exchanges between the entries that ranks own and their ghosts. */
typedef struct spargo_halo spargo_halo;

typedef enum {
  SPARGO_HALO_FORWARD = 0, /* each ghost becomes its owner's entry */
  SPARGO_HALO_REVERSE = 1  /* each entry gains its ghosts, in the order of their ranks */
} spargo_halo_direction;

/* Collective. For the layout's ghosts. Each index has `width` adjacent values of the type, which
 * may be an integer type. */
SPARGO_API spargo_status spargo_halo_create(const spargo_layout *layout, spargo_type type,
                                            int width, spargo_halo **halo);
/* Collective. The same, but the ghosts are the indices that this rank owns in `target`, so a
 * forward exchange redistributes an array. */
SPARGO_API spargo_status spargo_halo_create_between(const spargo_layout *source,
                                                    const spargo_layout *target, spargo_type type,
                                                    int width, spargo_halo **halo);
/* An exchange that is under way first has its messages finished and dropped. */
SPARGO_API spargo_status spargo_halo_destroy(spargo_halo **halo);

/* Collective. Both arrays are in the backend's memory and of the halo's type, and may be two parts
 * of one. `begin` reads the source after the work on the context's stream, and starts the messages.
 * The target is written by work that `end` queues. Neither call allocates, and a rank waits only
 * for its neighbours. If `begin` refuses a rank's arrays, `end` fails on the ranks that needed its
 * entries, and writes nothing there. */
SPARGO_API spargo_status spargo_halo_begin(spargo_halo *halo, spargo_halo_direction direction,
                                           spargo_array owned, spargo_array ghosts);
SPARGO_API spargo_status spargo_halo_end(spargo_halo *halo);

/* Collective. Copy the whole vector, in global order and column after column, to or from an array
 * on the rank `root`. The other ranks' `values` is ignored. */
SPARGO_API spargo_status spargo_vector_gather_to_rank(const spargo_vector *vector, int root,
                                                      spargo_array values);
SPARGO_API spargo_status spargo_vector_scatter_from_rank(spargo_vector *vector, int root,
                                                         spargo_array values);

/* Collective. y = x, where y has another layout of the same global size. */
SPARGO_API spargo_status spargo_vector_redistribute(const spargo_vector *x, spargo_vector *y);
/* Collective. An assembled copy, with the same settings, over other layouts of the same sizes. If
 * those match it has the constraints too, and else the constrained values. It refuses
 * spargo_matrix_set_values until the caller has assembled it. */
SPARGO_API spargo_status spargo_matrix_create_redistributed(const spargo_matrix *matrix,
                                                            spargo_layout *rows,
                                                            spargo_layout *columns,
                                                            spargo_matrix **copy);

#endif
