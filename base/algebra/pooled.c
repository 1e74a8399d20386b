/* The members' local blocks lie along the diagonal of the leader's, so they need no sort. Only
 * their remote blocks are assembled again. */
#include "base/algebra/pooled.h"

#include "base/algebra/strip.h"
#include "env/communication.h"

static spargo_status pool_indices(const spargo_layout *layout, int64_t total,
                                  spargo_layout **pooled) {
  spargo_context *context = context_of(layout), *leaders = pool_leaders(context);
  SCRATCH(scratch, context);
  SCRATCH(listed, leaders);
  int64_t *own, *all = NULL;
  TRY(HOST_ARRAY(&scratch, own, layout->local_size));
  for (int64_t i = 0; i < layout->local_size; i++) own[i] = layout_to_global(layout, i);
  if (leaders) TRY(HOST_ARRAY(&listed, all, total));
  TRY(pool_gather(context, 1,
                  &(struct shared_array){own, all, layout->local_size * (int64_t)sizeof *own}));
  return ON_LEADERS(context,
                    layout_create_from_list(&listed, total, all, layout->block_size, pooled));
}

spargo_status layout_pool(const spargo_layout *layout, spargo_layout **pooled) {
  spargo_context *context = context_of(layout);
  SCRATCH(scratch, context);
  int64_t *sizes, total = 0;
  TRY(pool_list(&scratch, 1, &layout->local_size, &sizes));
  for (int member = 0; member < context->pool->size; member++) total += sizes[member];
  if (layout->directory || !context->pool->is_in_order) return pool_indices(layout, total, pooled);
  return ON_LEADERS(
      context, layout_create_from_count(pool_leaders(context), total, layout->block_size, pooled));
}

static void finalize(void *object) {
  const struct pooled_matrix *pooled = object;
  object_release(pooled->source);
  object_release(pooled->matrix);
  object_release(pooled->rest);
}

enum { ROWS, COLUMNS, ENTRIES, REMOTE_ROWS, REMOTE_ENTRIES, GHOSTS, SIZES };

static struct index_map stretch_of(struct index_map map, int64_t first, int64_t count) {
  return (struct index_map){count, map.first + first, map.globals ? map.globals + first : NULL,
                            NULL, NULL};
}

/* Makes room for the members' patterns, end to end, and says where each will lie. Only the local
 * blocks' indices are not kept. */
static spargo_status place_members(struct arena *scratch, struct pooled_matrix *pooled,
                                   const spargo_layout *rows, const int64_t *sizes,
                                   int32_t **indices) {
  struct arena *arena = arena_of(pooled);
  int64_t count = arena->context->pool->size, sum[SIZES] = {0}, at[SIZES] = {0};
  for (int64_t i = 0; i < count * SIZES; i++) sum[i % SIZES] += sizes[i];
  TRY(HOST_ARRAY(arena, pooled->members, count));
  TRY(BACKEND_ARRAY(arena, pooled->offsets, sum[ROWS] + count));
  TRY(BACKEND_ARRAY(scratch, *indices, sum[ENTRIES]));
  TRY(BACKEND_ARRAY(arena, pooled->remote_offsets, sum[REMOTE_ROWS] + count));
  TRY(BACKEND_ARRAY(arena, pooled->remote_rows, sum[REMOTE_ROWS]));
  TRY(BACKEND_ARRAY(arena, pooled->remote_indices, sum[REMOTE_ENTRIES]));
  TRY(BACKEND_ARRAY(arena, pooled->ghosts, sum[GHOSTS]));
  for (int64_t member = 0; member < count; member++) {
    const int64_t *size = sizes + member * SIZES;
    pooled->members[member] = (struct blocks){
        {size[ROWS], size[COLUMNS], size[ENTRIES], .offsets = pooled->offsets + at[ROWS] + member},
        {size[REMOTE_ROWS], size[GHOSTS], size[REMOTE_ENTRIES],
         pooled->remote_rows + at[REMOTE_ROWS], pooled->remote_offsets + at[REMOTE_ROWS] + member,
         pooled->remote_indices + at[REMOTE_ENTRIES], NULL},
        {stretch_of(rows->owned.backend, at[ROWS], size[ROWS]),
         .ghosts = {size[GHOSTS], .globals = pooled->ghosts + at[GHOSTS]}}};
    for (int k = 0; k < SIZES; k++) at[k] += size[k];
  }
  return SPARGO_SUCCESS;
}

#define SHARED(own, pooled, count)                                                                 \
  { own, pooled, (count) * (int64_t)sizeof *(own) }

static spargo_status gather_pattern(struct arena *scratch, struct pooled_matrix *pooled,
                                    const spargo_layout *rows, int32_t **indices) {
  struct blocks own = blocks_of(pooled->source);
  int64_t *sizes, ours[SIZES] = {own.local.rows,  own.local.columns,  own.local.entries,
                                 own.remote.rows, own.remote.entries, own.frame.ghosts.count};
  TRY(pool_list(scratch, SIZES, ours, &sizes));
  if (rows) TRY(place_members(scratch, pooled, rows, sizes, indices));
  struct shared_array arrays[] = {
      SHARED(own.local.offsets, pooled->offsets, ours[ROWS] + 1),
      SHARED(own.local.indices, *indices, ours[ENTRIES]),
      SHARED(own.remote.offsets, pooled->remote_offsets, ours[REMOTE_ROWS] + 1),
      SHARED(own.remote.row_map, pooled->remote_rows, ours[REMOTE_ROWS]),
      SHARED(own.remote.indices, pooled->remote_indices, ours[REMOTE_ENTRIES]),
      SHARED(own.frame.ghosts.globals, pooled->ghosts, ours[GHOSTS])};
  return pool_gather(scratch->context, LENGTH_OF(arrays), arrays);
}

/* Points the members' blocks at their values, in the arena. */
static spargo_status gather_values(struct arena *arena, struct pooled_matrix *pooled) {
  const spargo_matrix *source = pooled->source;
  spargo_type type = source->op.type;
  int count = pooled->members ? arena->context->pool->size : 0;
  int64_t entries = 0;
  void *values;
  for (int k = 0; k < count; k++)
    entries += pooled->members[k].local.entries + pooled->members[k].remote.entries;
  TRY(BACKEND_VALUES(arena, values, entries, type));
  TRY(pool_gather(arena->context, 1,
                  &(struct shared_array){source->storage.local.csr.values, values,
                                         source->summary.local_entries * type_size(type)}));
  for (int k = 0; k < count; k++) {
    struct blocks *member = &pooled->members[k];
    member->local.values = values;
    member->remote.values = element_at(values, type, member->local.entries);
    values = element_at(member->remote.values, type, member->remote.entries);
  }
  pooled->assemblies = source->assemblies;
  return SPARGO_SUCCESS;
}

static spargo_status assemble_rest(const struct pooled_matrix *pooled) {
  for (int k = 0; k < context_of(pooled)->pool->size; k++) {
    const struct blocks *member = &pooled->members[k];
    TRY(matrix_insert_csr(pooled->rest,
                          (struct placed_csr){member->remote, pooled->rest->op.type,
                                              member->frame.rows, member->frame.ghosts},
                          EVERY_ENTRY));
  }
  return matrix_assemble(pooled->rest);
}

/* Without the members' indices it writes only the values. */
static void join_blocks(const struct pooled_matrix *pooled, int32_t *indices, struct csr joined) {
  spargo_context *context = context_of(pooled);
  struct join_rows_arguments join = {pooled->rest->op.type, .rest = pooled->rest->storage.local.csr,
                                     .joined = joined};
  for (int k = 0; k < context->pool->size; k++) {
    join.block = pooled->members[k].local;
    join.block.indices = indices ? indices + join.first_entry : NULL;
    join.count = join.block.rows;
    join.lanes = csr_lanes(context, &join.block);
    LAUNCH_WITH(context, join_rows, &join);
    join.first_row += join.block.rows;
    join.first_column += join.block.columns;
    join.first_entry += join.block.entries;
  }
}

/* `gathered` is released before the format takes its room. */
static spargo_status build(struct pooled_matrix *pooled, spargo_layout *rows,
                           spargo_layout *columns, struct arena *gathered, int32_t *indices) {
  SCRATCH(scratch, context_of(rows));
  const spargo_matrix *source = pooled->source;
  spargo_type type = source->op.type;
  TRY(matrix_create_plain(rows, columns, type, &pooled->rest));
  TRY(matrix_create_plain(rows, columns, type, &pooled->matrix));
  TRY(assemble_rest(pooled));
  const struct storage *rest = &pooled->rest->storage;
  struct csr joined = {rows->local_size, columns->local_size, .entries = rest->local.csr.entries};
  for (int k = 0; k < context_of(pooled)->pool->size; k++)
    joined.entries += pooled->members[k].local.entries;
  TRY(ZEROED_ARRAY(&scratch, joined.offsets, joined.rows + 1));
  TRY(csr_allocate_entries(&scratch, type, &joined));
  join_blocks(pooled, indices, joined);
  arena_release(gathered);

  spargo_matrix *matrix = pooled->matrix;
  if (rest->halo)
    TRY(matrix_insert_csr(matrix, matrix_place_block(pooled->rest, &rest->remote), EVERY_ENTRY));
  TRY(matrix_complete(matrix, &scratch, &joined));
  matrix->settings.format = source->settings.format;
  matrix->settings.reorder = source->settings.reorder;
  return matrix_rebuild_format(matrix, matrix->settings.format);
}

spargo_status pooled_matrix_create(const spargo_matrix *source, spargo_layout *rows,
                                   spargo_layout *columns, struct pooled_matrix **pooled) {
  spargo_context *context = context_of(source);
  SCRATCH(gathered, context);
  int32_t *indices = NULL;
  TRY(object_create(context, sizeof **pooled, finalize, pooled));
  (*pooled)->source = object_retain(source);
  TRY(gather_pattern(&gathered, *pooled, rows, &indices));
  TRY(gather_values(&gathered, *pooled));
  return ON_LEADERS(context, build(*pooled, rows, columns, &gathered, indices));
}

static spargo_status refill(const struct pooled_matrix *pooled) {
  spargo_matrix *matrix = pooled->matrix;
  const struct csr *remote = &matrix->storage.remote.csr;
  TRY(assemble_rest(pooled));
  join_blocks(pooled, NULL, matrix->storage.local.csr);
  context_copy(context_of(matrix), remote->values, pooled->rest->storage.remote.csr.values,
               remote->entries * type_size(matrix->op.type));
  return matrix_values_changed(matrix);
}

spargo_status pooled_matrix_refresh(struct pooled_matrix *pooled) {
  SCRATCH(gathered, context_of(pooled));
  TRY(gather_values(&gathered, pooled));
  return ON_LEADERS(context_of(pooled), refill(pooled));
}

spargo_status matrix_unpool(const spargo_matrix *source, spargo_layout *rows,
                            spargo_layout *columns, spargo_type type, spargo_matrix **copy) {
  TRY(matrix_create_plain(rows, columns, type, copy));
  if (source) TRY(matrix_insert_matrix(*copy, source, EVERY_ENTRY));
  return matrix_assemble(*copy);
}
