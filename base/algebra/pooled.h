/* The leaders' copies of layouts and matrices, which hold the rows of each pool's ranks end to end.
 * Global indices stay as they are. Every call is collective over the whole context. */
#ifndef SPARGO_BASE_ALGEBRA_POOLED_H
#define SPARGO_BASE_ALGEBRA_POOLED_H

#include "base/matrix/matrix.h"
#include "env/pool.h"

/* `*pooled` stays null but on a leader. The caller releases it, even on a failure. */
spargo_status layout_pool(const spargo_layout *layout, spargo_layout **pooled);

struct pooled_matrix {
  struct object object;
  const spargo_matrix *source;
  int64_t assemblies;    /* of the source, whose values the copy has */
  spargo_matrix *matrix; /* null but on a leader, as all below is */
  spargo_matrix *rest;   /* the entries of the members' remote blocks */
  struct blocks *members;
  /* The arrays of those blocks. */
  int64_t *offsets, *remote_offsets, *ghosts;
  int32_t *remote_rows, *remote_indices;
};

/* The layouts are the pooled ones. The caller releases `*pooled`, even on a failure. */
spargo_status pooled_matrix_create(const spargo_matrix *source, spargo_layout *rows,
                                   spargo_layout *columns, struct pooled_matrix **pooled);
/* Sends the source's values. After a failure the copy can only be released. */
spargo_status pooled_matrix_refresh(struct pooled_matrix *pooled);

/* The way back, to layouts of the whole context with the same global sizes. `source` is null but on
 * a leader. */
spargo_status matrix_unpool(const spargo_matrix *source, spargo_layout *rows,
                            spargo_layout *columns, spargo_type type, spargo_matrix **copy);

#endif
