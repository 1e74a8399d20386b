/* The bodies of common/precond/kernels.h. */
#include "common/precond/triangle_bodies.h"

BODY void invert_order(const struct invert_order_arguments *a, int64_t i) {
  a->order[i] = (int32_t)a->sorted[i];
  a->positions[a->sorted[i]] = (int32_t)i;
}

BODY void weigh_inflows(const struct weigh_inflows_arguments *a, int64_t row) {
  const struct csr *matrix = &a->matrix;
  int64_t begin = matrix->offsets[row], end = matrix->offsets[row + 1];
  double total = 0;
  for (int64_t k = begin; k < end; k++)
    if (matrix->indices[k] != row) total += magnitude((wide)value_at(matrix, k));
  int32_t awaited = 0;
  for (int64_t k = begin; k < end; k++) {
    double mirror = magnitude((wide)value_at(matrix, find_entry(matrix, matrix->indices[k], row)));
    double share = (magnitude((wide)value_at(matrix, k)) - mirror) / total;
    int32_t inflow = share > 0 ? (int32_t)ceil(WHOLE_INFLOW * share) : 0;
    a->inflows[k] = (float)inflow;
    awaited += inflow;
  }
  a->awaited[row] = awaited;
}

BODY void join_front(const struct advance_front_arguments *a, int32_t row) {
  a->levels[row] = a->level;
  a->next[atomic_add(a->appended, (int64_t)1)] = row;
}

BODY void advance_front(const struct advance_front_arguments *a, int64_t i) {
  if (!a->front) {
    if (!a->levels[i] && a->awaited[i] <= a->tolerance) join_front(a, (int32_t)i);
    return;
  }
  const struct csr *outflows = &a->outflows;
  for (int64_t k = outflows->offsets[a->front[i]]; k < outflows->offsets[a->front[i] + 1]; k++) {
    int32_t row = outflows->indices[k], flow = (int32_t)((const float *)outflows->values)[k];
    int32_t before = atomic_add(a->awaited + row, -flow);
    if (before > a->tolerance && before - flow <= a->tolerance) join_front(a, row);
  }
}

BODY void start_factors(const struct start_factors_arguments *a, int64_t row) {
  for (int64_t k = a->target.offsets[row]; k < a->target.offsets[row + 1]; k++) {
    int64_t column = a->target.indices[k];
    scalar value = value_at(
        &a->source, find_entry(&a->source, through(a->order, row), through(a->order, column)));
    ((scalar *)a->target.values)[k] = column == row ? value * (scalar)(1 + a->shift) : value;
  }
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

BODY void choose_neighbours(const struct choose_neighbours_arguments *a, int64_t row,
                            struct team team) {
  const struct csr *matrix = &a->matrix;
  int64_t first = row / a->width * a->width, begin = matrix->offsets[row];
  int64_t before = side_end(matrix, row, false) - begin;
  int64_t length = MINIMUM(a->width, a->blocks ? matrix->rows - first : before + 1);
  if (!a->pattern.indices) {
    if (!team.lane) a->pattern.offsets[row] = length;
    return;
  }
  int32_t *chosen = a->pattern.indices + a->pattern.offsets[row];
  for (int64_t k = team.lane; a->blocks && k < length; k += team.lanes)
    chosen[k] = (int32_t)(first + k);
  if (a->blocks) return;
  /* Entries are taken by falling size, and the later of two equal ones first. */
  double last_size = INFINITY;
  for (int64_t taken = 0, last = before; taken < length - 1; taken++) {
    double largest = -1;
    int64_t best = 0;
    for (int64_t k = team.lane; k < before; k += team.lanes) {
      double size = fmin(squared((wide)value_at(matrix, begin + k)), DBL_MAX);
      bool is_better =
          (size >= largest) & ((size < last_size) | ((size == last_size) & (k < last)));
      largest = is_better ? size : largest;
      best = is_better ? k : best;
    }
    last_size = team_maximum(team, largest);
    last = (int64_t)team_maximum(team, largest == last_size ? (double)best : 0);
    if (team.lane) continue;
    int32_t column = matrix->indices[begin + last];
    int64_t place = taken;
    for (; place && chosen[place - 1] > column; place--) chosen[place] = chosen[place - 1];
    chosen[place] = column;
  }
  if (!team.lane) chosen[length - 1] = (int32_t)row;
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
  wide narrow[NARROW_ROW * (NARROW_ROW + 1)];
  wide *system =
      a->width <= NARROW_ROW ? narrow : (wide *)a->room + index * a->width * (a->width + 1);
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
  wide last = system[size * width - 1], divisor = a->adjoint && !a->unit ? last : (wide)1;
  if (!solved || (a->adjoint && last == (wide)0)) atomic_raise(a->singular, a->inverse.rows - row);
  for (int64_t i = 0; a->unit && i < size; i++)
    ((scalar *)a->unit)[a->inverse.offsets[row] + i] = (scalar)(system[i * width + size] / last);
  scalar *values = (scalar *)a->inverse.values + a->inverse.offsets[row];
  for (int64_t i = 0; i < size; i++) values[i] = (scalar)(system[i * width + size] / divisor);
}
