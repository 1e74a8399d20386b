/* A halo brings each rank the entries of a vector that it needs: its ghosts. In reverse it adds the
 * ghosts to their owners' entries. MPI sees only the halo's own buffers, which are pinned host
 * memory unless the context's transport is direct. In a graph, the queued transport takes MPI's
 * place. */
#ifndef SPARGO_BASE_HALO_H
#define SPARGO_BASE_HALO_H

#include "base/layout/layout.h"
#include "env/route.h"

/* The items at one end of the messages, grouped by the rank at the other. */
struct halo_side {
  int64_t count;
  int64_t *places;               /* in the caller's array; null if it is in the buffer's order */
  void *buffer, *on_device;      /* the second for the queued transport, if that may start */
  struct message *messages, own; /* `own` stays on this rank */
  int message_count;
};

struct halo {
  struct object object;
  spargo_type type;
  int width;
  int columns, most_columns; /* of the exchange in hand, and that the buffers hold */
  /* These three only from halo_create. */
  struct numbering ghosts; /* grouped by owner */
  void *values; /* the ghosts' entries in backend memory, from an end to the next begin */
  void *block;  /* the same for several columns, a column_stride apart */

  struct halo_side owned, wanted;
  int64_t *sorted_places, *sorted_order; /* owned.places ascending, and where each came from */
  MPI_Request *requests;
  struct transfer *transfers;
  int tag;
  struct arena buffers;
  void *packed; /* an event */
  bool keeps_values, reverse, posted, is_queued;
};

/* Collective. `wanted` holds global indices in host memory, in any order and with repeats. */
spargo_status halo_create(const spargo_layout *layout, spargo_type type, int64_t count,
                          int64_t *wanted, struct halo **halo);
/* Collective. The ghosts of `model`, in their order, for values of this type. No model gives none.
 */
spargo_status halo_create_like(const struct halo *model, const spargo_layout *layout,
                               spargo_type type, struct halo **halo);
/* Collective. The ghosts are the list as it stands, which may repeat itself and name this rank's
 * own indices. Each index has `width` adjacent values, which may be integers. */
spargo_status halo_create_listed(const spargo_layout *layout, spargo_type type, int width,
                                 int64_t count, const int64_t *globals, struct halo **halo);
/* Collective. The list is what this rank owns in `target`. */
spargo_status halo_create_between(const spargo_layout *source, const spargo_layout *target,
                                  spargo_type type, int width, struct halo **halo);

/* Collective. Allocates the buffers, if they were freed. */
spargo_status halo_prepare(struct halo *halo);
void halo_free_buffers(struct halo *halo);
/* Collective. Makes room for blocks of columns, unless a message would be too long for MPI. */
spargo_status halo_widen(struct halo *halo, int columns);

/* Work queued between a begin and its end overlaps the messages, and leaves the source alone.
 * Arrays are backend memory. */
spargo_status halo_begin(struct halo *halo, const void *x);
/* For a halo from halo_create, with one message for each neighbour. Its end gives the ghosts. */
spargo_status halo_begin_block(struct halo *halo, const void *x, int columns, int64_t stride);
spargo_status halo_begin_reverse(struct halo *halo, const void *ghosts);
/* After a begin, waits for the packing and posts the messages. Otherwise they may wait for the end,
 * and until then this rank must not wait for another. */
spargo_status halo_post(struct halo *halo);
/* The target is the ghosts or, in reverse, x, whose entries gain their ghosts in rank order. */
spargo_status halo_end_into(struct halo *halo, void *target);
static inline void *halo_ghosts(const struct halo *halo) {
  return halo->columns > 1 ? halo->block : halo->values;
}
/* A begin and its end, where there is no work to overlap. */
spargo_status halo_exchange(struct halo *halo, const void *x, void *ghosts);

/* Ends either kind of exchange, and delivers nothing. */
spargo_status halo_drop(struct halo *halo);
/* In place of a begin and its end. Sends empty messages, at which their receivers' ends fail. */
spargo_status halo_decline(struct halo *halo, bool reverse);

/* Collective. `address` is that of an array with `width` values for each of the layout's rows. It
 * is replaced with one that goes on with those of the ghosts. */
spargo_status extend_to_ghosts(struct arena *arena, const spargo_layout *layout,
                               const struct index_map *ghosts, spargo_type type, int width,
                               void *address);

#endif
