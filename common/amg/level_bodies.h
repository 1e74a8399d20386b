/* The bodies that survey a level, scale it and cycle on it. */

BODY double diagonal_size(const struct csr *local, int64_t row) {
  return magnitude((wide)value_at(local, find_entry(local, row, row)));
}

/* Takes the row as it is, and as it would be with a unit diagonal. A ghost's diagonal is not at
 * hand, so it counts as the row's own. */
BODY void survey_balance(const struct survey_rows_arguments *a, int64_t row, struct team team) {
  const double nearly_twice = 2.1, far_nearer = 3;
  double diagonal = diagonal_size(&a->blocks.local, row), sizes[2] = {0, 0};
  wide sums[2] = {0, 0};
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->blocks.remote : &a->blocks.local;
    int64_t k, end;
    for (find_share(block, row, team, &k, &end); k < end; k += team.lanes) {
      double other = remote ? 0 : diagonal_size(block, block->indices[k]);
      for (int scaled = 0; scaled < 2; scaled++) {
        wide value =
            times_real(scaled && other > 0 ? sqrt(diagonal / other) : 1, (wide)value_at(block, k));
        sums[scaled] = sums[scaled] + value;
        sizes[scaled] += magnitude(value);
      }
    }
  }
  for (int scaled = 0; scaled < 2; scaled++) {
    sums[scaled] = team_sum_wide(team, sums[scaled]);
    sizes[scaled] = team_sum(team, sizes[scaled]);
  }
  if (team.lane) return;
  if (fmin(sizes[0], sizes[1]) <= nearly_twice * diagonal)
    atomic_add(a->tallies + DOMINANT_ROWS, 1);
  if (far_nearer * magnitude(sums[1]) / sizes[1] < magnitude(sums[0]) / sizes[0])
    atomic_add(a->tallies + RESCALED_ROWS, 1);
}

BODY void survey_rows(const struct survey_rows_arguments *a, int64_t sample, struct team team) {
  const double small = 1e-2, cancelled = 1e-3;
  const struct frame *frame = &a->blocks.frame;
  int64_t row = sampled(sample, a->spacing), global = global_of(&frame->rows, row);
  if (!team.lane) atomic_add(a->tallies + SURVEYED_ROWS, 1);
  survey_balance(a, row, team);
  for (int size = 1; size <= LARGEST_SURVEYED_BLOCK; size++) {
    wide sums[LARGEST_SURVEYED_BLOCK];
    double sizes[LARGEST_SURVEYED_BLOCK];
    for (int part = 0; part < size; part++) sums[part] = sizes[part] = 0;
    for (int remote = 0; remote < 2; remote++) {
      const struct csr *block = remote ? &a->blocks.remote : &a->blocks.local;
      int64_t k, end;
      for (find_share(block, row, team, &k, &end); k < end; k += team.lanes) {
        int64_t part =
            global_of(remote ? &frame->ghosts : &frame->columns, block->indices[k]) % size;
        sums[part] = sums[part] + (wide)value_at(block, k);
        sizes[part] += magnitude((wide)value_at(block, k));
      }
    }
    for (int part = 0; part < size; part++) {
      sums[part] = team_sum_wide(team, sums[part]);
      sizes[part] = team_sum(team, sizes[part]);
    }
    /* A translation along one axis exerts no force along another. Components that are not coupled
     * at all are scalar problems. */
    bool fits = size == 1 && magnitude(sums[0]) <= small * sizes[0] / 2;
    for (int part = 0; part < size; part++) fits |= part != global % size && sizes[part] > 0;
    for (int part = 0; part < size; part++)
      if (part != global % size && magnitude(sums[part]) > cancelled * sizes[part]) fits = false;
    if (fits && !team.lane) atomic_add(a->tallies + size, 1);
  }
}

/* The row's cell Peclet number, from the couplings whose mirrors the rank holds: 0 if they are
 * Hermitian, and 1 if they are one-way. */
BODY double skew_of(const struct csr *matrix, int64_t row, struct team team) {
  double difference = 0, sum = 0;
  int64_t k, end;
  for (find_share(matrix, row, team, &k, &end); k < end; k += team.lanes) {
    int32_t column = matrix->indices[k];
    if (column == row || column >= matrix->rows) continue;
    wide value = (wide)value_at(matrix, k);
    wide mirror = conjugate((wide)value_at(matrix, find_entry(matrix, column, row)));
    difference += magnitude(value - mirror);
    sum += magnitude(value) + magnitude(mirror);
  }
  sum = team_sum(team, sum);
  return sum > 0 ? team_sum(team, difference) / sum : 0;
}

BODY void survey_level(const struct survey_level_arguments *a, int64_t sample, struct team team) {
  const struct csr *matrix = &a->matrix;
  int64_t row = sampled(sample, a->spacing), k, end;
  double skew = a->is_hermitian ? 0 : skew_of(matrix, row, team), wrong = 0;
  for (find_share(matrix, row, team, &k, &end); k < end; k += team.lanes)
    if (matrix->indices[k] != row) wrong += fmax(real_part((wide)value_at(matrix, k)), 0.0);
  wrong = team_sum(team, wrong);
  if (team.lane) return;
  atomic_add(a->tallies + SAMPLED_WEIGHT, TALLY_UNIT);
  if (skew <= 1) atomic_add(a->tallies + SQUARED_SKEWS, (int64_t)(skew * skew * TALLY_UNIT));
  atomic_add(a->tallies + WRONG_SIGNS, (int64_t)(fmin(wrong, 1.0) * TALLY_UNIT));
}

/* The translations, and then a rotation in each plane. */
BODY void fill_rigid_modes(const struct fill_rigid_modes_arguments *a, int64_t row) {
  wide *modes = (wide *)a->near_null_space.values + row * a->near_null_space.count;
  int axis = a->fields ? a->fields[row] : (int)(row % a->axes), mode = a->axes;
  int64_t point = a->fields ? row : row / a->axes;
  for (int along = 0; along < a->axes; along++) modes[along] = (double)(along == axis);
  for (int first = 0; first < a->axes; first++)
    for (int second = first + 1; second < a->axes; second++) {
      int other = axis == first ? second : first;
      double arm = a->coordinates[other][point] - a->centre[other];
      modes[mode++] = axis == first ? -arm : axis == second ? arm : 0;
    }
}

BODY wide outer_value(const struct mixed_precision_values *outer, int64_t i) {
  return outer->is_wide ? ((const wide *)outer->values)[i]
                        : (wide)((const scalar *)outer->values)[i];
}

/* The least diagonal with which the row's other entries add up to `most_weight` times that. Where
 * the neighbours' diagonals are far larger, only a symmetric scaling shows the true weight. */
BODY double least_diagonal(const struct find_scales_arguments *a, int64_t row, double size) {
  const double usual_diagonal = 0.25;
  const struct csr *pattern = &a->pattern;
  int64_t begin = pattern->offsets[row], end = pattern->offsets[row + 1];
  double plain = -size, scaled = 0;
  for (int64_t k = begin; k < end; k++) plain += magnitude(outer_value(&a->source, k));
  int64_t ghost, ghosts_end;
  for (find_row(&a->remote, row, &ghost, &ghosts_end); ghost < ghosts_end; ghost++)
    scaled += magnitude((wide)value_at(&a->remote, ghost));
  plain += scaled;
  if (!(plain > a->most_weight * size)) return 0;
  scaled /= sqrt(usual_diagonal); /* a ghost's is not at hand */
  for (int64_t k = begin; k < end; k++) {
    int32_t column = pattern->indices[k];
    int64_t theirs = column == row ? -1 : find_entry(pattern, column, column);
    double other = theirs < 0 ? 0 : magnitude(outer_value(&a->source, theirs));
    if (other > 0) scaled += magnitude(outer_value(&a->source, k)) / sqrt(other);
  }
  return fmin(plain / a->most_weight, scaled * scaled / (a->most_weight * a->most_weight));
}

BODY void find_scales(const struct find_scales_arguments *a, int64_t row) {
  int64_t entry = find_entry(&a->pattern, row, row);
  wide diagonal = entry < 0 ? (wide)0 : outer_value(&a->source, entry), scale = 1;
  double size = magnitude(diagonal), least = a->most_weight ? least_diagonal(a, row, size) : 0;
  if (least > size) diagonal = (wide)(size = least);
  spargo_scalar phase = {real_part(diagonal) / size, -imaginary_part(diagonal) / size};
  if (size == 0)
    atomic_raise(a->singular, a->count - row);
  else
    scale = times_real(1 / sqrt(size), wide_from(phase));
  wide *stored = (wide *)a->scales + row;
  if (a->ratios) ((scalar *)a->ratios)[row] = (scalar)(wide)(magnitude(*stored) / magnitude(scale));
  *stored = scale;
}

/* The two scales are multiplied first, so that the result is exactly as symmetric as the source. */
BODY void scale_rows(const struct scale_rows_arguments *a, int64_t row, struct team team) {
  const struct csr *target = &a->target;
  wide left = ((const wide *)a->row_scales)[mapped_row(target, row)];
  for (int64_t k = target->offsets[row] + team.lane, end = target->offsets[row + 1]; k < end;
       k += team.lanes) {
    int32_t column = target->indices[k];
    wide both = times_real(magnitude(((const wide *)a->column_scales)[column]), left);
    wide value = both * outer_value(&a->source, k);
    ((scalar *)target->values)[k] =
        (scalar)(a->diagonal != 0 && column == row ? (wide)a->diagonal : value);
  }
}

BODY void track_couplings(const struct track_couplings_arguments *a, int64_t row) {
  const uint64_t isolated = 1;
  uint64_t marks = isolated, faded = 0, bit = isolated;
  for (int remote = 0; remote < 2; remote++) {
    const struct csr *block = remote ? &a->remote : &a->local;
    int64_t k, end;
    for (find_row(block, row, &k, &end); k < end; k++) {
      if (!remote && block->indices[k] == row) continue;
      double size = magnitude((wide)value_at(block, k));
      bit <<= 1;
      if (!(size < NEGLIGIBLE_COUPLING)) marks &= ~isolated;
      if (size > FIRM_COUPLING) marks |= bit;
      if (!(size >= FADED_COUPLING)) faded |= bit;
    }
  }
  if (!a->changes) {
    a->marks[row] = marks;
    return;
  }
  if (a->marks[row] & ~marks & isolated) atomic_raise(a->changes, 1);
  if (a->marks[row] & faded) atomic_raise(a->changes + 1, 1);
}

BODY void cross_scaling(const struct cross_scaling_arguments *a, int64_t i) {
  if (a->columns == 1 && IS_SKIPPED(a->skip, 0)) return;
  wide scale = times_real(a->factor, ((const wide *)a->scales)[i]);
  for (int k = 0; k < a->columns; k++) {
    if (IS_SKIPPED(a->skip, k)) continue;
    scalar *inside = (scalar *)a->inner + k * a->inner_stride + i;
    int64_t outside = k * a->outer_stride + i;
    wide value = a->leaving ? (wide)*inside : outer_value(&a->outer, outside);
    value = a->adjoint != a->leaving ? times_real(magnitude(scale), value)
                                     : (a->adjoint ? conjugate(scale) : scale) * value;
    if (!a->leaving)
      *inside = (scalar)value;
    else if (a->outer.is_wide)
      ((wide *)a->outer.values)[outside] = value;
    else
      ((scalar *)a->outer.values)[outside] = (scalar)value;
  }
}

BODY void combine_corrections(const struct combine_corrections_arguments *a, int64_t i) {
  if (a->skip && *a->skip) return;
  wide first = 1, second = 1;
  if (a->dots) {
    wide dots[2 * DOTS_OF_A_CORRECTION];
    UNROLLED for (int k = 0; k < LENGTH_OF(dots); k++) dots[k] = conjugate(wide_from(a->dots[k]));
    first = dots[1] != (wide)0 ? dots[0] / dots[1] : (wide)0;
    second = 0;
    /* If c has left nothing but rounding, d may lie along it. */
    wide pivot = a->d && dots[1] != (wide)0 ? dots[5] - dots[4] * (dots[2] / dots[1]) : (wide)0;
    if (magnitude(pivot) > 1e-4 * magnitude(dots[5])) {
      second = (dots[3] - dots[4] * first) / pivot;
      first = first - second * (dots[2] / dots[1]);
    }
  }
  const scalar *left = (const scalar *)(a->d ? a->c : a->b);
  const scalar *right = (const scalar *)(a->d ? a->d : a->image);
  ((scalar *)a->result)[i] = a->d ? (scalar)first * left[i] + (scalar)second * right[i]
                                  : left[i] - (scalar)first * right[i];
}
