/* Subspace correction (Xu, "Iterative methods by space decomposition and subspace correction",
 * 1992). A subspace corrects y by P C R (x - A y), where its part C approximates the inverse of
 * R A P. Each preconditioner for a coupled system is a sequence of such corrections. */
#ifndef SPARGO_BASE_COMPOSITE_SUBSPACE_H
#define SPARGO_BASE_COMPOSITE_SUBSPACE_H

#include "base/part/part.h"

struct subspace {
  spargo_matrix *restrictor, *prolongator; /* null for the whole space */
  spargo_matrix *matrix;                   /* R A P, or what stands for it; null for A */
  /* A P. If it is kept, the next residual takes a product with it in place of one with A. */
  spargo_matrix *image;
  struct part *part; /* a smoother, if its slot has sweeps */
  /* Takes the place of applying the part, and may be null. */
  spargo_status (*solve)(const struct subspace *space, const struct request *request);
  void *b, *x, *spare;
};

/* Collective. Makes the matrix and, if asked, the image, or gives them new values. */
spargo_status subspace_project(struct subspace *space, const spargo_matrix *a, bool keeps_image);
/* Collective. Drops that matrix's entries that are mere rounding beside their row's entry of
 * `sizes`. A diagonal entry that is then zero or missing becomes that size. */
spargo_status subspace_mend_rows(struct subspace *space, const void *sizes);
/* Local. */
spargo_status subspace_allocate(struct part *parent, struct subspace *space, bool has_spare);
/* Collective. Allocates, and builds the part, unless there is one. `system` needs no operator,
 * unless this is the whole space. */
spargo_status subspace_add_part(struct part *parent, struct subspace *space, struct slot slot,
                                struct system system);
/* Collective. Tells the stopping rule of the contrast in these subspaces, whose list ends with a
 * null, and whether their parts show the errors that it hides. */
spargo_status subspaces_judge_contrast(struct part *parent, const struct subspace *const *spaces);
/* Collective. */
spargo_status subspace_prepare(const struct subspace *space, bool adjoint);
void subspace_release(const struct subspace *space);

/* b = R r, and y = P x plus y if it `adds`. In the adjoint, R and P change places. */
spargo_status subspace_restrict(const struct subspace *space, const void *r,
                                const struct request *request);
spargo_status subspace_prolong(const struct subspace *space, const void *x, bool adds,
                               const struct request *request);

struct sequence {
  spargo_matrix *matrix;
  int count;
  struct correction {
    struct subspace *space;
    bool shares_residual; /* with the one before, so that the two are additive */
  } corrections[MOST_FIELDS];
  void *residual;
};

static inline void sequence_add(struct sequence *sequence, struct subspace *space,
                                bool shares_residual) {
  sequence->corrections[sequence->count++] = (struct correction){space, shares_residual};
}

/* Local. Starts an empty sequence. */
spargo_status sequence_start(struct part *parent, spargo_matrix *matrix, struct sequence *sequence);
/* Collective. */
spargo_status sequence_prepare(const struct sequence *sequence, bool adjoint);
/* From y = 0. The adjoint takes the corrections in reverse. */
spargo_status sequence_apply(const struct sequence *sequence, const struct request *request);

/* For a kind whose state starts with its sequence. */
spargo_status sequence_prepare_part(struct part *part, bool adjoint);
spargo_status sequence_apply_part(struct part *part, const struct request *request);

#endif
