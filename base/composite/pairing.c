#include "base/composite/pairing.h"

#include "env/communication.h"

/* Numbers at some of a layout's global indices. Both arrays are on the host. */
struct listed {
  int64_t count, *globals, *numbers;
};

/* `owned` has a number for each of the layout's own indices, on the host. They gain the list's, or
 * the list takes them. */
static spargo_status exchange(const spargo_layout *layout, bool to_owners, struct listed list,
                              int64_t *owned) {
  spargo_context *context = context_of(layout);
  SCRATCH(scratch, context);
  struct halo *halo RELEASED = NULL;
  int64_t *at_owners, *at_list;
  TRY(halo_create_listed(layout, SPARGO_INT64, 1, list.count, list.globals, &halo));
  TRY(UPLOAD(&scratch, at_owners, owned, layout->local_size));
  TRY(UPLOAD(&scratch, at_list, list.numbers, list.count));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  TRY(to_owners ? halo_begin_reverse(halo, at_list) : halo_begin(halo, at_owners));
  TRY(halo_end_into(halo, to_owners ? at_owners : at_list));
  return to_owners ? context_transfer(context, owned, at_owners,
                                      layout->local_size * (int64_t)sizeof *owned)
                   : context_transfer(context, list.numbers, at_list,
                                      list.count * (int64_t)sizeof *owned);
}

/* Lists each selected unknown's k as its global index, with room for a number. */
static spargo_status count_by_global_index(struct arena *arena, const spargo_matrix *restrictor,
                                           struct listed *counted) {
  const spargo_layout *whole = restrictor->op.columns;
  spargo_layout *even RELEASED = NULL, *before RELEASED = NULL;
  struct listed list = {.count = restrictor->op.rows->local_size};
  int64_t *marks, total = 0;
  int32_t *rows;
  TRY(DOWNLOAD(arena, rows, restrictor->storage.local.csr.indices, list.count));
  TRY(HOST_ARRAY(arena, list.globals, list.count));
  TRY(HOST_ARRAY(arena, list.numbers, list.count));
  for (int64_t i = 0; i < list.count; i++) {
    list.globals[i] = layout_to_global(whole, rows[i]);
    list.numbers[i] = 1;
  }
  int64_t share = DIVIDE_UP(whole->global_size, arena->context->ranks);
  share = MAXIMUM(MINIMUM(share, whole->global_size - share * arena->context->rank), 0);
  TRY(layout_create_from_count(arena->context, share, 1, &even));
  TRY(HOST_ARRAY(arena, marks, share));
  TRY(exchange(even, true, list, marks));
  for (int64_t i = 0; i < share; i++) marks[i] = total += marks[i];
  TRY(layout_create_from_count(arena->context, total, 1, &before));
  for (int64_t i = 0; i < share; i++) marks[i] += before->owned.host.first - 1;
  *counted = (struct listed){list.count, .globals = list.numbers, .numbers = list.globals};
  return exchange(even, false, list, marks);
}

spargo_status pair_fields(struct arena *arena, const spargo_matrix *first,
                          const spargo_matrix *second, int64_t **partners) {
  SCRATCH(scratch, arena->context);
  const spargo_layout *layout = first->op.rows;
  struct listed firsts, seconds;
  int64_t *by_count;
  TRY(count_by_global_index(&scratch, first, &firsts));
  TRY(count_by_global_index(&scratch, second, &seconds));
  for (int64_t i = 0; i < firsts.count; i++) firsts.numbers[i] = layout_to_global(layout, i);
  TRY(HOST_ARRAY(&scratch, by_count, layout->local_size));
  TRY(exchange(layout, true, firsts, by_count));
  TRY(exchange(layout, false, seconds, by_count));
  return UPLOAD(arena, *partners, seconds.numbers, seconds.count);
}
