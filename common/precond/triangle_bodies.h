/* What each backend's triangular solve and incomplete factorisation do to one row. */

BODY int64_t through(const int32_t *map, int64_t index) { return map ? map[index] : index; }

/* The ends of the row's entries on one side of the diagonal. */
BODY int64_t side_begin(const struct csr *matrix, int64_t row, bool upper) {
  int64_t begin = matrix->offsets[row];
  return upper ? search_32(matrix->indices, begin, matrix->offsets[row + 1], row + 1) : begin;
}

BODY int64_t side_end(const struct csr *matrix, int64_t row, bool upper) {
  int64_t end = matrix->offsets[row + 1];
  return upper ? end : search_32(matrix->indices, matrix->offsets[row], end, row);
}

BODY int64_t walked_row(const struct walk_rows_arguments *a, int64_t i) {
  if (a->schedule.order) return a->schedule.order[i];
  return a->schedule.upper ? a->count - 1 - i : i;
}

/* Subtracts a multiple of entries [from, from_end) from those of [to, to_end) in the same columns.
 * It advances by binary search, so that a dense row on either side costs little. */
BODY void subtract_shared(const struct csr *matrix, scalar factor, int64_t from, int64_t from_end,
                          int64_t to, int64_t to_end) {
  const int32_t *columns = matrix->indices;
  scalar *values = (scalar *)matrix->values;
  while (from < from_end && to < to_end) {
    if (columns[from] < columns[to]) {
      from = search_32(columns, from + 1, from_end, columns[to]);
    } else if (columns[from] > columns[to]) {
      to = search_32(columns, to + 1, to_end, columns[from]);
    } else {
      values[to] = values[to] - factor * values[from++];
      to++;
    }
  }
}

/* One row of ILU(0), in IKJ order: the row becomes that of L, without its unit diagonal, and that
 * of U. */
BODY void eliminate_row(const struct walk_rows_arguments *a, int64_t row) {
  const struct csr *matrix = &a->matrix;
  scalar *values = (scalar *)matrix->values;
  int64_t end = matrix->offsets[row + 1], diagonal = find_entry(matrix, row, row);
  double before = real_part(value_at(matrix, diagonal));
  for (int64_t k = matrix->offsets[row]; k < end && matrix->indices[k] < row; k++) {
    int64_t other = matrix->indices[k], pivot = find_entry(matrix, other, other);
    values[k] = values[k] / value_at(matrix, pivot);
    if (a->elimination == ELIMINATE && pivot >= 0)
      subtract_shared(matrix, values[k], pivot + 1, matrix->offsets[other + 1], k + 1, end);
  }
  /* What is left of a pivot below this share is mostly rounding. */
  double least = sizeof(scalar) < sizeof(wide) ? 1e-5 : 1e-12;
  if (a->sign_lost && before != 0 && real_part(value_at(matrix, diagonal)) / before <= least)
    atomic_raise(a->sign_lost, 1);
}
