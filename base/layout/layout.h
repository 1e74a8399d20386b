#ifndef SPARGO_BASE_LAYOUT_H
#define SPARGO_BASE_LAYOUT_H

#include "base/arrays.h"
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

struct spargo_layout {
  struct object object;
  int64_t local_size, global_size;
  int block_size;
  struct numbering owned;
  /* Ranges of global indices, one for each rank and as long as its local size. For a layout made
   * from lists, a rank's `directory` says who owns the indices of its range. */
  int64_t *starts;
  struct owner *directory;
  uint64_t fingerprint; /* of the whole layout, so that all ranks compare two alike */
};

static inline bool layouts_match(const spargo_layout *a, const spargo_layout *b) {
  return context_of(a) == context_of(b) && a->fingerprint == b->fingerprint;
}

/* Collective. Either output may be null. */
spargo_status layout_find_owners(const spargo_layout *layout, int64_t count, const int64_t *global,
                                 int *ranks, int64_t *local);

/* The last position of an ascending array that holds at most `wanted`, or -1. */
int64_t last_at_most(const int64_t *array, int64_t count, int64_t wanted);

#endif
