/* The bodies of common/algebra/kernels.h. */
#include "common/algebra/block_bodies.h"

BODY wide times_factor(spargo_scalar factor, wide value) {
  return factor.im == 0 ? times_real(factor.re, value) : wide_from(factor) * value;
}

BODY wide term_value(const struct term *term, int64_t entry) {
  wide value = (wide)value_at(&term->matrix, entry);
  return term->scaled ? times_factor(term->factor, value) : value;
}

BODY int64_t term_column(const struct term *term, int64_t entry, int64_t end) {
  return entry < end ? term->matrix.indices[entry] + term->shift : NO_COLUMN;
}

BODY bool passes_filter(const struct filter *filter, int64_t row, int64_t column, wide value) {
  if (column < filter->first_column) return false;
  if (filter->drops && magnitude(value) <= filter->tolerance) return false;
  if (!filter->banded) return true;
  int64_t offset = global_column_of(&filter->frame, column) - global_of(&filter->frame.rows, row);
  return offset >= filter->lowest && offset <= filter->highest;
}

BODY void combine_rows(const struct combine_rows_arguments *a, int64_t row) {
  const struct combination *sum = &a->combination;
  const struct term *first = &sum->terms[0], *second = &sum->terms[1];
  bool fills = a->result.indices;
  int64_t source = sum->picks ? sum->picks[row] : row, place = fills ? a->result.offsets[row] : 0;
  int64_t i, i_end, j, j_end;
  find_row(&first->matrix, source, &i, &i_end);
  find_row(&second->matrix, source, &j, &j_end);
  for (;;) {
    int64_t left = term_column(first, i, i_end), right = term_column(second, j, j_end);
    int64_t column = MINIMUM(left, right);
    if (column >= sum->columns) break;
    wide value = 0;
    if (fills || sum->filter.drops) {
      value = left == column ? term_value(first, i) : term_value(second, j);
      if (left == right) value = value + term_value(second, j);
    }
    i += left == column;
    j += right == column;
    if (!passes_filter(&sum->filter, source, column, value)) continue;
    if (fills) {
      a->result.indices[place] = (int32_t)column;
      ((scalar *)a->result.values)[place] = (scalar)value;
    }
    place++;
  }
  if (!fills) a->result.offsets[row] = place;
}

BODY void add_entries(const struct add_entries_arguments *a, int64_t i) {
  const struct csr *first = &a->terms[0].matrix, *second = &a->terms[1].matrix;
  bool differs = false;
  if (i <= first->rows) differs = (a->result.offsets[i] = first->offsets[i]) != second->offsets[i];
  if (i < first->entries) {
    differs |= (a->result.indices[i] = first->indices[i]) != second->indices[i];
    ((scalar *)a->result.values)[i] =
        (scalar)(term_value(&a->terms[0], i) + term_value(&a->terms[1], i));
  }
  if (differs) atomic_raise(a->differs, 1);
}

BODY void join_rows(const struct join_rows_arguments *a, int64_t row, struct team team) {
  const struct csr block = a->block, rest = a->rest, joined = a->joined;
  int64_t own = block.offsets[row], length = block.offsets[row + 1] - own;
  int64_t other = rest.offsets[a->first_row + row],
          others = rest.offsets[a->first_row + row + 1] - other;
  int64_t start = a->first_entry + own + other, before = 0;
  while (before < others && rest.indices[other + before] < a->first_column) before++;
  for (int64_t k = team.lane; k < length + others; k += team.lanes) {
    bool is_own = k >= before && k < before + length;
    int64_t entry = is_own ? own + k - before : other + (k < before ? k : k - length);
    ((scalar *)joined.values)[start + k] =
        ((const scalar *)(is_own ? block.values : rest.values))[entry];
    if (block.indices)
      joined.indices[start + k] =
          is_own ? block.indices[entry] + (int32_t)a->first_column : rest.indices[entry];
  }
  if (block.indices && !team.lane) joined.offsets[a->first_row + row + 1] = start + length + others;
}

BODY void list_triplets(const struct list_triplets_arguments *a, int64_t entry) {
  const struct csr *matrix = &a->term.matrix;
  int64_t row = global_of(&a->frame.rows, mapped_row(matrix, row_of_entry(matrix, entry)));
  int64_t column = global_column_of(&a->frame, matrix->indices[entry] + a->term.shift);
  wide value = term_value(&a->term, entry);
  struct triplet triplet = {
      a->transpose ? column : row, a->transpose ? row : column,
      stored_form(a->transpose == SPARGO_CONJUGATE_TRANSPOSE ? conjugate(value) : value)};
  a->triplets[entry] = triplet;
}

BODY void key_fetched_entries(const struct key_fetched_entries_arguments *a, int64_t i) {
  struct triplet entry = a->triplets[i];
  int64_t column = local_of(&a->frame.columns, entry.column);
  if (column < 0) column = a->frame.columns.count + local_of(&a->frame.ghosts, entry.column);
  a->entries.keys[i] = (a->frame.rows.count + entry.row) << a->entries.column_bits | column;
  ((scalar *)a->entries.values)[i] = (scalar)wide_from(entry.value);
}

BODY void key_transpose(const struct key_transpose_arguments *a, int64_t row, struct team team) {
  const struct transposition unsorted = a->unsorted;
  const int64_t *bounds = unsorted.matrix.offsets + row;
  for (int64_t k = bounds[0] + team.lane, end = bounds[1]; k < end; k += team.lanes) {
    unsorted.keys[k] = k << unsorted.column_bits | unsorted.matrix.indices[k];
    unsorted.rows[k] = (int32_t)row;
  }
}

BODY void fill_transpose(const struct fill_transpose_arguments *a, int64_t place) {
  const struct transposition *sorted = &a->sorted;
  int64_t entry = sorted->keys[place] >> sorted->column_bits;
  scalar value = value_at(&sorted->matrix, entry);
  sorted->keys[place] -= entry << sorted->column_bits;
  a->transposed.indices[place] = sorted->rows[entry];
  ((scalar *)a->transposed.values)[place] = a->conjugated ? conjugate(value) : value;
}

BODY void find_long_row(const struct find_long_row_arguments *a, int64_t row) {
  if (row_length(&a->matrix, row) > a->most) atomic_raise(a->found, 1);
}

BODY void bound_product(const struct bound_product_arguments *a, int64_t row) {
  int64_t longest = 0;
  for (int64_t k = a->a.offsets[row]; k < a->a.offsets[row + 1]; k++)
    longest = MAXIMUM(longest, row_length(&a->b, a->a.indices[k]));
  a->least[row] = longest;
}

BODY void renumber_ghosts(const struct renumber_ghosts_arguments *a, int64_t entry) {
  int64_t column = a->indices[entry], place = -1;
  if (column >= a->frame.columns.count)
    place = local_of(&a->wanted, global_column_of(&a->frame, column));
  a->renumbered[entry] = (int32_t)(place < 0 ? a->wanted.count : place);
}

BODY wide reduce_row(const struct reduce_rows_arguments *a, const struct csr *block, int64_t row,
                     wide result) {
  int64_t k, end;
  for (find_row(block, row, &k, &end); k < end; k++) {
    wide value = (wide)value_at(block, k);
    result = reduce(a->reduction, result, a->magnitudes ? (wide)magnitude(value) : value);
  }
  return result;
}

BODY void reduce_rows(const struct reduce_rows_arguments *a, int64_t row) {
  wide result = reduce_row(a, &a->blocks.remote, row, reduce_row(a, &a->blocks.local, row, 0));
  if (a->results) ((scalar *)a->results)[row] = (scalar)result;
  double size = fabs(real_part(result));
  int64_t bits;
  memcpy(&bits, &size, sizeof bits);
  if (a->largest) atomic_raise(a->largest, bits);
}

BODY void visit_diagonal(const struct visit_diagonal_arguments *a, int64_t row) {
  const struct frame *frame = &a->blocks.frame;
  int64_t global = global_of(&frame->rows, row), column = local_of(&frame->columns, global);
  const struct csr *block = column < 0 ? &a->blocks.remote : &a->blocks.local;
  if (column < 0) column = local_of(&frame->ghosts, global);
  int64_t entry = column < 0 ? -1 : find_entry(block, row, column);
  scalar value = value_at(block, entry);
  if (a->diagonal)
    ((scalar *)a->diagonal)[row] = value;
  else if (a->missing && entry < 0)
    atomic_raise(a->missing, a->length - global);
  else if (!a->missing && entry >= 0)
    ((scalar *)block->values)[entry] = (scalar)((wide)value + wide_from(a->shift));
}

/* The two vectors' factors are multiplied first, so that D A D is exactly as symmetric as A. */
BODY void scale_entries(const struct scale_entries_arguments *a, int64_t entry) {
  const struct csr *matrix = &a->matrix;
  wide factor = wide_from(a->factor);
  if (a->left)
    factor = (wide)((const scalar *)a->left)[mapped_row(matrix, row_of_entry(matrix, entry))];
  if (a->right) factor = factor * (wide)((const scalar *)a->right)[matrix->indices[entry]];
  scalar *value = (scalar *)matrix->values + entry;
  *value = (scalar)times_factor(stored_form(factor), (wide)*value);
}
