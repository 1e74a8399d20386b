#include "base/composite/selection.h"

#include "base/algebra/strip.h"
#include "env/communication.h"

struct labelling labelling_by_blocks(const spargo_layout *rows, int block_size) {
  int64_t first = rows->directory ? 0 : rows->owned.host.first;
  return (struct labelling){.count = block_size, .first = (int)(first % block_size)};
}

struct labelling labelling_of(const spargo_layout *rows, const struct hints *hints) {
  if (hints && hints->field_count)
    return (struct labelling){.labels = hints->fields, .count = hints->field_count};
  int block_size = hints && hints->block_size > 1 ? hints->block_size : rows->block_size;
  return labelling_by_blocks(rows, block_size <= MOST_FIELDS ? block_size : 1);
}

spargo_status mark_rows(struct arena *arena, int64_t rows, struct selection_of_fields selection,
                        struct csr *prolongator) {
  *prolongator = (struct csr){.rows = rows};
  TRY(BACKEND_ARRAY(arena, prolongator->offsets, rows + 1));
  LAUNCH(arena->context, mark_fields, .count = rows, .labelling = selection.labelling,
         .fields = selection.fields, .marks = prolongator->offsets);
  TRY(scan_total(arena->context, rows, prolongator->offsets, &prolongator->entries));
  prolongator->columns = prolongator->entries;
  return SPARGO_SUCCESS;
}

static spargo_status allocate_one_per_row(struct arena *arena, spargo_type type, int64_t rows,
                                          int64_t columns, struct csr *matrix) {
  *matrix = (struct csr){.rows = rows, .columns = columns, .entries = rows};
  TRY(BACKEND_ARRAY(arena, matrix->offsets, rows + 1));
  LAUNCH(arena->context, enumerate, .count = rows + 1, .numbers = matrix->offsets);
  return csr_allocate_entries(arena, type, matrix);
}

spargo_status subspace_select(struct subspace *space, const spargo_matrix *a,
                              struct selection_of_fields selection, int block_size) {
  spargo_context *context = context_of(a);
  SCRATCH(scratch, context);
  spargo_type type = a->op.type;
  spargo_layout *whole = a->op.rows, *chosen RELEASED = NULL;
  struct csr prolongator, restrictor;
  TRY(mark_rows(&scratch, whole->local_size, selection, &prolongator));
  TRY(csr_allocate_entries(&scratch, type, &prolongator));
  TRY(allocate_one_per_row(&scratch, type, prolongator.columns, whole->local_size, &restrictor));
  LAUNCH(context, list_chosen, type, whole->local_size, prolongator, restrictor);
  TRY(layout_create_from_count(context, restrictor.rows, block_size, &chosen));
  TRY(matrix_create_plain(whole, chosen, type, &space->prolongator));
  TRY(matrix_complete(space->prolongator, &scratch, &prolongator));
  TRY(matrix_create_plain(chosen, whole, type, &space->restrictor));
  return matrix_complete(space->restrictor, &scratch, &restrictor);
}

spargo_status subspace_is_selection(const struct subspace *space,
                                    struct selection_of_fields selection, bool *is_same) {
  spargo_context *context = context_of(space->prolongator);
  SCRATCH(scratch, context);
  const struct csr *kept = &space->prolongator->storage.local.csr;
  struct csr marked;
  int64_t differs;
  TRY(mark_rows(&scratch, kept->rows, selection, &marked));
  LAUNCH(context, compare_offsets, .count = kept->rows + 1, .first = kept->offsets,
         .second = marked.offsets, .differs = tallies_start(context));
  TRY(tallies_read(context, 1, &differs));
  TRY(ranks_reduce(context, &differs, 1, MPI_INT64_T, MPI_MAX));
  *is_same = !differs;
  return SPARGO_SUCCESS;
}

spargo_status subspace_restrict_hints(const struct subspace *space, const struct hints *hints,
                                      struct selection_of_fields kept, struct hints **restricted) {
  spargo_context *context = context_of(space->restrictor);
  spargo_type type = space->restrictor->op.type;
  const struct csr *rows = &space->restrictor->storage.local.csr;
  int field_count = __builtin_popcount(kept.fields);
  struct gather_hints_arguments gather = {type, rows->rows, rows->indices,
                                          .labelling = kept.labelling, .fields = kept.fields};
  double largest = 0;
  TRY(object_create(context, sizeof **restricted, NULL, restricted));
  struct arena *arena = arena_of(*restricted);
  if (has_near_null_space(hints)) {
    gather.width = hints->near_null_count;
    gather.vectors = hints->near_null_space;
    TRY(BACKEND_VALUES(arena, gather.gathered_vectors, rows->rows * gather.width,
                       type_widened(type)));
  }
  if (field_count > 1) TRY(BACKEND_ARRAY(arena, gather.gathered_labels, rows->rows));
  TRY(ranks_agree(context, SPARGO_SUCCESS));
  LAUNCH_WITH(context, gather_hints, &gather);
  if (gather.width)
    TRY(largest_entry(context, type_widened(type), rows->rows * gather.width,
                      gather.gathered_vectors, &largest));
  (*restricted)->near_null_space = gather.gathered_vectors;
  (*restricted)->near_null_count = largest > 0 ? gather.width : 0;
  (*restricted)->fields = gather.gathered_labels;
  (*restricted)->field_count = field_count > 1 ? field_count : 0;
  if (!(largest > 0) && field_count < 2) object_destroy(restricted);
  return SPARGO_SUCCESS;
}

spargo_status create_identity(spargo_layout *rows, spargo_type type, spargo_matrix **identity) {
  SCRATCH(scratch, context_of(rows));
  struct csr ones;
  TRY(allocate_one_per_row(&scratch, type, rows->local_size, rows->local_size, &ones));
  LAUNCH(scratch.context, list_chosen, type, ones.rows, .prolongator = ones);
  TRY(matrix_create_plain(rows, rows, type, identity));
  return matrix_complete(*identity, &scratch, &ones);
}
