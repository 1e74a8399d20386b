/* Runs METIS without disturbing the program around it. */
#ifndef SPARGO_BASE_DISTRIBUTION_METIS_H
#define SPARGO_BASE_DISTRIBUTION_METIS_H

#ifdef SPARGO_WITH_METIS
#include "env/error.h"

#include <metis.h>

/* The edges in both directions, with no loops. */
struct metis_graph {
  idx_t nodes, *offsets, *neighbours;
};

spargo_status metis_partition(struct metis_graph graph, idx_t count, idx_t *parts);
/* Nested dissection. `nodes` gets the node at each place, and `places` the place of each node. */
spargo_status metis_dissect(struct metis_graph graph, idx_t *nodes, idx_t *places);
#endif

#endif
