/* Additive Schwarz: each rank solves on its rows and some layers around them. The restricted form
 * keeps only the answer on its own rows. */
#include "base/distribution/overlap.h"
#include "base/precond/preconditioner.h"

struct subdomain {
  struct object object;
  spargo_layout *layout; /* whose ghosts are the overlap */
  struct halo *halo;
  void *x, *y; /* over the owned rows, and then the ghosts */
};

static void finalize(void *object) {
  struct subdomain *subdomain = object;
  object_release(subdomain->halo);
  object_release(subdomain->layout);
}

static spargo_status find_overlap(const struct problem *problem, spargo_layout **layout) {
  int64_t layers = problem->settings->precond_overlap, count = 0, *ghosts;
  if (layers != ALL_LAYERS) return overlap_create(problem->matrix, (int)layers, layout);
  const spargo_layout *rows = problem->layout;
  SCRATCH(scratch, context_of(rows));
  REQUIRE(rows->global_size <= INT32_MAX, "%" PRId64 " rows are too many for precond.overlap=all",
          rows->global_size);
  TRY(HOST_ARRAY(&scratch, ghosts, rows->global_size - rows->local_size));
  for (int64_t row = 0; row < rows->global_size; row++)
    if (numbering_to_local(&rows->owned, row) < 0) ghosts[count++] = row;
  return layout_create_with_ghosts(rows, count, ghosts, layout);
}

static spargo_status create(const struct problem *problem, struct subdomain **created) {
  TRY(object_create(context_of(problem->matrix), sizeof **created, finalize, created));
  struct subdomain *subdomain = *created;
  TRY(find_overlap(problem, &subdomain->layout));
  const struct index_map *ghosts = &subdomain->layout->ghosts.host;
  int64_t rows = subdomain->layout->local_size + ghosts->count;
  TRY(BACKEND_VALUES(arena_of(subdomain), subdomain->x, rows, problem->type));
  TRY(BACKEND_VALUES(arena_of(subdomain), subdomain->y, rows, problem->type));
  return halo_create_listed(subdomain->layout, problem->type, 1, ghosts->count, ghosts->globals,
                            &subdomain->halo);
}

spargo_status subdomain_set_up(struct preconditioner *built, const struct preconditioner *earlier,
                               struct arena *arena, struct problem *problem) {
  if (earlier) built->subdomain = object_retain(earlier->subdomain);
  if (!built->subdomain) TRY(create(problem, &built->subdomain));
  problem->layout = built->subdomain->layout;
  TRY(overlap_extract(arena, problem->matrix, problem->layout, &problem->local));
  problem->remote = (struct csr){.entries = 0};
  problem->matrix = NULL;
  built->on_host = built->reads_overlap = true;
  built->adds_overlap = problem->settings->precond_restricted == RESTRICTED_NO;
  return SPARGO_SUCCESS;
}

spargo_status subdomain_prepare(struct subdomain *subdomain) {
  return halo_prepare(subdomain->halo);
}

spargo_status subdomain_apply(struct preconditioner *preconditioner, const void *x, void *y) {
  spargo_context *context = context_of(preconditioner);
  const struct subdomain *subdomain = preconditioner->subdomain;
  spargo_type type = preconditioner->op.type;
  int64_t owned = subdomain->layout->local_size;
  void *overlap = element_at(subdomain->x, type, owned);
  if (preconditioner->reads_overlap) TRY(halo_begin(subdomain->halo, x));
  MAP(context, multiply, type, owned, .vectors = {subdomain->x, (void *)x});
  if (preconditioner->reads_overlap)
    TRY(halo_end_into(subdomain->halo, overlap));
  else
    MAP(context, fill, type, preconditioner->rows - owned, .vectors = {overlap});
  TRY(apply_locally(preconditioner, subdomain->x, subdomain->y));
  MAP(context, multiply, type, owned, .vectors = {y, subdomain->y});
  if (!preconditioner->adds_overlap) return SPARGO_SUCCESS;
  TRY(halo_begin_reverse(subdomain->halo, element_at(subdomain->y, type, owned)));
  return halo_end_into(subdomain->halo, y);
}
