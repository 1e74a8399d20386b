/* How far apart the rows of a square matrix lie in its graph. That decides the iterations of a
 * one-level method, and the size of a direct solver's separators. */
#ifndef SPARGO_BASE_MATRIX_GRAPH_SHAPE_H
#define SPARGO_BASE_MATRIX_GRAPH_SHAPE_H

#include "base/matrix/matrix.h"

struct graph_shape {
  double diameter;     /* in edges, and at least 1: about the side of a grid */
  bool is_small_world; /* it spreads faster than any mesh, as networks with hubs do */
};

/* Collective. An estimate from short random walks, which costs far less than a product. */
spargo_status matrix_estimate_shape(const spargo_matrix *matrix, struct graph_shape *shape);

#endif
