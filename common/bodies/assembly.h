BODY int64_t global_of(const struct index_map *map, int64_t local) {
  return map->globals ? map->globals[local] : map->first + local;
}

BODY int64_t local_of(const struct index_map *map, int64_t global) {
  if (!map->globals)
    return global >= map->first && global - map->first < map->count ? global - map->first : -1;
  int64_t found = search_64(map->sorted, 0, map->count, global);
  return found < map->count && map->sorted[found] == global ? map->sorted_locals[found] : -1;
}

BODY void expand_rows(const struct expand_rows_arguments *a, int64_t i) {
  int64_t row = global_of(&a->row_map, a->first_row + i), end = MINIMUM(a->offsets[i + 1], a->end);
  for (int64_t k = MAXIMUM(a->offsets[i], a->begin); k < end; k++) a->rows[k - a->begin] = row;
}

BODY void classify_entries(const struct classify_entries_arguments *a, int64_t i) {
  int64_t row = a->batch.rows[i], column = a->batch.columns[i];
  bool local = local_of(&a->row_map, row) >= 0 && local_of(&a->column_map, column) >= 0;
  a->kinds[i] = local ? 1 : row < 0 || column < 0 ? 0 : FOREIGN_ENTRY;
}

BODY void split_entries(const struct split_entries_arguments *a, int64_t i) {
  int64_t row = a->batch.rows[i], column = a->batch.columns[i];
  int64_t kind = a->places[i + 1] - a->places[i];
  scalar value = a->batch.values ? ((const scalar *)a->batch.values)[i] : (scalar)0;
  if (kind == FOREIGN_ENTRY) {
    struct triplet triplet = {row, column, stored_form((wide)value)};
    a->foreign[a->places[i] / FOREIGN_ENTRY] = triplet;
  } else if (kind) {
    int64_t place = a->local.count + a->places[i] % FOREIGN_ENTRY;
    a->local.keys[place] =
        local_of(&a->row_map, row) << a->local.column_bits | local_of(&a->column_map, column);
    ((scalar *)a->local.values)[place] = value;
  }
}

BODY void mark_runs(const struct mark_runs_arguments *a, int64_t i) {
  bool ascends = i == 0 || a->keys[i - 1] < a->keys[i];
  if (a->marks) a->marks[i] = ascends;
  if (a->disorder && !ascends) atomic_raise(a->disorder, 1);
}

BODY void sum_runs(const struct sum_runs_arguments *a, int64_t i) {
  int64_t place = a->places[i], key = a->source.keys[i];
  if (a->places[i + 1] == place) return;
  a->target.keys[place] = key;
  if (!a->source.values) return;
  const scalar *values = (const scalar *)a->source.values;
  wide sum = (wide)values[a->order[i]];
  while (++i < a->count && a->source.keys[i] == key) sum = sum + (wide)values[a->order[i]];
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
  if (entry < 0)
    atomic_raise(a->outside, key + 1);
  else
    ((scalar *)a->matrix.values)[entry] = ((const scalar *)a->entries.values)[i];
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
