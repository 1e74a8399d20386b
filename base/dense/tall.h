/* Tall blocks: a few columns over a layout, in backend memory. Their products are the backend's
 * gemm. Nothing allocates after the blocks are made, and a failure on one rank stays in the stream
 * until the next reduction. */
#ifndef SPARGO_BASE_DENSE_TALL_H
#define SPARGO_BASE_DENSE_TALL_H

#include "base/dense/small.h"
#include "base/vector/vector.h"

/* What blocks that meet in a product share. */
struct tall_space {
  spargo_context *context;
  spargo_type type;
  int64_t rows, stride;
  void *numbers; /* the small matrices of the products under way, in backend memory */
  void *staged;  /* the same on their way to or from the host, and norms */
  double *sums;  /* in double precision, for MPI */
  int64_t seed;
};

struct tall {
  struct tall_space *space;
  void *data;
  int columns;
};

/* Local. One call may take or give `capacity` small entries, of which a norm counts as three. */
spargo_status tall_space_create(struct arena *arena, const spargo_layout *layout, spargo_type type,
                                int64_t capacity, struct tall_space *space);
spargo_status tall_create(struct arena *arena, struct tall_space *space, int columns,
                          struct tall *block);

static inline void *tall_column(struct tall block, int column) {
  return element_at(block.data, block.space->type, column * block.space->stride);
}

static inline struct tall tall_part(struct tall block, int first, int columns) {
  return (struct tall){block.space, tall_column(block, first), columns};
}

/* These are local, and only queue work. Copies have as many columns as their source. */
void tall_copy(struct tall source, struct tall target);
void tall_from_vector(const spargo_vector *source, struct tall target);
void tall_to_vector(struct tall source, spargo_vector *target);
/* Each call continues the space's pseudo-random sequence. */
void tall_randomize(struct tall block);
/* y += factor x */
void tall_add(double factor, struct tall x, struct tall y);

/* Local. Sends the backend a matrix C, which lasts until the space's next collective call. */
void tall_load(struct tall_space *space, struct small c);
/* Local. target = source C. The two may not overlap. */
void tall_combine(struct tall source, struct tall target);

/* result = left^H right, which has no gaps. */
struct gram {
  struct tall left, right;
  struct small result;
};
/* Collective. One wait and one reduction for them all. */
spargo_status tall_grams(int count, const struct gram *grams);

/* The 2-norm of each column, after a division by `divisors`, entry by entry, if that is given. */
struct norms {
  struct tall block;
  double *results;
  void *divisors;
};
/* Collective. One wait and one reduction for them all. */
spargo_status tall_norms(int count, const struct norms *norms);

/* Collective. block -= along (dual^H block). One rank does not wait for it. */
spargo_status tall_project(struct tall along, struct tall dual, struct tall block);

#endif
