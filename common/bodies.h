/* The arithmetic and searches that the bodies of all modules share.
 *
 * Bodies are plain C that cpu/ compiles once for each scalar type, and spgpu/ inside a class
 * template. Hence no include guards. The includer provides:
 * - common/maps.h and common/products.h;
 * - BODY, which starts a function, and UNROLLED, which starts a loop of known length;
 * - `scalar`, and `wide`, its double-precision form, with arithmetic, comparison and casts;
 * - conjugate, real_part, imaginary_part and wide_from, which takes a spargo_scalar;
 * - atomic_add, which returns the old integer, and atomic_raise, an atomic maximum;
 * - team_exchange, which gives the number of the lane whose own differs by the bits of a distance;
 *   team_votes, a bit from each lane; count_bits, for those; and team_meet, after which the lanes
 *   see each other's stores;
 * - from_half and to_half, between a float and the bits of IEEE's binary16. */

BODY spargo_scalar stored_form(wide number) {
  spargo_scalar stored = {real_part(number), imaginary_part(number)};
  return stored;
}

BODY bool is_complex(void) { return sizeof(wide) > sizeof(double); }

BODY double squared(wide number) { return real_part(conjugate(number) * number); }

BODY double magnitude(wide number) {
  return is_complex() ? hypot(real_part(number), imaginary_part(number)) : fabs(real_part(number));
}

BODY bool is_finite(wide number) { return number - number == (wide)0; }

/* conj(a) b */
BODY wide inner(scalar a, scalar b) { return conjugate((wide)a) * (wide)b; }

BODY bool is_no_number(wide number) {
  return real_part(number) == 0 && !signbit(real_part(number));
}

/* The sum; or the larger of two real numbers, or a NaN among them. */
BODY wide reduce(enum reduction reduction, wide a, wide b) {
  if (reduction == ADD) return a + b;
  return is_no_number(b) || (!is_no_number(a) && real_part(a) > real_part(b)) || a != a ? a : b;
}

/* Padding is zero, and must not let an Inf or a NaN of x into the sum. */
BODY scalar add_entry(scalar sum, scalar value, scalar x) {
  return value != (scalar)0 ? sum + value * x : sum;
}

/* An entry of y, from those of A x, z and x. Terms that the product lacks are not looked at. */
BODY scalar add_terms_of_product(const struct product *product, scalar sum, scalar z, scalar x) {
  sum = (scalar)wide_from(product->alpha) * sum;
  if (product->z) sum = sum + (scalar)wide_from(product->beta) * z;
  return product->gamma != 0 ? sum + (scalar)(wide)product->gamma * x : sum;
}

/* Stores a row of a product's one column, and returns its term of the dot product. */
BODY wide finish_row(const struct product *product, int64_t at, scalar sum) {
  sum = (scalar)wide_from(product->alpha) * sum;
  wide term = product->w ? inner(((const scalar *)product->w)[at], sum) : (wide)0;
  if (product->z) sum = sum + (scalar)wide_from(product->beta) * ((const scalar *)product->z)[at];
  if (product->gamma != 0)
    sum = sum + (scalar)(wide)product->gamma * ((const scalar *)product->x)[at];
  ((scalar *)product->y)[at] = sum;
  return term;
}

BODY void finish_dot(const struct product *product, wide dot) {
  *product->dot = stored_form(product->accumulate ? wide_from(*product->dot) + dot : dot);
}

/* Each lane gets the same result. */
BODY double team_sum(struct team team, double term) {
  for (int distance = team.lanes / 2; distance; distance /= 2)
    term += team_exchange(team, term, distance);
  return term;
}

BODY double team_maximum(struct team team, double number) {
  for (int distance = team.lanes / 2; distance; distance /= 2)
    number = fmax(number, team_exchange(team, number, distance));
  return number;
}

BODY double team_minimum(struct team team, double number) { return -team_maximum(team, -number); }

BODY wide team_sum_wide(struct team team, wide term) {
  spargo_scalar sum = {team_sum(team, real_part(term)),
                       is_complex() ? team_sum(team, imaginary_part(term)) : 0};
  return wide_from(sum);
}

/* An integer hash. */
BODY uint64_t mix(uint64_t bits) {
  bits = (bits ^ bits >> 31) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 29) * 0xd6e8feb86659fd93U;
  return bits ^ bits >> 32;
}

/* The sample from stratum `index`. It is jittered, so that samples do not alias with a grid. */
BODY int64_t sampled(int64_t index, int64_t spacing) {
  return spacing > 1 ? index * spacing + (int64_t)(mix((uint64_t)index) % (uint64_t)spacing)
                     : index;
}

/* Binary search (lower bound): the first position in [begin, end) of a sorted array that holds at
 * least `wanted`, or end. */
#define DEFINE_SEARCH(name, item)                                                                  \
  BODY int64_t name(const item *array, int64_t begin, int64_t end, int64_t wanted) {               \
    while (begin < end) {                                                                          \
      int64_t middle = (begin + end) >> 1;                                                         \
      if (array[middle] < wanted)                                                                  \
        begin = middle + 1;                                                                        \
      else                                                                                         \
        end = middle;                                                                              \
    }                                                                                              \
    return begin;                                                                                  \
  }
DEFINE_SEARCH(search_32, int32_t)
DEFINE_SEARCH(search_64, int64_t)
#undef DEFINE_SEARCH

/* The position of `wanted` itself, or -1. */
BODY int64_t find_32(const int32_t *array, int64_t begin, int64_t end, int64_t wanted) {
  int64_t found = search_32(array, begin, end, wanted);
  return found < end && array[found] == wanted ? found : -1;
}

BODY int64_t row_length(const struct csr *matrix, int64_t row) {
  return matrix->offsets[row + 1] - matrix->offsets[row];
}

BODY int64_t row_of_entry(const struct csr *matrix, int64_t entry) {
  return search_64(matrix->offsets, 0, matrix->rows, entry + 1) - 1;
}

/* The local row of a stored one, for a matrix that stores only some. */
BODY int64_t mapped_row(const struct csr *matrix, int64_t row) {
  return matrix->row_map ? matrix->row_map[row] : row;
}

/* A real factor leaves the two parts of a complex number apart, as a real matrix's would be. */
BODY wide times_real(double factor, wide value) {
  spargo_scalar parts = {factor * real_part(value), factor * imaginary_part(value)};
  return wide_from(parts);
}

/* The position of an entry, given its local row and column, or -1 if there is none. */
BODY int64_t find_entry(const struct csr *matrix, int64_t row, int64_t column) {
  if (matrix->row_map) row = find_32(matrix->row_map, 0, matrix->rows, row);
  if (row < 0) return -1;
  return find_32(matrix->indices, matrix->offsets[row], matrix->offsets[row + 1], column);
}

BODY scalar value_at(const struct csr *matrix, int64_t entry) {
  return entry < 0 ? (scalar)0 : ((const scalar *)matrix->values)[entry];
}

/* The row's first column that is at least `least`, or NO_COLUMN. */
#define NO_COLUMN ((int64_t)1 << 40)
BODY int64_t next_column(const struct csr *matrix, int64_t row, int64_t least) {
  int64_t end = matrix->offsets[row + 1];
  int64_t found = search_32(matrix->indices, matrix->offsets[row], end, least);
  return found < end ? matrix->indices[found] : NO_COLUMN;
}

/* The range of a local row's entries, which is empty if the matrix does not store that row. */
BODY void find_row(const struct csr *matrix, int64_t row, int64_t *begin, int64_t *end) {
  if (matrix->row_map) row = find_32(matrix->row_map, 0, matrix->rows, row);
  bool stored = row >= 0 && row < matrix->rows;
  *begin = stored ? matrix->offsets[row] : 0;
  *end = stored ? matrix->offsets[row + 1] : 0;
}

/* The same, from the first entry that the lane takes. It goes on in steps of the team's lanes. */
BODY void find_share(const struct csr *matrix, int64_t row, struct team team, int64_t *begin,
                     int64_t *end) {
  find_row(matrix, row, begin, end);
  *begin += team.lane;
}

BODY int64_t global_of(const struct index_map *map, int64_t local) {
  return map->globals ? map->globals[local] : map->first + local;
}

BODY int64_t global_column_of(const struct frame *frame, int64_t column) {
  int64_t owned = frame->columns.count;
  return column < owned ? global_of(&frame->columns, column)
                        : global_of(&frame->ghosts, column - owned);
}

BODY int64_t local_of(const struct index_map *map, int64_t global) {
  if (!map->globals)
    return global >= map->first && global - map->first < map->count ? global - map->first : -1;
  int64_t found = search_64(map->sorted, 0, map->count, global);
  return found < map->count && map->sorted[found] == global ? map->sorted_locals[found] : -1;
}

/* The entries of a row that slices take: none of a row past the end or over the limit. */
BODY int64_t sliced_length(const struct csr *matrix, int64_t row, int64_t limit) {
  int64_t length = row < matrix->rows ? row_length(matrix, row) : 0;
  return length > limit ? 0 : length;
}

BODY bool fits_stage(const struct slices *layout, int64_t tile) {
  return TILE_ROWS + layout->list_starts[tile + 1] - layout->list_starts[tile] <=
         layout->stage_size;
}

/* Gives a thread its copy of a map's coefficients. */
BODY void load_coefficients(const struct map_arguments *a, int column, wide *c) {
  UNROLLED for (int k = 0; k < MAP_GROUP; k++) {
    c[k] = k < 2 ? wide_from(a->constants[k % 2]) : (wide)0;
    if (k < a->coefficient_count) c[k] = wide_from(OF_COLUMN(a->coefficients, column)[k]);
  }
}

BODY void store_sum(const struct map_arguments *a, int column, int k, wide sum) {
  int spacing = a->is_block ? COLUMN_PITCH / (int)sizeof *a->sums : a->sum_count;
  a->sums[column * spacing + k] = stored_form(sum);
}

/* The hooks of a map that has none. */
BODY void plain_map_before(__attribute__((unused)) const struct map_arguments *a,
                           __attribute__((unused)) int column, __attribute__((unused)) wide *c) {}
BODY void plain_map_after(__attribute__((unused)) const struct map_arguments *a,
                          __attribute__((unused)) int column) {}
