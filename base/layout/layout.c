#include "base/layout/layout.h"

#include "env/communication.h"
#include "env/route.h"

static uint64_t hash_more(uint64_t hash, int64_t number) {
  hash = (hash + (uint64_t)number + 1) * 0x9e3779b97f4a7c15U;
  return hash ^ hash >> 29;
}

/* What each rank tells the others. */
struct share {
  int64_t size, block_size, stated_total;
  uint64_t list_hash;
};

static spargo_status join_shares(spargo_layout *layout, struct share ours) {
  spargo_context *context = context_of(layout);
  SCRATCH(scratch, context);
  struct share *shares;
  TRY(HOST_ARRAY(&scratch, shares, context->ranks));
  TRY(HOST_ARRAY(arena_of(layout), layout->starts, context->ranks + 1));
  TRY(ranks_gather(context, &ours, sizeof ours, shares));
  for (int rank = 0; rank < context->ranks; rank++) {
    REQUIRE(shares[rank].block_size == shares[0].block_size &&
                shares[rank].stated_total == shares[0].stated_total,
            "ranks 0 and %d give a layout different global sizes or block sizes", rank);
    layout->starts[rank + 1] = layout->starts[rank] + shares[rank].size;
    layout->fingerprint =
        hash_more(layout->fingerprint ^ shares[rank].list_hash, shares[rank].size);
  }
  layout->local_size = ours.size;
  layout->global_size = layout->starts[context->ranks];
  layout->block_size = (int)ours.block_size;
  layout->owned.host = layout->owned.backend =
      (struct index_map){.count = ours.size, .first = layout->starts[context->rank]};
  return SPARGO_SUCCESS;
}

static spargo_status check_size(int64_t size, int block_size) {
  REQUIRE(block_size > 0, "a layout's block size must be at least 1, not %d", block_size);
  REQUIRE(size >= 0, "a layout's size cannot be %" PRId64, size);
  REQUIRE(size % block_size == 0, "the size %" PRId64 " is not a multiple of the block size %d",
          size, block_size);
  return SPARGO_SUCCESS;
}

spargo_status layout_check_share(int64_t size, int block_size) {
  TRY(check_size(size, block_size));
  REQUIRE(size <= INT32_MAX,
          "a rank would own %" PRId64 " indices, and the limit is %d; use more ranks", size,
          INT32_MAX);
  return SPARGO_SUCCESS;
}

spargo_status layouts_check_sizes(const spargo_layout *source, const spargo_layout *target,
                                  const char *name) {
  REQUIRE(target, "`%s` is null", name);
  REQUIRE(context_of(target) == context_of(source), "`%s` belongs to another context", name);
  REQUIRE(target->global_size == source->global_size,
          "the size of `%s` is %" PRId64 ", but should be %" PRId64, name, target->global_size,
          source->global_size);
  return SPARGO_SUCCESS;
}

spargo_status numbers_compare(spargo_context *context, int count, const int64_t *numbers,
                              const char *what) {
  uint64_t ours = 0;
  for (int i = 0; i < count; i++) ours = hash_more(ours, numbers[i]);
  uint64_t first = ours;
  TRY(ranks_broadcast(context, 0, &first, sizeof first));
  REQUIRE(first == ours, "%s differs from rank 0's", what);
  return SPARGO_SUCCESS;
}

static spargo_status create(spargo_context *context, struct share share, spargo_layout **layout) {
  TRY(layout_check_share(share.size, (int)share.block_size));
  TRY(object_create(context, sizeof **layout, NULL, layout));
  return join_shares(*layout, share);
}

static spargo_status create_even(spargo_context *context, int64_t total, int block_size,
                                 spargo_layout **layout) {
  TRY(check_size(total, block_size));
  int64_t blocks = total / block_size;
  int64_t ours = blocks / context->ranks + (context->rank < blocks % context->ranks);
  return create(context, (struct share){ours * block_size, block_size, total, 0}, layout);
}

spargo_status spargo_layout_create(spargo_context *context, int64_t global_size, int block_size,
                                   spargo_layout **layout) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  spargo_layout *created = NULL;
  spargo_status status = create_even(context, global_size, block_size, &created);
  return object_deliver(context, status, created, layout);
}

spargo_status layout_create_from_count(spargo_context *context, int64_t count, int block_size,
                                       spargo_layout **layout) {
  return create(context, (struct share){count, block_size, -1, 0}, layout);
}

spargo_status spargo_layout_create_from_count(spargo_context *context, int64_t local_size,
                                              int block_size, spargo_layout **layout) {
  REQUIRE_GIVEN(context);
  DEFAULT_FLOATING_POINT;
  spargo_layout *created = NULL;
  spargo_status status = layout_create_from_count(context, local_size, block_size, &created);
  return object_deliver(context, status, created, layout);
}

/* The rank whose range holds each index. */
static spargo_status find_ranges(const spargo_layout *layout, int64_t count, const int64_t *global,
                                 int *ranks) {
  for (int64_t i = 0; i < count; i++) {
    REQUIRE(global[i] >= 0 && global[i] < layout->global_size,
            "the index %" PRId64 " is outside a layout of size %" PRId64, global[i],
            layout->global_size);
    ranks[i] = (int)last_at_most(layout->starts, context_of(layout)->ranks, global[i]);
  }
  return SPARGO_SUCCESS;
}

static spargo_status build_directory(spargo_layout *layout, const int64_t *globals) {
  spargo_context *context = context_of(layout);
  SCRATCH(scratch, context);
  int64_t count = layout->local_size, first = layout->starts[context->rank];
  struct claim {
    int64_t global;
    struct owner owner;
  } * claims, *received;
  int *ranks;
  struct route route;
  TRY(HOST_ARRAY(&scratch, claims, count));
  TRY(HOST_ARRAY(&scratch, ranks, count));
  TRY(HOST_ARRAY(arena_of(layout), layout->directory, count));
  for (int32_t i = 0; i < count; i++) {
    claims[i] = (struct claim){globals[i], {(int32_t)context->rank, i}};
    layout->directory[i].rank = -1;
  }
  TRY(find_ranges(layout, count, globals, ranks));
  TRY(route_plan(&scratch, count, ranks, &route));
  TRY(route_send(&scratch, &route, sizeof *claims, claims, &received));
  for (int64_t i = 0; i < route.received; i++) {
    struct owner *owner = &layout->directory[received[i].global - first];
    REQUIRE(owner->rank < 0, "the index %" PRId64 " is listed twice, by ranks %d and %d",
            received[i].global, owner->rank, received[i].owner.rank);
    *owner = received[i].owner;
  }
  return SPARGO_SUCCESS;
}

spargo_status layout_create_from_list(struct arena *arena, int64_t count, int64_t *globals,
                                      int block_size, spargo_layout **layout) {
  struct share share = {count, block_size, -2, 1};
  for (int64_t i = 0; i < count; i++) share.list_hash = hash_more(share.list_hash, globals[i]);
  TRY(create(arena->context, share, layout));
  arena_move(arena, arena_of(*layout), globals);
  TRY(build_directory(*layout, globals));
  return numbering_from_list(arena_of(*layout), count, globals, &(*layout)->owned);
}

static spargo_status create_from_indices(spargo_context *context, int64_t count,
                                         spargo_array indices, int block_size,
                                         spargo_layout **layout) {
  SCRATCH(scratch, context);
  int64_t *globals;
  TRY(array_check_input(context, indices, count, SPARGO_INT64, "indices"));
  TRY(HOST_ARRAY(&scratch, globals, count));
  TRY(array_copy(context, count, indices, 1, spargo_host_array(globals, SPARGO_INT64)));
  return layout_create_from_list(&scratch, count, globals, block_size, layout);
}

spargo_status spargo_layout_create_from_indices(spargo_context *context, int64_t local_size,
                                                spargo_array indices, int block_size,
                                                spargo_layout **layout) {
  REQUIRE_GIVEN(context);
  ENTER(context);
  spargo_layout *created = NULL;
  spargo_status status = create_from_indices(context, local_size, indices, block_size, &created);
  return object_deliver(context, status, created, layout);
}

spargo_status spargo_layout_destroy(spargo_layout **layout) { return object_destroy(layout); }

spargo_status spargo_layout_get_sizes(const spargo_layout *layout, int64_t *local_size,
                                      int64_t *global_size, int *block_size) {
  REQUIRE_GIVEN(layout);
  if (local_size) *local_size = layout->local_size;
  if (global_size) *global_size = layout->global_size;
  if (block_size) *block_size = layout->block_size;
  return SPARGO_SUCCESS;
}

spargo_status spargo_layout_get_range(const spargo_layout *layout, int64_t *first, int64_t *end) {
  REQUIRE_GIVEN(layout);
  REQUIRE(!layout->directory,
          "this layout keeps lists of indices, and has no range; use spargo_layout_to_global");
  if (first) *first = layout->owned.host.first;
  if (end) *end = layout->owned.host.first + layout->local_size;
  return SPARGO_SUCCESS;
}

static spargo_status check_translation(const spargo_layout *layout, int64_t count,
                                       const int64_t *indices, const int64_t *output, bool global) {
  REQUIRE(layout && count >= 0 && (!count || (indices && output)),
          "cannot translate indices: the layout or an array is null, or the count is negative");
  int64_t end = global ? layout->global_size : layout->local_size + layout->ghosts.host.count;
  for (int64_t i = 0; i < count; i++)
    REQUIRE(indices[i] >= 0 && indices[i] < end,
            "the %s index %" PRId64 " is not from 0 to below %" PRId64, global ? "global" : "local",
            indices[i], end);
  return SPARGO_SUCCESS;
}

int64_t layout_to_global(const spargo_layout *layout, int64_t local) {
  return local < layout->local_size
             ? numbering_to_global(&layout->owned, local)
             : numbering_to_global(&layout->ghosts, local - layout->local_size);
}

int64_t layout_to_local(const spargo_layout *layout, int64_t global) {
  int64_t local = numbering_to_local(&layout->owned, global);
  if (local >= 0) return local;
  int64_t ghost = numbering_to_local(&layout->ghosts, global);
  return ghost < 0 ? -1 : layout->local_size + ghost;
}

spargo_status spargo_layout_to_global(const spargo_layout *layout, int64_t count,
                                      const int64_t *local, int64_t *global) {
  TRY(check_translation(layout, count, local, global, false));
  for (int64_t i = 0; i < count; i++) global[i] = layout_to_global(layout, local[i]);
  return SPARGO_SUCCESS;
}

spargo_status spargo_layout_to_local(const spargo_layout *layout, int64_t count,
                                     const int64_t *global, int64_t *local) {
  TRY(check_translation(layout, count, global, local, true));
  for (int64_t i = 0; i < count; i++) local[i] = layout_to_local(layout, global[i]);
  return SPARGO_SUCCESS;
}

static spargo_status ask_directory(const spargo_layout *layout, int64_t count,
                                   const int64_t *global, const int *ranks, struct owner *owners) {
  spargo_context *context = context_of(layout);
  SCRATCH(scratch, context);
  struct route route;
  int64_t *asked;
  struct owner *answers;
  TRY(route_plan(&scratch, count, ranks, &route));
  TRY(route_send(&scratch, &route, sizeof *global, global, &asked));
  TRY(HOST_ARRAY(&scratch, answers, route.received));
  for (int64_t i = 0; i < route.received; i++)
    answers[i] = layout->directory[asked[i] - layout->starts[context->rank]];
  return route_answer(&route, sizeof *answers, answers, owners);
}

spargo_status layout_find_owners(const spargo_layout *layout, int64_t count, const int64_t *global,
                                 int *ranks, int64_t *local) {
  SCRATCH(scratch, context_of(layout));
  struct owner *owners = NULL;
  if (!ranks) TRY(HOST_ARRAY(&scratch, ranks, count));
  TRY(find_ranges(layout, count, global, ranks));
  if (layout->directory) {
    TRY(HOST_ARRAY(&scratch, owners, count));
    TRY(ask_directory(layout, count, global, ranks, owners));
  }
  for (int64_t i = 0; i < count; i++) {
    if (local) local[i] = owners ? owners[i].local : global[i] - layout->starts[ranks[i]];
    if (owners) ranks[i] = owners[i].rank;
  }
  return SPARGO_SUCCESS;
}

spargo_status spargo_layout_find_owners(const spargo_layout *layout, int64_t count,
                                        const int64_t *global, int *ranks, int64_t *local) {
  REQUIRE_GIVEN(layout);
  DEFAULT_FLOATING_POINT;
  spargo_context *context = context_of(layout);
  spargo_status status = array_check_input(context, spargo_host_array(global, SPARGO_INT64), count,
                                           SPARGO_INT64, "global");
  return ranks_agree(context,
                     status ? status : layout_find_owners(layout, count, global, ranks, local));
}
