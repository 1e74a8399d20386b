#include "cpu/typed/scalar.h"

/* Multiplies one column by the items from begin to below end, and returns their part of the dot
 * product. */
typedef wide piece_function(const void *layout, const struct product *product, int64_t begin,
                            int64_t end);

/* The columns take turns at a run of items whose entries stay in the cache. */
static wide multiply_piece(piece_function *function, const void *layout,
                           const struct product *product, int64_t begin, int64_t end, int64_t run) {
  if (product->columns == 1) return function(layout, product, begin, end);
  for (; begin < end; begin += run) {
    struct product one = *product;
    for (int column = 0; column < product->columns; column++) {
      one.x = (const scalar *)product->x + column * product->x_stride;
      one.y = (scalar *)product->y + column * product->y_stride;
      one.z = element_at(product->z, SCALAR_TYPE, column * product->y_stride);
      if (!IS_SKIPPED(product->skip, column))
        function(layout, &one, begin, MINIMUM(begin + run, end));
    }
  }
  return 0;
}

static void multiply(struct backend_stream *stream, piece_function *function, const void *layout,
                     const struct product *product, int64_t items, int64_t work) {
  enum { RUN_ENTRIES = 8192, ITEMS_TOGETHER = 8 };
  if (product->columns == 1 && IS_SKIPPED(product->skip, 0)) return;
  int pieces = piece_count(work);
  int64_t run = (items * RUN_ENTRIES / MAXIMUM(work, 1) / ITEMS_TOGETHER + 1) * ITEMS_TOGETHER;
  wide parts[MOST_PIECES], dot = 0;
  PARALLEL_FOR(pieces > 1 ? stream->width : 1)
  for (int piece = 0; piece < pieces; piece++)
    parts[piece] = multiply_piece(function, layout, product, piece_start(items, pieces, piece),
                                  piece_start(items, pieces, piece + 1), run);
  for (int piece = 0; piece < pieces; piece++) dot += parts[piece];
  if (product->w) finish_dot(product, dot);
}

/* finish_row for consecutive rows, in loops that vectorise. */
BODY wide finish_rows(const struct product *product, int64_t first, int64_t count,
                      scalar *restrict sums) {
  scalar alpha = (scalar)wide_from(product->alpha), beta = (scalar)wide_from(product->beta);
  const scalar *w = product->w, *z = product->z;
  scalar *y = product->y;
  wide dot = 0;
  if (w) {
#pragma omp simd reduction(+ : dot)
    for (int64_t i = 0; i < count; i++) dot += inner(w[first + i], alpha * sums[i]);
  }
  if (z)
    for (int64_t i = 0; i < count; i++) y[first + i] = alpha * sums[i] + beta * z[first + i];
  else
    for (int64_t i = 0; i < count; i++) y[first + i] = alpha * sums[i];
  const scalar gamma = (scalar)product->gamma, *x = product->x;
  if (product->gamma != 0)
    for (int64_t i = 0; i < count; i++) y[first + i] += gamma * x[first + i];
  return dot;
}

/* A loop over one row of CSR ends at a mispredicted branch, which costs as much as ten entries. So
 * a batch of rows first has all its terms multiplied, in one loop. Each row then adds a fixed
 * number of vectors of them, with those past its end masked out. */
enum { BATCH_CHUNKS = 4, BATCH_ROWS = BATCH_CHUNKS * CHUNK_SIZE + CHUNK_SLACK };
enum { BATCH_TERMS = 2 * BATCH_ROWS, ENTRIES_AHEAD = 512 };
enum { VECTOR_BYTES = 32, VECTOR_TERMS = VECTOR_BYTES / sizeof(scalar), MOST_VECTORS = 6 };

/* A complex term takes two lanes. */
#if SCALAR_TYPE % 2
typedef double component;
#else
typedef float component;
#endif
typedef component vector __attribute__((vector_size(VECTOR_BYTES)));
typedef component half_vector __attribute__((vector_size(VECTOR_BYTES / 2)));
typedef int32_t vector_bits __attribute__((vector_size(VECTOR_BYTES)));

BODY void multiply_terms(int64_t count, const int32_t *columns, const scalar *values,
                         const scalar *x, scalar *restrict terms) {
  int64_t k = 0;
#if SCALAR_TYPE < 2
  for (; k + VECTOR_TERMS <= count; k += VECTOR_TERMS) {
    vector gathered = {0}, factors;
    __builtin_prefetch(values + k + ENTRIES_AHEAD);
    __builtin_prefetch(columns + k + ENTRIES_AHEAD);
    UNROLLED for (int lane = 0; lane < VECTOR_TERMS; lane++) gathered[lane] = x[columns[k + lane]];
    memcpy(&factors, values + k, sizeof factors);
    gathered *= factors;
    memcpy(terms + k, &gathered, sizeof gathered);
  }
#endif
  for (; k < count; k++) terms[k] = values[k] * x[columns[k]];
}

BODY scalar add_lanes(const vector *lanes) {
  half_vector halves[2];
  scalar sums[VECTOR_TERMS / 2];
  memcpy(halves, lanes, sizeof halves);
  halves[0] += halves[1];
  memcpy(sums, halves, sizeof sums);
  UNROLLED for (int width = VECTOR_TERMS / 4; width; width /= 2)
      UNROLLED for (int lane = 0; lane < width; lane++) sums[lane] += sums[lane + width];
  return sums[0];
}

/* Reads whole steps of `vectors`, so also past the row's end. The sum does not depend on the step.
 */
BODY scalar add_terms(const scalar *terms, int64_t count, int64_t vectors) {
  static const vector_bits masks[2 * MOST_VECTORS] = {
      [0 ... MOST_VECTORS - 1] = {-1, -1, -1, -1, -1, -1, -1, -1}};
  vector sums = {0}, next;
  for (; count > vectors * VECTOR_TERMS; count -= vectors * VECTOR_TERMS)
    UNROLLED for (int64_t v = 0; v < vectors; v++, terms += VECTOR_TERMS) {
      memcpy(&next, terms, sizeof next);
      sums += next;
    }
  const char *kept = (const char *)(masks + MOST_VECTORS) - count * (int64_t)sizeof(scalar);
  UNROLLED for (int64_t v = 0; v < vectors; v++) {
    vector_bits mask;
    memcpy(&mask, kept + v * VECTOR_BYTES, sizeof mask);
    memcpy(&next, terms + v * VECTOR_TERMS, sizeof next);
    sums += (vector)((vector_bits)next & mask);
  }
  return add_lanes(&sums);
}

BODY void add_rows(const int64_t *offsets, int64_t rows, const scalar *terms, int vectors,
                   scalar *restrict sums) {
  for (int64_t row = 0; row < rows; row++)
    sums[row] =
        add_terms(terms + (offsets[row] - offsets[0]), offsets[row + 1] - offsets[row], vectors);
}

BODY void sum_batch(const struct csr *matrix, int64_t first, int64_t rows, const scalar *x,
                    scalar *restrict sums) {
  _Alignas(VECTOR_BYTES) scalar terms[BATCH_TERMS + MOST_VECTORS * VECTOR_TERMS];
  const int64_t *offsets = matrix->offsets + first;
  int64_t count = offsets[rows] - offsets[0];
  multiply_terms(count, matrix->indices + offsets[0], (const scalar *)matrix->values + offsets[0],
                 x, terms);
  /* Most rows are within one and a half times the mean, and take one step. */
  int64_t wanted = 3 * count / 2, one_each = rows * VECTOR_TERMS;
  if (wanted <= one_each)
    add_rows(offsets, rows, terms, 1, sums);
  else if (wanted <= 2 * one_each)
    add_rows(offsets, rows, terms, 2, sums);
  else if (wanted <= 4 * one_each)
    add_rows(offsets, rows, terms, 4, sums);
  else
    add_rows(offsets, rows, terms, MOST_VECTORS, sums);
}

BODY scalar sum_row(const struct balanced_csr *layout, int64_t row, const scalar *x) {
  const struct csr *matrix = &layout->matrix;
  scalar sum = 0;
  for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++) {
    int32_t column = matrix->indices[k];
    sum += ((const scalar *)matrix->values)[k] * x[column < 0 ? layout->hot[-1 - column] : column];
  }
  return sum;
}

/* A piece takes whole rows, so it needs no carries. */
VECTORIZED static wide csr_piece(const void *untyped, const struct product *product, int64_t begin,
                                 int64_t end) {
  const struct balanced_csr *layout = untyped;
  const struct csr *matrix = &layout->matrix;
  const struct product copy = *product;
  wide dot = 0;
  for (; begin < end; begin += BATCH_CHUNKS) {
    scalar sums[BATCH_ROWS];
    int64_t first = layout->cuts[begin].row;
    int64_t rows = layout->cuts[MINIMUM(begin + BATCH_CHUNKS, end)].row - first;
    if (!layout->hot_count && matrix->offsets[first + rows] - matrix->offsets[first] <= BATCH_TERMS)
      sum_batch(matrix, first, rows, copy.x, sums);
    else
      for (int64_t i = 0; i < rows; i++) sums[i] = sum_row(layout, first + i, copy.x);
    if (matrix->row_map)
      for (int64_t i = 0; i < rows; i++)
        dot += finish_row(&copy, mapped_row(matrix, first + i), sums[i]);
    else
      dot += finish_rows(&copy, first, rows, sums);
  }
  return dot;
}

TYPED_KERNEL(multiply_csr) {
  multiply(stream, csr_piece, &a->layout, &a->product, a->layout.chunks,
           a->layout.chunks * CHUNK_SIZE);
}

BODY void sum_slice(const struct slices *layout, int64_t slice, const scalar *restrict x,
                    scalar *restrict sums) {
  for (int lane = 0; lane < SLICE_ROWS; lane++) sums[lane] = 0;
  for (int64_t slot = layout->starts[slice]; slot < layout->starts[slice + 1]; slot++) {
    if (layout->has_halves) {
      const uint32_t *words = (const uint32_t *)layout->indices + slot * SLICE_ROWS;
      for (int lane = 0; lane < SLICE_ROWS; lane++)
        sums[lane] += from_half(words[lane] >> 16) * x[words[lane] & UINT16_MAX];
      continue;
    }
    const scalar *values = (const scalar *)layout->values + slot * SLICE_ROWS;
    if (layout->indexing == INDEX_DIAGONALS) {
      int64_t first = slice * SLICE_ROWS + ((const int32_t *)layout->indices)[slot];
      int64_t end = MINIMUM(SLICE_ROWS, layout->columns - first);
      for (int64_t lane = MAXIMUM(0, -first); lane < end; lane++)
        sums[lane] = add_entry(sums[lane], values[lane], x[first + lane]);
    } else if (layout->indexing == INDEX_STAGED) {
      const uint16_t *places = (const uint16_t *)layout->indices + slot * SLICE_ROWS;
      for (int lane = 0; lane < SLICE_ROWS; lane++)
        sums[lane] = add_entry(sums[lane], values[lane], x[places[lane]]);
    } else {
      const int32_t *columns = (const int32_t *)layout->indices + slot * SLICE_ROWS;
      for (int lane = 0; lane < SLICE_ROWS; lane++)
        sums[lane] = add_entry(sums[lane], values[lane], x[columns[lane]]);
    }
  }
}

VECTORIZED static wide slices_piece(const void *untyped, const struct product *product,
                                    int64_t begin, int64_t end) {
  const struct slices *layout = untyped;
  wide dot = 0;
  for (int64_t slice = begin; slice < end; slice++) {
    scalar sums[SLICE_ROWS];
    int64_t first = slice * SLICE_ROWS;
    sum_slice(layout, slice, product->x, sums);
    dot += finish_rows(product, first, MINIMUM(SLICE_ROWS, layout->rows - first), sums);
  }
  return dot;
}

VECTORIZED static wide tiles_piece(const void *untyped, const struct product *product,
                                   int64_t begin, int64_t end) {
  const struct slices *layout = untyped;
  const scalar *x = product->x;
  scalar staged[TILE_STAGE_BYTES / sizeof(scalar)], sorted[TILE_ROWS], sums[TILE_ROWS];
  wide dot = 0;
  for (int64_t tile = begin; tile < end; tile++) {
    int64_t first = tile * TILE_ROWS, start = layout->list_starts[tile];
    int64_t listed = fits_stage(layout, tile) ? layout->list_starts[tile + 1] - start : 0;
    for (int i = 0; i < TILE_ROWS; i++) staged[i] = first + i < layout->columns ? x[first + i] : 0;
    for (int64_t i = 0; i < listed; i++) staged[TILE_ROWS + i] = x[layout->lists[start + i]];
    for (int64_t i = 0; i < TILE_SLICES; i++)
      sum_slice(layout, tile * TILE_SLICES + i, staged, sorted + i * SLICE_ROWS);
    for (int i = 0; i < TILE_ROWS; i++) sums[layout->order[first + i]] = sorted[i];
    dot += finish_rows(product, first, MINIMUM(TILE_ROWS, layout->rows - first), sums);
  }
  return dot;
}

TYPED_KERNEL(multiply_slices) {
  const struct slices *layout = &a->layout;
  bool tiled = layout->indexing == INDEX_STAGED;
  multiply(stream, tiled ? tiles_piece : slices_piece, layout, &a->product,
           tiled ? layout->count / TILE_SLICES : layout->count,
           (layout->count + layout->starts[layout->count]) * SLICE_ROWS);
}

/* As many rows as have their sums in registers. */
enum { GROUP_BYTES = 256, DIAGONAL_ROWS = GROUP_BYTES / sizeof(scalar) };

/* The hardware follows too few streams to fetch ahead on every diagonal. */
BODY void prefetch_group(const scalar *group) {
  enum { LINE_BYTES = 64, GROUPS_AHEAD = 2 };
  for (int byte = 0; byte < GROUP_BYTES; byte += LINE_BYTES)
    __builtin_prefetch((const char *)group + GROUPS_AHEAD * GROUP_BYTES + byte);
}

/* Whether a whole group of rows from `first` meets no edge of the matrix on any diagonal. */
BODY bool is_inside(const struct diagonals *layout, int64_t first) {
  if (!layout->count) return false;
  int64_t highest = layout->offsets[layout->count - 1], end = first + DIAGONAL_ROWS;
  bool mirrored = layout->storage == STORE_SYMMETRIC || layout->storage == STORE_HERMITIAN;
  return first + (mirrored ? -highest : layout->offsets[0]) >= 0 && end <= layout->rows &&
         end + highest <= layout->columns;
}

/* Adds a diagonal, whose entry for row i is values[i + shift], to the rows from `first`. */
BODY void add_diagonal(const struct diagonals *layout, const scalar *values, int64_t shift,
                       bool conjugated, int64_t offset, const scalar *x, int64_t first, bool inside,
                       scalar *restrict sums) {
  int64_t begin = inside ? 0 : MAXIMUM(0, -first - offset), end = DIAGONAL_ROWS;
  if (!inside) end = MINIMUM(end, MINIMUM(layout->rows, layout->columns - offset) - first);
  for (int64_t i = begin; i < end; i++) {
    scalar value = values[first + shift + i];
    sums[i] = add_entry(sums[i], conjugated ? conjugate(value) : value, x[first + offset + i]);
  }
}

BODY void sum_diagonals(const struct diagonals *layout, const scalar *x, int64_t first, bool inside,
                        scalar *restrict result) {
  scalar sums[DIAGONAL_ROWS] = {0};
  for (int d = 0; d < layout->count; d++) {
    const scalar *values = (const scalar *)layout->values + d * layout->stride;
    int64_t offset = layout->offsets[d];
    prefetch_group(values + first);
    add_diagonal(layout, values, 0, false, offset, x, first, inside, sums);
    if (layout->storage != STORE_ALL && offset)
      add_diagonal(layout, values, -offset, layout->storage == STORE_HERMITIAN, -offset, x, first,
                   inside, sums);
  }
  for (int i = 0; i < DIAGONAL_ROWS; i++) result[i] = sums[i];
}

/* Takes all the rows to be of the middle one's class, and then redoes those that are not. A value
 * that is not zero is an entry, so its column exists. */
BODY void sum_classes(const struct diagonals *layout, const scalar *x, int64_t first, int64_t count,
                      scalar *restrict result) {
  const uint8_t *classes = layout->classes + first;
  const scalar *table = layout->values;
  int usual = is_inside(layout, first) ? classes[DIAGONAL_ROWS / 2] : 0;
  scalar sums[DIAGONAL_ROWS] = {0};
  for (int d = 0; d < layout->count; d++) {
    scalar value = table[usual * layout->count + d];
    if (value != 0)
      for (int i = 0; i < DIAGONAL_ROWS; i++) sums[i] += value * x[first + layout->offsets[d] + i];
  }
  for (int i = 0; i < DIAGONAL_ROWS; i++) result[i] = sums[i];
  if (count == DIAGONAL_ROWS && classes[0] == usual && !memcmp(classes, classes + 1, count - 1))
    return;
  for (int64_t i = 0; i < count; i++) {
    if (classes[i] == usual) continue;
    scalar sum = 0;
    for (int d = 0; d < layout->count; d++) {
      scalar value = table[classes[i] * layout->count + d];
      if (value != 0) sum += value * x[first + layout->offsets[d] + i];
    }
    result[i] = sum;
  }
}

VECTORIZED static wide diagonals_piece(const void *untyped, const struct product *product,
                                       int64_t begin, int64_t end) {
  enum { GROUPS = 8 }; /* finished together */
  const struct diagonals *layout = untyped;
  wide dot = 0;
  for (; begin < end; begin += GROUPS) {
    scalar sums[GROUPS * DIAGONAL_ROWS];
    int64_t start = begin * DIAGONAL_ROWS;
    int64_t stop = MINIMUM(MINIMUM(begin + GROUPS, end) * DIAGONAL_ROWS, layout->rows);
    for (int64_t first = start; first < stop; first += DIAGONAL_ROWS) {
      scalar *group = sums + (first - start);
      if (layout->storage == STORE_CLASSES)
        sum_classes(layout, product->x, first, MINIMUM(DIAGONAL_ROWS, stop - first), group);
      else if (is_inside(layout, first))
        sum_diagonals(layout, product->x, first, true, group);
      else
        sum_diagonals(layout, product->x, first, false, group);
    }
    dot += finish_rows(product, start, stop - start, sums);
  }
  return dot;
}

TYPED_KERNEL(multiply_diagonals) {
  multiply(stream, diagonals_piece, &a->layout, &a->product,
           DIVIDE_UP(a->layout.rows, DIAGONAL_ROWS), a->layout.rows * (a->layout.count + 1));
}
