#include "base/algebra/strip.h"

#include "env/communication.h"
#include "env/profile.h"
#include "env/route.h"

struct numbering ghosts_of(const spargo_matrix *matrix) {
  return matrix->storage.halo ? matrix->storage.halo->ghosts : (struct numbering){.host.count = 0};
}

struct blocks blocks_of(const spargo_matrix *matrix) {
  return (struct blocks){matrix->storage.local.csr,
                         matrix->storage.remote.csr,
                         {matrix->op.rows->owned.backend, matrix->op.columns->owned.backend,
                          ghosts_of(matrix).backend}};
}

struct combination blocks_joined(const struct blocks *blocks) {
  int64_t owned = blocks->local.columns;
  return (struct combination){
      blocks->local.rows, owned + blocks->remote.columns,
      .terms = {{.matrix = blocks->local}, {.matrix = blocks->remote, .shift = owned}}};
}

spargo_status matrix_own_rows(struct arena *arena, const spargo_matrix *matrix,
                              struct strip *strip) {
  struct blocks blocks = blocks_of(matrix);
  struct combination joined = blocks_joined(&blocks);
  *strip = (struct strip){blocks.local, ghosts_of(matrix)};
  if (!blocks.remote.columns) return SPARGO_SUCCESS;
  return csr_combine(arena, matrix->op.type, &joined, &strip->csr);
}

static spargo_status list_term(struct arena *arena, spargo_type type, const struct term *term,
                               const struct frame *frame, spargo_transpose transpose,
                               struct triplet **triplets) {
  TRY(BACKEND_ARRAY(arena, *triplets, term->matrix.entries));
  LAUNCH(arena->context, list_triplets, type, term->matrix.entries, *term, *frame, transpose,
         *triplets);
  return SPARGO_SUCCESS;
}

/* Some of the rank's rows, whose triplets take the `names` for theirs. All but those are on the
 * host. */
static spargo_status list_rows(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                               const int64_t *rows, const int64_t *names, int64_t **offsets,
                               struct triplet **triplets) {
  SCRATCH(scratch, arena->context);
  struct blocks blocks = blocks_of(matrix);
  struct combination chosen = blocks_joined(&blocks);
  struct term term = {.scaled = false};
  chosen.rows = count;
  blocks.frame.rows = (struct index_map){.count = count};
  TRY(UPLOAD(&scratch, chosen.picks, rows, count));
  TRY(UPLOAD(&scratch, blocks.frame.rows.globals, names, count));
  TRY(csr_combine(&scratch, matrix->op.type, &chosen, &term.matrix));
  TRY(list_term(arena, matrix->op.type, &term, &blocks.frame, SPARGO_NO_TRANSPOSE, triplets));
  return DOWNLOAD(arena, *offsets, term.matrix.offsets, count + 1);
}

/* As matrix_fetch_entries, but to backend memory. */
static spargo_status fetch_triplets(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                                    const int64_t *wanted, struct triplet_list *list) {
  PHASE(arena->context, "fetch_rows", 0);
  SCRATCH(scratch, arena->context);
  int *ranks;
  int64_t *locals, *positions, *asked, *names, *offsets;
  struct route route;
  struct triplet *answer;
  TRY(HOST_ARRAY(&scratch, positions, count));
  TRY(HOST_ARRAY(&scratch, ranks, count));
  TRY(HOST_ARRAY(&scratch, locals, count));
  for (int64_t i = 0; i < count; i++) positions[i] = i;
  TRY(layout_find_owners(matrix->op.rows, count, wanted, ranks, locals));
  TRY(route_plan(&scratch, count, ranks, &route));
  TRY(route_send(&scratch, &route, sizeof *locals, locals, &asked));
  TRY(route_send(&scratch, &route, sizeof *positions, positions, &names));
  TRY(list_rows(&scratch, matrix, route.received, asked, names, &offsets, &answer));
  return route_answer_with_runs(arena, &route, sizeof *answer, offsets, answer, &list->items,
                                &list->count);
}

spargo_status matrix_fetch_entries(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                                   const int64_t *wanted, struct triplet_list *entries) {
  SCRATCH(scratch, arena->context);
  struct triplet_list fetched;
  TRY(fetch_triplets(&scratch, matrix, count, wanted, &fetched));
  entries->count = entries->capacity = fetched.count;
  return DOWNLOAD(arena, entries->items, fetched.items, fetched.count);
}

/* The distinct ones, ascending, on the host. */
static spargo_status list_columns(struct arena *arena, const spargo_matrix *matrix,
                                  const struct triplet_list *list, int64_t *count,
                                  int64_t **columns) {
  SCRATCH(scratch, arena->context);
  struct entries keyed = {list->count, bits_for(matrix->op.columns->global_size - 1), NULL, NULL};
  TRY(BACKEND_ARRAY(&scratch, keyed.keys, list->count));
  if (list->count)
    TRY(array_copy(
        arena->context, list->count, spargo_device_array(&list->items->column, SPARGO_INT64),
        sizeof *list->items / sizeof *keyed.keys, spargo_device_array(keyed.keys, SPARGO_INT64)));
  TRY(entries_sum(&scratch, matrix->op.type, 1, &keyed));
  *count = keyed.count;
  return DOWNLOAD(arena, *columns, keyed.keys, keyed.count);
}

/* The matrix's ghosts, and then the other columns of the list that the rank does not own. */
static spargo_status extend_ghosts(struct arena *arena, const spargo_matrix *matrix,
                                   const struct triplet_list *list, struct numbering *ghosts) {
  SCRATCH(scratch, arena->context);
  const spargo_layout *columns = matrix->op.columns;
  struct numbering known = ghosts_of(matrix);
  int64_t *others, listed, found = 0, *globals;
  TRY(list_columns(&scratch, matrix, list, &listed, &others));
  for (int64_t k = 0; k < listed; k++)
    if (numbering_to_local(&columns->owned, others[k]) < 0 &&
        numbering_to_local(&known, others[k]) < 0)
      others[found++] = others[k];
  int64_t old = known.host.count;
  TRY(HOST_ARRAY(arena, globals, old + found));
  for (int64_t i = 0; i < old + found; i++)
    globals[i] = i < old ? numbering_to_global(&known, i) : others[i - old];
  return numbering_from_list(arena, old + found, globals, ghosts);
}

/* In the strip's shape, after as many empty rows as the rank owns. */
static spargo_status shape_fetched(struct arena *arena, const spargo_matrix *matrix,
                                   const struct triplet_list *list, const struct strip *strip,
                                   struct csr *fetched) {
  spargo_type type = matrix->op.type;
  struct entries entries = {.count = list->count, .column_bits = bits_for(strip->csr.columns - 1)};
  TRY(BACKEND_ARRAY(arena, entries.keys, list->count));
  TRY(BACKEND_VALUES(arena, entries.values, list->count, type));
  LAUNCH(arena->context, key_fetched_entries, type, list->count, list->items,
         {matrix->op.rows->owned.backend, matrix->op.columns->owned.backend, strip->ghosts.backend},
         entries);
  TRY(entries_sum(arena, type, strip->csr.rows, &entries));
  return csr_from_entries(arena, strip->csr.rows, strip->csr.columns, &entries, fetched);
}

spargo_status matrix_fetch_rows(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                                const int64_t *wanted, struct strip *strip) {
  SCRATCH(scratch, arena->context);
  struct triplet_list list = {.count = 0};
  if (count || arena->context->ranks > 1)
    TRY(fetch_triplets(&scratch, matrix, count, wanted, &list));
  if (!count) return matrix_own_rows(arena, matrix, strip);

  struct blocks blocks = blocks_of(matrix);
  struct combination sum = blocks_joined(&blocks);
  TRY(extend_ghosts(arena, matrix, &list, &strip->ghosts));
  sum.rows = strip->csr.rows = blocks.local.rows + count;
  sum.columns = strip->csr.columns = blocks.local.columns + strip->ghosts.host.count;
  TRY(csr_check_shape(sum.rows, sum.columns));
  /* The two small parts are joined first, so that the local block is copied once. */
  struct csr small;
  TRY(shape_fetched(&scratch, matrix, &list, strip, &sum.terms[0].matrix));
  TRY(csr_combine(&scratch, matrix->op.type, &sum, &small));
  sum.terms[0] = (struct term){.matrix = blocks.local};
  sum.terms[1] = (struct term){.matrix = small};
  return csr_combine(arena, matrix->op.type, &sum, &strip->csr);
}

spargo_status matrix_insert_term(spargo_matrix *matrix, const struct term *term,
                                 const struct frame *frame, spargo_transpose transpose) {
  SCRATCH(scratch, context_of(matrix));
  struct triplet *triplets;
  if (!term->matrix.entries) return SPARGO_SUCCESS;
  TRY(list_term(&scratch, matrix->op.type, term, frame, transpose, &triplets));
  return matrix_insert_list(matrix, term->matrix.entries, triplets, SPARGO_DEVICE);
}

/* Only assembly can mirror, so the local block goes in as any other entries do. */
static spargo_status complete_by_insertion(spargo_matrix *matrix, struct arena *arena,
                                           const struct csr *local) {
  spargo_matrix *block RELEASED = NULL;
  TRY(matrix_create_plain(matrix->op.rows, matrix->op.columns, matrix->op.type, &block));
  TRY(matrix_complete(block, arena, local));
  TRY(matrix_insert_matrix(matrix, block, EVERY_ENTRY));
  return matrix_assemble(matrix);
}

spargo_status matrix_complete(spargo_matrix *matrix, struct arena *arena, const struct csr *local) {
  struct settings settings = matrix->settings;
  if (settings.symmetric) return complete_by_insertion(matrix, arena, local);
  if (context_of(matrix)->ranks == 1 && !settings.updates) { /* there is no remote block to make */
    TRY(matrix_adopt(matrix, arena, (struct storage){.local.csr = *local}, settings.format));
    matrix->assemblies++;
    return SPARGO_SUCCESS;
  }
  matrix->settings.format = FORMAT_CSR;
  TRY(matrix_assemble(matrix));
  matrix->settings = settings;
  struct storage storage = matrix->storage;
  storage.local.csr = *local;
  return matrix_adopt(matrix, arena, storage, settings.format);
}

spargo_status matrix_from_strip(spargo_matrix *matrix, struct arena *arena,
                                const struct strip *strip) {
  if (!strip->ghosts.host.count) return matrix_complete(matrix, arena, &strip->csr);
  SCRATCH(scratch, arena->context);
  struct frame frame = {matrix->op.rows->owned.backend, matrix->op.columns->owned.backend,
                        strip->ghosts.backend};
  struct combination ghosts = {strip->csr.rows, strip->csr.columns, .terms[0].matrix = strip->csr,
                               .filter.first_column = frame.columns.count};
  struct term remote = {.scaled = false};
  struct csr local;
  TRY(csr_combine(&scratch, matrix->op.type, &ghosts, &remote.matrix));
  TRY(matrix_insert_term(matrix, &remote, &frame, SPARGO_NO_TRANSPOSE));
  TRY(csr_leading_columns(&scratch, matrix->op.type, &strip->csr, frame.columns.count, &local));
  return matrix_complete(matrix, &scratch, &local);
}
