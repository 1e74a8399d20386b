/* The bodies of common/matrix/values.h. */

BODY void swap_values(const struct swap_values_arguments *a, int64_t i) {
  scalar left = ((scalar *)a->left)[i];
  ((scalar *)a->left)[i] = ((scalar *)a->right)[i];
  ((scalar *)a->right)[i] = left;
}

BODY int64_t slot_of(const struct pattern *pattern, int64_t global_row, int64_t global_column) {
  int64_t row = local_of(&pattern->rows, global_row);
  int64_t column = local_of(&pattern->columns, global_column);
  if (row < 0) return -1;
  if (column >= 0) return find_entry(&pattern->local, row, column);
  column = local_of(&pattern->ghosts, global_column);
  int64_t entry = column < 0 ? -1 : find_entry(&pattern->remote, row, column);
  return entry < 0 ? -1 : pattern->local.entries + entry;
}

BODY void find_slots(const struct find_slots_arguments *a, int64_t i) {
  int64_t slot = slot_of(&a->pattern, a->rows[i], a->columns[i]);
  a->slots[i] = slot < 0 ? a->missing : slot;
  if (slot != i) atomic_raise(a->moved, 1);
}

BODY void list_departures(const struct list_departures_arguments *a, int64_t i) {
  struct triplet entry = {a->rows[i], a->columns[i], {(double)(a->first + i), 0}};
  bool departs = entry.row >= 0 && entry.column >= 0 && local_of(&a->row_map, entry.row) < 0;
  if (!a->departures)
    a->places[i] = departs;
  else if (departs)
    a->departures[a->places[i]] = entry;
}

BODY wide value_from(const struct gather_values_arguments *a, int64_t source) {
  return (wide)(source < a->given_count ? ((const scalar *)a->given)[source]
                                        : ((const scalar *)a->received)[source - a->given_count]);
}

/* Rounds as an assembly does. */
BODY void gather_values(const struct gather_values_arguments *a, int64_t slot) {
  int32_t k = a->starts[slot], end = a->starts[slot + 1];
  scalar *value = (scalar *)a->values + slot;
  if (k == end) {
    if (!a->add && !a->replace) *value = (scalar)0;
    return;
  }
  if (a->replace) k = end - 1;
  wide sum = value_from(a, a->sources[k]);
  while (++k < end) sum = sum + value_from(a, a->sources[k]);
  *value = a->add ? *value + (scalar)sum : (scalar)sum;
}

BODY void mark_fixed(const struct mark_fixed_arguments *a, int64_t i) {
  ((scalar *)a->marks)[a->indices[i]] = (scalar)1;
}

BODY bool is_fixed(const void *marks, int64_t index) {
  return marks && ((const scalar *)marks)[index] != (scalar)0;
}

BODY void choose_constrained_rows(const struct choose_constrained_rows_arguments *a,
                                  int64_t stored) {
  const struct csr *matrix = &a->block.matrix;
  int64_t row = mapped_row(matrix, stored);
  bool changes = is_fixed(a->block.fixed_rows, row);
  if (changes && a->block.has_diagonal && find_entry(matrix, row, row) < 0)
    atomic_raise(a->lacking, row + 1);
  for (int64_t k = matrix->offsets[stored]; !changes && k < matrix->offsets[stored + 1]; k++)
    changes = is_fixed(a->block.fixed_columns, matrix->indices[k]);
  a->lengths[stored] = changes ? row_length(matrix, stored) : 0;
}

/* A fixed row keeps its own diagonal entry, which suits the scale of the other rows. */
BODY scalar fixed_diagonal(scalar own) { return own == (scalar)0 ? (scalar)1 : own; }

BODY void constrain_entries(const struct constrain_entries_arguments *a, int64_t entry) {
  const struct csr *matrix = &a->block.matrix, *hidden = &a->block.hidden;
  int64_t place = row_of_entry(hidden, entry), stored = hidden->row_map[place];
  int64_t row = mapped_row(matrix, stored), column = hidden->indices[entry];
  scalar *saved = (scalar *)hidden->values + entry;
  scalar *value =
      (scalar *)matrix->values + matrix->offsets[stored] + entry - hidden->offsets[place];
  if (a->lift) {
    *value = *saved;
    return;
  }
  *saved = *value;
  if (is_fixed(a->block.fixed_rows, row) || is_fixed(a->block.fixed_columns, column))
    *value = a->block.has_diagonal && column == row ? fixed_diagonal(*saved) : (scalar)0;
}

BODY void correct_rhs(const struct correct_rhs_arguments *a, int64_t place) {
  const struct csr *hidden = &a->block.hidden;
  const scalar *x = (const scalar *)a->x;
  int64_t row = mapped_row(&a->block.matrix, hidden->row_map[place]);
  scalar *b = (scalar *)a->b + row;
  if (is_fixed(a->block.fixed_rows, row)) {
    if (a->block.has_diagonal)
      *b = fixed_diagonal(value_at(hidden, find_entry(hidden, row, row))) * x[row];
    return;
  }
  wide sum = (wide)*b;
  for (int64_t k = hidden->offsets[place]; k < hidden->offsets[place + 1]; k++)
    if (is_fixed(a->block.fixed_columns, hidden->indices[k]))
      sum = sum - (wide)value_at(hidden, k) * (wide)x[hidden->indices[k]];
  *b = (scalar)sum;
}
