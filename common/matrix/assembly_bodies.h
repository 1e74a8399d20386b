/* The bodies of common/matrix/assembly.h that assemble and export. */

BODY void check_offsets(const struct check_offsets_arguments *a, int64_t i) {
  if (a->offsets[i] < (i ? a->offsets[i - 1] : a->least)) atomic_raise(a->wrong, i + 1);
}

BODY void expand_rows(const struct expand_rows_arguments *a, int64_t run) {
  int64_t end = MINIMUM((run + 1) * EXPANDED_AT_ONCE, a->entries), row = 0;
  for (int64_t i = run * EXPANDED_AT_ONCE; i < end; i++) {
    int64_t entry = a->begin + i;
    if (a->offsets[row + 1] <= entry) row++;
    if (a->offsets[row + 1] <= entry)
      row = search_64(a->offsets, row + 2, a->row_map.count, entry + 1) - 1;
    a->rows[i] = global_of(&a->row_map, row);
  }
}

BODY void key_given_rows(const struct key_given_rows_arguments *a, int64_t row, struct team team) {
  int64_t end = a->offsets[row + 1] - a->offsets[0];
  for (int64_t k = a->offsets[row] - a->offsets[0] + team.lane; k < end; k += team.lanes) {
    int64_t column =
        a->is_wide ? ((const int64_t *)a->columns)[k] : ((const int32_t *)a->columns)[k];
    if (column < a->first || column - a->first >= a->width)
      atomic_raise(a->outside, 1);
    else
      a->keys[k] = row << a->column_bits | (column - a->first);
  }
}

BODY void expand_blocks(const struct expand_blocks_arguments *a, int64_t i) {
  int64_t line = (a->begin + i) / a->width, column = (a->begin + i) % a->width;
  a->rows[i] = a->block_rows[line];
  a->columns[i] = a->block_columns[line / a->height * a->width + column];
}

BODY void translate_indices(const struct translate_indices_arguments *a, int64_t i) {
  int64_t given = a->given[i], owned = a->owned.count;
  int64_t index = given < 0 ? given : given - a->first;
  if (given >= 0 && (index < 0 || index >= (a->local ? owned + a->ghosts.count : a->size)))
    index = WRONG_INDEX + MINIMUM(given, WRONG_INDEX - 1);
  else if (given >= 0 && a->local)
    index = index < owned ? global_of(&a->owned, index) : global_of(&a->ghosts, index - owned);
  a->globals[i] = index;
}

BODY void classify_entries(const struct classify_entries_arguments *a, int64_t i) {
  int64_t row = a->batch.rows[i], column = a->batch.columns[i];
  enum entry_kind kind = FOREIGN_ENTRY;
  if (local_of(&a->row_map, row) >= 0 && column < a->global_columns)
    kind = local_of(&a->column_map, column) >= 0 ? LOCAL_ENTRY : REMOTE_ENTRY;
  a->kinds[i] = row < 0 || column < 0 ? 0 : (int64_t)1 << KIND_BITS * kind;
}

BODY void split_entries(const struct split_entries_arguments *a, int64_t i) {
  int64_t row = a->batch.rows[i], column = a->batch.columns[i];
  int64_t before = a->places[i], own = a->places[i + 1] - before;
  scalar value = a->batch.values ? ((const scalar *)a->batch.values)[i] : (scalar)0;
  struct triplet triplet = {row, column, stored_form((wide)value)};
  if (COUNT_OF_KIND(own, FOREIGN_ENTRY)) a->foreign[COUNT_OF_KIND(before, FOREIGN_ENTRY)] = triplet;
  if (COUNT_OF_KIND(own, REMOTE_ENTRY)) a->remote[COUNT_OF_KIND(before, REMOTE_ENTRY)] = triplet;
  if (!COUNT_OF_KIND(own, LOCAL_ENTRY)) return;
  int64_t place = a->local.count + COUNT_OF_KIND(before, LOCAL_ENTRY);
  a->local.keys[place] =
      local_of(&a->row_map, row) << a->local.column_bits | local_of(&a->column_map, column);
  ((scalar *)a->local.values)[place] = value;
}

BODY void key_remote_entries(const struct key_remote_entries_arguments *a, int64_t i) {
  struct triplet entry = a->triplets[i];
  int64_t ghost = local_of(&a->ghosts, entry.column);
  if (ghost < 0) atomic_raise(a->outside, i + 1);
  a->entries.keys[i] = local_of(&a->row_map, entry.row) << a->entries.column_bits | ghost;
  ((scalar *)a->entries.values)[i] = (scalar)wide_from(entry.value);
}

BODY void sum_runs(const struct sum_runs_arguments *a, int64_t i) {
  int64_t place = a->places[i], key = a->source.keys[i];
  if (a->places[i + 1] == place) return;
  a->target.keys[place] = key;
  if (!a->source.values) return;
  const scalar *values = (const scalar *)a->source.values;
  wide sum = (wide)values[a->order[i]];
  while (++i < a->count && a->source.keys[i] == key)
    sum = a->last_only ? (wide)values[a->order[i]] : sum + (wide)values[a->order[i]];
  ((scalar *)a->target.values)[place] = (scalar)sum;
}

BODY int64_t column_of_key(const struct entries *entries, int64_t key) {
  return key & (((int64_t)1 << entries->column_bits) - 1);
}

BODY void find_offsets(const struct find_offsets_arguments *a, int64_t row) {
  a->offsets[row] = search_64(a->entries.keys, 0, a->entries.count, row << a->entries.column_bits);
}

BODY void unpack_columns(const struct unpack_columns_arguments *a, int64_t i) {
  a->indices[i] = (int32_t)column_of_key(&a->entries, a->entries.keys[i]);
}

BODY void place_values(const struct place_values_arguments *a, int64_t i) {
  int64_t key = a->entries.keys[i];
  int64_t entry =
      find_entry(&a->matrix, key >> a->entries.column_bits, column_of_key(&a->entries, key));
  scalar value = ((const scalar *)a->entries.values)[i];
  if (entry < 0)
    atomic_raise(a->outside, key + 1);
  else
    ((scalar *)a->matrix.values)[entry] = a->add ? value_at(&a->matrix, entry) + value : value;
}

BODY void export_entries(const struct export_entries_arguments *a, int64_t i) {
  int64_t entry = a->first + i;
  int64_t row = global_of(&a->row_map, mapped_row(&a->matrix, row_of_entry(&a->matrix, entry)));
  int64_t column = global_of(&a->column_map, a->matrix.indices[entry]);
  int part = column < row ? BELOW_DIAGONAL : column == row ? ON_DIAGONAL : ABOVE_DIAGONAL;
  a->rows[i] = !(part & a->selection.parts) ? -1 : a->selection.transposed ? column : row;
  a->columns[i] = a->selection.transposed ? row : column;
  scalar value = value_at(&a->matrix, entry);
  if (a->selection.scale != 1) value = (scalar)a->selection.scale * value;
  ((scalar *)a->values)[i] = a->selection.conjugated ? conjugate(value) : value;
}
