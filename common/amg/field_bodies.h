/* The bodies that find the components of a system whose unknowns are in no regular order. */

BODY void hash_patterns(const struct hash_patterns_arguments *a, int64_t row) {
  const struct csr *matrix = &a->twins.matrix;
  uint64_t hash = 0;
  for (int64_t k = matrix->offsets[row], end = matrix->offsets[row + 1]; k < end; k++)
    hash += mix((uint64_t)global_column_of(&a->twins.frame, matrix->indices[k]) + 1);
  a->twins.hashes[row] = (int64_t)(hash >> 1);
}

/* Returns the size of the row's node. */
BODY int64_t find_twins(const struct twins *twins, int64_t row, int32_t *before) {
  const struct csr *matrix = &twins->matrix;
  int64_t count = 0;
  *before = 0;
  for (int64_t k = matrix->offsets[row], end = matrix->offsets[row + 1]; k < end; k++) {
    if (twins->hashes[matrix->indices[k]] != twins->hashes[row]) continue;
    count++;
    *before +=
        global_column_of(&twins->frame, matrix->indices[k]) < global_column_of(&twins->frame, row);
  }
  return count;
}

BODY void count_twins(const struct count_twins_arguments *a, int64_t sample) {
  int32_t before;
  int64_t size = find_twins(&a->twins, sampled(sample, a->spacing), &before);
  atomic_add(a->tallies, 1);
  if (size > 1 && size <= LARGEST_SURVEYED_BLOCK) atomic_add(a->tallies + size, 1);
}

BODY void rank_twins(const struct rank_twins_arguments *a, int64_t row) {
  int32_t before;
  bool is_whole = find_twins(&a->twins, row, &before) == a->twins.node_size;
  a->twins.fields[row] = is_whole ? before : NO_FIELD;
}

/* A translation exerts no force along another axis, so only the row's own field pulls on it. */
BODY void complete_fields(const struct complete_fields_arguments *a, int64_t row) {
  const struct csr *matrix = &a->twins.matrix;
  a->completed[row] = MAXIMUM(a->twins.fields[row], 0);
  if (a->twins.fields[row] != NO_FIELD) return;
  wide diagonal = (wide)value_at(matrix, find_entry(matrix, row, row));
  double most = 0;
  for (int field = 0; field < a->twins.node_size; field++) {
    double pull = 0;
    for (int64_t k = matrix->offsets[row], end = matrix->offsets[row + 1]; k < end; k++)
      if (a->twins.fields[matrix->indices[k]] == field)
        pull -= real_part(conjugate(diagonal) * (wide)value_at(matrix, k));
    if (!(pull > most)) continue;
    most = pull;
    a->completed[row] = field;
  }
}
