/* Layouts with ghosts. Each borrows its ownership from a layout that has none. */
#include "base/layout/layout.h"

static void finalize(void *layout) { object_release(((spargo_layout *)layout)->original); }

static spargo_status check_ghosts(const spargo_layout *layout, int64_t count,
                                  const int64_t *ghosts) {
  REQUIRE(layout->local_size + count <= INT32_MAX,
          "a rank would have %" PRId64 " indices with its ghosts, and the limit is %d",
          layout->local_size + count, INT32_MAX);
  for (int64_t i = 0; i < count; i++) {
    REQUIRE(ghosts[i] >= 0 && ghosts[i] < layout->global_size,
            "the ghost %" PRId64 " is outside a layout of size %" PRId64, ghosts[i],
            layout->global_size);
    REQUIRE(numbering_to_local(&layout->owned, ghosts[i]) < 0,
            "the ghost %" PRId64 " is owned by the rank that lists it", ghosts[i]);
  }
  return SPARGO_SUCCESS;
}

spargo_status layout_create_with_ghosts(const spargo_layout *original, int64_t count,
                                        const int64_t *ghosts, spargo_layout **layout) {
  if (original->original) original = original->original;
  TRY(check_ghosts(original, count, ghosts));
  TRY(object_create(context_of(original), sizeof **layout, finalize, layout));
  spargo_layout *created = *layout;
  struct object object = created->object;
  *created = *original;
  created->object = object;
  created->original = object_retain(original);

  int64_t *kept;
  TRY(HOST_ARRAY(arena_of(created), kept, count));
  for (int64_t i = 0; i < count; i++) kept[i] = ghosts[i];
  TRY(numbering_from_list(arena_of(created), count, kept, &created->ghosts));
  const int64_t *sorted = created->ghosts.host.sorted;
  for (int64_t i = 1; i < count; i++)
    REQUIRE(sorted[i] != sorted[i - 1], "the ghost %" PRId64 " is listed twice", sorted[i]);
  return SPARGO_SUCCESS;
}

static spargo_status create(const spargo_layout *original, int64_t count, spargo_array ghosts,
                            spargo_layout **layout) {
  SCRATCH(scratch, context_of(original));
  int64_t *list;
  TRY(array_check_input(context_of(original), ghosts, count, SPARGO_INT64, "ghosts"));
  TRY(array_fetch(&scratch, count, ghosts, 1, SPARGO_INT64, SPARGO_HOST, &list));
  return layout_create_with_ghosts(original, count, list, layout);
}

spargo_status spargo_layout_create_with_ghosts(const spargo_layout *original, int64_t count,
                                               spargo_array ghosts, spargo_layout **layout) {
  REQUIRE_GIVEN(original);
  ENTER(context_of(original));
  spargo_layout *created = NULL;
  spargo_status status = create(original, count, ghosts, &created);
  return object_deliver(context_of(original), status, created, layout);
}

spargo_status spargo_layout_get_ghost_count(const spargo_layout *layout, int64_t *count) {
  REQUIRE_GIVEN(layout);
  REQUIRE_GIVEN(count);
  *count = layout->ghosts.host.count;
  return SPARGO_SUCCESS;
}
