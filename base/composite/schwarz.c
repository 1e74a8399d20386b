/* Additive Schwarz: M = the sum over the ranks of R_i^T M_i R_i, where R_i picks a rank's rows and
 * some layers around them, and M_i is a child on that subdomain. The restricted form keeps only
 * the answer on the rank's own rows (Cai and Sarkis, 1999). */
#include "base/algebra/strip.h"
#include "base/distribution/overlap.h"
#include "base/part/part.h"
#include "env/communication.h"

enum { ALL_LAYERS = -1 };
enum { RESTRICTED_AUTO, RESTRICTED_NO, RESTRICTED_YES };

struct schwarz {
  int64_t layers;
  int restricted;
  struct part *local;

  /* On one rank there are none of these, and the child takes the whole matrix. */
  spargo_layout *layout; /* whose ghosts are the overlap */
  struct halo *halo;
  spargo_matrix *subdomain; /* in the rank-local context */
  void *x, *y;              /* over the owned rows, and then the ghosts */
  bool adds_overlap;
};

static const struct field settings[] = {
    SLOT("precond.local", SLOT_PART, "ilu", "What schwarz applies on each subdomain."),
    SETTING(struct schwarz, layers, "precond.overlap", INTEGER, "1", .choices = "all", .most = 1e6,
            .help = "The layers of other ranks' rows in a subdomain of schwarz."),
    SETTING(
        struct schwarz, restricted, "precond.restricted", CHOICE, "auto", .choices = "auto|no|yes",
        .help =
            "Whether schwarz drops its answers on the overlap. auto: unless M must be Hermitian."),
    {.key = NULL}};

static void release(struct part *part) {
  struct schwarz *schwarz = part->state;
  object_release(schwarz->subdomain);
  object_release(schwarz->halo);
  object_release(schwarz->layout);
}

static spargo_status find_overlap(const spargo_matrix *matrix, int64_t layers,
                                  spargo_layout **layout) {
  if (layers != ALL_LAYERS) return overlap_create(matrix, (int)layers, layout);
  const spargo_layout *rows = matrix->op.rows;
  SCRATCH(scratch, context_of(rows));
  int64_t count = 0, *ghosts;
  REQUIRE(rows->global_size <= INT32_MAX, "%" PRId64 " rows are too many for precond.overlap=all",
          rows->global_size);
  TRY(HOST_ARRAY(&scratch, ghosts, rows->global_size - rows->local_size));
  for (int64_t row = 0; row < rows->global_size; row++)
    if (numbering_to_local(&rows->owned, row) < 0) ghosts[count++] = row;
  return layout_create_with_ghosts(rows, count, ghosts, layout);
}

static spargo_status create_subdomain(struct part *part) {
  struct schwarz *schwarz = part->state;
  SCRATCH(scratch, context_of(part));
  spargo_layout *rows RELEASED = NULL;
  struct csr block;
  TRY(overlap_extract(&scratch, matrix_of(part), schwarz->layout, &block));
  /* An overlap need not be made of whole nodes. */
  int block_size = block.rows % part->op.rows->block_size ? 1 : part->op.rows->block_size;
  TRY(layout_create_from_count(context_rank_local(context_of(part)), block.rows, block_size,
                               &rows));
  TRY(matrix_create_plain(rows, rows, part->op.type, &schwarz->subdomain));
  return matrix_complete(schwarz->subdomain, &scratch, &block);
}

static spargo_status restrict_hints(const struct part *part, struct hints **restricted) {
  const struct schwarz *schwarz = part->state;
  const struct hints *whole = part->system.hints;
  if (!whole) return SPARGO_SUCCESS;
  TRY(object_create(context_of(part), sizeof **restricted, NULL, restricted));
  struct hints *hints = *restricted;
  const struct index_map *ghosts = &schwarz->layout->ghosts.host;
  hints->near_null_space = whole->near_null_space;
  hints->near_null_count = whole->near_null_count;
  hints->block_size = whole->block_size;
  hints->fields = whole->fields;
  hints->field_count = whole->field_count;
  if (whole->near_null_count)
    TRY(extend_to_ghosts(arena_of(hints), schwarz->layout, ghosts, type_widened(part->op.type),
                         whole->near_null_count, &hints->near_null_space));
  if (whole->field_count)
    TRY(extend_to_ghosts(arena_of(hints), schwarz->layout, ghosts, SPARGO_INT32, 1,
                         &hints->fields));
  return SPARGO_SUCCESS;
}

static spargo_status analyse(struct part *part) {
  struct schwarz *schwarz = part->state;
  struct slot slot = {.field = settings};
  if (context_of(part)->ranks == 1)
    return part_create_child(part, slot, part->system, &schwarz->local);

  spargo_type type = part->op.type;
  struct hints *hints RELEASED = NULL;
  schwarz->adds_overlap = schwarz->restricted == RESTRICTED_AUTO
                              ? part_must_be_hermitian(part)
                              : schwarz->restricted == RESTRICTED_NO;
  part->own_traits |= PART_ON_HOST;
  if (schwarz->layers && !schwarz->adds_overlap) part->own_traits |= PART_NOT_HERMITIAN;
  TRY(find_overlap(matrix_of(part), schwarz->layers, &schwarz->layout));
  const struct index_map *ghosts = &schwarz->layout->ghosts.host;
  TRY(BACKEND_VALUES(&part->kept, schwarz->x, rows_of(part) + ghosts->count, type));
  TRY(BACKEND_VALUES(&part->kept, schwarz->y, rows_of(part) + ghosts->count, type));
  TRY(halo_create_listed(schwarz->layout, type, 1, ghosts->count, ghosts->globals, &schwarz->halo));
  TRY(restrict_hints(part, &hints));
  TRY(create_subdomain(part));
  struct system system = {.op = &schwarz->subdomain->op,
                          .hints = hints,
                          .row_names = schwarz->layout,
                          .level = part->system.level,
                          .skew = part->system.skew};
  return part_create_child(part, slot, system, &schwarz->local);
}

static spargo_status fill(struct part *part) {
  const struct schwarz *schwarz = part->state;
  if (part->is_new || !schwarz->subdomain) return SPARGO_SUCCESS;
  SCRATCH(scratch, context_of(part));
  struct csr block;
  TRY(overlap_extract(&scratch, matrix_of(part), schwarz->layout, &block));
  context_copy(scratch.context, schwarz->subdomain->storage.local.csr.values, block.values,
               block.entries * type_size(part->op.type));
  return matrix_values_changed(schwarz->subdomain);
}

static spargo_status finish(struct part *part) {
  const struct schwarz *schwarz = part->state;
  const struct part *local = schwarz->local;
  part->smooths_undamped = local->kind->smooths_undamped && !schwarz->adds_overlap;
  if (schwarz->subdomain) return SPARGO_SUCCESS;
  part->op.diagonal = local->op.diagonal;
  part->op.is_identity = local->op.is_identity;
  return SPARGO_SUCCESS;
}

static spargo_status prepare(struct part *part, bool adjoint) {
  (void)adjoint;
  const struct schwarz *schwarz = part->state;
  return schwarz->halo ? halo_prepare(schwarz->halo) : SPARGO_SUCCESS;
}

static spargo_status apply(struct part *part, const struct request *request) {
  const struct schwarz *schwarz = part->state;
  if (!schwarz->subdomain) return part_apply(schwarz->local, *request);
  spargo_context *context = context_of(part);
  spargo_type type = part->op.type;
  const int *skip = request->skip;
  int64_t owned = rows_of(part);
  void *overlap = element_at(schwarz->x, type, owned);
  bool reads_overlap = !request->adjoint || schwarz->adds_overlap;
  bool adds_overlap = request->adjoint || schwarz->adds_overlap;
  if (reads_overlap) TRY(halo_begin(schwarz->halo, request->x));
  MAP(context, multiply, type, owned, .vectors = {schwarz->x, (void *)request->x}, .skip = skip);
  if (reads_overlap)
    TRY(halo_end_into(schwarz->halo, overlap));
  else
    MAP(context, fill, type, rows_of(schwarz->local) - owned, .vectors = {overlap}, .skip = skip);
  spargo_status status =
      part_apply(schwarz->local,
                 (struct request){
                     .x = schwarz->x, .y = schwarz->y, .adjoint = request->adjoint, .skip = skip});
  /* This rank still takes part in each exchange, and the next reduction reports the failure. */
  if (status) stream_note(context->stream, (struct outcome){status, "a subdomain's solver failed"});
  MAP(context, multiply, type, owned, .vectors = {request->y, schwarz->y}, .skip = skip);
  if (!adds_overlap) return SPARGO_SUCCESS;
  TRY(halo_begin_reverse(schwarz->halo, element_at(schwarz->y, type, owned)));
  return halo_end_into(schwarz->halo, request->y);
}

const struct part_kind schwarz_kind = {.name = "schwarz",
                                       .settings = settings,
                                       .state_size = sizeof(struct schwarz),
                                       .has_adjoint = true,
                                       .analyse = analyse,
                                       .fill = fill,
                                       .finish = finish,
                                       .prepare = prepare,
                                       .apply = apply,
                                       .release = release};
