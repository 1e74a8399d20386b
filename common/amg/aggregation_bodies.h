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

struct filtered_row {
  const int32_t *columns;
  const scalar *values;
  int32_t number;
  int length, component;
  /* There is one component, and a near-null vector. A constant at each call, so that the usual case
   * gets code of its own. */
  bool is_scalar;
  wide own; /* entry of that vector */
};

BODY bool is_alike(const struct filter_rows_arguments *a, const struct filtered_row *row,
                   int32_t column) {
  return row->is_scalar || component_of(a, column) == row->component;
}

/* a_ij b_j, given a near-null vector b. */
BODY wide pull_of(const struct filter_rows_arguments *a, const struct filtered_row *row, int k) {
  wide value = (wide)row->values[k];
  if (!row->is_scalar && !a->near_null_vector) return value;
  return value * ((const wide *)a->near_null_vector)[row->columns[k]];
}

/* Strength of connection: |a_ij|, or given b, -Re(conj(b_i) a_ij b_j), as for an M-matrix. So a
 * soft region follows a stiff one but not the reverse, and connections of the wrong sign count as
 * none. */
BODY double strength_of(const struct filter_rows_arguments *a, const struct filtered_row *row,
                        wide pull) {
  return row->is_scalar || a->near_null_vector ? -real_part(conjugate(row->own) * pull)
                                               : magnitude(pull);
}

/* Lumping is crude where weak couplings of both signs are large, as on flat tetrahedra. But where
 * they cancel, as on bricks that lie along an anisotropy, they are no sign of a pull. */
BODY bool has_mixed_couplings(const struct filter_rows_arguments *a, const struct filtered_row *row,
                              double least, struct team team) {
  const double noticeable = 0.02, uncancelled = 0.1;
  double pulls = 0, pushes = 0;
  for (int k = team.lane; k < row->length; k += team.lanes) {
    double size = row->columns[k] == row->number ? 0 : strength_of(a, row, pull_of(a, row, k));
    pulls += size > 0 && size <= least ? size : 0;
    pushes -= MINIMUM(size, 0);
  }
  pulls = team_sum(team, pulls);
  pushes = team_sum(team, pushes);
  return pushes > noticeable * squared(row->own) &&
         fabs(pulls - pushes) > uncancelled * (pulls + pushes);
}

BODY double least_strength(const struct filter_rows_arguments *a, const struct filtered_row *row,
                           struct team team) {
  if (row->length > a->longest) return INFINITY;
  if (a->keeps_all) return -1;
  double largest = 0;
  for (int k = team.lane; a->threshold > 0 && k < row->length; k += team.lanes) {
    double size = strength_of(a, row, pull_of(a, row, k));
    bool counts = (row->columns[k] != row->number) & is_alike(a, row, row->columns[k]);
    largest = (counts & (size > largest)) ? size : largest;
  }
  largest = team_maximum(team, largest);
  double least = a->threshold * largest;
  if (!a->lower_threshold || !has_mixed_couplings(a, row, least, team)) return least;
  return fmin(least, a->lower_threshold * largest);
}

/* Which entries are kept cannot be predicted, so only the stores branch on it. */
BODY bool is_kept(const struct filter_rows_arguments *a, const struct filtered_row *row,
                  int32_t column, wide pull, double least) {
  bool is_strong = strength_of(a, row, pull) > least;
  return (column == row->number) | (is_alike(a, row, column) & is_strong);
}

BODY void count_kept(const struct filter_rows_arguments *a, const struct filtered_row *row,
                     struct team team) {
  double least = least_strength(a, row, team);
  int count = 0;
  for (int k = team.lane; k < row->length; k += team.lanes)
    count += is_kept(a, row, row->columns[k], pull_of(a, row, k), least);
  count = (int)team_sum(team, count);
  if (team.lane) return;
  a->least[row->number] = least;
  a->result.offsets[row->number] = count;
}

BODY void fill_kept(const struct filter_rows_arguments *a, const struct filtered_row *row,
                    struct team team) {
  int32_t *columns = a->result.indices + a->result.offsets[row->number];
  scalar *values = (scalar *)a->result.values + a->result.offsets[row->number];
  double least = a->least[row->number], strong = 0;
  wide weak = 0;
  int count = 0;
  bool has_diagonal = false;
  for (int first = 0; first < row->length; first += team.lanes) {
    int k = MINIMUM(first + team.lane, row->length - 1);
    int32_t column = row->columns[k];
    scalar value = row->values[k];
    wide pull = pull_of(a, row, k);
    bool counts = k == first + team.lane, stays = counts & is_kept(a, row, column, pull, least);
    uint32_t kept = team_votes(team, stays);
    int place = count + count_bits(kept & ((1U << team.lane) - 1));
    count += count_bits(kept);
    has_diagonal |= column == row->number;
    strong += magnitude((wide)value) * (stays & (column != row->number));
    weak = weak + times_real(counts & !stays & is_alike(a, row, column), pull);
    if (stays) columns[place] = column;
    if (stays) values[place] = value;
  }
  if (!team_votes(team, has_diagonal)) return;
  weak = row->own != (wide)0 ? team_sum_wide(team, weak) / row->own : (wide)0;
  /* Where `near_null_vector` is far from a null vector, lumping must not swamp the diagonal. */
  if (!(magnitude(weak) <= 1)) weak = times_real(1 / magnitude(weak), weak);
  double radius = magnitude((wide)1 + weak) + team_sum(team, strong);
  double step = -JACOBI_DAMPING / MAXIMUM(MINIMUM(radius, a->highest), JACOBI_DAMPING);
  team_meet(team);
  for (int k = team.lane; k < count; k += team.lanes)
    values[k] = (scalar)(columns[k] == row->number ? (wide)1 + times_real(step, (wide)1 + weak)
                                                   : times_real(step, (wide)values[k]));
}

BODY void filter_row(const struct filter_rows_arguments *a, int64_t number, bool is_scalar,
                     struct team team) {
  int64_t begin = a->matrix.offsets[number];
  struct filtered_row row = {a->matrix.indices + begin,
                             (const scalar *)a->matrix.values + begin,
                             (int32_t)number,
                             (int)row_length(&a->matrix, number),
                             is_scalar ? 0 : component_of(a, (int32_t)number),
                             is_scalar,
                             a->near_null_vector ? ((const wide *)a->near_null_vector)[number]
                                                 : (wide)0};
  if (a->result.indices)
    fill_kept(a, &row, team);
  else
    count_kept(a, &row, team);
}

BODY void filter_rows(const struct filter_rows_arguments *a, int64_t row, struct team team) {
  if (a->near_null_vector && a->nodes.size == 1 && !a->fields)
    filter_row(a, row, true, team);
  else
    filter_row(a, row, false, team);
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
                             int64_t node, struct team team) {
  const struct csr *graph = &roots->graph;
  int64_t first, end;
  find_node(&roots->nodes, graph->rows, node, &first, &end);
  uint32_t largest = keys[node];
  for (int64_t k = graph->offsets[first] + team.lane, last = graph->offsets[end]; k < last;
       k += team.lanes) {
    int32_t column = graph->indices[k];
    uint32_t key = column < graph->rows ? keys[node_of(&roots->nodes, column)]
                                        : (uint32_t)roots->of_ghosts[column - graph->rows];
    largest = MAXIMUM(largest, key);
  }
  return (uint32_t)team_maximum(team, largest);
}

BODY bool is_settled(uint32_t key) { return key == 0 || key == ROOT_KEY; }

BODY void spread_keys(const struct spread_keys_arguments *a, int64_t node, struct team team) {
  if (is_settled(a->roots.nearby[node])) return;
  uint32_t largest = largest_around(&a->roots, a->roots.keys, node, team);
  if (!team.lane) a->roots.nearby[node] = largest;
}

BODY void settle_nodes(const struct settle_nodes_arguments *a, int64_t node, struct team team) {
  uint32_t key = a->roots.keys[node];
  if (is_settled(key)) return;
  uint32_t largest = largest_around(&a->roots, a->roots.nearby, node, team);
  if (team.lane) return;
  if (largest == key || largest == ROOT_KEY)
    a->roots.keys[node] = largest == key ? ROOT_KEY : 0;
  else if (a->open)
    atomic_raise(a->open, 1);
}

BODY void label_roots(const struct label_roots_arguments *a, int64_t node) {
  bool root = a->keys[node] == ROOT_KEY;
  if (!a->scanned)
    a->labels[node] = root;
  else
    a->labels[node] = root ? a->first + a->labels[node] : a->none;
}

BODY int64_t label_of_column(const struct join_aggregates_arguments *a, int32_t column) {
  return column < a->graph.rows ? a->labels[node_of(&a->nodes, column)]
                                : a->of_ghosts[column - a->graph.rows];
}

BODY void join_aggregates(const struct join_aggregates_arguments *a, int64_t node,
                          struct team team) {
  const struct csr *graph = &a->graph;
  int64_t label = a->labels[node], first, end, best = 0;
  if (label == a->none) {
    find_node(&a->nodes, graph->rows, node, &first, &end);
    double strongest = 0;
    for (int64_t k = graph->offsets[first] + team.lane, last = graph->offsets[end]; k < last;
         k += team.lanes) {
      double strength = squared((wide)value_at(graph, k));
      if (label_of_column(a, graph->indices[k]) == a->none || !(strength > strongest)) continue;
      strongest = strength;
      best = k;
    }
    double of_all = team_maximum(team, strongest);
    best = (int64_t)team_minimum(team, strongest == of_all ? (double)best : INFINITY);
    if (of_all > 0) label = label_of_column(a, graph->indices[best]);
  }
  if (!team.lane) a->joined[node] = label;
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

BODY void sum_grams(const struct sum_grams_arguments *a, int64_t part, struct team team) {
  int count = a->fine.count;
  wide *gram = (wide *)a->coarse.values + part * count * count;
  for (int k = team.lane; k < count * count; k += team.lanes)
    gram[k] = k % count < k / count ? (wide)0 : part_dot(a, part, k / count, k % count);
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
