/* Chooses a format, builds it, and multiplies by it. */
#include "base/matrix/format.h"

#include "env/plain_locale.h"
#include "env/profile.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct format_calls *calls_of(enum format_name name) {
  static const struct format_calls *const ours[FORMAT_COUNT] = {
      [FORMAT_CSR] = &csr_calls,
      [FORMAT_HOT_COLUMNS] = &hot_columns_calls,
      [FORMAT_ELL] = &slices_calls,
      [FORMAT_HLL] = &slices_calls,
      [FORMAT_HDIA] = &slices_calls,
      [FORMAT_TILES] = &tiles_calls,
      [FORMAT_DIA] = &diagonals_calls,
      [FORMAT_SYMMETRIC_DIA] = &diagonals_calls,
      [FORMAT_REPEATED_ROWS] = &repeated_rows_calls};
  return ours[name] ? ours[name] : &cusparse_calls;
}

/* The most compact first, so that the rest can stop their analysis early. */
static const enum format_name candidates[] = {
    FORMAT_REPEATED_ROWS, FORMAT_SYMMETRIC_DIA, FORMAT_DIA,        FORMAT_HDIA,
    FORMAT_HLL,           FORMAT_TILES,         FORMAT_HOT_COLUMNS};

/* CSR's product falls short of the bandwidth that the others reach, and odd rows are scattered. */
static const double CSR_PENALTY = 1.15, ODD_PENALTY = 1.5;

/* A format that was asked for is refused if it is this much larger than CSR, or leaves most entries
 * to odd rows. A small matrix is never worth refusing. */
enum { MOST_GROWTH = 4, ALWAYS_ALLOWED_BYTES = 64 << 20, ALWAYS_ALLOWED_ENTRIES = 1 << 20 };

double format_cost(const struct format *format) {
  struct cost_model model = cost_model_of(context_of(format));
  double bytes = (double)format->bytes * (format->calls->has_odd_rows ? 1 : CSR_PENALTY);
  double cost = fmax(bytes - (double)format->saved_bytes,
                     (double)format->longest * (double)model.entry_bytes);
  if (!format->odd_entries) return cost;
  return cost + (double)model.launch_bytes +
         ODD_PENALTY * (double)(format->odd_entries * (type_size(format->type) + 4));
}

int64_t format_bytes(const struct format *format) {
  return format ? format->bytes + csr_bytes(&format->odd.matrix, format->type) : 0;
}

static void finalize(void *object) {
  struct format *format = object;
  spargo_context *context = context_of(format);
  if (format->vendor)
    stream_note(context->stream, context->backend->vendor->destroy(format->vendor));
}

static spargo_status analyse(const struct format_request *request, enum format_name name,
                             const struct csr *source, double budget, struct format **format) {
  TRY(object_create(request->context, sizeof **format, finalize, format));
  struct format *created = *format;
  created->name = name;
  created->calls = calls_of(name);
  created->type = request->type;
  created->block_size = request->block_size;
  created->hints = request->hints;
  created->source = *source;
  return created->calls->analyse(created, budget);
}

static spargo_status choose(const struct format_request *request, const struct csr *source,
                            struct format **best) {
  TRY(analyse(request, FORMAT_CSR, source, INFINITY, best));
  for (int i = 0; source->entries && i < LENGTH_OF(candidates); i++) {
    /* Where the hardware caches x, staging it only costs time. */
    bool stages = candidates[i] == FORMAT_TILES || candidates[i] == FORMAT_HOT_COLUMNS;
    if (stages && !cost_model_of(request->context).cache_bytes) continue;
    if (request->hints.is_unstructured && candidates[i] != FORMAT_TILES) continue;
    /* Hot columns only refine CSR: the other formats win where x is read in order anyway. */
    if (candidates[i] == FORMAT_HOT_COLUMNS && (*best)->name != FORMAT_CSR) continue;
    struct format *candidate RELEASED = NULL;
    TRY(analyse(request, candidates[i], source, format_cost(*best), &candidate));
    if (format_cost(candidate) >= format_cost(*best)) continue;
    struct format *beaten = *best;
    *best = candidate;
    candidate = beaten;
  }
  return SPARGO_SUCCESS;
}

static spargo_status check_size(const struct format *format) {
  char name[SPARGO_TEXT_SIZE];
  choice_to_text(FORMAT_CHOICES, format->name, name);
  int64_t plain = csr_bytes(&format->source, format->type), entries = format->source.entries;
  bool mostly_odd = entries > ALWAYS_ALLOWED_ENTRIES && format->odd_entries > entries / 2;
  int64_t needed = mostly_odd ? MAXIMUM(format->bytes, format->whole_bytes) : format->bytes;
  if (needed > MAXIMUM(MOST_GROWTH * plain, ALWAYS_ALLOWED_BYTES))
    return FAIL(SPARGO_UNSUPPORTED,
                "format %s would take at least %" PRId64 " bytes, where csr takes %" PRId64
                "; use format=auto",
                name, needed, plain);
  if (!mostly_odd) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED,
              "format %s would take %" PRId64 " bytes to hold only %.0f%% of the entries; use "
              "format=auto",
              name, format->bytes, 100 - 100 * (double)format->odd_entries / (double)entries);
}

static spargo_status fill(struct format *format) {
  if (!format->calls->has_odd_rows) return format->calls->fill(format, NULL);
  SCRATCH(scratch, context_of(format));
  int64_t *odd;
  struct csr rows;
  TRY(BACKEND_ARRAY(&scratch, odd, format->source.rows + 1));
  TRY(format->calls->fill(format, odd));
  TRY(csr_choose_rows(arena_of(format), format->type, &format->source, odd, &rows));
  if (!rows.entries) return SPARGO_SUCCESS;
  TRY(balanced_cut(arena_of(format), format->type, &rows, &format->odd));
  if (format->calls->finish) format->calls->finish(format);
  return SPARGO_SUCCESS;
}

static void explain(struct format *format, bool automatic) {
  static const char *const findings[FORMAT_COUNT] = {
      [FORMAT_CSR] = "no other format would be faster",
      [FORMAT_HOT_COLUMNS] = "rows are irregular, and a few columns hold many of the entries",
      [FORMAT_HLL] = "neighbouring rows have like lengths",
      [FORMAT_HDIA] = "neighbouring rows share their diagonals",
      [FORMAT_TILES] = "neighbouring rows share their columns",
      [FORMAT_DIA] = "the entries lie on few diagonals",
      [FORMAT_SYMMETRIC_DIA] = "the entries lie on few diagonals, and equal their mirrors",
      [FORMAT_REPEATED_ROWS] = "there are few distinct rows"};
  PLAIN_LOCALE;
  double entries = (double)MAXIMUM(format->source.entries, 1);
  int used = snprintf(
      format->reason, sizeof format->reason, "%s: %.2f bytes an entry, against %.2f in csr",
      automatic ? findings[format->name] : "asked for", (double)format_bytes(format) / entries,
      (double)csr_bytes(&format->source, format->type) / entries);
  if (format->odd.matrix.rows)
    snprintf(format->reason + used, sizeof format->reason - (size_t)used,
             ", with %" PRId64 " odd rows kept apart", format->odd.matrix.rows);
}

spargo_status format_create(const struct format_request *request, enum format_name name,
                            const struct csr *source, struct format **format) {
  PHASE(request->context, "convert", 0);
  if (name == FORMAT_AUTO) {
    TRY(choose(request, source, format));
  } else {
    TRY(analyse(request, name, source, INFINITY, format));
    TRY(check_size(*format));
  }
  TRY(fill(*format));
  (*format)->hints.twin = NULL;
  explain(*format, name == FORMAT_AUTO);
  return SPARGO_SUCCESS;
}

spargo_status format_keep_map(struct format *format) {
  bool narrow = format->source.entries <= INT32_MAX;
  return narrow && format->calls->keep_map ? format->calls->keep_map(format) : SPARGO_SUCCESS;
}

bool format_refresh(struct format *format, int64_t *misfit) {
  bool may_misfit = format->calls->refresh && format->calls->refresh(format, misfit);
  if (!format->odd.chunks) return may_misfit;
  LAUNCH(context_of(format), copy_chosen_rows, .type = format->type,
         .count = format->odd.matrix.entries, .matrix = format->source,
         .chosen = format->odd.matrix);
  if (format->calls->finish) format->calls->finish(format);
  return may_misfit;
}

void format_multiply(const struct format *format, const struct product *product) {
  int width = format->calls->takes_one_column ? 1 : BLOCK_COLUMNS;
  for (int first = 0; first < product->columns; first += width) {
    struct product part =
        product_columns(product, format->type, first, MINIMUM(width, product->columns - first));
    format->calls->multiply(format, &part);
    if (format->odd.chunks)
      LAUNCH(context_of(format), multiply_csr, format->type, format->odd, product_addition(&part));
  }
}
