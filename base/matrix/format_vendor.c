/* cuSPARSE's formats. They have 32-bit offsets, since it cannot mix widths. */
#include "base/matrix/format.h"
#include "base/vector/map.h"

static spargo_status count_blocks(struct format *format) {
  const struct csr *source = &format->source;
  int64_t size = format->block_size, block_rows = source->rows / size, *starts;
  if (source->columns % size)
    return FAIL(SPARGO_UNSUPPORTED, "format cusparse_bsr needs columns in blocks of %" PRId64,
                size);
  TRY(BACKEND_ARRAY(arena_of(format), starts, block_rows + 1));
  format->analysis = starts;
  LAUNCH(context_of(format), fill_blocks, .count = block_rows, .matrix = *source, .size = size,
         .starts = starts);
  TRY(scan_total(context_of(format), block_rows, starts, &format->slices.slots));
  format->bytes =
      format->slices.slots * (size * size * type_size(format->type) + 4) + block_rows * 4;
  return SPARGO_SUCCESS;
}

static int64_t stored_entries(const struct format *format) {
  if (format->name == FORMAT_CUSPARSE_SELL) return format->slices.slots * SLICE_ROWS;
  if (format->name != FORMAT_CUSPARSE_BSR) return format->source.entries;
  return format->slices.slots * format->block_size * format->block_size;
}

static spargo_status analyse(struct format *format, double budget) {
  const struct csr *source = &format->source;
  if (!context_of(format)->backend->vendor->create)
    return FAIL(SPARGO_UNSUPPORTED, "cuSPARSE's formats need a GPU; use format=auto");
  format->bytes = source->entries * (type_size(format->type) + 4) +
                  4 * (format->name == FORMAT_CUSPARSE_COO ? source->entries : source->rows);
  if (format->name == FORMAT_CUSPARSE_SELL) TRY(slices_analyse(format, budget));
  if (format->name == FORMAT_CUSPARSE_BSR) TRY(count_blocks(format));
  if (stored_entries(format) <= INT32_MAX) return SPARGO_SUCCESS;
  return FAIL(SPARGO_UNSUPPORTED,
              "this cuSPARSE format would take %" PRId64 " bytes for %" PRId64
              " entries on one rank, and its limit is %d entries; use format=auto",
              format->bytes, stored_entries(format), INT32_MAX);
}

static spargo_status narrow_starts(struct format *format, int64_t count, const int64_t *starts,
                                   int64_t factor, struct vendor_matrix *matrix) {
  TRY(BACKEND_ARRAY(arena_of(format), matrix->starts, count + 1));
  LAUNCH(context_of(format), scale_starts, .count = count + 1, .starts = starts, .factor = factor,
         .scaled = matrix->starts);
  return SPARGO_SUCCESS;
}

/* Blocks keep their arrays in the fields that slices would. */
static void fill_blocks(struct format *format) {
  LAUNCH(context_of(format), fill_blocks, .type = format->type,
         .count = format->source.rows / format->block_size, .matrix = format->source,
         .size = format->block_size, .starts = format->analysis, .indices = format->slices.indices,
         .values = format->slices.values);
}

static spargo_status lay_out(struct format *format, struct vendor_matrix *matrix) {
  spargo_context *context = context_of(format);
  SCRATCH(scratch, context);
  const struct csr *source = &format->source;
  int64_t *odd, block_rows = source->rows / format->block_size;
  switch (format->name) {
  case FORMAT_CUSPARSE_COO:
    matrix->format = VENDOR_COO;
    TRY(BACKEND_ARRAY(arena_of(format), matrix->starts, source->entries));
    LAUNCH(context, find_entry_rows, .count = source->entries, .matrix = *source,
           .rows = matrix->starts);
    return SPARGO_SUCCESS;
  case FORMAT_CUSPARSE_SELL:
    matrix->format = VENDOR_SLICED;
    TRY(BACKEND_ARRAY(&scratch, odd, source->rows));
    TRY(slices_fill(format, -1, odd));
    matrix->indices = format->slices.indices;
    matrix->values = format->slices.values;
    return narrow_starts(format, format->slices.count, format->slices.starts, SLICE_ROWS, matrix);
  case FORMAT_CUSPARSE_BSR:
    matrix->format = VENDOR_BLOCKS;
    TRY(BACKEND_ARRAY(arena_of(format), matrix->indices, format->slices.slots));
    TRY(BACKEND_VALUES(arena_of(format), matrix->values, matrix->stored, format->type));
    format->slices.indices = matrix->indices;
    format->slices.values = matrix->values;
    fill_blocks(format);
    return narrow_starts(format, block_rows, format->analysis, 1, matrix);
  default:
    matrix->format = format->name == FORMAT_CUSPARSE_CSR ? VENDOR_CSR : VENDOR_CSR_FASTEST;
    return narrow_starts(format, source->rows, source->offsets, 1, matrix);
  }
}

static spargo_status fill(struct format *format, int64_t *odd) {
  spargo_context *context = context_of(format);
  const struct vendor_calls *vendor = context->backend->vendor;
  const struct csr *source = &format->source;
  /* Our CSR takes what cuSPARSE cannot: unaligned vectors, and a block with no entries. */
  TRY(csr_calls.fill(format, odd));
  if (!source->entries) return SPARGO_SUCCESS;
  struct vendor_matrix matrix = {.type = format->type,
                                 .rows = source->rows,
                                 .columns = source->columns,
                                 .entries = source->entries,
                                 .stored = stored_entries(format),
                                 .block_size = format->block_size,
                                 .indices = source->indices,
                                 .values = source->values};
  TRY(lay_out(format, &matrix));
  size_t bytes;
  char *workspace;
  TRY(outcome_check(vendor->create(context->stream, &matrix, &format->vendor, &bytes),
                    "give the matrix to cuSPARSE"));
  TRY(BACKEND_ARRAY(arena_of(format), workspace, (int64_t)bytes));
  return outcome_check(vendor->prepare(context->stream, format->vendor, workspace),
                       "prepare cuSPARSE's product");
}

/* The dot product is a pass of its own, which is right since it is only asked for with no z. */
static void multiply(const struct format *format, const struct product *product) {
  spargo_context *context = context_of(format);
  int64_t rows = format->source.rows;
  if (!format->vendor || ((uintptr_t)product->x | (uintptr_t)product->y) % VENDOR_ALIGNMENT) {
    csr_calls.multiply(format, product);
    return;
  }
  if (product->z && product->z != product->y)
    context_copy(context, product->y, product->z, rows * type_size(format->type));
  context->backend->vendor->multiply(context->stream, format->vendor, product);
  if (product->w)
    MAP(context, dot, format->type, rows, .vectors = {(void *)product->w, product->y},
        .sums = product->dot, .sum_count = 1);
}

static bool refresh(struct format *format, int64_t *misfit) {
  if (format->vendor && format->name == FORMAT_CUSPARSE_BSR) fill_blocks(format);
  return format->vendor && format->name == FORMAT_CUSPARSE_SELL && slices_refresh(format, misfit);
}

const struct format_calls cusparse_calls = {analyse, fill, .multiply = multiply,
                                            .takes_one_column = true, .refresh = refresh};
