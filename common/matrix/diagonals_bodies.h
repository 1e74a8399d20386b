/* The bodies of common/matrix/conversion.h for diagonal storage (DIA) and stencil classes. */

/* Such a row goes to the CSR remainder unread, so that no thread walks a huge one. */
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

BODY scalar mirrored(const struct diagonals *layout, scalar value) {
  return layout->storage == STORE_HERMITIAN ? conjugate(value) : value;
}

/* The stored diagonal on which the entry, or its mirror, would lie, or -1. */
BODY int64_t diagonal_of(const struct diagonals *layout, int64_t row, int64_t column) {
  int64_t offset = layout->storage != STORE_ALL && column < row ? row - column : column - row;
  return find_32(layout->offsets, 0, layout->count, offset);
}

BODY void try_diagonals(const struct try_diagonals_arguments *a, int64_t i) {
  const struct csr *matrix = &a->matrix;
  int64_t row = sampled(i, a->spacing);
  bool fits = !is_too_long(matrix, row);
  for (int64_t k = matrix->offsets[row]; fits && k < matrix->offsets[row + 1]; k++) {
    int64_t column = matrix->indices[k];
    fits = diagonal_of(&a->layout, row, column) >= 0 &&
           (a->layout.storage == STORE_ALL || column <= row ||
            value_at(matrix, find_entry(matrix, column, row)) ==
                mirrored(&a->layout, value_at(matrix, k)));
  }
  atomic_add(a->tallies + TALLY_ENTRIES, row_length(matrix, row));
  if (!fits) atomic_add(a->tallies + TALLY_ODD, row_length(matrix, row));
}

/* Walks a row along rising columns. */
struct walk {
  int64_t entry, end;
  bool skipped; /* an entry that was not asked for */
};

BODY struct walk walk_between(const struct csr *matrix, int64_t row, int64_t least, int64_t below) {
  struct walk walk = {matrix->offsets[row], matrix->offsets[row + 1], is_too_long(matrix, row)};
  if (walk.skipped) walk.end = walk.entry;
  if (least > 0) walk.entry = search_32(matrix->indices, walk.entry, walk.end, least);
  if (below < NO_COLUMN) walk.end = search_32(matrix->indices, walk.entry, walk.end, below);
  return walk;
}

BODY scalar walk_to(const struct csr *matrix, struct walk *walk, int64_t column) {
  for (; walk->entry < walk->end; walk->entry++) {
    int64_t next = matrix->indices[walk->entry];
    if (next >= column) return next == column ? value_at(matrix, walk->entry++) : (scalar)0;
    walk->skipped = true;
  }
  return (scalar)0;
}

BODY bool took_all(const struct walk *walk) { return !walk->skipped && walk->entry == walk->end; }

BODY void fill_diagonals(const struct fill_diagonals_arguments *a, int64_t row) {
  const struct diagonals *layout = &a->layout;
  struct walk walk =
      walk_between(&a->matrix, row, layout->storage == STORE_ALL ? 0 : row, NO_COLUMN);
  for (int d = 0; d < layout->count; d++)
    ((scalar *)layout->values)[d * layout->stride + row] =
        walk_to(&a->matrix, &walk, row + layout->offsets[d]);
  a->odd[row] = took_all(&walk) ? 0 : row_length(&a->matrix, row);
}

/* An entry that differs from its mirror is dropped with it, which makes both rows odd. */
BODY void check_mirrors(const struct check_mirrors_arguments *a, int64_t row) {
  const struct diagonals *layout = &a->layout;
  struct walk walk = walk_between(&a->matrix, row, 0, row);
  for (int d = layout->count - 1; d >= 0 && layout->offsets[d]; d--) {
    int64_t column = row - layout->offsets[d];
    if (column < 0) continue;
    scalar *stored = (scalar *)layout->values + d * layout->stride + column;
    if (walk_to(&a->matrix, &walk, column) == mirrored(layout, *stored)) continue;
    *stored = (scalar)0;
    atomic_raise(a->odd + column, row_length(&a->matrix, column));
    walk.skipped = true;
  }
  if (!took_all(&walk)) atomic_raise(a->odd + row, row_length(&a->matrix, row));
}

BODY void clear_held_entries(const struct clear_held_entries_arguments *a, int64_t entry) {
  const struct diagonals *layout = &a->layout;
  int64_t row = mapped_row(&a->odd_rows, row_of_entry(&a->odd_rows, entry));
  int64_t column = a->odd_rows.indices[entry], d = diagonal_of(layout, row, column);
  int64_t stored_row = layout->storage == STORE_ALL ? row : MINIMUM(row, column);
  if (d >= 0 && ((const scalar *)layout->values)[d * layout->stride + stored_row] != (scalar)0)
    ((scalar *)a->odd_rows.values)[entry] = (scalar)0;
}

struct diagonal_place {
  int64_t row, diagonal;
};

BODY struct diagonal_place place_in_slices(const struct diagonals *layout, int64_t i) {
  int64_t line = i / SLICE_ROWS, slice = line / layout->count;
  struct diagonal_place place = {slice * SLICE_ROWS + i % SLICE_ROWS, line - slice * layout->count};
  return place;
}

BODY int64_t entry_if_inside(const struct csr *matrix, int64_t row, int64_t column) {
  return row < matrix->rows ? find_entry(matrix, row, column) : -1;
}

BODY void map_diagonals(const struct map_diagonals_arguments *a, int64_t i) {
  struct diagonal_place place = place_in_slices(&a->layout, i);
  int64_t column = place.row + a->layout.offsets[place.diagonal];
  a->map[i] = (int32_t)entry_if_inside(&a->matrix, place.row, column);
  if (a->layout.storage != STORE_ALL)
    a->map[a->count + i] = (int32_t)entry_if_inside(&a->matrix, column, place.row);
}

BODY bool is_odd(const struct csr *odd_rows, int64_t row) {
  return find_32(odd_rows->row_map, 0, odd_rows->rows, row) >= 0;
}

BODY void refresh_diagonals(const struct refresh_diagonals_arguments *a, int64_t i) {
  const struct diagonals *layout = &a->layout;
  struct diagonal_place place = place_in_slices(layout, i);
  int64_t row = place.row, column = row + layout->offsets[place.diagonal], mirror = -1;
  int64_t entry = a->map ? a->map[i] : entry_if_inside(&a->matrix, row, column);
  bool paired = layout->storage != STORE_ALL && column != row;
  if (paired) mirror = a->map ? a->map[a->count + i] : entry_if_inside(&a->matrix, column, row);
  scalar value = value_at(&a->matrix, entry), mirror_value = value_at(&a->matrix, mirror);
  if (paired && mirror_value != mirrored(layout, value)) {
    value = (scalar)0;
    if (!is_odd(&a->odd_rows, row) || !is_odd(&a->odd_rows, column)) atomic_raise(a->misfit, 1);
  }
  ((scalar *)layout->values)[place.diagonal * layout->stride + row] = value;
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

BODY bool is_of_class(const struct csr *matrix, const struct diagonals *layout, int64_t row,
                      int64_t number) {
  const scalar *table = (const scalar *)layout->values + number * layout->count;
  struct walk walk = walk_between(matrix, row, 0, NO_COLUMN);
  for (int d = 0; d < layout->count; d++)
    if (table[d] != walk_to(matrix, &walk, row + layout->offsets[d])) return false;
  return took_all(&walk);
}

/* The hash only proposes a class: the row must match it exactly. */
BODY void fill_classes(const struct fill_classes_arguments *a, int64_t row) {
  const struct csr *matrix = &a->matrix;
  int proposed = is_too_long(matrix, row) ? 0 : a->bucket_classes[bucket_of(matrix, row)];
  bool matches = is_of_class(matrix, &a->layout, row, proposed);
  a->layout.classes[row] = (uint8_t)(matches ? proposed : 0);
  a->odd[row] = matches ? 0 : row_length(matrix, row);
}

BODY void check_classes(const struct check_classes_arguments *a, int64_t row) {
  if (!is_of_class(&a->matrix, &a->layout, row, a->layout.classes[row]) &&
      !is_odd(&a->odd_rows, row))
    atomic_raise(a->misfit, 1);
}
