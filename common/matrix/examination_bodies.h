/* The bodies of common/matrix/assembly.h that test a matrix's diagonal and symmetry. */

BODY void measure_rows(const struct measure_rows_arguments *a, int64_t row) {
  scalar *stored = (scalar *)a->largest + mapped_row(&a->matrix, row);
  double largest = real_part(*stored);
  for (int64_t k = a->matrix.offsets[row]; k < a->matrix.offsets[row + 1]; k++) {
    double size = magnitude((wide)value_at(&a->matrix, k));
    if (size > largest) largest = size;
  }
  *stored = (scalar)largest;
}

BODY void extract_diagonal(const struct extract_diagonal_arguments *a, int64_t row) {
  scalar value = value_at(&a->matrix, find_entry(&a->matrix, row, row));
  scalar inverse = (scalar)((wide)1 / (wide)value);
  if (a->inverse) ((scalar *)a->inverse)[row] = inverse;
  if (!(real_part(value) > 0)) atomic_raise(a->findings + FOUND_NOT_POSITIVE, 1);
  if (value == (scalar)0) atomic_add(a->findings + FOUND_ZERO_DIAGONALS, 1);
  /* A NaN is left for the solve to report. */
  if (is_finite((wide)value) && !is_finite((wide)inverse))
    atomic_raise(a->findings + FOUND_SINGULAR_ROW, a->count - row);
}

/* Each of the two entries is held to its own row's scale, so a penalty row hides nothing. */
BODY void compare_pair(const struct comparison *comparison, int64_t row, scalar value,
                       scalar mirror) {
  for (int hermitian = 0; hermitian < 2; hermitian++) {
    scalar expected = hermitian ? conjugate(mirror) : mirror;
    if (value == expected) continue;
    int64_t *found = comparison->findings + (hermitian ? FOUND_NOT_HERMITIAN : FOUND_ASYMMETRY);
    double allowed = comparison->rounding * real_part(((const scalar *)comparison->largest)[row]);
    atomic_raise(found, 1);
    if (!(magnitude((wide)value - (wide)expected) <= allowed)) atomic_raise(found + 1, 1);
  }
}

BODY void compare_mirrors(const struct compare_mirrors_arguments *a, int64_t index) {
  const struct csr *matrix = &a->comparison.matrix;
  int64_t k, end, row = find_share(matrix, a->lane_bits, index, &k, &end);
  for (; k < end; k += 1 << a->lane_bits) {
    int64_t column = matrix->indices[k], mirror = find_entry(matrix, column, row);
    compare_pair(&a->comparison, row, value_at(matrix, k), value_at(matrix, mirror));
    if (mirror < 0) compare_pair(&a->comparison, column, (scalar)0, value_at(matrix, k));
  }
}

BODY void compare_remote_mirrors(const struct compare_remote_mirrors_arguments *a, int64_t i) {
  const struct csr *matrix = &a->comparison.matrix;
  struct triplet mirror = a->mirrors[i];
  compare_pair(&a->comparison, mirror.row,
               value_at(matrix, find_entry(matrix, mirror.row, mirror.column)),
               (scalar)wide_from(mirror.value));
}
