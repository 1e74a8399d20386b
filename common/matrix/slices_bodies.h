/* The bodies of common/matrix/conversion.h for sliced ELLPACK and its tiles. A place is a row's
 * position once each tile is sorted by length. */

BODY int64_t row_at(const struct slices *layout, int64_t place) {
  return layout->order ? place / TILE_ROWS * TILE_ROWS + layout->order[place] : place;
}

/* The entries of a row that slices take: none of a row past the end or over the limit. */
BODY int64_t sliced_length(const struct csr *matrix, int64_t row, int64_t limit) {
  int64_t length = row < matrix->rows ? row_length(matrix, row) : 0;
  return length > limit ? 0 : length;
}

/* Lists the slice's diagonals in rising order and counts them, or gives -1 if there are more than
 * `most`. Rows after the first mostly add nothing, so each costs one pass. */
BODY int64_t merge_diagonals(const struct csr *matrix, int64_t slice, int64_t limit, int64_t most,
                             int32_t *offsets) {
  int64_t count = 0;
  for (int64_t row = slice * SLICE_ROWS; row < (slice + 1) * SLICE_ROWS; row++)
    for (int64_t k = 0, at = 0, length = sliced_length(matrix, row, limit); k < length; k++, at++) {
      int32_t offset = (int32_t)(matrix->indices[matrix->offsets[row] + k] - row);
      while (at < count && offsets[at] < offset) at++;
      if (at < count && offsets[at] == offset) continue;
      if (count == most) return -1;
      for (int64_t moved = count++; moved > at; moved--) offsets[moved] = offsets[moved - 1];
      offsets[at] = offset;
    }
  return count;
}

BODY void measure_slices(const struct measure_slices_arguments *a, int64_t i) {
  int64_t slice = sampled(i, a->spacing), width = 0, entries = 0, taken = 0;
  for (int64_t place = slice * SLICE_ROWS; place < (slice + 1) * SLICE_ROWS; place++) {
    int64_t row = row_at(&a->layout, place), length = sliced_length(&a->matrix, row, a->limit);
    entries += sliced_length(&a->matrix, row, INT64_MAX);
    taken += length;
    width = MAXIMUM(width, length);
  }
  if (a->layout.indexing == INDEX_DIAGONALS) {
    int32_t offsets[MOST_DIAGONALS];
    int64_t most = MINIMUM(2 * width + 2, MOST_DIAGONALS); /* past this, columns are cheaper */
    width = merge_diagonals(&a->matrix, slice, a->limit, most, offsets);
    if (width < 0) width = taken = 0;
  }
  if (a->layout.starts) a->layout.starts[slice] = width;
  if (entries > taken) atomic_add(a->tallies + TALLY_ODD, entries - taken);
  if (!a->layout.starts) atomic_add(a->tallies + TALLY_SLOTS, width);
  atomic_raise(a->tallies + TALLY_LONGEST, width);
}

BODY void widen_slices(const struct widen_slices_arguments *a, int64_t slice) {
  a->starts[slice] = a->width;
}

/* Runs for each slice, before the rows are filled. */
BODY void list_slice_diagonals(const struct list_slice_diagonals_arguments *a, int64_t slice) {
  int64_t start = a->layout.starts[slice], width = a->layout.starts[slice + 1] - start;
  merge_diagonals(&a->matrix, slice, a->limit, width, (int32_t *)a->layout.indices + start);
}

BODY int64_t staged_place(const struct slices *layout, int64_t tile, int64_t column) {
  if (column / TILE_ROWS == tile) return column % TILE_ROWS;
  int64_t start = layout->list_starts[tile];
  return TILE_ROWS - start + search_32(layout->lists, start, layout->list_starts[tile + 1], column);
}

BODY void fill_slices(const struct fill_slices_arguments *a, int64_t place) {
  const struct csr *matrix = &a->matrix;
  const struct slices *layout = &a->layout;
  int64_t slice = place / SLICE_ROWS, tile = place / TILE_ROWS, row = row_at(layout, place);
  int64_t length = sliced_length(matrix, row, a->limit);
  int64_t first = layout->starts[slice], last = layout->starts[slice + 1];
  if (first == last || (layout->indexing == INDEX_STAGED && !fits_stage(layout, tile))) length = 0;
  if (a->odd && row < matrix->rows) a->odd[row] = row_length(matrix, row) - length;

  int64_t k = length ? matrix->offsets[row] : 0, end = k + length;
  for (int64_t slot = first; slot < last; slot++) {
    int64_t at = slot * SLICE_ROWS + place % SLICE_ROWS;
    int32_t column = k < end ? matrix->indices[k] : a->padding;
    bool stored = k < end;
    if (layout->indexing == INDEX_DIAGONALS)
      stored = stored && column - row == ((const int32_t *)layout->indices)[slot];
    else if (a->odd && layout->indexing == INDEX_STAGED)
      ((uint16_t *)layout->indices)[at] =
          (uint16_t)(stored ? staged_place(layout, tile, column) : 0);
    else if (a->odd)
      ((int32_t *)layout->indices)[at] = column;
    ((scalar *)layout->values)[at] = stored ? value_at(matrix, k++) : (scalar)0;
  }
}

BODY void key_tile_rows(const struct key_tile_rows_arguments *a, int64_t row) {
  int64_t length = sliced_length(&a->matrix, row, a->limit), tile = row / TILE_ROWS;
  a->keys[row] = (tile * (a->limit + 1) + a->limit - length) * TILE_ROWS + row % TILE_ROWS;
  if (length) {
    int64_t begin = a->matrix.offsets[row], end = begin + length;
    begin = search_32(a->matrix.indices, begin, end, tile * TILE_ROWS);
    length -= search_32(a->matrix.indices, begin, end, (tile + 1) * TILE_ROWS) - begin;
  }
  a->outside[row] = length;
}

BODY void order_tile_rows(const struct order_tile_rows_arguments *a, int64_t place) {
  a->order[place] = (uint16_t)(a->keys[place] % TILE_ROWS);
}

BODY void list_tile_columns(const struct list_tile_columns_arguments *a, int64_t row) {
  int64_t tile = row / TILE_ROWS, k = a->matrix.offsets[row];
  for (int64_t at = a->starts[row]; at < a->starts[row + 1]; k++)
    if (a->matrix.indices[k] / TILE_ROWS != tile)
      a->keys[at++] = tile << a->column_bits | a->matrix.indices[k];
}

BODY void measure_tiles(const struct measure_tiles_arguments *a, int64_t tile) {
  int64_t listed = a->list_starts[tile + 1] - a->list_starts[tile];
  int64_t first = tile * TILE_ROWS, end = MINIMUM(first + TILE_ROWS, a->matrix.rows);
  if (listed > a->room)
    atomic_add(a->tallies + TALLY_ODD, a->matrix.offsets[end] - a->matrix.offsets[first]);
  else
    atomic_raise(a->tallies + TALLY_LONGEST, listed);
}
