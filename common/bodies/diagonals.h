/* Storage by diagonals. */

/* Such a row is odd at a glance, so that no thread walks a huge one. */
BODY bool is_too_long(const struct csr *matrix, int64_t row) {
  return row_length(matrix, row) > 2 * (int64_t)MOST_DIAGONALS;
}

BODY void count_diagonals(const struct count_diagonals_arguments *a, int64_t i) {
  int64_t row = sampled(i, a->spacing);
  if (is_too_long(&a->matrix, row)) return;
  for (int64_t k = a->matrix.offsets[row]; k < a->matrix.offsets[row + 1]; k++)
    atomic_add(a->uses + (a->matrix.indices[k] - row + a->matrix.rows), 1);
}

BODY void list_diagonals(const struct list_diagonals_arguments *a, int64_t i) {
  if (a->uses[i]) atomic_add(a->tallies + TALLY_ENTRIES, 1);
  if (a->uses[i] < a->least) return;
  struct ranked diagonal = {i - a->rows, a->uses[i]};
  a->list[atomic_add(a->tallies + TALLY_SLOTS, 1)] = diagonal;
}

/* Whether one stored number can stand for an entry on a stored diagonal and for its mirror. */
BODY bool can_share(const struct csr *matrix, const struct diagonals *layout, int64_t row,
                    int64_t column, scalar value) {
  if (layout->storage == STORE_ALL || row == column) return true;
  if (is_too_long(matrix, column)) return false;
  scalar mirror = value_at(matrix, find_entry(matrix, column, row));
  return value == (layout->storage == STORE_HERMITIAN ? conjugate(mirror) : mirror);
}

/* Walks the row and the diagonals together. A mirrored layout meets its diagonals twice: falling
 * for the entries below the main one, which are only checked, and then rising. */
BODY void fill_diagonals(const struct fill_diagonals_arguments *a, int64_t i) {
  const struct csr *matrix = &a->matrix;
  const struct diagonals *layout = &a->layout;
  int64_t row = sampled(i, a->spacing), length = row_length(matrix, row), held = 0;
  int64_t k = matrix->offsets[row], end = is_too_long(matrix, row) ? k : k + length;
  for (int d = layout->storage == STORE_ALL ? 0 : -layout->count; d < layout->count; d++) {
    int64_t column = row + (d < 0 ? -layout->offsets[-1 - d] : layout->offsets[d]);
    if (d < 0 && column == row) continue;
    while (k < end && matrix->indices[k] < column) k++;
    bool holds = k < end && matrix->indices[k] == column;
    scalar value = holds ? value_at(matrix, k++) : (scalar)0;
    holds = holds && can_share(matrix, layout, row, column, value);
    held += holds;
    if (layout->values && d >= 0)
      ((scalar *)layout->values)[d * layout->stride + row] = holds ? value : (scalar)0;
  }
  if (layout->values) {
    a->odd[row] = held < length ? length : 0;
  } else {
    atomic_add(a->tallies + TALLY_ENTRIES, length);
    if (held < length) atomic_add(a->tallies + TALLY_ODD, length);
  }
}

BODY void clear_held_entries(const struct clear_held_entries_arguments *a, int64_t entry) {
  const struct diagonals *layout = &a->layout;
  int64_t row = mapped_row(&a->odd_rows, row_of_entry(&a->odd_rows, entry));
  int64_t column = a->odd_rows.indices[entry];
  int64_t offset = layout->storage != STORE_ALL && column < row ? row - column : column - row;
  scalar *value = (scalar *)a->odd_rows.values + entry;
  if (!is_too_long(&a->matrix, row) && find_32(layout->offsets, 0, layout->count, offset) >= 0 &&
      can_share(&a->matrix, layout, row, column, *value))
    *value = (scalar)0;
}

BODY int64_t bucket_of(const struct csr *matrix, int64_t row) {
  uint64_t hash = 0;
  for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++) {
    double blend = real_part(value_at(matrix, k)) + 0.7 * imaginary_part(value_at(matrix, k));
    uint64_t bits;
    memcpy(&bits, &blend, sizeof bits);
    hash = mix(hash + bits) + (uint64_t)(matrix->indices[k] - row);
  }
  return (int64_t)(mix(hash) % CLASS_BUCKETS);
}

BODY void count_classes(const struct count_classes_arguments *a, int64_t i) {
  int64_t row = sampled(i, a->spacing);
  if (is_too_long(&a->matrix, row)) return;
  struct ranked *bucket = a->buckets + bucket_of(&a->matrix, row);
  atomic_raise(&bucket->item, 1 + row + (a->sampling ? SAMPLED_EXAMPLE : 0));
  if (a->sampling) atomic_add(&bucket->uses, 1);
}

/* The table starts at zero. */
BODY void fill_class_table(const struct fill_class_table_arguments *a, int64_t i) {
  int64_t row = a->examples[i / a->layout.count];
  int64_t entry = find_entry(&a->matrix, row, row + a->layout.offsets[i % a->layout.count]);
  ((scalar *)a->layout.values)[a->layout.count + i] = value_at(&a->matrix, entry);
}

/* The hash only proposes a class: the row must match it exactly. */
BODY void fill_classes(const struct fill_classes_arguments *a, int64_t row) {
  const struct csr *matrix = &a->matrix;
  bool matches = !is_too_long(matrix, row);
  int proposed = matches ? a->bucket_classes[bucket_of(matrix, row)] : 0;
  const scalar *table = (const scalar *)a->layout.values + (int64_t)proposed * a->layout.count;
  int64_t k = matrix->offsets[row], end = matrix->offsets[row + 1];
  for (int d = 0; matches && d < a->layout.count; d++) {
    bool stored = k < end && matrix->indices[k] - row == a->layout.offsets[d];
    matches = table[d] == (stored ? value_at(matrix, k++) : (scalar)0);
  }
  matches = matches && k == end;
  a->layout.classes[row] = (uint8_t)(matches ? proposed : 0);
  a->odd[row] = matches ? 0 : row_length(matrix, row);
}
