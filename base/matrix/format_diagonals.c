/* DIA, its symmetric half, and repeated rows. A sample of the rows picks the diagonals. */
#include "base/matrix/format.h"

#include <stdlib.h>

enum { SAMPLED_ROWS = 4096 };

/* A diagonal is stored if one row in this many has an entry on it. */
enum { LEAST_FILL = 8, MOST_CANDIDATES = LEAST_FILL * 2 * MOST_DIAGONALS };

static int by_item(const void *a, const void *b) {
  int64_t first = ((const struct ranked *)a)->item, second = ((const struct ranked *)b)->item;
  return (first > second) - (first < second);
}

static int by_falling_uses(const void *a, const void *b) {
  int64_t first = ((const struct ranked *)a)->uses, second = ((const struct ranked *)b)->uses;
  return first != second ? (first < second) - (first > second) : by_item(a, b);
}

static int64_t spacing_of(const struct format *format) {
  return sample_spacing(format->source.rows, SAMPLED_ROWS);
}

static int64_t samples_of(const struct format *format) {
  return format->source.rows / spacing_of(format);
}

static spargo_status choose_diagonals(struct format *format, bool upper_only) {
  spargo_context *context = context_of(format);
  SCRATCH(scratch, context);
  const struct csr *source = &format->source;
  int64_t possible = source->rows + source->columns, tallies[TALLIES], count = 0;
  int32_t *uses;
  struct ranked *listed, *list;
  TRY(ZEROED_ARRAY(&scratch, uses, possible));
  TRY(BACKEND_ARRAY(&scratch, listed, MOST_CANDIDATES));
  LAUNCH(context, count_diagonals, .count = samples_of(format), .matrix = *source,
         .spacing = spacing_of(format), .uses = uses);
  LAUNCH(context, list_diagonals, .count = possible, .uses = uses, .rows = source->rows,
         .least = samples_of(format) / LEAST_FILL + 1, .list = listed,
         .tallies = tallies_start(context));
  TRY(tallies_read(context, TALLIES, tallies));
  TRY(DOWNLOAD(&scratch, list, listed, tallies[TALLY_SLOTS]));
  for (int64_t i = 0; i < tallies[TALLY_SLOTS]; i++)
    if (!upper_only || (list[i].item >= 0 && source->rows == source->columns))
      list[count++] = list[i];
  qsort(list, (size_t)count, sizeof *list, by_falling_uses);
  count = MINIMUM(count, MOST_DIAGONALS);
  qsort(list, (size_t)count, sizeof *list, by_item);

  struct diagonals *layout = &format->diagonals;
  *layout =
      (struct diagonals){source->rows, source->columns,
                         DIVIDE_UP(source->rows, SLICE_ROWS) * SLICE_ROWS, .count = (int)count};
  for (int64_t i = 0; i < count; i++) layout->offsets[i] = (int32_t)list[i].item;
  int64_t diagonal_bytes = source->rows * type_size(format->type);
  format->bytes = count * diagonal_bytes;
  format->whole_bytes = tallies[TALLY_ENTRIES] / (upper_only ? 2 : 1) * diagonal_bytes;
  format->longest = upper_only ? count : count / 2; /* a row's loads do not wait for each other */
  return SPARGO_SUCCESS;
}

/* Keeps this way of storing, if it leaves fewer entries to odd rows. */
static spargo_status try_storage(struct format *format, enum diagonal_storage storage) {
  spargo_context *context = context_of(format);
  struct diagonals layout = format->diagonals;
  int64_t tallies[TALLIES];
  layout.storage = storage;
  LAUNCH(context, try_diagonals, .type = format->type, .count = samples_of(format),
         .matrix = format->source, .layout = layout, .spacing = spacing_of(format),
         .tallies = tallies_start(context));
  TRY(tallies_read(context, TALLIES, tallies));
  double share =
      tallies[TALLY_ENTRIES] ? (double)tallies[TALLY_ODD] / (double)tallies[TALLY_ENTRIES] : 1;
  int64_t odd_entries = (int64_t)(share * (double)format->source.entries);
  if (storage == STORE_HERMITIAN && odd_entries >= format->odd_entries) return SPARGO_SUCCESS;
  format->odd_entries = odd_entries;
  format->diagonals.storage = storage;
  return SPARGO_SUCCESS;
}

static spargo_status analyse(struct format *format, double budget) {
  bool mirrored = format->name == FORMAT_SYMMETRIC_DIA;
  TRY(choose_diagonals(format, mirrored));
  if (format_cost(format) >= budget) return SPARGO_SUCCESS;
  TRY(try_storage(format, mirrored ? STORE_SYMMETRIC : STORE_ALL));
  if (mirrored && type_is_complex(format->type)) TRY(try_storage(format, STORE_HERMITIAN));
  return SPARGO_SUCCESS;
}

static spargo_status fill(struct format *format, int64_t *odd) {
  struct diagonals *layout = &format->diagonals;
  TRY(BACKEND_VALUES(arena_of(format), layout->values, layout->count * layout->stride,
                     format->type));
  LAUNCH(context_of(format), fill_diagonals, .type = format->type, .count = layout->rows,
         .matrix = format->source, .layout = *layout, .odd = odd);
  if (layout->storage != STORE_ALL)
    LAUNCH(context_of(format), check_mirrors, .type = format->type, .count = layout->rows,
           .matrix = format->source, .layout = *layout, .odd = odd);
  return SPARGO_SUCCESS;
}

static void finish(struct format *format) {
  LAUNCH(context_of(format), clear_held_entries, .type = format->type,
         .count = format->odd.matrix.entries, .odd_rows = format->odd.matrix,
         .layout = format->diagonals);
}

static void multiply(const struct format *format, const struct product *product) {
  LAUNCH(context_of(format), multiply_diagonals, format->type, format->diagonals, *product);
}

static spargo_status keep_map(struct format *format) {
  const struct diagonals *layout = &format->diagonals;
  int64_t places = layout->count * layout->stride;
  TRY(BACKEND_ARRAY(arena_of(format), format->map,
                    layout->storage == STORE_ALL ? places : 2 * places));
  LAUNCH(context_of(format), map_diagonals, .count = places, .matrix = format->source,
         .layout = *layout, .map = format->map);
  return SPARGO_SUCCESS;
}

static bool refresh(struct format *format, int64_t *misfit) {
  const struct diagonals *layout = &format->diagonals;
  LAUNCH(context_of(format), refresh_diagonals, .type = format->type,
         .count = layout->count * layout->stride, .matrix = format->source,
         .odd_rows = format->odd.matrix, .layout = *layout, .map = format->map, .misfit = misfit);
  return layout->storage != STORE_ALL;
}

const struct format_calls diagonals_calls = {analyse,
                                             fill,
                                             finish,
                                             multiply,
                                             .has_odd_rows = true,
                                             .refresh = refresh,
                                             .keep_map = keep_map};

/* The fullest buckets, one for each class but the first. */
struct census {
  int64_t classes, uses;
  int64_t examples[MOST_CLASSES];
  uint8_t bucket_classes[CLASS_BUCKETS];
};

static spargo_status take_census(struct arena *arena, struct format *format, bool sampling,
                                 struct census **result) {
  struct ranked *buckets, *ranking;
  int64_t count = 0;
  LAUNCH(arena->context, count_classes, .type = format->type,
         .count = sampling ? samples_of(format) : format->source.rows, .matrix = format->source,
         .spacing = sampling ? spacing_of(format) : 1, .buckets = format->analysis,
         .sampling = sampling);
  TRY(DOWNLOAD(arena, buckets, format->analysis, CLASS_BUCKETS));
  TRY(HOST_ARRAY(arena, ranking, CLASS_BUCKETS));
  TRY(HOST_ARRAY(arena, *result, 1));
  for (int i = 0; i < CLASS_BUCKETS; i++)
    if (buckets[i].item) ranking[count++] = (struct ranked){i, buckets[i].uses};
  qsort(ranking, (size_t)count, sizeof *ranking, by_falling_uses);
  struct census *census = *result;
  census->classes = MINIMUM(count, MOST_CLASSES - 1);
  for (int64_t i = 0; i < census->classes; i++) {
    census->examples[i] = buckets[ranking[i].item].item % SAMPLED_EXAMPLE - 1;
    census->bucket_classes[ranking[i].item] = (uint8_t)(i + 1);
    census->uses += ranking[i].uses;
  }
  format->bytes = format->source.rows +
                  (census->classes + 1) * format->diagonals.count * type_size(format->type);
  return SPARGO_SUCCESS;
}

static spargo_status analyse_repeated(struct format *format, double budget) {
  SCRATCH(scratch, context_of(format));
  TRY(choose_diagonals(format, false));
  TRY(try_storage(format, STORE_ALL));
  format->diagonals.storage = STORE_CLASSES;
  format->bytes = format->source.rows;
  if (format_cost(format) >= budget) return SPARGO_SUCCESS;
  struct census *census;
  TRY(array_zeroed(arena_of(format), CLASS_BUCKETS, sizeof(struct ranked), &format->analysis));
  TRY(take_census(&scratch, format, true, &census));
  double unmatched = 1 - (double)census->uses / (double)MAXIMUM(samples_of(format), 1);
  format->odd_entries =
      MAXIMUM(format->odd_entries, (int64_t)(unmatched * (double)format->source.entries));
  return SPARGO_SUCCESS;
}

static void fill_class_table(struct format *format) {
  LAUNCH(context_of(format), fill_class_table, .type = format->type,
         .count = format->classes * format->diagonals.count, .matrix = format->source,
         .layout = format->diagonals, .examples = format->examples);
}

static spargo_status fill_repeated(struct format *format, int64_t *odd) {
  spargo_context *context = context_of(format);
  SCRATCH(scratch, context);
  struct diagonals *layout = &format->diagonals;
  struct census *census, *uploaded;
  TRY(take_census(&scratch, format, false, &census));
  arena_free(arena_of(format), format->analysis);
  format->analysis = NULL;
  TRY(UPLOAD(&scratch, uploaded, census, 1));
  TRY(array_zeroed(arena_of(format), (census->classes + 1) * layout->count, type_size(format->type),
                   &layout->values));
  TRY(BACKEND_ARRAY(arena_of(format), layout->classes, layout->rows));
  TRY(UPLOAD(arena_of(format), format->examples, census->examples, census->classes));
  format->classes = census->classes;
  fill_class_table(format);
  LAUNCH(context, fill_classes, .type = format->type, .count = layout->rows,
         .matrix = format->source, .layout = *layout, .bucket_classes = uploaded->bucket_classes,
         .odd = odd);
  return SPARGO_SUCCESS;
}

static bool refresh_repeated(struct format *format, int64_t *misfit) {
  fill_class_table(format);
  LAUNCH(context_of(format), check_classes, .type = format->type, .count = format->source.rows,
         .matrix = format->source, .odd_rows = format->odd.matrix, .layout = format->diagonals,
         .misfit = misfit);
  return true;
}

const struct format_calls repeated_rows_calls = {analyse_repeated, fill_repeated,
                                                 .multiply = multiply, .has_odd_rows = true,
                                                 .refresh = refresh_repeated};
