#ifndef SPARGO_BASE_LAYOUT_H
#define SPARGO_BASE_LAYOUT_H

#include "base/layout/arrays.h"
#include "common/csr.h"
#include "env/object.h"
#include "spargo/layout.h"

/* One index map, where the host and where kernels can read it. */
struct numbering {
  struct index_map host, backend;
};

/* `globals` is in host memory that the arena holds. */
spargo_status numbering_from_list(struct arena *arena, int64_t count, int64_t *globals,
                                  struct numbering *numbering);
/* -1 for an index that the numbering lacks. */
int64_t numbering_to_local(const struct numbering *numbering, int64_t global);

static inline int64_t numbering_to_global(const struct numbering *numbering, int64_t local) {
  return numbering->host.globals ? numbering->host.globals[local] : numbering->host.first + local;
}

struct owner {
  int32_t rank, local;
};

enum { MOST_AXES = 3 };

/* A rank's part of a grid. */
struct box {
  int axes; /* 0 unless the layout is a grid's */
  int64_t first[MOST_AXES], end[MOST_AXES];
};

struct spargo_layout {
  struct object object;
  int64_t local_size, global_size;
  int block_size;
  struct numbering owned;
  struct numbering ghosts; /* ghost i has the local index local_size + i; most layouts have none */
  /* Ranges of global indices, one for each rank and as long as its local size. For a layout made
   * from lists, a rank's `directory` says who owns the indices of its range. */
  int64_t *starts;
  struct owner *directory;
  uint64_t fingerprint;    /* of the whole layout, so that all ranks compare two alike */
  spargo_layout *original; /* of a layout with ghosts: holds the arrays that say who owns what */
  struct box box;
};

static inline bool layouts_match(const spargo_layout *a, const spargo_layout *b) {
  return context_of(a) == context_of(b) && a->fingerprint == b->fingerprint;
}

/* Both cover ghosts. A global index that is neither owned nor a ghost gives -1. */
int64_t layout_to_global(const spargo_layout *layout, int64_t local);
int64_t layout_to_local(const spargo_layout *layout, int64_t global);

/* Collective. As the public calls, from host memory. The caller releases `*layout`, even on a
 * failure. */
spargo_status layout_create_from_count(spargo_context *context, int64_t count, int block_size,
                                       spargo_layout **layout);
spargo_status layout_create_from_owners(spargo_context *context, int64_t first, int64_t count,
                                        const int64_t *owners, int block_size,
                                        spargo_layout **layout);
spargo_status layout_create_with_ghosts(const spargo_layout *original, int64_t count,
                                        const int64_t *ghosts, spargo_layout **layout);
/* The same. `globals` is an array of the arena, which the layout takes. */
spargo_status layout_create_from_list(struct arena *arena, int64_t count, int64_t *globals,
                                      int block_size, spargo_layout **layout);

/* Refuses a local size that is negative, too large or not made of whole blocks. */
spargo_status layout_check_share(int64_t size, int block_size);
/* Refuses a `target` that is null, or has another context or global size. */
spargo_status layouts_check_sizes(const spargo_layout *source, const spargo_layout *target,
                                  const char *name);
/* Collective. Refuses numbers that differ between ranks. `what` names them. */
spargo_status numbers_compare(spargo_context *context, int count, const int64_t *numbers,
                              const char *what);

/* Collective. Either output may be null. */
spargo_status layout_find_owners(const spargo_layout *layout, int64_t count, const int64_t *global,
                                 int *ranks, int64_t *local);

/* Sorts keys from 0 to `largest` in host memory, and drops the repeats. */
spargo_status sort_distinct(spargo_context *context, int64_t largest, int64_t *count,
                            int64_t *keys);
/* The last position of an ascending array that holds at most `wanted`, or -1. */
int64_t last_at_most(const int64_t *array, int64_t count, int64_t wanted);

#endif
