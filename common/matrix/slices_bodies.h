/* The bodies of common/matrix/conversion.h for sliced ELLPACK and its tiles. A place is a row's
 * position once each tile is sorted by length. */

BODY int64_t row_at(const struct slices *layout, int64_t place) {
  return layout->order ? place / TILE_ROWS * TILE_ROWS + layout->order[place] : place;
}

/* Counts the slice's diagonals, or gives -1 if there are more than `most`. `offsets`, if given,
 * gets them in rising order. It merges the rows, of which each lane takes some. */
BODY int64_t merge_diagonals(const struct csr *matrix, int64_t slice, int64_t limit, int64_t most,
                             int32_t *offsets, struct team team) {
  int64_t next[SLICE_ROWS], ends[SLICE_ROWS], first = slice * SLICE_ROWS + team.lane;
  int32_t heads[SLICE_ROWS], lowest = INT32_MIN; /* the offset of each row's last entry taken */
  int rows = SLICE_ROWS / team.lanes;
  for (int i = 0; i < rows; i++) {
    int64_t row = first + i * team.lanes, length = sliced_length(matrix, row, limit);
    next[i] = length ? matrix->offsets[row] : 0;
    ends[i] = next[i] + length;
    heads[i] = lowest;
  }
  for (int64_t count = 0;; count++) {
    int32_t least = INT32_MAX;
    for (int i = 0; i < rows; i++) {
      if (heads[i] == lowest)
        heads[i] = next[i] < ends[i]
                       ? (int32_t)(matrix->indices[next[i]++] - first - i * team.lanes)
                       : INT32_MAX;
      least = MINIMUM(least, heads[i]);
    }
    lowest = (int32_t)team_minimum(team, least);
    if (lowest == INT32_MAX) return count;
    if (count == most) return -1;
    if (offsets && !team.lane) offsets[count] = lowest;
  }
}

BODY void measure_slices(const struct measure_slices_arguments *a, int64_t i, struct team team) {
  int64_t slice = sampled(i, a->spacing), width = 0, entries = 0, taken = 0;
  for (int64_t place = slice * SLICE_ROWS + team.lane; place < (slice + 1) * SLICE_ROWS;
       place += team.lanes) {
    int64_t row = row_at(&a->layout, place), length = sliced_length(&a->matrix, row, a->limit);
    entries += sliced_length(&a->matrix, row, INT64_MAX);
    taken += length;
    width = MAXIMUM(width, length);
  }
  width = (int64_t)team_maximum(team, (double)width);
  if (a->layout.indexing == INDEX_DIAGONALS) {
    int64_t most = MINIMUM(2 * width + 2, MOST_DIAGONALS); /* past this, columns are cheaper */
    width = merge_diagonals(&a->matrix, slice, a->limit, most, NULL, team);
    if (width < 0) width = taken = 0;
  }
  int64_t odd = (int64_t)team_sum(team, (double)(entries - taken));
  if (team.lane) return;
  if (a->layout.starts) a->layout.starts[slice] = width;
  if (odd) atomic_add(a->tallies + TALLY_ODD, odd);
  if (!a->layout.starts) atomic_add(a->tallies + TALLY_SLOTS, width);
  atomic_raise(a->tallies + TALLY_LONGEST, width);
}

BODY void widen_slices(const struct widen_slices_arguments *a, int64_t slice) {
  a->starts[slice] = a->width;
}

/* Runs for each slice, before the rows are filled. */
BODY void list_slice_diagonals(const struct list_slice_diagonals_arguments *a, int64_t slice,
                               struct team team) {
  int64_t start = a->layout.starts[slice], width = a->layout.starts[slice + 1] - start;
  merge_diagonals(&a->matrix, slice, a->limit, width, (int32_t *)a->layout.indices + start, team);
}

/* The list is not empty where it is searched. */
BODY uint32_t staged_place(const int32_t *list, int length, int64_t tile, int32_t column) {
  if (column / TILE_ROWS == tile) return column % TILE_ROWS;
  int place = 0;
  for (; length > 1; length -= length / 2)
    if (list[place + length / 2] <= column) place += length / 2;
  return TILE_ROWS + place;
}

BODY float within_halves(float number) {
  const float largest = 65504;
  return number > largest ? largest : number < -largest ? -largest : number;
}

BODY void round_to_halves(const struct round_to_halves_arguments *a, int64_t i) {
  a->values[i] = from_half(to_half(within_halves(a->values[i])));
}

/* `entry` is -1 for padding. */
BODY void fill_staged(const struct fill_slices_arguments *a, int64_t tile, int64_t at,
                      int64_t entry) {
  const struct slices *layout = &a->layout;
  uint32_t *words = (uint32_t *)layout->indices, place = 0;
  const int64_t *bounds = layout->list_starts + tile;
  if (!a->odd)
    place = layout->has_halves ? words[at] & UINT16_MAX : 0;
  else if (entry >= 0)
    place = a->places ? a->places[at]
                      : staged_place(layout->lists + bounds[0], (int)(bounds[1] - bounds[0]), tile,
                                     a->matrix.indices[entry]);
  scalar value = value_at(&a->matrix, entry);
  if (layout->has_halves) {
    words[at] = to_half(within_halves((float)real_part((wide)value))) << 16 | place;
    return;
  }
  if (a->odd) ((uint16_t *)layout->indices)[at] = (uint16_t)place;
  ((scalar *)layout->values)[at] = value;
}

/* With diagonals, a team must be one lane. */
BODY void fill_slices(const struct fill_slices_arguments *a, int64_t place, struct team team) {
  const struct csr *matrix = &a->matrix;
  const struct slices *layout = &a->layout;
  int64_t slice = place / SLICE_ROWS, tile = place / TILE_ROWS, row = row_at(layout, place);
  int64_t length = sliced_length(matrix, row, a->limit);
  int64_t first = layout->starts[slice], last = layout->starts[slice + 1];
  if (first == last || (layout->indexing == INDEX_STAGED && !fits_stage(layout, tile))) length = 0;
  if (a->odd && row < matrix->rows && !team.lane) a->odd[row] = row_length(matrix, row) - length;

  int64_t k = length ? matrix->offsets[row] : 0, end = k + length;
  k += team.lane;
  for (int64_t slot = first + team.lane; slot < last; slot += team.lanes) {
    int64_t at = slot * SLICE_ROWS + place % SLICE_ROWS;
    bool stored = k < end;
    if (layout->indexing == INDEX_DIAGONALS)
      stored = stored && matrix->indices[k] - row == ((const int32_t *)layout->indices)[slot];
    else if (a->odd && layout->indexing == INDEX_COLUMNS)
      ((int32_t *)layout->indices)[at] = stored ? matrix->indices[k] : a->padding;
    if (layout->indexing == INDEX_STAGED)
      fill_staged(a, tile, at, stored ? k : -1);
    else
      ((scalar *)layout->values)[at] = value_at(matrix, stored ? k : -1);
    k += stored ? team.lanes : 0;
  }
}

BODY void measure_tiles(const struct measure_tiles_arguments *a, int64_t tile) {
  int64_t listed = a->list_starts[tile + 1] - a->list_starts[tile];
  int64_t first = tile * TILE_ROWS, end = MINIMUM(first + TILE_ROWS, a->matrix.rows);
  if (listed > a->room)
    atomic_add(a->tallies + TALLY_ODD, a->matrix.offsets[end] - a->matrix.offsets[first]);
  else
    atomic_raise(a->tallies + TALLY_LONGEST, listed);
}
