/* Subspaces that are some of a system's fields. Their rows stay on their ranks, in their order. */
#ifndef SPARGO_BASE_COMPOSITE_SELECTION_H
#define SPARGO_BASE_COMPOSITE_SELECTION_H

#include "base/composite/subspace.h"
#include "common/composite/kernels.h"

/* A set of fields, with a bit for each. */
struct selection_of_fields {
  struct labelling labelling;
  uint32_t fields;
};

static inline uint32_t all_fields(struct labelling labelling) {
  return (uint32_t)(((uint64_t)1 << labelling.count) - 1);
}

/* The places in blocks of that size. */
struct labelling labelling_by_blocks(const spargo_layout *rows, int block_size);
/* The hint `fields`, or else the places in the layout's blocks. The count is 1 without either. */
struct labelling labelling_of(const spargo_layout *rows, const struct hints *hints);

/* Local. The sizes and the offsets of a matrix with one entry in each chosen row. */
spargo_status mark_rows(struct arena *arena, int64_t rows, struct selection_of_fields selection,
                        struct csr *prolongator);

/* Collective. Gives the subspace its restrictor and its prolongator. The rows that a rank has of
 * those fields must be a multiple of `block_size`. */
spargo_status subspace_select(struct subspace *space, const spargo_matrix *a,
                              struct selection_of_fields selection, int block_size);
/* Collective. Whether the subspace is made of just those rows. */
spargo_status subspace_is_selection(const struct subspace *space,
                                    struct selection_of_fields selection, bool *is_same);
/* Collective. The hints for such a subspace, or null if there are none. Its fields are those of
 * `kept`. The caller releases `*restricted`, even on a failure. */
spargo_status subspace_restrict_hints(const struct subspace *space, const struct hints *hints,
                                      struct selection_of_fields kept, struct hints **restricted);

/* Collective. The caller releases `*identity`, even on a failure. */
spargo_status create_identity(spargo_layout *rows, spargo_type type, spargo_matrix **identity);

#endif
