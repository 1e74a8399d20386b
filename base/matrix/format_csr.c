/* CSR cut into chunks of equal work, and the same with its most used columns set apart. */
#include "base/matrix/format.h"

enum { SAMPLED_ENTRIES = 1 << 22 };

/* A scattered read of x moves a whole sector, but mostly from a cache: about this much in time. */
enum { GATHER_BYTES = 4 };

spargo_status balanced_cut(struct arena *arena, spargo_type type, const struct csr *matrix,
                           struct balanced_csr *layout) {
  spargo_context *context = arena->context;
  layout->matrix = *matrix;
  layout->chunks = DIVIDE_UP(matrix->rows + matrix->entries, CHUNK_SIZE);
  TRY(BACKEND_ARRAY(arena, layout->cuts, layout->chunks + 1));
  LAUNCH(context, cut_chunks, .count = layout->chunks + 1, .layout = *layout,
         .longest = tallies_start(context));
  TRY(tallies_read(context, 1, &layout->longest));
  return layout->longest ? BACKEND_VALUES(arena, layout->carries, layout->chunks, type)
                         : SPARGO_SUCCESS;
}

static spargo_status analyse(struct format *format, double budget) {
  (void)budget;
  format->bytes = csr_bytes(&format->source, format->type);
  return SPARGO_SUCCESS;
}

static spargo_status fill(struct format *format, int64_t *odd) {
  (void)odd;
  return balanced_cut(arena_of(format), format->type, &format->source, &format->balanced);
}

static void multiply(const struct format *format, const struct product *product) {
  LAUNCH(context_of(format), multiply_csr, format->type, format->balanced, *product);
}

const struct format_calls csr_calls = {analyse, fill, .multiply = multiply};

/* Leaves each column's code in `analysis`. */
static spargo_status analyse_hot(struct format *format, double budget) {
  spargo_context *context = context_of(format);
  SCRATCH(scratch, context);
  const struct csr *source = &format->source;
  struct balanced_csr *layout = &format->balanced;
  int64_t cache_bytes = cost_model_of(context).cache_bytes;
  int64_t loading_bytes = 2 * cache_bytes * context->stream->width;
  TRY(analyse(format, budget));
  if (budget < (double)INT64_MAX && source->entries < loading_bytes / GATHER_BYTES)
    return SPARGO_SUCCESS;

  int64_t spacing = sample_spacing(source->entries, SAMPLED_ENTRIES);
  int64_t samples = source->entries / spacing, *uses, *columns, hits;
  int32_t *codes;
  layout->hot_count = (int)MINIMUM(source->columns, cache_bytes / type_size(format->type));
  TRY(ZEROED_ARRAY(&scratch, uses, source->columns));
  TRY(BACKEND_ARRAY(&scratch, columns, source->columns));
  TRY(BACKEND_ARRAY(arena_of(format), layout->hot, layout->hot_count));
  TRY(ZEROED_ARRAY(arena_of(format), codes, source->columns));
  format->analysis = codes;
  LAUNCH(context, count_columns, .count = samples, .indices = source->indices, .spacing = spacing,
         .uses = uses);
  TRY(sort_keys(context, SPARGO_DEVICE, source->columns, samples, uses, columns));
  int64_t first = source->columns - layout->hot_count;
  LAUNCH(context, choose_hot_columns, .count = layout->hot_count, .uses = uses + first,
         .columns = columns + first, .hot = layout->hot, .codes = codes,
         .hits = tallies_start(context));
  TRY(tallies_read(context, 1, &hits));
  format->saved_bytes = hits * spacing * GATHER_BYTES - loading_bytes;
  return SPARGO_SUCCESS;
}

static spargo_status fill_hot(struct format *format, int64_t *odd) {
  (void)odd;
  struct csr encoded = format->source;
  TRY(BACKEND_ARRAY(arena_of(format), encoded.indices, encoded.entries));
  LAUNCH(context_of(format), encode_hot_columns, .count = encoded.entries,
         .indices = format->source.indices, .codes = format->analysis, .encoded = encoded.indices);
  arena_free(arena_of(format), format->analysis);
  format->analysis = NULL;
  return balanced_cut(arena_of(format), format->type, &encoded, &format->balanced);
}

const struct format_calls hot_columns_calls = {analyse_hot, fill_hot, .multiply = multiply};
