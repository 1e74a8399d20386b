/* An inverse that is one or two stages in a row, each a product or a triangular solve with the
 * rank's own block. A kind whose state starts with `struct stages` need only fill them. */
#ifndef SPARGO_BASE_PRECOND_STAGES_H
#define SPARGO_BASE_PRECOND_STAGES_H

#include "base/part/part.h"
#include "base/precond/triangle.h"

struct stage_list {
  int count;
  struct stage {
    struct format *format; /* null for a triangular solve */
    struct triangle triangle;
  } of[2];
};

struct stages {
  struct stage_list forward, adjoint; /* the second is made when it is first needed */
  void *between;
};

/* Local. These add a stage, in the part's `filled` arena. A product's matrix must lie there too. */
spargo_status stages_add_product(struct part *part, const struct csr *matrix);
spargo_status stages_add_triangle(struct part *part, const struct triangle_source *source);

/* Leaves no stages, so a `fill` starts with it too. */
void stages_release(struct part *part);
spargo_status stages_prepare(struct part *part, bool adjoint);
spargo_status stages_widen(struct part *part);
spargo_status stages_apply(struct part *part, const struct request *request);
/* For a kind whose last stage is a product. */
void stages_apply_scaled(struct part *part, const struct request *request, double alpha, bool adds);

#define STAGED_CALLS                                                                               \
  .has_adjoint = true, .takes_columns = true, .prepare = stages_prepare, .widen = stages_widen,    \
  .apply = stages_apply, .release = stages_release

#endif
