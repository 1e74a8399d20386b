#include "base/algebra/strip.h"

#include "env/communication.h"
#include "env/profile.h"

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

static spargo_status download_term(struct arena *arena, spargo_type type, const struct term *term,
                                   const struct frame *frame, spargo_transpose transpose,
                                   struct triplet **triplets) {
  SCRATCH(scratch, arena->context);
  struct triplet *listed;
  TRY(BACKEND_ARRAY(&scratch, listed, term->matrix.entries));
  LAUNCH(arena->context, list_triplets, type, term->matrix.entries, *term, *frame, transpose,
         listed);
  return DOWNLOAD(arena, *triplets, listed, term->matrix.entries);
}

/* Some of the rank's rows, on the host. A triplet's row is a position in `rows`. */
static spargo_status list_rows(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                               const int64_t *rows, struct triplet_list *list) {
  SCRATCH(scratch, arena->context);
  struct blocks blocks = blocks_of(matrix);
  struct combination chosen = blocks_joined(&blocks);
  struct term term = {.scaled = false};
  chosen.rows = count;
  TRY(UPLOAD(&scratch, chosen.picks, rows, count));
  TRY(csr_combine(&scratch, matrix->op.type, &chosen, &term.matrix));
  list->count = list->capacity = term.matrix.entries;
  blocks.frame.rows = (struct index_map){.count = count};
  return download_term(arena, matrix->op.type, &term, &blocks.frame, SPARGO_NO_TRANSPOSE,
                       &list->items);
}

spargo_status matrix_fetch_entries(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                                   const int64_t *wanted, struct triplet_list *entries) {
  spargo_context *context = arena->context;
  PHASE(context, "fetch_rows", 0);
  SCRATCH(scratch, context);
  struct sender {
    int64_t rank, position;
  } * ours, *senders;
  int *ranks;
  int64_t *locals, *asked;
  struct route route;
  struct triplet_list answer;
  TRY(HOST_ARRAY(&scratch, ours, count));
  TRY(HOST_ARRAY(&scratch, ranks, count));
  TRY(HOST_ARRAY(&scratch, locals, count));
  for (int64_t i = 0; i < count; i++) ours[i] = (struct sender){context->rank, i};
  TRY(layout_find_owners(matrix->op.rows, count, wanted, ranks, locals));
  TRY(route_plan(&scratch, count, ranks, &route));
  TRY(route_send(&scratch, &route, sizeof *locals, locals, &asked));
  TRY(route_send(&scratch, &route, sizeof *ours, ours, &senders));

  TRY(list_rows(&scratch, matrix, route.received, asked, &answer));
  TRY(HOST_ARRAY(&scratch, ranks, answer.count));
  for (int64_t k = 0; k < answer.count; k++) {
    struct sender sender = senders[answer.items[k].row];
    ranks[k] = (int)sender.rank;
    answer.items[k].row = sender.position;
  }
  TRY(route_plan(&scratch, answer.count, ranks, &route));
  entries->count = entries->capacity = route.received;
  return route_send(arena, &route, sizeof *answer.items, answer.items, &entries->items);
}

/* The matrix's ghosts, and then the other columns of the list that the rank does not own. */
static spargo_status extend_ghosts(struct arena *arena, const spargo_matrix *matrix,
                                   const struct triplet_list *list, struct numbering *ghosts) {
  SCRATCH(scratch, arena->context);
  const spargo_layout *columns = matrix->op.columns;
  struct numbering known = ghosts_of(matrix);
  int64_t *others, found = 0, *globals;
  TRY(HOST_ARRAY(&scratch, others, list->count));
  for (int64_t k = 0; k < list->count; k++) {
    int64_t column = list->items[k].column;
    if (numbering_to_local(&columns->owned, column) < 0 && numbering_to_local(&known, column) < 0)
      others[found++] = column;
  }
  TRY(sort_distinct(arena->context, columns->global_size, &found, others));
  int64_t old = known.host.count;
  TRY(HOST_ARRAY(arena, globals, old + found));
  for (int64_t i = 0; i < old + found; i++)
    globals[i] = i < old ? numbering_to_global(&known, i) : others[i - old];
  return numbering_from_list(arena, old + found, globals, ghosts);
}

/* In the strip's shape, after as many empty rows as the rank owns. */
static spargo_status upload_fetched(struct arena *arena, const spargo_matrix *matrix,
                                    const struct triplet_list *list, const struct strip *strip,
                                    struct csr *fetched) {
  SCRATCH(scratch, arena->context);
  spargo_type type = matrix->op.type;
  const struct numbering *owned = &matrix->op.columns->owned;
  struct entries entries = {.count = list->count, .column_bits = bits_for(strip->csr.columns - 1)};
  int64_t *keys;
  spargo_scalar *values;
  TRY(HOST_ARRAY(&scratch, keys, list->count));
  TRY(HOST_ARRAY(&scratch, values, list->count));
  for (int64_t k = 0; k < list->count; k++) {
    struct triplet entry = list->items[k];
    int64_t column = numbering_to_local(owned, entry.column);
    if (column < 0) column = owned->host.count + numbering_to_local(&strip->ghosts, entry.column);
    keys[k] = (matrix->op.rows->local_size + entry.row) << entries.column_bits | column;
    values[k] = entry.value;
  }
  TRY(UPLOAD(arena, entries.keys, keys, list->count));
  TRY(BACKEND_VALUES(arena, entries.values, list->count, type));
  TRY(array_copy(arena->context, list->count, spargo_host_array(values, SPARGO_COMPLEX128), 1,
                 spargo_device_array(entries.values, type)));
  TRY(entries_sum(arena, type, strip->csr.rows, &entries));
  return csr_from_entries(arena, strip->csr.rows, strip->csr.columns, &entries, fetched);
}

spargo_status matrix_fetch_rows(struct arena *arena, const spargo_matrix *matrix, int64_t count,
                                const int64_t *wanted, struct strip *strip) {
  SCRATCH(scratch, arena->context);
  struct triplet_list list = {.count = 0};
  if (count || arena->context->ranks > 1)
    TRY(matrix_fetch_entries(&scratch, matrix, count, wanted, &list));
  if (!count) return matrix_own_rows(arena, matrix, strip);

  struct blocks blocks = blocks_of(matrix);
  struct combination sum = blocks_joined(&blocks);
  TRY(extend_ghosts(arena, matrix, &list, &strip->ghosts));
  sum.rows = strip->csr.rows = blocks.local.rows + count;
  sum.columns = strip->csr.columns = blocks.local.columns + strip->ghosts.host.count;
  TRY(csr_check_shape(sum.rows, sum.columns));
  /* The two small parts are joined first, so that the local block is copied once. */
  struct csr small;
  TRY(upload_fetched(&scratch, matrix, &list, strip, &sum.terms[0].matrix));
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
  TRY(download_term(&scratch, matrix->op.type, term, frame, transpose, &triplets));
  return matrix_insert_list(matrix, term->matrix.entries, triplets);
}

/* Only assembly can mirror, so the local block goes in as any other entries do. */
static spargo_status complete_by_insertion(spargo_matrix *matrix, struct arena *arena,
                                           const struct csr *local) {
  spargo_matrix *block RELEASED = NULL;
  TRY(matrix_create_plain(matrix->op.rows, matrix->op.columns, matrix->op.type, &block));
  TRY(matrix_complete(block, arena, local));
  TRY(matrix_insert_matrix(matrix, block, (struct selection){WHOLE_MATRIX, .scale = 1}));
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
