/* The bodies of common/matrix/accuracy.h. */

BODY void raise_to(int64_t *finding, double positive) {
  int64_t bits;
  memcpy(&bits, &positive, sizeof bits);
  if (is_finite((wide)positive)) atomic_raise(finding, bits);
}

/* A ghost's row is out of sight, so its coupling to an owned column is read from the mirror. That
 * to another ghost is taken to be strong if the row is a finite element's, unless the weak entry is
 * too small for chance. A barrier also shows in rows that have no strong ghosts, or between owned
 * ones.
 */
BODY bool is_bypassed_by_ghost(const struct survey_couplings_arguments *a, int64_t row,
                               const struct csr *block, int64_t entry, double least) {
  const double rarest = 1e-4; /* of `least` */
  int64_t k, end;
  find_row(&a->remote, row, &k, &end);
  bool is_likely = row_length(&a->local, row) + end - k > SHORT_ROW_LENGTH &&
                   magnitude((wide)value_at(block, entry)) >= rarest * least;
  for (; k < end; k++) {
    if (magnitude((wide)value_at(&a->remote, k)) < least) continue;
    if (block == &a->remote) return is_likely;
    int64_t mirror = find_entry(&a->remote, block->indices[entry], a->remote.indices[k]);
    if (magnitude((wide)value_at(&a->remote, mirror)) >= least) return true;
  }
  return false;
}

/* Whether a neighbour of the row is coupled both to it and to the entry's column by at least
 * `least`. The tiny entries that finite elements have by chance are bypassed so, and a barrier's
 * are not. */
BODY bool is_bypassed(const struct survey_couplings_arguments *a, int64_t row,
                      const struct csr *block, int64_t entry, double least) {
  const struct csr *local = &a->local;
  int32_t column = block->indices[entry];
  for (int64_t k = local->offsets[row]; k < local->offsets[row + 1]; k++) {
    int32_t neighbour = local->indices[k];
    if (neighbour != row && magnitude((wide)value_at(local, k)) >= least &&
        (block != local || neighbour != column) &&
        magnitude((wide)value_at(block, find_entry(block, neighbour, column))) >= least)
      return true;
  }
  return is_bypassed_by_ghost(a, row, block, entry, least);
}

/* A row as short as a finite volume's sums no terms, so its tiny entries are true ones. Returns the
 * size of the smallest that shows in the diagonal and that nothing bypasses, or else `strongest`.
 */
BODY double weakest_of_short_row(const struct survey_couplings_arguments *a, int64_t row,
                                 double strongest) {
  double weakest = strongest;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->remote : &a->local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      double size = magnitude((wide)value_at(block, k));
      if (size > DBL_EPSILON * strongest && size <= CANCELLED_COUPLING * strongest &&
          size < weakest && !is_bypassed(a, row, block, k, WEAK_COUPLING * strongest))
        weakest = size;
    }
  }
  return weakest;
}

BODY bool is_one(double size) {
  return fabs(size - 1) <= 4 * (sizeof(scalar) < sizeof(wide) ? FLT_EPSILON : DBL_EPSILON);
}

BODY bool is_lopsided(const struct csr *local, int64_t row) {
  for (int64_t k = local->offsets[row]; k < local->offsets[row + 1]; k++) {
    double mirror = magnitude((wide)value_at(local, find_entry(local, local->indices[k], row)));
    if (fabs(magnitude((wide)value_at(local, k)) - mirror) > WEAK_COUPLING) return true;
  }
  return false;
}

/* Scaling both sides to a unit diagonal leaves only the square root of a jump in the entry, and
 * spoils the row's sum. The mirror of a remote entry is out of sight. */
BODY bool is_equilibrated(const struct survey_couplings_arguments *a, int64_t row, double diagonal,
                          const struct csr *block, int64_t entry) {
  if (!is_one(diagonal)) return false;
  return block != &a->local ||
         magnitude((wide)value_at(block, find_entry(block, block->indices[entry], row))) <=
             2 * magnitude((wide)value_at(block, entry));
}

/* Over the sum of the row's magnitudes. */
BODY double relative_row_sum(const struct csr *local, const struct csr *remote, int64_t row) {
  wide sum = (wide)0;
  double total = 0;
  for (int is_remote = 0; is_remote < 2; is_remote++) {
    const struct csr *block = is_remote ? remote : local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      sum = sum + (wide)value_at(block, k);
      total += magnitude((wide)value_at(block, k));
    }
  }
  return total > 0 ? magnitude(sum) / total : 0;
}

/* Beside a fixed boundary, some sums of finite elements are faint by chance. Once a sum of much the
 * same size is known, no row need look. */
BODY void note_faint_sum(const struct survey_couplings_arguments *a, int64_t row, double sum) {
  enum { LONGEST = 500 }; /* of the neighbours, since every row may touch a multiplier's */
  int64_t bits = *(const volatile int64_t *)(a->findings + INVERSE_FAINTEST_SUM);
  double known, inverse = exp2(ceil(-log2(sum)));
  memcpy(&known, &bits, sizeof known);
  if (known >= inverse) return;
  for (int64_t k = a->local.offsets[row]; k < a->local.offsets[row + 1]; k++) {
    int64_t neighbour = a->local.indices[k], first, end;
    find_row(&a->remote, neighbour, &first, &end);
    if (value_at(&a->local, k) != (scalar)0 &&
        row_length(&a->local, neighbour) + end - first <= LONGEST &&
        relative_row_sum(&a->local, &a->remote, neighbour) >= a->firm)
      return;
  }
  raise_to(a->findings + INVERSE_FAINTEST_SUM, inverse);
}

/* The smallest pivot of a principal submatrix, relative to its diagonal entry. */
BODY double smallest_pivot(const struct csr *local, int size, const int64_t *rows) {
  wide block[LARGEST_GROUP][LARGEST_GROUP];
  double diagonals[LARGEST_GROUP], smallest = 1;
  for (int i = 0; i < size; i++) {
    for (int j = 0; j < size; j++)
      block[i][j] = (wide)value_at(local, find_entry(local, rows[i], rows[j]));
    diagonals[i] = magnitude(block[i][i]);
    if (diagonals[i] == 0) return 1;
  }
  for (int k = 0; k < size && smallest > WEAK_COUPLING; k++) {
    smallest = fmin(smallest, magnitude(block[k][k]) / diagonals[k]);
    for (int i = k + 1; i < size && smallest > WEAK_COUPLING; i++)
      for (int j = k + 1; j < size; j++)
        block[i][j] = block[i][j] - block[i][k] / block[k][k] * block[k][j];
  }
  return smallest;
}

/* The large couplings of species that react fast cancel where the species move together, and hide
 * the weak ones that are left. The row and its few strongest neighbours are then nearly dependent.
 * Returns how nearly, or 1. */
BODY double share_left_by_cancelling(const struct csr *local, int64_t row, double diagonal) {
  int64_t rows[LARGEST_GROUP] = {row};
  double sizes[LARGEST_GROUP] = {0}, sum = 0;
  for (int64_t k = local->offsets[row]; k < local->offsets[row + 1]; k++) {
    double size = magnitude((wide)value_at(local, k));
    if (size <= sizes[LARGEST_GROUP - 1] || local->indices[k] == row) continue;
    int64_t column = local->indices[k];
    for (int i = 1; i < LARGEST_GROUP; i++) {
      if (size <= sizes[i]) continue;
      double displaced = sizes[i];
      int64_t its_column = rows[i];
      sizes[i] = size, rows[i] = column;
      size = displaced, column = its_column;
    }
  }
  int count = 1;
  while (count < LARGEST_GROUP && sizes[count] > 0) sum += sizes[count++];
  if (sum < (1 - WEAK_COUPLING) * diagonal) return 1;
  double share = smallest_pivot(local, count, rows);
  return share < WEAK_COUPLING && share > CANCELLED_COUPLING ? share : 1;
}

BODY void survey_couplings(const struct survey_couplings_arguments *a, int64_t row) {
  int64_t on_diagonal = find_entry(&a->local, row, row), weakest_entry = 0;
  double diagonal = magnitude((wide)value_at(&a->local, on_diagonal));
  double total = 0, strongest = 0, weakest = INFINITY;
  wide sum = (wide)0;
  bool weakest_is_remote = false, has_tiny = false;
  int64_t length = 0;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->remote : &a->local;
    const scalar *values = (const scalar *)block->values;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      double size = !remote && k == on_diagonal ? 0 : magnitude((wide)values[k]);
      sum = sum + (wide)values[k];
      total += size;
      strongest = size > strongest ? size : strongest;
      /* What cancellation has left of a zero gives way to any true coupling. */
      double least = CANCELLED_COUPLING * strongest;
      has_tiny |= ((size > 0) & (size <= least)) | (weakest <= least);
      length++;
      bool is_weakest = (size > least) & ((size < weakest) | (weakest <= least));
      weakest = is_weakest ? size : weakest;
      weakest_entry = is_weakest ? k : weakest_entry;
      weakest_is_remote |= remote & is_weakest;
    }
  }
  ((scalar *)a->row_sizes)[row] = (scalar)(wide)(diagonal > strongest ? diagonal : strongest);
  double relative_sum = sum != (wide)0 ? magnitude(sum) / (diagonal + total) : 0;
  raise_to(a->findings + LARGEST_ROW_SUM, relative_sum);
  if (relative_sum > a->rounding && relative_sum < a->firm) note_faint_sum(a, row, relative_sum);
  double signed_diagonal = real_part((wide)value_at(&a->local, on_diagonal));
  if (!(signed_diagonal > 0)) raise_to(a->findings + ANY_NOT_POSITIVE, 1);
  if (!(signed_diagonal < 0)) raise_to(a->findings + ANY_NOT_NEGATIVE, 1);
  if (!(diagonal < 2 * total)) return;
  if (!is_one(diagonal))
    raise_to(a->findings + ANY_OTHER_DIAGONAL, 1);
  else if (magnitude(sum) < WEAK_COUPLING / 10 && is_lopsided(&a->local, row))
    raise_to(a->findings + ANY_LOPSIDED_ROW, 1);
  const struct csr *block = weakest_is_remote ? &a->remote : &a->local;
  if (weakest >= WEAK_COUPLING * strongest ||
      is_bypassed(a, row, block, weakest_entry, WEAK_COUPLING * strongest))
    weakest = strongest;
  if (has_tiny && length <= SHORT_ROW_LENGTH)
    weakest = fmin(weakest, weakest_of_short_row(a, row, strongest));
  double hold = fmax(weakest, diagonal - total);
  if (weakest < strongest && is_equilibrated(a, row, diagonal, block, weakest_entry))
    hold = weakest * weakest / strongest;
  if (total > 1.25 * diagonal && diagonal > 0 &&
      (LARGEST_GROUP - 1) * strongest > (1 - WEAK_COUPLING) * diagonal) {
    double share = share_left_by_cancelling(&a->local, row, diagonal);
    if (share < 1) hold = fmin(hold, share * diagonal);
  }
  raise_to(a->findings + STRONGEST_COUPLING, strongest);
  raise_to(a->findings + INVERSE_WEAKEST_COUPLING, 1 / hold);
}

/* Halves the path as it goes. Parents only grow, so a stale one is an ancestor still. */
BODY int64_t find_root(int64_t *parents, int64_t row) {
  for (;;) {
    int64_t parent = *(volatile int64_t *)(parents + row);
    if (parent <= row) return row;
    atomic_raise(parents + row, *(volatile int64_t *)(parents + parent));
    row = parent;
  }
}

BODY double hold_of(const struct regions *regions, int64_t row) {
  double hold;
  int64_t bits = *(const volatile int64_t *)(regions->holds + row);
  memcpy(&hold, &bits, sizeof hold);
  return hold;
}

BODY void seed_regions(const struct seed_regions_arguments *a, int64_t row) {
  const struct csr *local = &a->regions.local;
  double hold = relative_row_sum(local, &a->regions.remote, row);
  int64_t parent = row;
  for (int64_t k = local->offsets[row]; hold < a->regions.enough && k < local->offsets[row + 1];
       k++)
    if (value_at(local, k) != (scalar)0) parent = MAXIMUM(parent, (int64_t)local->indices[k]);
  if (!is_finite((wide)hold)) hold = 0;
  a->regions.parents[row] = parent;
  memcpy(a->regions.holds + row, &hold, sizeof hold);
}

/* The last rows go first, so that the paths of the others are short. Of two threads that hook one
 * root at once, one loses its link, and the next pass makes it again. */
BODY void join_regions(const struct join_regions_arguments *a, int64_t from_end) {
  const struct csr *local = &a->regions.local;
  int64_t row = local->rows - 1 - from_end, *parents = a->regions.parents;
  if (hold_of(&a->regions, row) >= a->regions.enough) return;
  int64_t ours = find_root(parents, row);
  if (hold_of(&a->regions, ours) >= a->regions.enough) return;
  for (int64_t k = local->offsets[row]; k < local->offsets[row + 1]; k++) {
    if (parents[local->indices[k]] == ours || value_at(local, k) == (scalar)0) continue;
    int64_t theirs = find_root(parents, local->indices[k]);
    ours = find_root(parents, ours);
    if (ours == theirs) continue;
    atomic_raise(parents + MINIMUM(ours, theirs), MAXIMUM(ours, theirs));
    raise_to(a->regions.holds + MAXIMUM(ours, theirs), hold_of(&a->regions, MINIMUM(ours, theirs)));
    atomic_raise(a->changed, 1);
  }
  atomic_raise(parents + row, ours);
}

BODY void hold_regions(const struct hold_regions_arguments *a, int64_t row) {
  const struct regions *regions = &a->regions;
  int64_t root = find_root(regions->parents, row), k, end;
  if (!a->ghosts && root != row) raise_to(regions->holds + root, hold_of(regions, row));
  for (find_row(&regions->remote, row, &k, &end); a->ghosts && k < end; k++) {
    double hold = real_part((wide)((const scalar *)a->ghosts)[regions->remote.indices[k]]);
    double known = hold_of(regions, root);
    if (value_at(&regions->remote, k) == (scalar)0 || !(hold > known) || known >= regions->enough)
      continue;
    raise_to(regions->holds + root, hold);
    atomic_raise(a->changed, 1);
  }
}

BODY void spread_holds(const struct spread_holds_arguments *a, int64_t row) {
  double hold = hold_of(&a->regions, find_root(a->regions.parents, row));
  ((scalar *)a->spread)[row] = (scalar)(wide)hold;
  if (hold > a->rounding && hold < a->regions.enough) raise_to(a->inverse_weakest, 1 / hold);
}

/* sum + error -= a b, by Dot2 of Ogita, Rump and Oishi (2005). The first fma keeps the compiler
 * from fusing the product into the additions. A product of two singles is exact already. */
BODY void subtract_exactly(double *sum, double *error, double a, double b) {
  if (sizeof(scalar) < sizeof(wide)) {
    *sum -= a * b;
    return;
  }
  double product = fma(a, b, 0.0), difference = *sum - product, taken = *sum - difference;
  *error += (*sum - (difference + taken)) + (taken - product) - fma(a, b, -product);
  *sum = difference;
}

BODY void compensated_residual(const struct compensated_residual_arguments *a, int64_t row) {
  spargo_scalar sum = stored_form(a->b ? (wide)((const scalar *)a->b)[row] : (wide)0),
                error = {0, 0};
  double total = 0;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->remote : &a->local;
    const scalar *values = (const scalar *)block->values;
    const scalar *x = (const scalar *)(remote ? a->ghosts : a->x);
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      wide value = (wide)values[k], unknown = (wide)x[block->indices[k]];
      total += magnitude(value * unknown);
      subtract_exactly(&sum.re, &error.re, real_part(value), real_part(unknown));
      if (!is_complex()) continue;
      subtract_exactly(&sum.re, &error.re, -imaginary_part(value), imaginary_part(unknown));
      subtract_exactly(&sum.im, &error.im, real_part(value), imaginary_part(unknown));
      subtract_exactly(&sum.im, &error.im, imaginary_part(value), real_part(unknown));
    }
  }
  ((scalar *)a->r)[row] = (scalar)(wide_from(sum) + wide_from(error));
  ((scalar *)a->magnitudes)[row] =
      (scalar)(wide)fmin(total, sizeof(scalar) < sizeof(wide) ? FLT_MAX : DBL_MAX);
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
  ((scalar *)a->sums)[row] = (scalar)(inverse / ratio);
}

BODY void sketch_rows(const struct sketch_rows_arguments *a, int64_t sample) {
  int64_t row = sampled(sample, a->spacing);
  uint64_t bits = (uint64_t)row;
  double signed_sum = 0, sum = 0;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->remote : &a->local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      double size = magnitude((wide)value_at(block, k));
      bits = mix(bits + 1);
      signed_sum += bits >> 63 ? size : -size;
      sum += size;
    }
  }
  double signature = sum == 0 ? 0 : signed_sum / sum;
  if (!a->moved)
    a->signatures[sample] = signature;
  else if (!(fabs(signature - a->signatures[sample]) <= a->tolerance))
    atomic_add(a->moved, 1);
}
