/* The bodies of common/factors.h. */

BODY int64_t through(const int32_t *map, int64_t index) { return map ? map[index] : index; }

BODY void invert_order(const struct invert_order_arguments *a, int64_t i) {
  a->order[i] = (int32_t)a->sorted[i];
  a->positions[a->sorted[i]] = (int32_t)i;
}

BODY void start_factors(const struct start_factors_arguments *a, int64_t row) {
  for (int64_t k = a->target.offsets[row]; k < a->target.offsets[row + 1]; k++) {
    int64_t column = a->target.indices[k];
    scalar value = value_at(
        &a->source, find_entry(&a->source, through(a->order, row), through(a->order, column)));
    ((scalar *)a->target.values)[k] = column == row ? value * (scalar)(1 + a->shift) : value;
  }
}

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
 * It leaps, so that a dense row on either side costs little. */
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

/* Turns a row into that of L, without its unit diagonal, and that of U. */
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

BODY void pack_triangle(const struct pack_triangle_arguments *a, int64_t position) {
  const struct triangle_source *source = &a->source;
  const struct triangle *triangle = &a->triangle;
  bool upper = source->schedule.upper;
  int64_t row = source->schedule.order[position];
  int64_t begin = side_begin(&source->matrix, row, upper);
  int64_t end = side_end(&source->matrix, row, upper);
  if (!triangle->matrix.indices) {
    triangle->matrix.offsets[position] = end - begin;
    return;
  }
  /* The columns nearest the diagonal tend to be solved last, so they come last. */
  for (int64_t k = 0; k < end - begin; k++) {
    int64_t from = upper ? end - 1 - k : begin + k, to = triangle->matrix.offsets[position] + k;
    triangle->matrix.indices[to] = source->schedule.positions[source->matrix.indices[from]];
    ((scalar *)triangle->matrix.values)[to] = value_at(&source->matrix, from);
  }
  triangle->sources[position] = (int32_t)through(source->sources, row);
  triangle->targets[position] = (int32_t)through(source->targets, row);
  if (!source->inverse) return;
  scalar inverse = ((const scalar *)source->inverse)[row];
  ((scalar *)triangle->inverse)[position] =
      source->conjugate_inverse ? conjugate(inverse) : inverse;
}

/* Bit c is set if a neighbour has colour first + c. */
BODY uint64_t colours_near(const struct colour_rows_arguments *a, int64_t row, int64_t first) {
  uint64_t taken = 0;
  for (int64_t k = a->matrix.offsets[row]; k < a->matrix.offsets[row + 1]; k++) {
    int64_t bit = a->before[a->matrix.indices[k]] - first;
    if (bit >= 0 && bit < 64) taken |= (uint64_t)1 << bit;
  }
  return taken;
}

BODY void colour_rows(const struct colour_rows_arguments *a, int64_t row) {
  a->after[row] = a->before[row];
  if (a->before[row]) return;
  for (int64_t k = a->matrix.offsets[row]; k < a->matrix.offsets[row + 1]; k++) {
    int64_t other = a->matrix.indices[k];
    if (a->before[other] || mix((uint64_t)other) <= mix((uint64_t)row)) continue;
    atomic_raise(a->tallies, 1);
    return;
  }
  int64_t colour = 1;
  uint64_t taken;
  while ((taken = colours_near(a, row, colour)) == ~(uint64_t)0) colour += 64;
  for (; taken & 1; taken >>= 1) colour++;
  a->after[row] = colour;
  atomic_raise(a->tallies + 1, colour);
}

BODY void choose_neighbours(const struct choose_neighbours_arguments *a, int64_t row) {
  const struct csr *matrix = &a->matrix;
  int64_t first = row / a->width * a->width, begin = matrix->offsets[row];
  int64_t before = side_end(matrix, row, false) - begin;
  int64_t length = MINIMUM(a->width, a->blocks ? matrix->rows - first : before + 1);
  if (!a->pattern.indices) {
    a->pattern.offsets[row] = length;
    return;
  }
  int32_t *chosen = a->pattern.indices + a->pattern.offsets[row];
  for (int64_t k = 0; k < length; k++) chosen[k] = (int32_t)(a->blocks ? first + k : k);
  if (a->blocks) return;
  /* Each further entry is appended, and the smallest removed, so the rest stay in order. */
  for (int64_t next = length - 1; next < before; next++) {
    chosen[length - 1] = (int32_t)next;
    int64_t smallest = 0;
    for (int64_t k = 1; k < length; k++)
      if (squared((wide)value_at(matrix, begin + chosen[k])) <
          squared((wide)value_at(matrix, begin + chosen[smallest])))
        smallest = k;
    for (int64_t k = smallest; k < length - 1; k++) chosen[k] = chosen[k + 1];
  }
  for (int64_t k = 0; k < length - 1; k++) chosen[k] = matrix->indices[begin + chosen[k]];
  chosen[length - 1] = (int32_t)row;
}

/* Gauss-Jordan with pivoting, on rows that end with the right side. False if they are singular. */
BODY bool solve_small_system(wide *system, int64_t size) {
  int64_t width = size + 1;
  for (int64_t j = 0; j < size; j++) {
    int64_t best = j;
    for (int64_t i = j + 1; i < size; i++)
      if (magnitude(system[i * width + j]) > magnitude(system[best * width + j])) best = i;
    wide pivot = system[best * width + j];
    if (pivot == (wide)0) return false;
    for (int64_t k = j; k < width; k++) {
      wide scaled = system[best * width + k] / pivot;
      system[best * width + k] = system[j * width + k];
      system[j * width + k] = scaled;
    }
    for (int64_t i = 0; i < size; i++)
      for (int64_t k = j + 1; i != j && k < width; k++)
        system[i * width + k] =
            system[i * width + k] - system[i * width + j] * system[j * width + k];
  }
  return true;
}

BODY void invert_rows(const struct invert_rows_arguments *a, int64_t index) {
  int64_t row = a->first + index, size = row_length(&a->inverse, row), width = size + 1;
  const int32_t *columns = a->inverse.indices + a->inverse.offsets[row];
  wide *system = (wide *)a->room + index * a->width * (a->width + 1);
  for (int64_t i = 0; i < size; i++) {
    for (int64_t j = 0; j < size; j++) {
      int64_t entry = a->adjoint ? find_entry(&a->matrix, columns[i], columns[j])
                                 : find_entry(&a->matrix, columns[j], columns[i]);
      wide value = (wide)value_at(&a->matrix, entry);
      system[i * width + j] = a->adjoint ? conjugate(value) : value;
    }
    system[i * width + size] = (wide)(columns[i] == row ? 1.0 : 0.0);
  }
  bool solved = solve_small_system(system, size);
  wide divisor = a->adjoint ? system[size * width - 1] : (wide)1;
  if (!solved || divisor == (wide)0) atomic_raise(a->singular, a->inverse.rows - row);
  scalar *values = (scalar *)a->inverse.values + a->inverse.offsets[row];
  for (int64_t i = 0; i < size; i++) values[i] = (scalar)(system[i * width + size] / divisor);
}

BODY double sum_of_magnitudes(const struct csr *matrix, int64_t row) {
  if (!matrix->entries) return 0;
  if (matrix->row_map) row = find_32(matrix->row_map, 0, matrix->rows, row);
  if (row < 0) return 0;
  double sum = 0;
  for (int64_t k = matrix->offsets[row]; k < matrix->offsets[row + 1]; k++)
    sum += magnitude((wide)value_at(matrix, k));
  return sum;
}

BODY void add_magnitudes(const struct add_magnitudes_arguments *a, int64_t row) {
  wide inverse = (wide)((const scalar *)a->diagonal_inverse)[row];
  double sum = sum_of_magnitudes(&a->local, row) + sum_of_magnitudes(&a->remote, row);
  wide ratio = (wide)(sum * magnitude(inverse));
  ((scalar *)a->sums)[row] = (scalar)(a->relative ? ratio : inverse / ratio);
}

BODY void chebyshev_update(const struct chebyshev_update_arguments *a, int64_t i) {
  if (a->skip && *a->skip) return;
  scalar *d = (scalar *)a->d + i, *x = (scalar *)a->x + i;
  scalar change = (scalar)a->take * ((const scalar *)a->inverse)[i] * ((const scalar *)a->r)[i];
  if (a->keep != 0) change = change + (scalar)a->keep * *d;
  *d = change;
  *x = a->from_zero ? change : *x + change;
}
