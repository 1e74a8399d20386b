/* Layouts from a map of each block's owner. */
#include "base/layout/layout.h"

#include "env/communication.h"
#include "env/route.h"

/* The ranks' pieces of the map must join up. */
static spargo_status count_blocks(spargo_context *context, int64_t first, int64_t count,
                                  int64_t *total) {
  SCRATCH(scratch, context);
  int64_t *firsts, *counts, *order;
  REQUIRE(!count || first >= 0, "a piece of an owner map cannot start at %" PRId64, first);
  TRY(HOST_ARRAY(&scratch, firsts, context->ranks));
  TRY(HOST_ARRAY(&scratch, counts, context->ranks));
  TRY(HOST_ARRAY(&scratch, order, context->ranks));
  TRY(ranks_gather(context, &(int64_t){count ? first : 0}, sizeof first, firsts));
  TRY(ranks_gather(context, &count, sizeof count, counts));
  TRY(sort_keys(context, SPARGO_HOST, context->ranks, INT64_MAX, firsts, order));
  *total = 0;
  for (int64_t i = 0; i < context->ranks; i++) {
    if (!counts[order[i]]) continue;
    REQUIRE(firsts[i] <= *total, "no rank gives the owner of block %" PRId64, *total);
    REQUIRE(firsts[i] == *total,
            "two ranks give the owner of block %" PRId64
            "; if each has the whole map, let all but one give a count of 0",
            firsts[i]);
    *total += counts[order[i]];
  }
  return SPARGO_SUCCESS;
}

spargo_status layout_create_from_owners(spargo_context *context, int64_t first, int64_t count,
                                        const int64_t *owners, int block_size,
                                        spargo_layout **layout) {
  SCRATCH(scratch, context);
  int64_t total, *blocks, *ours, *globals;
  int *ranks;
  struct route route;
  TRY(count_blocks(context, first, count, &total));
  TRY(HOST_ARRAY(&scratch, blocks, count));
  TRY(HOST_ARRAY(&scratch, ranks, count));
  for (int64_t i = 0; i < count; i++) {
    REQUIRE(owners[i] >= 0 && owners[i] < context->ranks,
            "the owner of block %" PRId64 " is %" PRId64 ", and the ranks go from 0 to %" PRId64,
            first + i, owners[i], context->ranks - 1);
    blocks[i] = first + i;
    ranks[i] = (int)owners[i];
  }
  TRY(route_plan(&scratch, count, ranks, &route));
  int64_t size = route.received * block_size;
  TRY(layout_check_share(size, block_size));
  TRY(route_send(&scratch, &route, sizeof *blocks, blocks, &ours));
  TRY(sort_keys(context, SPARGO_HOST, route.received, total, ours, NULL));
  TRY(HOST_ARRAY(&scratch, globals, size));
  for (int64_t i = 0; i < size; i++)
    globals[i] = ours[i / block_size] * block_size + i % block_size;
  return layout_create_from_list(&scratch, size, globals, block_size, layout);
}

static spargo_status create(spargo_context *context, int64_t first, int64_t count,
                            spargo_array owners, int block_size, spargo_layout **layout) {
  SCRATCH(scratch, context);
  int64_t *map;
  TRY(array_check_input(context, owners, count, SPARGO_INT64, "owners"));
  TRY(array_fetch(&scratch, count, owners, 1, SPARGO_INT64, SPARGO_HOST, &map));
  return layout_create_from_owners(context, first, count, map, block_size, layout);
}

spargo_status spargo_layout_create_from_owners(spargo_context *context, int64_t first,
                                               int64_t count, spargo_array owners, int block_size,
                                               spargo_layout **layout) {
  REQUIRE_GIVEN(context);
  ENTER(context);
  spargo_layout *created = NULL;
  spargo_status status = create(context, first, count, owners, block_size, &created);
  return object_deliver(context, status, created, layout);
}
