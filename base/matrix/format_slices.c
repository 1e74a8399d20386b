/* ELL, HLL and HDIA, and what tiles share with them. */
#include "base/matrix/format.h"

#include <math.h>

/* A row is odd if it is longer than both of these allow. */
enum { ALWAYS_SHORT = 64, MOST_TIMES_MEAN = 4 };
enum { SAMPLED_SLICES = 256 };

static int64_t value_bytes(const struct format *format) {
  return format->slices.has_halves ? 0 : SLICE_ROWS * type_size(format->type);
}

/* Bytes of one slot, for all the rows of its slice. */
static int64_t slot_bytes(const struct format *format) {
  static const int64_t index_bytes[] = {[INDEX_COLUMNS] = SLICE_ROWS * sizeof(int32_t),
                                        [INDEX_DIAGONALS] = sizeof(int32_t),
                                        [INDEX_STAGED] = SLICE_ROWS * sizeof(uint16_t)};
  if (format->slices.has_halves) return SLICE_ROWS * sizeof(uint32_t);
  return value_bytes(format) + index_bytes[format->slices.indexing];
}

void slices_describe(struct format *format, enum slice_indexing indexing) {
  const struct csr *source = &format->source;
  int64_t group = indexing == INDEX_STAGED ? TILE_ROWS : SLICE_ROWS;
  format->slices =
      (struct slices){source->rows, source->columns,
                      DIVIDE_UP(source->rows, group) * (group / SLICE_ROWS), .indexing = indexing};
  format->slices.has_halves =
      indexing == INDEX_STAGED && format->hints.may_round && format->type == SPARGO_REAL32;
  int64_t mean = DIVIDE_UP(source->entries, MAXIMUM(source->rows, 1));
  bool holds_all = format->name == FORMAT_ELL || format->name == FORMAT_CUSPARSE_SELL;
  format->limit = holds_all ? INT64_MAX : MAXIMUM(ALWAYS_SHORT, MOST_TIMES_MEAN * mean);
  format->bytes = source->entries / SLICE_ROWS * slot_bytes(format);
}

void slices_set_slots(struct format *format, int64_t slots) {
  double bytes = (double)slots * (double)slot_bytes(format) + 8 * (double)format->slices.count;
  format->slices.slots = slots;
  format->bytes = (int64_t)MINIMUM(bytes, 0x1p62);
}

static int lanes_of_a_slice(const struct format *format) {
  return format->slices.indexing == INDEX_DIAGONALS ? SLICE_ROWS : 4;
}

/* Four lanes still write whole sectors, as each writes another slot. */
static void fill_entries(struct format *format, int32_t padding, int64_t *odd) {
  const struct slices *layout = &format->slices;
  const struct format *twin = format->hints.twin;
  int lanes = MINIMUM(csr_lanes(context_of(format), &format->source), 4);
  LAUNCH(context_of(format), fill_slices, .type = format->type, .count = layout->count * SLICE_ROWS,
         .lanes = layout->indexing == INDEX_DIAGONALS ? 1 : lanes, .matrix = format->source,
         .layout = *layout, .limit = format->limit, .padding = padding, .odd = odd,
         .places = twin && layout->indexing == INDEX_STAGED ? twin->slices.indices : NULL);
}

/* Without `starts` in the layout, estimates from a sample. */
static spargo_status measure(struct format *format) {
  spargo_context *context = context_of(format);
  const struct slices *layout = &format->slices;
  int64_t spacing = layout->starts ? 1 : sample_spacing(layout->count, SAMPLED_SLICES);
  int64_t tallies[TALLIES];
  LAUNCH(context, measure_slices, .count = layout->count / spacing,
         .lanes = lanes_of_a_slice(format), .matrix = format->source, .layout = *layout,
         .limit = format->limit, .spacing = spacing, .tallies = tallies_start(context));
  TRY(tallies_read(context, TALLIES, tallies));
  format->longest = tallies[TALLY_LONGEST];
  format->odd_entries = tallies[TALLY_ODD] * spacing;
  format->slices.slots = tallies[TALLY_SLOTS] * spacing;
  if (layout->starts && format->name == FORMAT_ELL)
    LAUNCH(context, widen_slices, .count = layout->count, .starts = layout->starts,
           .width = format->longest);
  if (layout->starts)
    TRY(scan_total(context, layout->count, layout->starts, &format->slices.slots));
  slices_set_slots(format, format->slices.slots);
  return SPARGO_SUCCESS;
}

spargo_status slices_measure(struct format *format) {
  TRY(BACKEND_ARRAY(arena_of(format), format->slices.starts, format->slices.count + 1));
  return measure(format);
}

spargo_status slices_analyse(struct format *format, double budget) {
  slices_describe(format, format->name == FORMAT_HDIA ? INDEX_DIAGONALS : INDEX_COLUMNS);
  if (format_cost(format) >= budget) return SPARGO_SUCCESS;
  /* Merging all rows' diagonals is slow, so a choice among formats goes by a sample. */
  bool samples = format->name == FORMAT_HDIA && isfinite(budget);
  return samples ? measure(format) : slices_measure(format);
}

spargo_status slices_fill(struct format *format, int32_t padding, int64_t *odd) {
  spargo_context *context = context_of(format);
  struct slices *layout = &format->slices;
  if (!layout->starts) TRY(slices_measure(format));
  TRY(arena_allocate(arena_of(format), MEMORY_BACKEND, format->slices.slots, value_bytes(format),
                     &layout->values));
  TRY(arena_allocate(arena_of(format), MEMORY_BACKEND, format->slices.slots,
                     slot_bytes(format) - value_bytes(format), &layout->indices));
  if (layout->indexing == INDEX_DIAGONALS)
    LAUNCH(context, list_slice_diagonals, .count = layout->count, .lanes = lanes_of_a_slice(format),
           .matrix = format->source, .layout = *layout, .limit = format->limit);
  fill_entries(format, padding, odd);
  return SPARGO_SUCCESS;
}

bool slices_refresh(struct format *format, int64_t *misfit) {
  (void)misfit;
  fill_entries(format, 0, NULL);
  return false;
}

static spargo_status fill(struct format *format, int64_t *odd) {
  return slices_fill(format, 0, odd);
}

void slices_multiply(const struct format *format, const struct product *product) {
  LAUNCH(context_of(format), multiply_slices, format->type, format->slices, *product);
}

const struct format_calls slices_calls = {slices_analyse, fill, .multiply = slices_multiply,
                                          .has_odd_rows = true, .refresh = slices_refresh};
