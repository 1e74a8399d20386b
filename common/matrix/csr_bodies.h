/* The bodies of common/matrix/conversion.h for the CSR remainder, balanced CSR, COO, BSR and
 * reordering. */

BODY void find_lengths(const struct find_lengths_arguments *a, int64_t row) {
  a->lengths[row] = a->offsets[row + 1] - a->offsets[row];
}

BODY void mark_chosen_rows(const struct mark_chosen_rows_arguments *a, int64_t row) {
  a->marks[row] = a->starts[row + 1] > a->starts[row];
}

/* Runs for one index more than there are rows, which closes the offsets. */
BODY void list_chosen_rows(const struct list_chosen_rows_arguments *a, int64_t row) {
  bool closing = row == a->count - 1;
  if (!closing && a->starts[row + 1] == a->starts[row]) return;
  a->chosen.offsets[a->places[row]] = a->starts[row];
  if (!closing) a->chosen.row_map[a->places[row]] = (int32_t)row;
}

BODY void copy_chosen_rows(const struct copy_chosen_rows_arguments *a, int64_t entry) {
  int64_t row = row_of_entry(&a->chosen, entry);
  int64_t source = a->matrix.offsets[a->chosen.row_map[row]] + entry - a->chosen.offsets[row];
  a->chosen.indices[entry] = a->matrix.indices[source];
  ((scalar *)a->chosen.values)[entry] = value_at(&a->matrix, source);
}

BODY void cut_chunks(const struct cut_chunks_arguments *a, int64_t chunk) {
  const struct csr *matrix = &a->layout.matrix;
  int64_t work = MINIMUM(chunk * CHUNK_SIZE, matrix->rows + matrix->entries);
  int64_t row = 0;
  for (int64_t last = matrix->rows; row < last;) {
    int64_t middle = (row + last + 1) >> 1;
    if (matrix->offsets[middle] + middle <= work)
      row = middle;
    else
      last = middle - 1;
  }
  struct cut cut = {row, work - row};
  if (cut.entry - matrix->offsets[row] <= CHUNK_SLACK)
    cut.entry = matrix->offsets[row];
  else
    atomic_raise(a->longest, row_length(matrix, row));
  a->layout.cuts[chunk] = cut;
}

BODY void count_columns(const struct count_columns_arguments *a, int64_t i) {
  atomic_add(a->uses + a->indices[sampled(i, a->spacing)], 1);
}

BODY void choose_hot_columns(const struct choose_hot_columns_arguments *a, int64_t i) {
  a->hot[i] = (int32_t)a->columns[i];
  a->codes[a->columns[i]] = (int32_t)(-1 - i);
  atomic_add(a->hits, a->uses[i]);
}

BODY void encode_hot_columns(const struct encode_hot_columns_arguments *a, int64_t entry) {
  int32_t column = a->indices[entry], code = a->codes[column];
  a->encoded[entry] = code ? code : column;
}

BODY void find_entry_rows(const struct find_entry_rows_arguments *a, int64_t entry) {
  a->rows[entry] = (int32_t)row_of_entry(&a->matrix, entry);
}

BODY void scale_starts(const struct scale_starts_arguments *a, int64_t i) {
  a->scaled[i] = (int32_t)(a->starts[i] * a->factor);
}

BODY void fill_blocks(const struct fill_blocks_arguments *a, int64_t block_row) {
  int64_t size = a->size, first = block_row * size;
  int64_t block = a->values ? a->starts[block_row] : 0;
  for (int64_t left = 0;; left += size, block++) {
    int64_t column = NO_COLUMN;
    for (int64_t row = first; row < first + size; row++) {
      int64_t next = next_column(&a->matrix, row, left);
      column = MINIMUM(column, next);
    }
    if (column == NO_COLUMN) break;
    left = column / size * size;
    if (!a->values) continue;
    a->indices[block] = (int32_t)(column / size);
    for (int64_t k = 0; k < size * size; k++)
      ((scalar *)a->values)[block * size * size + k] =
          value_at(&a->matrix, find_entry(&a->matrix, first + k / size, left + k % size));
  }
  if (!a->values) a->starts[block_row] = block;
}

BODY void key_reordered(const struct key_reordered_arguments *a, int64_t entry) {
  int64_t row = a->places[row_of_entry(&a->matrix, entry)];
  a->keys[entry] = row << a->column_bits | a->places[a->matrix.indices[entry]];
}

BODY void reorder_values(const struct reorder_values_arguments *a, int64_t entry) {
  int64_t source = a->mapped ? a->map[entry]
                             : find_entry(&a->matrix, a->order[row_of_entry(&a->reordered, entry)],
                                          a->order[a->reordered.indices[entry]]);
  if (a->map && !a->mapped) a->map[entry] = (int32_t)source;
  ((scalar *)a->reordered.values)[entry] = value_at(&a->matrix, source);
}

BODY void restore_order(const struct restore_order_arguments *a, int64_t row) {
  if (!a->product.skip || !*a->product.skip)
    finish_row(&a->product, row, ((const scalar *)a->sums)[a->places[row]]);
}
