/* A matrix's life, settings and report. */
#include "base/matrix/matrix.h"

#include "base/matrix/ordering.h"
#include "env/communication.h"

#include <stdio.h>

#define KEY(part, name, ...) FIELD_OF(spargo_matrix, part.name, #name, __VA_ARGS__)

static const struct field fields[] = {
    KEY(summary, rows, FIELD_INTEGER, .help = "Rows, over all ranks."),
    KEY(summary, cols, FIELD_INTEGER, .help = "Columns."),
    KEY(summary, entries, FIELD_INTEGER, .help = "Stored entries, over all ranks."),
    KEY(summary, local_entries, FIELD_INTEGER, .help = "Stored entries in this rank's rows."),
    KEY(summary, halo_columns, FIELD_INTEGER,
        .help = "Entries of x that this rank receives for a product."),
    KEY(summary, scalar, FIELD_CHOICE, .choices = TYPE_CHOICES, .help = "The scalar type."),
    KEY(summary, format, FIELD_CHOICE, .choices = FORMAT_CHOICES,
        .help = "The format in use, on the rank with the most entries."),
    KEY(summary, format_reason, FIELD_TEXT, .help = "Why that format, and what it costs."),
    KEY(summary, bytes, FIELD_INTEGER,
        .help = "Bytes of the matrix that a product reads, over all ranks."),
    FIELD_OF(spargo_matrix, assemblies, "revision", FIELD_INTEGER,
             .help = "Grows with every change of the values."),
    KEY(properties, symmetric, FIELD_FLAG, .help = "After inspection: A equals its transpose."),
    KEY(properties, symmetric_to_rounding, FIELD_FLAG,
        .help = "After inspection: the same, exactly or but for rounding."),
    KEY(properties, hermitian, FIELD_FLAG,
        .help = "After inspection: A equals its conjugate transpose."),
    KEY(properties, hermitian_to_rounding, FIELD_FLAG,
        .help = "After inspection: the same, exactly or but for rounding."),
    KEY(properties, positive_diagonal, FIELD_FLAG,
        .help = "After inspection: every diagonal entry has a positive real part."),
    KEY(properties, zero_diagonals, FIELD_INTEGER,
        .help = "After inspection: diagonal entries that are zero or missing."),
    KEY(properties, advice, FIELD_TEXT, .help = "After inspection: a setting that would help."),
    {.key = NULL}};

bool matrix_drop_transposes(spargo_matrix *matrix) {
  bool any = matrix->transposes[0] || matrix->transposes[1];
  for (int i = 0; i < LENGTH_OF(matrix->transposes); i++) object_destroy(&matrix->transposes[i]);
  return any;
}

static void release_derived(spargo_matrix *matrix) {
  object_release(matrix->storage.local.format);
  object_release(matrix->storage.remote.format);
  object_release(matrix->storage.halo);
  matrix_drop_transposes(matrix);
}

static void finalize(void *object) {
  spargo_matrix *matrix = object;
  release_derived(matrix);
  object_release(matrix->plan);
  object_release(matrix->constraints);
  object_release(matrix->neighbour);
  object_release(matrix->gather);
  object_release(matrix->identity);
  pending_clear(&matrix->pending);
  operator_finalize(&matrix->op);
}

spargo_status matrix_create_plain(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                                  spargo_matrix **matrix) {
  spargo_context *context = context_of(rows);
  TRY(object_create(context, sizeof **matrix, finalize, matrix));
  spargo_matrix *created = *matrix;
  TRY(operator_initialize(&created->op, &matrix_operator_calls, created, rows, columns, type));
  created->op.matrix = created;
  created->op.most_columns = ANY_COLUMNS;
  created->op.fuses_dot = created->op.only_queues = true;
  created->pending.arena.context = context;
  created->pending.local.column_bits = bits_for(columns->local_size - 1);
  settings_initialize(&created->settings);
  created->settings.format = FORMAT_CSR;
  created->summary =
      (struct matrix_summary){rows->global_size, columns->global_size, .scalar = (int)type};
  created->report = (spargo_report){.fields = fields, .values = created};
  created->settings_report = (spargo_report){
      .fields = settings_fields, .values = &created->settings, .objects = FOR_MATRIX};
  return object_create(context, sizeof *created->identity, NULL, &created->identity);
}

static spargo_status parse_settings(const spargo_matrix *matrix, const char *text,
                                    struct settings *settings) {
  TRY(settings_parse_matrix(settings, text));
  REQUIRE(settings->symmetric == SYMMETRIC_NO ||
              matrix->op.rows->global_size == matrix->op.columns->global_size,
          "the `symmetric` setting needs a square matrix, and this one is %" PRId64 " x %" PRId64,
          matrix->op.rows->global_size, matrix->op.columns->global_size);
  return settings_compare(context_of(matrix), settings);
}

static spargo_status create(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                            const char *settings, spargo_matrix **matrix) {
  TRY(matrix_create_plain(rows, columns, type, matrix));
  TRY(shape_compare(context_of(rows), type, 1));
  (*matrix)->settings = context_of(rows)->settings;
  (*matrix)->defers_format = context_of(rows)->pool;
  return parse_settings(*matrix, settings, &(*matrix)->settings);
}

spargo_status spargo_matrix_create(spargo_layout *rows, spargo_layout *columns, spargo_type type,
                                   const char *settings, spargo_matrix **matrix) {
  REQUIRE_GIVEN(rows);
  DEFAULT_FLOATING_POINT;
  spargo_matrix *created = NULL;
  spargo_status status = create(rows, columns, type, settings, &created);
  return object_deliver(context_of(rows), status, created, matrix);
}

spargo_status spargo_matrix_destroy(spargo_matrix **matrix) { return object_destroy(matrix); }

spargo_status matrix_check_pattern(const spargo_matrix *matrix) {
  REQUIRE(matrix, "the matrix is null");
  REQUIRE(matrix->assemblies, "the matrix is not assembled; call spargo_matrix_assemble first");
  return SPARGO_SUCCESS;
}

spargo_status matrix_check_not_lent(const spargo_matrix *matrix) {
  TRY(matrix_check_pattern(matrix));
  REQUIRE(!matrix->lent, "the matrix's values are lent; call spargo_matrix_give_back first");
  return SPARGO_SUCCESS;
}

spargo_status matrix_check_values(const spargo_matrix *matrix) {
  TRY(matrix_check_not_lent(matrix));
  REQUIRE(!matrix->pending.inserted, "entries have been inserted since the matrix's last assembly; "
                                     "call spargo_matrix_assemble first");
  return SPARGO_SUCCESS;
}

spargo_status matrix_check_assembled(const spargo_matrix *matrix) {
  TRY(matrix_check_values(matrix));
  REQUIRE(!matrix->stale, "the matrix's last change of values failed; give it values again");
  return SPARGO_SUCCESS;
}

static spargo_status summarize(spargo_context *context, const struct storage *storage,
                               struct matrix_summary *summary) {
  const struct block *local = &storage->local, *remote = &storage->remote;
  summary->local_entries = local->csr.entries + remote->csr.entries;
  summary->halo_columns = remote->csr.columns;
  int64_t sums[] = {summary->local_entries,
                    format_bytes(local->format) + format_bytes(remote->format)};
  TRY(ranks_reduce(context, sums, LENGTH_OF(sums), MPI_INT64_T, MPI_SUM));
  summary->entries = sums[0];
  summary->bytes = sums[1];

  struct {
    long entries;
    int rank;
  } largest = {local->csr.entries, (int)context->rank};
  summary->format = (int)local->format->name;
  snprintf(summary->format_reason, sizeof summary->format_reason, "%s", local->format->reason);
  TRY(ranks_reduce(context, &largest, 1, MPI_LONG_INT, MPI_MAXLOC));
  TRY(ranks_broadcast(context, largest.rank, &summary->format, sizeof summary->format));
  return ranks_broadcast(context, largest.rank, summary->format_reason,
                         sizeof summary->format_reason);
}

static void replace_array(spargo_matrix *matrix, struct arena *arena, const void *old,
                          const void *array) {
  if (old != array) arena_free(arena_of(matrix), old);
  arena_move(arena, arena_of(matrix), array);
}

static void adopt_pattern(spargo_matrix *matrix, struct arena *arena, const struct csr *old,
                          const struct csr *block) {
  replace_array(matrix, arena, old->row_map, block->row_map);
  replace_array(matrix, arena, old->offsets, block->offsets);
  replace_array(matrix, arena, old->indices, block->indices);
}

/* Even if the two arrays happen to abut, as a GPU's pool lets them: they are freed as one. */
static spargo_status join_values(struct arena *arena, spargo_type type, struct csr *local,
                                 struct csr *remote) {
  void *joined = local->values;
  if (remote->entries) {
    TRY(BACKEND_VALUES(arena, joined, local->entries + remote->entries, type));
    context_copy(arena->context, joined, local->values, local->entries * type_size(type));
    context_copy(arena->context, element_at(joined, type, local->entries), remote->values,
                 remote->entries * type_size(type));
    arena_free(arena, local->values);
    arena_free(arena, remote->values);
  }
  local->values = joined;
  remote->values = element_at(joined, type, local->entries);
  return SPARGO_SUCCESS;
}

static spargo_status create_local_format(struct arena *arena, const spargo_matrix *matrix,
                                         const struct format_request *request,
                                         enum format_name name, const struct csr *block,
                                         struct ordering *ordering, struct format **format) {
  if (matrix->settings.reorder && block->rows == block->columns) {
    if (!ordering->order) TRY(ordering_by_rcm(arena, block, ordering));
    TRY(format_create_reordered(request, name, block, *ordering, format));
  } else {
    *ordering = (struct ordering){NULL, NULL};
    TRY(format_create(request, name, block, format));
  }
  return matrix->settings.updates ? format_keep_map(*format) : SPARGO_SUCCESS;
}

static const char DEFERRED[] =
    "the ranks pool their solves, so auto chooses only at the first product";

spargo_status matrix_adopt(spargo_matrix *matrix, struct arena *arena, struct storage storage,
                           enum format_name format) {
  spargo_context *context = context_of(matrix);
  SCRATCH(scratch, context);
  const struct storage *old = &matrix->storage;
  bool same_pattern = old->local.csr.indices == storage.local.csr.indices &&
                      old->remote.csr.indices == storage.remote.csr.indices;
  struct ordering ordering = same_pattern ? matrix->ordering : (struct ordering){NULL, NULL};
  struct format *local RELEASED = NULL, *remote RELEASED = NULL;
  struct format_request request = {context, matrix->op.type, matrix->op.rows->block_size,
                                   matrix->format_hints};
  if (storage.local.csr.values != old->local.csr.values)
    TRY(join_values(arena, matrix->op.type, &storage.local.csr, &storage.remote.csr));
  bool defers = matrix->defers_format && format == FORMAT_AUTO;
  TRY(create_local_format(&scratch, matrix, &request, defers ? FORMAT_CSR : format,
                          &storage.local.csr, &ordering, &local));
  if (defers) snprintf(local->reason, sizeof local->reason, "%s", DEFERRED);
  if (storage.halo) TRY(format_create(&request, FORMAT_CSR, &storage.remote.csr, &remote));
  struct own_neighbour *neighbour RELEASED = NULL;
  if (context->settings.own_neighbour && !same_pattern)
    TRY(own_neighbour_create(matrix, &storage.local.csr, &neighbour));
  TRY(context_wait(context));
  storage.local.format = local;
  storage.remote.format = remote;
  struct matrix_summary summary = matrix->summary;
  TRY(summarize(context, &storage, &summary));

  object_retain(local);
  object_retain(remote);
  object_retain(storage.halo);
  release_derived(matrix);
  if (!same_pattern) {
    object_destroy(&matrix->plan);
    object_destroy(&matrix->constraints);
    object_release(matrix->neighbour);
    matrix->neighbour = object_retain(neighbour);
  }
  adopt_pattern(matrix, arena, &old->local.csr, &storage.local.csr);
  adopt_pattern(matrix, arena, &old->remote.csr, &storage.remote.csr);
  replace_array(matrix, arena, old->local.csr.values, storage.local.csr.values);
  replace_array(matrix, &scratch, matrix->ordering.order, ordering.order);
  replace_array(matrix, &scratch, matrix->ordering.places, ordering.places);
  matrix->ordering = ordering;
  matrix->storage = storage;
  matrix->summary = summary;
  matrix->stale = matrix->properties.known = false;
  matrix->op.version++;
  return SPARGO_SUCCESS;
}

static spargo_status convert(spargo_matrix *matrix) {
  SCRATCH(nothing_new, context_of(matrix));
  TRY(matrix_check_not_lent(matrix));
  return matrix_adopt(matrix, &nothing_new, matrix->storage, matrix->settings.format);
}

static spargo_status configure(spargo_matrix *matrix, const char *text) {
  struct settings old = matrix->settings, changed = old;
  TRY(parse_settings(matrix, text, &changed));
  matrix->settings = changed;
  if (changed.format != old.format) matrix->defers_format = context_of(matrix)->pool;
  bool stays = matrix->defers_format && old.format == FORMAT_CSR && changed.format == FORMAT_AUTO;
  if (stays) snprintf(matrix->summary.format_reason, SPARGO_TEXT_SIZE, "%s", DEFERRED);
  bool converts = (changed.format != old.format && !stays) || changed.reorder != old.reorder ||
                  changed.updates != old.updates;
  spargo_status status = matrix->assemblies && converts ? convert(matrix) : SPARGO_SUCCESS;
  if (status) matrix->settings = old;
  if (!matrix->settings.updates) object_destroy(&matrix->plan);
  return status;
}

spargo_status spargo_matrix_configure(spargo_matrix *matrix, const char *settings) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  return ranks_agree(context_of(matrix), configure(matrix, settings));
}

spargo_status spargo_matrix_get_shape(const spargo_matrix *matrix, spargo_layout **rows,
                                      spargo_layout **columns, spargo_type *type) {
  REQUIRE_GIVEN(matrix);
  if (rows) *rows = matrix->op.rows;
  if (columns) *columns = matrix->op.columns;
  if (type) *type = matrix->op.type;
  return SPARGO_SUCCESS;
}

spargo_status spargo_matrix_create_vectors(const spargo_matrix *matrix, spargo_vector **x,
                                           spargo_vector **b) {
  REQUIRE_GIVEN(matrix);
  ENTER(context_of(matrix));
  spargo_vector *input RELEASED = NULL, *output RELEASED = NULL;
  spargo_status status = SPARGO_SUCCESS;
  if (x) status = vector_create(matrix->op.columns, matrix->op.type, 1, &input);
  if (b && !status) status = vector_create(matrix->op.rows, matrix->op.type, 1, &output);
  status = ranks_agree(context_of(matrix), status);
  if (x) *x = status ? NULL : object_retain(input);
  if (b) *b = status ? NULL : object_retain(output);
  return status;
}

spargo_operator *spargo_matrix_operator(spargo_matrix *matrix) {
  return matrix ? &matrix->op : NULL;
}

const spargo_report *spargo_matrix_report(const spargo_matrix *matrix) {
  return matrix ? &matrix->report : NULL;
}

const spargo_report *spargo_matrix_settings(const spargo_matrix *matrix) {
  return matrix ? &matrix->settings_report : NULL;
}
