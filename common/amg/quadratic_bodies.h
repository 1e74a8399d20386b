/* The bodies that interpolate quadratic elements from linear ones. */

/* Whether the node's neighbours are a proper subset of the other's. A node's first row stands for
 * it. A ghost covers nothing, so that the prolongator stays within the rank. */
BODY bool covers(const struct mesh *mesh, int64_t other, int64_t node, struct team team) {
  const struct csr *matrix = &mesh->matrix;
  int size = mesh->node_size;
  if (other >= mesh->nodes || row_length(matrix, other * size) <= row_length(matrix, node * size))
    return false;
  int64_t theirs = matrix->offsets[other * size], their_end = matrix->offsets[other * size + 1];
  bool lacks = false;
  for (int64_t k = matrix->offsets[node * size] + team.lane * size,
               end = matrix->offsets[node * size + 1];
       !lacks && k < end; k += team.lanes * size) {
    if (team.lanes > 1) theirs = search_32(matrix->indices, theirs, their_end, matrix->indices[k]);
    while (theirs < their_end && matrix->indices[theirs] < matrix->indices[k]) theirs += size;
    lacks = theirs >= their_end || matrix->indices[theirs] != matrix->indices[k];
  }
  return !team_votes(team, lacks);
}

BODY void count_midpoints(const struct count_midpoints_arguments *a, int64_t sample,
                          struct team team) {
  const struct csr *matrix = &a->mesh.matrix;
  int size = a->mesh.node_size;
  int64_t node = sampled(sample, a->spacing);
  const int64_t *bounds = matrix->offsets + node * size;
  if (bounds[1] - bounds[0] < 2 || matrix->indices[bounds[1] - 1] >= matrix->rows) return;
  int count = 0;
  for (int64_t k = bounds[0]; k < bounds[1] && count <= 2; k += size)
    count += covers(&a->mesh, matrix->indices[k] / size, node, team);
  if (team.lane) return;
  atomic_add(a->tallies, 1);
  if (count == 2) atomic_add(a->tallies + 1, 1);
}

BODY void summarize_neighbours(const struct summarize_neighbours_arguments *a, int64_t node) {
  const struct mesh *mesh = &a->ends.mesh;
  const int64_t *bounds = mesh->matrix.offsets + node * mesh->node_size;
  uint64_t bits = 0;
  for (int64_t k = bounds[0], end = bounds[1]; k < end; k += mesh->node_size)
    bits |= (uint64_t)1 << ((uint32_t)mesh->matrix.indices[k] * 0x9e3779b1U >> 26);
  a->ends.summaries[node] = bits;
}

/* A search through a node's neighbours, a lane for each. */
struct cover_search {
  int64_t next, end; /* entries */
  uint32_t likely;   /* the lanes, of the last round, whose neighbours are still to be tried */
};

BODY struct cover_search start_search(const struct mesh *mesh, int64_t node) {
  const int64_t *bounds = mesh->matrix.offsets + node * mesh->node_size;
  struct cover_search search = {bounds[0], bounds[1], 0};
  return search;
}

BODY int32_t neighbour_at(const struct mesh *mesh, int64_t entry) {
  int32_t column = mesh->matrix.indices[entry];
  return mesh->node_size == 1 ? column : column / mesh->node_size;
}

/* Returns the next node that covers this one, or NO_END. */
BODY int32_t next_cover(const struct edge_ends *ends, int64_t node, bool only_uncovered,
                        struct cover_search *search, struct team team) {
  const struct mesh *mesh = &ends->mesh;
  int size = mesh->node_size;
  for (uint64_t own = ends->summaries[node];;) {
    for (; !search->likely && search->next < search->end; search->next += team.lanes * size) {
      int64_t k = search->next + team.lane * size,
              other = k < search->end ? neighbour_at(mesh, k) : node;
      search->likely = team_votes(team, other < mesh->nodes && other != node &&
                                            !(own & ~ends->summaries[other]) &&
                                            !(only_uncovered && ends->is_covered[other]));
    }
    if (!search->likely) return NO_END;
    int lane = count_bits(~search->likely & (search->likely - 1));
    search->likely &= search->likely - 1;
    int32_t other = neighbour_at(mesh, search->next - (team.lanes - lane) * size);
    if (covers(mesh, other, node, team)) return other;
  }
}

BODY void mark_covered(const struct mark_covered_arguments *a, int64_t node, struct team team) {
  struct cover_search search = start_search(&a->ends.mesh, node);
  bool is_covered = next_cover(&a->ends, node, false, &search, team) != NO_END;
  if (!team.lane) a->ends.is_covered[node] = is_covered;
}

BODY bool is_free(const struct edge_ends *ends, int64_t node) {
  int64_t count = (int64_t)ends->mesh.node_size * ends->weighed.count;
  for (int64_t i = node * count; i < (node + 1) * count; i++)
    if (((const wide *)ends->weighed.values)[i] != (wide)0) return true;
  return false;
}

/* Rigid rotations are linear in the coordinates, so they show where a node lies. */
BODY bool is_midway(const struct find_ends_arguments *a, int64_t node, const int32_t *ends) {
  const double leeway = 0.05; /* of the edge's length */
  if (a->given.count == 1) return true;
  const wide *values = (const wide *)a->given.values;
  int64_t count = (int64_t)a->ends.mesh.node_size * a->given.count;
  double off = 0, length = 0;
  for (int64_t i = 0; i < count; i++) {
    wide first = values[ends[0] * count + i], second = values[ends[1] * count + i];
    off += squared(values[node * count + i] - times_real(0.5, first + second));
    length += squared(first - second);
  }
  return off <= leeway * leeway * length;
}

/* An edge of few elements has further covers, which pull on it less than its ends do. */
BODY void find_ends(const struct find_ends_arguments *a, int64_t node, struct team team) {
  const struct mesh *mesh = &a->ends.mesh;
  const struct csr *matrix = &mesh->matrix;
  int size = mesh->node_size;
  int32_t ends[2] = {NO_END, NO_END};
  double couplings[2] = {INFINITY, INFINITY};
  for (struct cover_search search = start_search(mesh, node); a->ends.is_covered[node];) {
    int32_t other = next_cover(&a->ends, node, true, &search, team);
    if (other == NO_END) break;
    double coupling = 0;
    for (int i = 0; i < size; i++)
      coupling += real_part(
          (wide)value_at(matrix, find_entry(matrix, node * size + i, (int64_t)other * size + i)));
    int weaker = couplings[1] >= couplings[0];
    if (!(coupling < couplings[weaker])) continue;
    couplings[weaker] = coupling;
    ends[weaker] = other;
  }
  if (team.lane) return;
  bool is_vertex = ends[0] == NO_END || ends[1] == NO_END || !is_midway(a, node, ends);
  bool stays = is_free(&a->ends, node);
  int32_t *chosen = a->ends.ends + 2 * node;
  for (int i = 0; i < 2; i++) {
    int32_t end = i ? MAXIMUM(ends[0], ends[1]) : MINIMUM(ends[0], ends[1]);
    chosen[i] = stays && !is_vertex && is_free(&a->ends, end) ? end : NO_END;
  }
  if (stays && is_vertex) chosen[0] = (int32_t)node;
  a->ends.numbers[node] = stays && is_vertex;
}

/* How large a smooth error is in a row's scaled unknown; 0 in a row that is fixed. */
BODY wide size_of_error(const struct fill_interpolation_arguments *a, int64_t row) {
  const struct near_null_space *weighed = &a->ends.weighed;
  const wide *values = (const wide *)weighed->values + row * weighed->count;
  if (weighed->count == 1) return values[0];
  for (int i = 0; i < weighed->count; i++)
    if (values[i] != (wide)0) return (wide)(1 / magnitude(((const wide *)a->scales)[row]));
  return (wide)0;
}

BODY void fill_interpolation(const struct fill_interpolation_arguments *a, int64_t row) {
  int size = a->ends.mesh.node_size, component = (int)(row % size), count = a->coarse.count;
  int64_t node = row / size;
  const int32_t *ends = a->ends.ends + 2 * node;
  const struct csr *p = &a->prolongator;
  if (!p->indices) {
    p->offsets[row] = size * ((ends[0] != NO_END) + (ends[1] != NO_END));
    return;
  }
  int64_t place = p->offsets[row];
  for (int i = 0; i < 2; i++) {
    if (ends[i] == NO_END) continue;
    int64_t first = a->ends.numbers[ends[i]] * size;
    wide theirs = size_of_error(a, (int64_t)ends[i] * size + component), weight = 0;
    if (theirs != (wide)0)
      weight = times_real(ends[i] == node ? 1 : 0.5, size_of_error(a, row) / theirs);
    for (int j = 0; j < size; j++, place++) {
      p->indices[place] = (int32_t)(first + j);
      ((scalar *)p->values)[place] = (scalar)(j == component ? weight : (wide)0);
    }
    for (int j = 0; ends[i] == node && j < count; j++)
      ((wide *)a->coarse.values)[(first + component) * count + j] =
          ((const wide *)a->ends.weighed.values)[row * count + j];
  }
}
