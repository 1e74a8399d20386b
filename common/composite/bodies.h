/* The bodies of common/composite/kernels.h. */

BODY int field_of(const struct labelling *labelling, int64_t row) {
  return labelling->labels ? labelling->labels[row]
                           : (int)((labelling->first + row) % labelling->count);
}

BODY void mark_fields(const struct mark_fields_arguments *a, int64_t row) {
  a->marks[row] = a->fields >> field_of(&a->labelling, row) & 1;
}

BODY void indicate_fields(const struct indicate_fields_arguments *a, int64_t row) {
  ((scalar *)a->marks)[row] = (scalar)(wide)(double)(a->fields >> field_of(&a->labelling, row) & 1);
}

BODY void list_chosen(const struct list_chosen_arguments *a, int64_t row) {
  if (!row_length(&a->prolongator, row)) return;
  int64_t chosen = a->prolongator.offsets[row];
  a->prolongator.indices[chosen] = (int32_t)chosen;
  ((scalar *)a->prolongator.values)[chosen] = (scalar)(wide)1;
  if (!a->restrictor.entries) return;
  a->restrictor.indices[chosen] = (int32_t)row;
  ((scalar *)a->restrictor.values)[chosen] = (scalar)(wide)1;
}

BODY void compare_offsets(const struct compare_offsets_arguments *a, int64_t i) {
  if (a->first[i] != a->second[i]) atomic_raise(a->differs, 1);
}

BODY void gather_hints(const struct gather_hints_arguments *a, int64_t i) {
  int64_t row = a->rows[i];
  for (int k = 0; k < a->width; k++)
    ((wide *)a->gathered_vectors)[i * a->width + k] =
        ((const wide *)a->vectors)[row * a->width + k];
  if (!a->gathered_labels) return;
  int32_t label = 0;
  for (int below = field_of(&a->labelling, row) - 1; below >= 0; below--)
    label += (int32_t)(a->fields >> below & 1);
  a->gathered_labels[i] = label;
}

BODY void sum_signs(const struct sum_signs_arguments *a, int64_t sample) {
  double entry = real_part((wide)((const scalar *)a->diagonal)[sampled(sample, a->spacing)]);
  if (entry != 0) atomic_add(a->sum, entry > 0 ? 1 : -1);
}

BODY void label_constraints(const struct label_constraints_arguments *a, int64_t row) {
  wide entry = (wide)((const scalar *)a->diagonal)[row];
  bool is_constraint = entry == (wide)0 || a->sign * real_part(entry) < 0;
  a->labels[row] = is_constraint;
  if (a->votes && (is_constraint || row == sampled(row / a->spacing, a->spacing)))
    atomic_add(a->votes + field_of(&a->labelling, row), is_constraint ? 1 : -a->spacing);
}

BODY void mend_rows(const struct mend_rows_arguments *a, int64_t row) {
  scalar size = ((const scalar *)a->sizes)[row];
  if (size == (scalar)0) return;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->blocks.remote : &a->blocks.local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++)
      if (magnitude((wide)value_at(block, k)) <= a->negligible * magnitude((wide)size))
        ((scalar *)block->values)[k] = !remote && block->indices[k] == row ? size : (scalar)0;
  }
}

/* Differences of pressure drive every phase, so a row's couplings to the pressures cancel. Those to
 * the other unknowns do not, as they would between the components of a vector. */
BODY void survey_cells(const struct survey_cells_arguments *a, int64_t sample) {
  const double cancelled = 0.05;
  int64_t row = sampled(sample, a->spacing);
  if (!field_of(&a->labelling, row)) return;
  wide sums[2];
  double sizes[2];
  int pressures = 0;
  for (int other = 0; other < 2; other++) sums[other] = sizes[other] = 0;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->blocks.remote : &a->blocks.local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      if (remote && !a->knows_ghosts) return;
      int32_t column = block->indices[k];
      bool other = remote ? global_of(&a->blocks.frame.ghosts, column) % a->labelling.count != 0
                          : field_of(&a->labelling, column) != 0;
      pressures += !other;
      sums[other] = sums[other] + (wide)value_at(block, k);
      sizes[other] += magnitude((wide)value_at(block, k));
    }
  }
  if (sizes[0] == 0) return;
  /* Two entries also cancel in a central difference. */
  bool is_balance = (a->labelling.labels || pressures > 2) &&
                    magnitude(sums[0]) <= cancelled * sizes[0] &&
                    magnitude(sums[1]) > cancelled * sizes[1];
  atomic_add(a->tallies + !is_balance, 1);
}

BODY void place_in_cells(const struct place_in_cells_arguments *a, int64_t i) {
  int64_t cell = a->partners ? a->partners[i] : a->first + i;
  if (!a->are_wells) {
    int64_t rank = search_64(a->first_pressures, 0, a->ranks, cell + 1) - 1;
    cell += a->first_cells[rank] - a->first_pressures[rank];
  }
  a->places[a->rows[i]] = cell * a->cell_size + a->unknown;
}

/* Inverts a matrix in place, by Gauss-Jordan elimination with partial pivoting. Returns false at a
 * pivot of zero. */
BODY bool invert_block(int size, wide block[LARGEST_CELL][LARGEST_CELL]) {
  int pivots[LARGEST_CELL];
  for (int k = 0; k < size; k++) {
    int best = k;
    for (int i = k + 1; i < size; i++)
      if (magnitude(block[i][k]) > magnitude(block[best][k])) best = i;
    wide pivot = block[pivots[k] = best][k];
    if (pivot == (wide)0) return false;
    block[best][k] = 1;
    for (int j = 0; j < size; j++) {
      wide entry = block[best][j];
      block[best][j] = block[k][j];
      block[k][j] = entry / pivot;
    }
    for (int i = 0; i < size; i++) {
      if (i == k) continue;
      wide factor = block[i][k];
      block[i][k] = 0;
      for (int j = 0; j < size; j++) block[i][j] = block[i][j] - factor * block[k][j];
    }
  }
  for (int k = size - 1; k >= 0; k--)
    for (int i = 0; i < size; i++) {
      wide entry = block[i][k];
      block[i][k] = block[i][pivots[k]];
      block[i][pivots[k]] = entry;
    }
  return true;
}

/* Stores a row whose columns are the unknowns of a cell. */
BODY void store_weights(const struct csr *weights, int64_t row, int64_t cell, int size,
                        const wide *values, double factor) {
  if (!row) weights->offsets[0] = 0;
  weights->offsets[row + 1] = (row + 1) * size;
  for (int e = 0; e < size; e++) {
    weights->indices[row * size + e] = (int32_t)(cell * size + e);
    ((scalar *)weights->values)[row * size + e] = (scalar)times_real(factor, values[e]);
  }
}

/* The transport equations take the rows of the diagonal block's inverse. The pressure equation
 * cancels the other unknowns' column sums, which are their accumulation terms since fluxes sum to
 * zero (true IMPES), or failing that their entries in the diagonal block (quasi-IMPES). Its weights
 * add up to 1 in size, which keeps it nearly symmetric. */
BODY void decouple_cells(const struct decouple_cells_arguments *a, int64_t cell) {
  int size = a->cell_size;
  int64_t first = cell * size;
  wide own[LARGEST_CELL][LARGEST_CELL], summed[LARGEST_CELL][LARGEST_CELL];
  for (int e = 0; e < size; e++)
    for (int u = 0; u < size; u++) {
      own[e][u] = (wide)value_at(&a->matrix, find_entry(&a->matrix, first + e, first + u));
      summed[e][u] = u ? (wide)((const scalar *)a->sums[e])[first + u] : own[e][u];
    }
  if (!invert_block(size, own)) atomic_raise(a->singular, a->count - cell);
  const wide *weights = invert_block(size, summed) ? summed[0] : own[0];
  double total = 0;
  for (int e = 0; e < size; e++) total += magnitude(weights[e]);
  store_weights(&a->pressure, cell, cell, size, weights, 1 / total);
  for (int u = 1; u < size; u++)
    store_weights(&a->transport, cell * (size - 1) + u - 1, cell, size, own[u], 1);
}

BODY void check_gradient(const struct check_gradient_arguments *a, int64_t row) {
  int64_t heads = 0, tails = 0, others = 0;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->blocks.remote : &a->blocks.local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      wide entry = (wide)value_at(block, k);
      heads += entry == (wide)1;
      tails += entry == (wide)-1;
      others += entry != (wide)0 && entry != (wide)1 && entry != (wide)-1;
    }
  }
  if (others || heads != tails || heads > 1) atomic_raise(a->flawed, a->count - row);
}

MAP_BODY(invert_nonzero) { v->y = v->x == (scalar)0 ? (scalar)0 : (scalar)((wide)1 / (wide)v->x); }

MAP_BODY(permeability) {
  wide ratio = fmax(real_part((wide)v->q), 1.0);
  v->w = v->d == (scalar)0 ? (scalar)0 : (scalar)(ratio / (wide)v->d);
}

MAP_BODY(add_product) { v->y = (scalar)c[0] * v->y + v->d * v->x; }

MAP_BODY(add_conjugate_product) {
  v->y = (scalar)conjugate(c[0]) * v->y + (scalar)inner(v->d, v->x);
}

MAP_BODY(replace_zeros) {
  if (v->x == (scalar)0) v->x = (scalar)(wide)1;
}
