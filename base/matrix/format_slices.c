/* ELL, HLL, HDIA and tiles. */
#include "base/matrix/format.h"

/* A row is odd if it is longer than both of these allow. */
enum { ALWAYS_SHORT = 64, MOST_TIMES_MEAN = 4 };
enum { SAMPLED_SLICES = 256 };

/* Bytes of one slot, for all the rows of its slice. */
static int64_t slot_bytes(const struct format *format) {
  static const int64_t index_bytes[] = {[INDEX_COLUMNS] = SLICE_ROWS * sizeof(int32_t),
                                        [INDEX_DIAGONALS] = sizeof(int32_t),
                                        [INDEX_STAGED] = SLICE_ROWS * sizeof(uint16_t)};
  return SLICE_ROWS * type_size(format->type) + index_bytes[format->slices.indexing];
}

/* Describes the layout, with the cost that it would have with no padding. */
static void begin(struct format *format, enum slice_indexing indexing) {
  const struct csr *source = &format->source;
  int64_t group = indexing == INDEX_STAGED ? TILE_ROWS : SLICE_ROWS;
  format->slices =
      (struct slices){source->rows, source->columns,
                      DIVIDE_UP(source->rows, group) * (group / SLICE_ROWS), .indexing = indexing};
  int64_t mean = DIVIDE_UP(source->entries, MAXIMUM(source->rows, 1));
  bool holds_all = format->name == FORMAT_ELL || format->name == FORMAT_CUSPARSE_SELL;
  format->limit = holds_all ? INT64_MAX : MAXIMUM(ALWAYS_SHORT, MOST_TIMES_MEAN * mean);
  format->bytes = source->entries / SLICE_ROWS * slot_bytes(format);
}

/* Without `starts` in the layout, estimates from a sample. */
static spargo_status measure(struct format *format) {
  spargo_context *context = context_of(format);
  const struct slices *layout = &format->slices;
  int64_t spacing = layout->starts ? 1 : sample_spacing(layout->count, SAMPLED_SLICES);
  int64_t tallies[TALLIES];
  LAUNCH(context, measure_slices, .count = layout->count / spacing, .matrix = format->source,
         .layout = *layout, .limit = format->limit, .spacing = spacing,
         .tallies = tallies_start(context));
  TRY(tallies_read(context, TALLIES, tallies));
  format->longest = tallies[TALLY_LONGEST];
  format->odd_entries = tallies[TALLY_ODD] * spacing;
  format->slots = tallies[TALLY_SLOTS] * spacing;
  if (layout->starts && format->name == FORMAT_ELL)
    LAUNCH(context, widen_slices, .count = layout->count, .starts = layout->starts,
           .width = format->longest);
  if (layout->starts) TRY(scan_total(context, layout->count, layout->starts, &format->slots));
  double bytes = (double)format->slots * (double)slot_bytes(format) + 8 * (double)layout->count;
  format->bytes = (int64_t)MINIMUM(bytes, 0x1p62);
  return SPARGO_SUCCESS;
}

static spargo_status measure_all(struct format *format) {
  TRY(BACKEND_ARRAY(arena_of(format), format->slices.starts, format->slices.count + 1));
  return measure(format);
}

spargo_status slices_analyse(struct format *format, double budget) {
  begin(format, format->name == FORMAT_HDIA ? INDEX_DIAGONALS : INDEX_COLUMNS);
  if (format_cost(format) >= budget) return SPARGO_SUCCESS;
  if (format->name == FORMAT_HDIA) TRY(measure(format));
  return format_cost(format) >= budget ? SPARGO_SUCCESS : measure_all(format);
}

spargo_status slices_fill(struct format *format, int32_t padding, int64_t *odd) {
  spargo_context *context = context_of(format);
  struct slices *layout = &format->slices;
  int64_t value_bytes = SLICE_ROWS * type_size(format->type);
  TRY(arena_allocate(arena_of(format), MEMORY_BACKEND, format->slots, value_bytes,
                     &layout->values));
  TRY(arena_allocate(arena_of(format), MEMORY_BACKEND, format->slots,
                     slot_bytes(format) - value_bytes, &layout->indices));
  if (layout->indexing == INDEX_DIAGONALS)
    LAUNCH(context, list_slice_diagonals, .count = layout->count, .matrix = format->source,
           .layout = *layout, .limit = format->limit);
  LAUNCH(context, fill_slices, .type = format->type, .count = layout->count * SLICE_ROWS,
         .matrix = format->source, .layout = *layout, .limit = format->limit, .padding = padding,
         .odd = odd);
  return SPARGO_SUCCESS;
}

bool slices_refresh(struct format *format, int64_t *misfit) {
  (void)misfit;
  LAUNCH(context_of(format), fill_slices, .type = format->type,
         .count = format->slices.count * SLICE_ROWS, .matrix = format->source,
         .layout = format->slices, .limit = format->limit);
  return false;
}

static spargo_status fill(struct format *format, int64_t *odd) {
  return slices_fill(format, 0, odd);
}

static void multiply(const struct format *format, const struct product *product) {
  LAUNCH(context_of(format), multiply_slices, format->type, format->slices, *product);
}

const struct format_calls slices_calls = {slices_analyse,        fill,
                                          .multiply = multiply,  .has_odd_rows = true,
                                          .takes_columns = true, .refresh = slices_refresh};

/* Gives `outside` each row's number of columns outside its tile. */
static spargo_status sort_tile_rows(struct format *format, int64_t *outside) {
  spargo_context *context = context_of(format);
  SCRATCH(scratch, context);
  int64_t places = format->slices.count * SLICE_ROWS, *keys;
  TRY(BACKEND_ARRAY(&scratch, keys, places));
  TRY(BACKEND_ARRAY(arena_of(format), format->slices.order, places));
  LAUNCH(context, key_tile_rows, .count = places, .matrix = format->source, .limit = format->limit,
         .keys = keys, .outside = outside);
  TRY(sort_keys(context, SPARGO_DEVICE, places, places * (format->limit + 1), keys, NULL));
  LAUNCH(context, order_tile_rows, .count = places, .keys = keys, .order = format->slices.order);
  return SPARGO_SUCCESS;
}

static spargo_status list_tile_columns(struct format *format, int64_t *outside) {
  spargo_context *context = context_of(format);
  SCRATCH(scratch, context);
  struct slices *layout = &format->slices;
  int64_t tiles = layout->count / TILE_SLICES, tallies[TALLIES];
  struct entries entries = {.column_bits = bits_for(layout->columns - 1)};
  struct csr lists;
  TRY(scan_total(context, layout->rows, outside, &entries.count));
  TRY(BACKEND_ARRAY(&scratch, entries.keys, entries.count));
  LAUNCH(context, list_tile_columns, .count = layout->rows, .matrix = format->source,
         .starts = outside, .column_bits = entries.column_bits, .keys = entries.keys);
  TRY(entries_sum(&scratch, format->type, tiles, &entries));
  TRY(csr_from_entries(arena_of(format), tiles, layout->columns, &entries, &lists));
  layout->list_starts = lists.offsets;
  layout->lists = lists.indices;
  LAUNCH(context, measure_tiles, .count = tiles, .matrix = format->source,
         .list_starts = lists.offsets,
         .room = TILE_STAGE_BYTES / type_size(format->type) - TILE_ROWS,
         .tallies = tallies_start(context));
  TRY(tallies_read(context, TALLIES, tallies));
  layout->stage_size = TILE_ROWS + (int)tallies[TALLY_LONGEST];
  format->odd_entries = MINIMUM(format->odd_entries + tallies[TALLY_ODD], format->source.entries);
  format->bytes += lists.entries * 4 + tiles * (8 + TILE_ROWS * 2);
  return SPARGO_SUCCESS;
}

static spargo_status analyse_tiles(struct format *format, double budget) {
  SCRATCH(scratch, context_of(format));
  begin(format, INDEX_STAGED);
  if (format_cost(format) >= budget) return SPARGO_SUCCESS;
  int64_t *outside;
  TRY(BACKEND_ARRAY(&scratch, outside, format->slices.count * SLICE_ROWS + 1));
  TRY(sort_tile_rows(format, outside));
  TRY(measure_all(format));
  return format_cost(format) >= budget ? SPARGO_SUCCESS : list_tile_columns(format, outside);
}

const struct format_calls tiles_calls = {analyse_tiles, fill, .multiply = multiply,
                                         .has_odd_rows = true, .refresh = slices_refresh};
