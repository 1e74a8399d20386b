/* The bodies that coarsen a level: strength of connection, MIS-2 aggregation and the tentative
 * prolongator. */

BODY void weigh_near_null_space(const struct weigh_near_null_space_arguments *a, int64_t row) {
  const struct csr *matrix = &a->matrix;
  bool coupled = false;
  for (int64_t k = matrix->offsets[row], end = matrix->offsets[row + 1]; !coupled && k < end; k++)
    coupled = matrix->indices[k] != row && magnitude((wide)value_at(matrix, k)) > a->least;
  double weight = coupled ? 1 / magnitude(((const wide *)a->scales)[row]) : 0;
  for (int64_t i = row * a->weighed.count; i < (row + 1) * a->weighed.count; i++)
    ((wide *)a->weighed.values)[i] =
        times_real(weight, a->given ? ((const wide *)a->given)[i] : (wide)1);
}

BODY int32_t node_of(const struct nodes *nodes, int32_t row) {
  return nodes->size == 1 ? row : (int32_t)(((uint32_t)row + nodes->shift) / nodes->size);
}

/* A node's rows are from *first to below *end. */
BODY void find_node(const struct nodes *nodes, int64_t rows, int64_t node, int64_t *first,
                    int64_t *end) {
  *first = MAXIMUM(node * nodes->size - nodes->shift, 0);
  *end = MINIMUM((node + 1) * nodes->size - nodes->shift, rows);
}

BODY int component_of(const struct filter_rows_arguments *a, int32_t column) {
  if (a->nodes.size == 1) return a->fields ? a->fields[column] : 0;
  if (column >= a->count) return (int)(global_of(&a->ghosts, column - a->count) % a->nodes.size);
  return (int)(((uint32_t)column + a->nodes.shift) % a->nodes.size);
}

/* Strength of connection: |a_ij|, or given a near-null vector b, -Re(conj(b_i) a_ij b_j), as for an
 * M-matrix. So a soft region follows a stiff one but not the reverse, and connections of the wrong
 * sign count as none. */
BODY double strength_of(const struct filter_rows_arguments *a, wide own, int64_t entry) {
  wide value = (wide)value_at(&a->matrix, entry);
  if (!a->near_null_vector) return magnitude(value);
  return -real_part(conjugate(own) * value *
                    ((const wide *)a->near_null_vector)[a->matrix.indices[entry]]);
}

/* Lumping is crude where weak couplings of both signs are large, as on flat tetrahedra. But where
 * they cancel, as on bricks that lie along an anisotropy, they are no sign of a pull. */
BODY bool has_mixed_couplings(const struct filter_rows_arguments *a, int64_t row, wide own,
                              double least) {
  const double noticeable = 0.02, uncancelled = 0.1;
  double pulls = 0, pushes = 0;
  for (int64_t k = a->matrix.offsets[row], end = a->matrix.offsets[row + 1]; k < end; k++) {
    double size = a->matrix.indices[k] == row ? 0 : strength_of(a, own, k);
    pulls += size > 0 && size <= least ? size : 0;
    pushes -= MINIMUM(size, 0);
  }
  return pushes > noticeable * squared(own) &&
         fabs(pulls - pushes) > uncancelled * (pulls + pushes);
}

BODY void filter_rows(const struct filter_rows_arguments *a, int64_t row) {
  const struct csr *matrix = &a->matrix;
  const wide *near_null_vector = (const wide *)a->near_null_vector;
  int64_t begin = matrix->offsets[row], end = matrix->offsets[row + 1];
  int component = component_of(a, (int32_t)row);
  wide own = near_null_vector ? near_null_vector[row] : (wide)0;
  double largest = 0;
  for (int64_t k = begin; a->threshold > 0 && k < end; k++) {
    int32_t column = matrix->indices[k];
    double size = strength_of(a, own, k);
    size *= (column != row) & (component_of(a, column) == component);
    largest = size > largest ? size : largest;
  }
  double least = a->threshold * largest;
  if (a->lower_threshold && has_mixed_couplings(a, row, own, least))
    least = fmin(least, a->lower_threshold * largest);
  bool fills = a->result.indices, dense = end - begin > a->longest;
  int64_t place = fills ? a->result.offsets[row] : 0, diagonal = -1;
  wide weak = 0;
  double strong = 0;
  for (int64_t k = begin; k < end; k++) {
    int32_t column = matrix->indices[k];
    scalar value = value_at(matrix, k);
    if (component_of(a, column) != component) continue;
    /* Which entries are kept cannot be predicted, so only the stores branch on it. */
    bool is_strong = !dense && (a->keeps_all || strength_of(a, own, k) > least);
    bool is_kept = (column == row) | is_strong;
    if (fills) {
      diagonal = column == row ? place : diagonal;
      strong += magnitude((wide)value) * (is_kept & (column != row));
      if (near_null_vector)
        weak = weak + times_real(!is_kept, (wide)value * near_null_vector[column]);
      if (is_kept) a->result.indices[place] = column;
      if (is_kept) ((scalar *)a->result.values)[place] = value;
    }
    place += is_kept;
  }
  if (!fills) a->result.offsets[row] = place;
  if (!fills || diagonal < 0) return;
  weak = own != (wide)0 ? weak / own : (wide)0;
  /* Where `near_null_vector` is far from a null vector, lumping must not swamp the diagonal. */
  if (!(magnitude(weak) <= 1)) weak = times_real(1 / magnitude(weak), weak);
  double radius = magnitude((wide)1 + weak) + strong;
  double step = -JACOBI_DAMPING / MAXIMUM(MINIMUM(radius, a->highest), JACOBI_DAMPING);
  scalar *values = (scalar *)a->result.values;
  for (int64_t k = a->result.offsets[row]; k < place; k++)
    values[k] = (scalar)(k == diagonal ? (wide)1 + times_real(step, (wide)1 + weak)
                                       : times_real(step, (wide)values[k]));
}

BODY void draw_keys(const struct draw_keys_arguments *a, int64_t node) {
  const struct selection_of_roots *roots = &a->roots;
  int64_t first, end;
  find_node(&roots->nodes, roots->graph.rows, node, &first, &end);
  bool wanted = false;
  for (int64_t i = first * a->near_null_space.count; i < end * a->near_null_space.count; i++)
    wanted = wanted || ((const wide *)a->near_null_space.values)[i] != (wide)0;
  /* Each step permutes the numbers of 31 bits, so keys are hardly ever equal. If two are, both
   * nodes may become roots. */
  uint32_t key = (uint32_t)(global_of(&a->rows, first) / roots->nodes.size) & INT32_MAX;
  key = (key ^ key >> 15) * 0x2c1b3c6dU & INT32_MAX;
  key = (key ^ key >> 13) * 0x297a2d39U & INT32_MAX;
  key = (key ^ key >> 16) * 0x7feb352dU & INT32_MAX;
  roots->keys[node] = wanted && end - first == roots->nodes.size ? key + 1 : 0;
  roots->nearby[node] = 1;
}

BODY void copy_to_rows(const struct copy_to_rows_arguments *a, int64_t row) {
  int32_t node = node_of(&a->nodes, (int32_t)row);
  a->of_rows[row] = a->keys ? a->keys[node] : a->labels[node];
}

BODY uint32_t largest_around(const struct selection_of_roots *roots, const uint32_t *keys,
                             int64_t node) {
  const struct csr *graph = &roots->graph;
  int64_t first, end;
  find_node(&roots->nodes, graph->rows, node, &first, &end);
  uint32_t largest = keys[node];
  for (int64_t k = graph->offsets[first], last = graph->offsets[end]; k < last; k++) {
    int32_t column = graph->indices[k];
    uint32_t key = column < graph->rows ? keys[node_of(&roots->nodes, column)]
                                        : (uint32_t)roots->of_ghosts[column - graph->rows];
    largest = MAXIMUM(largest, key);
  }
  return largest;
}

BODY bool is_settled(uint32_t key) { return key == 0 || key == ROOT_KEY; }

BODY void spread_keys(const struct spread_keys_arguments *a, int64_t node) {
  if (!is_settled(a->roots.nearby[node]))
    a->roots.nearby[node] = largest_around(&a->roots, a->roots.keys, node);
}

BODY void settle_nodes(const struct settle_nodes_arguments *a, int64_t node) {
  uint32_t key = a->roots.keys[node];
  if (is_settled(key)) return;
  uint32_t largest = largest_around(&a->roots, a->roots.nearby, node);
  if (largest == key || largest == ROOT_KEY)
    a->roots.keys[node] = largest == key ? ROOT_KEY : 0;
  else
    atomic_raise(a->open, 1);
}

BODY void label_roots(const struct label_roots_arguments *a, int64_t node) {
  bool root = a->keys[node] == ROOT_KEY;
  if (!a->scanned)
    a->labels[node] = root;
  else
    a->labels[node] = root ? a->first + a->labels[node] : a->none;
}

BODY void join_aggregates(const struct join_aggregates_arguments *a, int64_t node) {
  const struct csr *graph = &a->graph;
  int64_t label = a->labels[node], first, end;
  find_node(&a->nodes, graph->rows, node, &first, &end);
  double strongest = 0;
  int64_t last = label == a->none ? graph->offsets[end] : 0;
  for (int64_t k = last ? graph->offsets[first] : 0; k < last; k++) {
    int32_t column = graph->indices[k];
    int64_t theirs = column < graph->rows ? a->labels[node_of(&a->nodes, column)]
                                          : a->of_ghosts[column - graph->rows];
    double strength = squared((wide)value_at(graph, k));
    if (theirs == a->none || strength <= strongest) continue;
    strongest = strength;
    label = theirs;
  }
  a->joined[node] = label;
}

BODY void label_aggregates(const struct label_aggregates_arguments *a, int64_t aggregate) {
  a->coarse[aggregate] = a->fine[a->aggregates.members[a->aggregates.starts[aggregate]]];
}

/* The dot product of two near-null vectors, over the rows of a part. */
BODY wide part_dot(const struct sum_grams_arguments *a, int64_t part, int left, int right) {
  const struct aggregates *all = &a->aggregates;
  int64_t aggregate = part / all->parts;
  wide sum = 0;
  for (int64_t member = all->starts[aggregate]; member < all->starts[aggregate + 1]; member++) {
    int64_t first = all->members[member] * all->nodes.size - all->nodes.shift;
    for (int64_t row = first + part % all->parts; row < first + all->nodes.size;
         row += all->parts) {
      if (row < 0 || row >= all->rows) continue;
      const wide *values = (const wide *)a->fine.values + row * a->fine.count;
      sum = sum + conjugate(values[left]) * values[right];
    }
  }
  return sum;
}

BODY void sum_grams(const struct sum_grams_arguments *a, int64_t part) {
  int count = a->fine.count;
  wide *gram = (wide *)a->coarse.values + part * count * count;
  for (int i = 0; i < count; i++)
    for (int j = 0; j < count; j++) gram[i * count + j] = j < i ? (wide)0 : part_dot(a, part, i, j);
}

/* Cholesky's. A vector that depends on those before it leaves a row of zeros. */
BODY void factor_grams(const struct factor_grams_arguments *a, int64_t part) {
  int count = a->coarse.count;
  wide *r = (wide *)a->coarse.values + part * count * count;
  for (int i = 0; i < count; i++) {
    double inverse = 0;
    for (int j = i; j < count; j++) {
      wide whole = r[i * count + j], rest = whole;
      for (int m = 0; m < i; m++) rest = rest - conjugate(r[m * count + i]) * r[m * count + j];
      if (j == i && real_part(rest) > 1e-11 * real_part(whole)) inverse = 1 / sqrt(real_part(rest));
      r[i * count + j] = times_real(inverse, rest);
    }
  }
}

BODY void fill_tentative(const struct fill_tentative_arguments *a, int64_t row) {
  const struct aggregates *all = &a->aggregates;
  int count = a->fine.count;
  int64_t label = all->labels[node_of(&all->nodes, (int32_t)row)];
  if (!a->tentative.indices) a->tentative.offsets[row] = label < all->count ? count : 0;
  if (!a->tentative.indices || label == all->count) return;
  int64_t part = label * all->parts + ((uint32_t)row + all->nodes.shift) % all->parts;
  const wide *r = (const wide *)a->coarse.values + part * count * count;
  wide *q = (wide *)a->fine.values + row * count;
  for (int64_t j = 0, place = a->tentative.offsets[row]; j < count; j++, place++) {
    double pivot = real_part(r[j * count + j]);
    for (int m = 0; m < j; m++) q[j] = q[j] - q[m] * r[m * count + j];
    q[j] = times_real(pivot > 0 ? 1 / pivot : 0, q[j]);
    a->tentative.indices[place] = (int32_t)(part * count + j);
    ((scalar *)a->tentative.values)[place] = (scalar)q[j];
  }
}
