/* Tiles: slices whose columns are places in a staged copy of x. */
#include "base/matrix/format.h"

static int64_t tile_count(const struct format *format) {
  return format->slices.count / TILE_SLICES;
}

static int room_for_a_list(const struct format *format) {
  return (int)MINIMUM(TILE_STAGE_BYTES / type_size(format->type) - TILE_ROWS, LONGEST_TILE_LIST);
}

static void arrange(const struct format *format) {
  LAUNCH(context_of(format), arrange_tiles, format->source, format->slices, format->limit,
         room_for_a_list(format),
         lanes_for(context_of(format), format->source.rows, csr_mean_length(&format->source) / 2));
}

static bool twin_serves(const struct format *format) {
  const struct format *twin = format->hints.twin;
  return twin && twin->calls == &tiles_calls && !twin->slices.has_halves &&
         twin->slices.stage_size <= TILE_ROWS + room_for_a_list(format);
}

#define COPY_FROM_TWIN(format, array, count)                                                       \
  array_duplicate(arena_of(format), MEMORY_BACKEND, (format)->hints.twin->slices.array, count,     \
                  sizeof *(format)->slices.array, &(format)->slices.array)

static spargo_status take_from_twin(struct format *format) {
  const struct format *twin = format->hints.twin;
  format->slices.stage_size = twin->slices.stage_size;
  format->listed = twin->listed;
  format->odd_entries = twin->odd_entries;
  format->longest = twin->longest;
  slices_set_slots(format, twin->slices.slots);
  TRY(COPY_FROM_TWIN(format, starts, format->slices.count + 1));
  TRY(COPY_FROM_TWIN(format, order, format->slices.count * SLICE_ROWS));
  return COPY_FROM_TWIN(format, list_starts, tile_count(format) + 1);
}

static spargo_status measure(struct format *format) {
  spargo_context *context = context_of(format);
  struct slices *layout = &format->slices;
  int64_t tiles = tile_count(format), tallies[TALLIES];
  TRY(BACKEND_ARRAY(arena_of(format), layout->order, tiles * TILE_ROWS));
  TRY(BACKEND_ARRAY(arena_of(format), layout->list_starts, tiles + 1));
  arrange(format);
  TRY(slices_measure(format));
  TRY(scan_total(context, tiles, layout->list_starts, &format->listed));
  LAUNCH(context, measure_tiles, .count = tiles, .matrix = format->source,
         .list_starts = layout->list_starts, .room = room_for_a_list(format),
         .tallies = tallies_start(context));
  TRY(tallies_read(context, TALLIES, tallies));
  layout->stage_size = TILE_ROWS + (int)tallies[TALLY_LONGEST];
  format->odd_entries = MINIMUM(format->odd_entries + tallies[TALLY_ODD], format->source.entries);
  return SPARGO_SUCCESS;
}

static spargo_status analyse(struct format *format, double budget) {
  slices_describe(format, INDEX_STAGED);
  if (format_cost(format) >= budget) return SPARGO_SUCCESS;
  if (!twin_serves(format)) format->hints.twin = NULL;
  TRY((format->hints.twin ? take_from_twin : measure)(format));
  format->bytes += format->listed * 4 + tile_count(format) * (8 + TILE_ROWS * 2);
  return SPARGO_SUCCESS;
}

static spargo_status fill(struct format *format, int64_t *odd) {
  if (format->hints.twin) {
    TRY(COPY_FROM_TWIN(format, lists, format->listed));
  } else {
    TRY(BACKEND_ARRAY(arena_of(format), format->slices.lists, format->listed));
    arrange(format);
  }
  return slices_fill(format, 0, odd);
}

/* Odd rows are rounded as their mirrors are, which keeps the matrix symmetric. */
static void finish(struct format *format) {
  if (format->slices.has_halves)
    LAUNCH(context_of(format), round_to_halves, .count = format->odd.matrix.entries,
           .values = format->odd.matrix.values);
}

const struct format_calls tiles_calls = {.analyse = analyse,
                                         .fill = fill,
                                         .finish = finish,
                                         .multiply = slices_multiply,
                                         .has_odd_rows = true,
                                         .refresh = slices_refresh};
