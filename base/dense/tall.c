#include "base/dense/tall.h"

#include "env/communication.h"
#include "env/profile.h"

#include <limits.h>

spargo_status tall_space_create(struct arena *arena, const spargo_layout *layout, spargo_type type,
                                int64_t capacity, struct tall_space *space) {
  int64_t rows = layout->local_size;
  int64_t stride = column_stride(MAXIMUM(rows, 1));
  if (capacity >= INT_MAX / 2)
    return FAIL(SPARGO_UNSUPPORTED, "the blocks have too many columns for one reduction");
  *space = (struct tall_space){arena->context, type, rows, MINIMUM(stride, INT_MAX),
                               .seed = arena->context->rank};
  TRY(BACKEND_VALUES(arena, space->numbers, capacity, type));
  TRY(arena_allocate(arena, MEMORY_PINNED, capacity, sizeof(spargo_scalar), &space->staged));
  return HOST_ARRAY(arena, space->sums, 2 * capacity + 1);
}

spargo_status tall_create(struct arena *arena, struct tall_space *space, int columns,
                          struct tall *block) {
  *block = (struct tall){.space = space, .columns = columns};
  return BACKEND_VALUES(arena, block->data, space->stride * columns, space->type);
}

static int64_t bytes_in(const struct tall_space *space, int64_t columns) {
  return columns * space->rows * type_size(space->type);
}

static void copy_column(const struct tall_space *space, const void *source, void *target) {
  if (space->rows && source != target)
    context_copy(space->context, target, source, bytes_in(space, 1));
}

void tall_copy(struct tall source, struct tall target) {
  for (int j = 0; j < source.columns; j++)
    copy_column(source.space, tall_column(source, j), tall_column(target, j));
}

void tall_from_vector(const spargo_vector *source, struct tall target) {
  for (int j = 0; j < source->columns; j++)
    copy_column(target.space, vector_column(source, j), tall_column(target, j));
}

void tall_to_vector(struct tall source, spargo_vector *target) {
  for (int j = 0; j < source.columns; j++)
    copy_column(source.space, tall_column(source, j), vector_column(target, j));
}

void tall_randomize(struct tall block) {
  struct tall_space *space = block.space;
  for (int j = 0; j < block.columns; j++, space->seed += space->context->ranks)
    LAUNCH(space->context, scramble, .type = space->type, .count = space->rows,
           .vector = tall_column(block, j), .seed = space->seed);
}

void tall_add(double factor, struct tall x, struct tall y) {
  const struct tall_space *space = x.space;
  for (int j = 0; j < x.columns; j++)
    MAP(space->context, correct, space->type, space->rows,
        .vectors = {tall_column(y, j), tall_column(x, j)}, .constants = {{factor, 0}});
}

static int parts_of(const struct tall_space *space) { return type_is_complex(space->type) ? 2 : 1; }

static void synchronize(const struct tall_space *space) {
  space->context->backend->stream->synchronize(space->context->stream);
}

/* Collective. Adds the ranks' sums. One more number tells whether any rank has failed. */
static spargo_status add_over_ranks(const struct tall_space *space, int64_t count) {
  spargo_context *context = space->context;
  if (context->ranks == 1) return context_check(context);
  PHASE(context, "reduce", 0);
  TRY(mpi_require_usable(context));
  space->sums[count] = context->stream->failure.status;
  TRY(mpi_check(MPI_Allreduce(MPI_IN_PLACE, space->sums, (int)count + 1, MPI_DOUBLE, MPI_SUM,
                              context->communicator)));
  return space->sums[count] ? ranks_agree(context, context_check(context)) : SPARGO_SUCCESS;
}

/* Collective. The sums over the ranks of the first `count` numbers. */
static spargo_status collect(const struct tall_space *space, int64_t count) {
  context_copy(space->context, space->staged, space->numbers, count * type_size(space->type));
  synchronize(space);
  for (int64_t i = 0; i < count * parts_of(space); i++)
    space->sums[i] =
        type_is_single(space->type) ? ((float *)space->staged)[i] : ((double *)space->staged)[i];
  return add_over_ranks(space, count * parts_of(space));
}

/* The reverse, on this rank alone. An earlier copy may still be reading what is staged. */
static void send(const struct tall_space *space, int64_t count) {
  synchronize(space);
  for (int64_t i = 0; i < count * parts_of(space); i++)
    if (type_is_single(space->type))
      ((float *)space->staged)[i] = (float)space->sums[i];
    else
      ((double *)space->staged)[i] = space->sums[i];
  context_copy(space->context, space->numbers, space->staged, count * type_size(space->type));
}

void tall_load(struct tall_space *space, struct small c) {
  double *next = space->sums;
  for (int j = 0; j < c.columns; j++)
    for (int i = 0; i < c.rows; i++) {
      *next++ = creal(*small_at(c, i, j));
      if (type_is_complex(space->type)) *next++ = cimag(*small_at(c, i, j));
    }
  send(space, (int64_t)c.rows * c.columns);
}

/* target = alpha source C + beta target */
static void multiply(double alpha, struct tall source, double beta, struct tall target) {
  const struct tall_space *space = source.space;
  spargo_context *context = space->context;
  if (!space->rows || !target.columns) return;
  PHASE(context, "combine", bytes_in(space, source.columns + target.columns * (beta ? 2 : 1)));
  context->backend->dense(context->stream,
                          &(struct dense_call){.routine = DENSE_GEMM,
                                               .type = space->type,
                                               .m = (int)space->rows,
                                               .n = target.columns,
                                               .k = source.columns,
                                               .alpha = {alpha, 0},
                                               .beta = {beta, 0},
                                               .a = {source.data, (int)space->stride},
                                               .b = {space->numbers, source.columns},
                                               .c = {target.data, (int)space->stride}});
}

void tall_combine(struct tall source, struct tall target) { multiply(1, source, 0, target); }

/* Of this rank's rows, into the numbers from `first`. Returns how many it fills. */
static int64_t queue_gram(struct tall left, struct tall right, int64_t first) {
  const struct tall_space *space = left.space;
  spargo_context *context = space->context;
  void *result = element_at(space->numbers, space->type, first);
  int64_t count = (int64_t)left.columns * right.columns;
  if (!count) return 0;
  PHASE(context, "gram", bytes_in(space, left.columns + right.columns));
  if (!space->rows)
    context_set(context, result, 0, count * type_size(space->type));
  else
    context->backend->dense(context->stream,
                            &(struct dense_call){.routine = DENSE_GEMM,
                                                 .type = space->type,
                                                 .transpose_a = SPARGO_CONJUGATE_TRANSPOSE,
                                                 .m = left.columns,
                                                 .n = right.columns,
                                                 .k = (int)space->rows,
                                                 .alpha = {1, 0},
                                                 .a = {left.data, (int)space->stride},
                                                 .b = {right.data, (int)space->stride},
                                                 .c = {result, left.columns}});
  return count;
}

spargo_status tall_grams(int count, const struct gram *grams) {
  const struct tall_space *space = grams->left.space;
  int64_t total = 0;
  for (int k = 0; k < count; k++) total += queue_gram(grams[k].left, grams[k].right, total);
  TRY(collect(space, total));
  const double *next = space->sums;
  for (int k = 0; k < count; k++) {
    struct small result = grams[k].result;
    for (int64_t i = 0; i < (int64_t)result.rows * result.columns; i++, next += parts_of(space))
      result.entries[i] = __builtin_complex(next[0], type_is_complex(space->type) ? next[1] : 0);
  }
  return SPARGO_SUCCESS;
}

static void queue_norms(const struct norms *norms, spargo_scalar *sums) {
  const struct tall_space *space = norms->block.space;
  for (int first = 0; first < norms->block.columns; first += MAP_COLUMNS)
    map_launch(space->context, (struct map_arguments){
                                   .name = norms->divisors ? MAP_norm_2_divided : MAP_norm_2,
                                   .type = space->type,
                                   .count = space->rows,
                                   .vectors = {tall_column(norms->block, first), norms->divisors},
                                   .columns = MINIMUM(norms->block.columns - first, MAP_COLUMNS),
                                   .strides = {space->stride},
                                   .sums = sums + first * NORM_2_SUMS,
                                   .sum_count = NORM_2_SUMS});
}

spargo_status tall_norms(int count, const struct norms *norms) {
  const struct tall_space *space = norms->block.space;
  spargo_scalar *sums = space->staged;
  int total = 0;
  for (int k = 0; k < count; k++) {
    queue_norms(&norms[k], sums + total);
    total += norms[k].block.columns * NORM_2_SUMS;
  }
  synchronize(space);
  for (int i = 0; i < total; i++) space->sums[i] = sums[i].re;
  TRY(add_over_ranks(space, total));
  for (int i = 0; i < total; i++) sums[i].re = space->sums[i];
  for (int k = 0; k < count; k++)
    for (int j = 0; j < norms[k].block.columns; j++, sums += NORM_2_SUMS)
      norms[k].results[j] = norm_from_sums(sums);
  return SPARGO_SUCCESS;
}

spargo_status tall_project(struct tall along, struct tall dual, struct tall block) {
  const struct tall_space *space = block.space;
  int64_t count = queue_gram(dual, block, 0);
  if (!count) return SPARGO_SUCCESS;
  if (space->context->ranks > 1) {
    TRY(collect(space, count));
    send(space, count);
  }
  multiply(-1, along, 1, block);
  return SPARGO_SUCCESS;
}
