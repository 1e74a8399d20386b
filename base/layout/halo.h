/* A halo brings each rank the entries of a vector that other ranks own and it needs: its ghosts.
 * MPI sees only pinned host memory, so it need not know of GPUs. */
#ifndef SPARGO_BASE_HALO_H
#define SPARGO_BASE_HALO_H

#include "base/layout/layout.h"

struct halo {
  struct object object;
  spargo_type type;
  struct numbering ghosts; /* grouped by owner */
  void *values;            /* the ghosts' entries in backend memory, after halo_end */

  struct message *messages; /* receives, then sends */
  MPI_Request *requests;
  int receives, message_count;
  int64_t sent, *sent_indices;
  struct arena buffers;
  void *outgoing, *incoming;
  void *packed; /* an event */
  bool posted;
};

/* Collective. `wanted` holds global indices in host memory, in any order and with repeats. */
spargo_status halo_create(const spargo_layout *layout, spargo_type type, int64_t count,
                          int64_t *wanted, struct halo **halo);

/* Collective. Allocates the buffers, if they were freed. */
spargo_status halo_prepare(struct halo *halo);
void halo_free_buffers(struct halo *halo);

/* Work queued between the two overlaps the messages. */
spargo_status halo_begin(struct halo *halo, const void *x);
spargo_status halo_end(struct halo *halo);

#endif
