/* Halos as callers see them. */
#include "base/layout/halo.h"

#include "env/communication.h"
#include "spargo/distribution.h"

struct spargo_halo {
  struct object object;
  struct halo *plan;
  int64_t local_size;
  bool under_way;
  void *target;
};

static void finalize(void *object) {
  spargo_halo *halo = object;
  if (halo->under_way && mpi_is_running() && halo_drop(halo->plan))
    stream_note(
        context_of(halo)->stream,
        (struct outcome){SPARGO_SYSTEM_FAILURE, "MPI failed in a destroyed halo's exchange"});
  object_release(halo->plan);
}

static spargo_status create(const spargo_layout *layout, const spargo_layout *target,
                            spargo_type type, int width, spargo_halo **halo) {
  spargo_context *context = context_of(layout);
  REQUIRE(type_is_scalar(type) || type_is_index(type), "a halo's type cannot be %d", type);
  REQUIRE(width > 0, "a halo must have at least 1 value for each index, not %d", width);
  TRY(numbers_compare(context, 2, (int64_t[]){type, width}, "a halo's type or width"));
  TRY(object_create(context, sizeof **halo, finalize, halo));
  (*halo)->local_size = layout->local_size;
  if (target) return halo_create_between(layout, target, type, width, &(*halo)->plan);
  const struct index_map *ghosts = &layout->ghosts.host;
  return halo_create_listed(layout, type, width, ghosts->count, ghosts->globals, &(*halo)->plan);
}

spargo_status spargo_halo_create(const spargo_layout *layout, spargo_type type, int width,
                                 spargo_halo **halo) {
  REQUIRE_GIVEN(layout);
  ENTER(context_of(layout));
  spargo_halo *created = NULL;
  spargo_status status = create(layout, NULL, type, width, &created);
  return object_deliver(context_of(layout), status, created, halo);
}

spargo_status spargo_halo_create_between(const spargo_layout *source, const spargo_layout *target,
                                         spargo_type type, int width, spargo_halo **halo) {
  REQUIRE_GIVEN(source);
  ENTER(context_of(source));
  spargo_halo *created = NULL;
  spargo_status status = layouts_check_sizes(source, target, "target");
  if (!status) status = create(source, target, type, width, &created);
  return object_deliver(context_of(source), status, created, halo);
}

spargo_status spargo_halo_destroy(spargo_halo **halo) { return object_destroy(halo); }

static spargo_status check_array(const struct halo *plan, spargo_array array, int64_t items,
                                 const char *name) {
  spargo_context *context = context_of(plan);
  if (!items) return SPARGO_SUCCESS;
  TRY(array_check_input(context, array, items * plan->width, plan->type, name));
  REQUIRE(array.type == plan->type, "`%s` is %s, but the halo is for %s", name,
          type_name(array.type), type_name(plan->type));
  REQUIRE(array.space == SPARGO_DEVICE || context->backend->uses_host_memory,
          "`%s` is in host memory, and a GPU context exchanges only SPARGO_DEVICE arrays", name);
  return SPARGO_SUCCESS;
}

spargo_status spargo_halo_begin(spargo_halo *halo, spargo_halo_direction direction,
                                spargo_array owned, spargo_array ghosts) {
  REQUIRE_GIVEN(halo);
  ENTER(context_of(halo));
  REQUIRE(!halo->under_way, "the halo's last exchange has not ended; call spargo_halo_end first");
  REQUIRE((unsigned)direction <= SPARGO_HALO_REVERSE, "`direction` cannot be %d", direction);
  bool reverse = direction == SPARGO_HALO_REVERSE;
  spargo_status refusal = check_array(halo->plan, owned, halo->local_size, "owned");
  if (!refusal) refusal = check_array(halo->plan, ghosts, halo->plan->wanted.count, "ghosts");
  if (refusal) {
    TRY(halo_decline(halo->plan, reverse));
    return refusal;
  }
  TRY(reverse ? halo_begin_reverse(halo->plan, ghosts.data) : halo_begin(halo->plan, owned.data));
  /* Before the end, the caller may wait for a rank that needs these messages. */
  TRY(halo_post(halo->plan));
  halo->target = reverse ? owned.data : ghosts.data;
  halo->under_way = true;
  return SPARGO_SUCCESS;
}

spargo_status spargo_halo_end(spargo_halo *halo) {
  REQUIRE_GIVEN(halo);
  ENTER(context_of(halo));
  REQUIRE(halo->under_way, "the halo has no exchange to end; call spargo_halo_begin first");
  TRY(mpi_require_usable(context_of(halo)));
  halo->under_way = false;
  TRY(halo_end_into(halo->plan, halo->target));
  return context_check(context_of(halo));
}
