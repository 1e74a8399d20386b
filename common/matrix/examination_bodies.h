/* The bodies of common/matrix/assembly.h that test a matrix's diagonal and symmetry. */

BODY void measure_rows(const struct measure_rows_arguments *a, int64_t row, struct team team) {
  scalar *stored = (scalar *)a->largest + mapped_row(&a->matrix, row);
  double largest = real_part(*stored);
  for (int64_t k = a->matrix.offsets[row] + team.lane; k < a->matrix.offsets[row + 1];
       k += team.lanes) {
    double size = magnitude((wide)value_at(&a->matrix, k));
    if (size > largest) largest = size;
  }
  largest = team_maximum(team, largest);
  if (!team.lane) *stored = (scalar)largest;
}

/* A stale answer only costs the work that it would have spared. */
BODY bool is_raised(const int64_t *finding) { return *(const volatile int64_t *)finding != 0; }

BODY bool is_identity_row(const struct csr *local, const struct csr *remote, int64_t row) {
  for (int is_remote = 0; is_remote < 2; is_remote++) {
    const struct csr *block = is_remote ? remote : local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++)
      if ((is_remote || block->indices[k] != row) && value_at(block, k) != (scalar)0) return false;
  }
  return true;
}

BODY void extract_diagonal(const struct extract_diagonal_arguments *a, int64_t row) {
  scalar value = value_at(&a->matrix, find_entry(&a->matrix, row, row));
  scalar inverse = (scalar)((wide)1 / (wide)value);
  bool is_left_out = a->only_identity_rows && !is_identity_row(&a->matrix, &a->remote, row);
  if (a->inverse) ((scalar *)a->inverse)[row] = is_left_out ? (scalar)0 : inverse;
  for (int negative = 0; negative < 2; negative++) {
    int64_t *found = a->findings + FOUND_COUPLED_NOT_POSITIVE + negative;
    if (!((negative ? -real_part(value) : real_part(value)) > 0) && !is_raised(found) &&
        (value == (scalar)0 || !is_identity_row(&a->matrix, &a->remote, row)))
      atomic_raise(found, 1);
  }
  if (!(real_part(value) > 0)) atomic_raise(a->findings + FOUND_NOT_POSITIVE, 1);
  if (value == (scalar)0) atomic_add(a->findings + FOUND_ZERO_DIAGONALS, 1);
  /* A NaN is left for the solve to report. */
  if (is_finite((wide)value) && !is_finite((wide)inverse))
    atomic_raise(a->findings + FOUND_SINGULAR_ROW, a->count - row);
}

/* Where one of the pair is zero, its own row judges, since that alone may be an identity row. */
BODY void compare_for_cg(const struct comparison *comparison, int64_t row, scalar value,
                         scalar mirror) {
  int64_t *findings = comparison->findings;
  if (mirror == (scalar)0 || is_raised(findings + FOUND_UNFIT_FOR_CG)) return;
  double largest = real_part(((const scalar *)comparison->largest)[row]);
  if (value == (scalar)0 && is_identity_row(&comparison->local, &comparison->remote, row))
    atomic_raise(findings + FOUND_COLUMN_OF_IDENTITY, 1);
  else if (!(magnitude((wide)value - conjugate((wide)mirror)) <=
             fmax(comparison->rounding, 1e-9) * largest))
    atomic_raise(findings + FOUND_UNFIT_FOR_CG, 1);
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
    if (hermitian) compare_for_cg(comparison, row, value, mirror);
  }
}

BODY void compare_mirrors(const struct compare_mirrors_arguments *a, int64_t row,
                          struct team team) {
  const struct csr *matrix = &a->comparison.matrix;
  int64_t k, end;
  for (find_share(matrix, row, team, &k, &end); k < end; k += team.lanes) {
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

BODY void walk_randomly(const struct walk_randomly_arguments *a, int64_t walk) {
  const struct csr *matrix = &a->matrix;
  int64_t row = (int64_t)(mix((uint64_t)(walk / a->walks_per_start) + 1) % (uint64_t)matrix->rows);
  uint64_t bits = mix(~(uint64_t)walk);
  for (int step = 1; step <= LONG_WALK; step++) {
    int64_t first = matrix->offsets[row], length = matrix->offsets[row + 1] - first;
    bits = mix(bits + 1);
    int64_t next =
        length ? matrix->indices[first + (int64_t)((bits >> 32) * (uint64_t)length >> 32)] : row;
    /* A few dense rows, such as a multiplier's, do not change what a mesh costs. */
    if (row_length(matrix, next) <= 100 + matrix->rows / 8) row = next;
    if (step == SHORT_WALK) a->ends[walk] = (int32_t)row;
  }
  a->ends[a->count + walk] = (int32_t)row;
}
