#include "problems.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct kind {
  const char *name;
  int dimensions;
  double contrast; /* the largest conductivity over the smallest */
  double wind;     /* along the first axis, as a cell's Peclet number at conductivity 1 */
} kinds[] = {{"poisson2d", 2, 1, 0},
             {"poisson3d", 3, 1, 0},
             {"diffusion3d", 3, 1000, 0},
             {"convection3d", 3, 1000, 0.5}};

enum { LONGEST_SIDE = 1000000 };

void create_problem(const char *text, struct problem *problem) {
  size_t length = strcspn(text, ":");
  const struct kind *kind = NULL;
  for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
    if (strlen(kinds[i].name) == length && !strncmp(text, kinds[i].name, length)) kind = &kinds[i];
  int64_t side = text[length] ? parse_count(text + length + 1, LONGEST_SIDE) : 0;
  if (!kind || !side)
    quit(EXIT_BAD_INPUT,
         "--problem cannot be '%s'; give NAME:SIDE, with " PROBLEM_NAMES
         ", and a side from 1 to %d",
         text, LONGEST_SIDE);

  int64_t points = 2 * side + 1;
  *problem =
      (struct problem){kind->dimensions, side, side * side * (kind->dimensions == 3 ? side : 1),
                       kind->wind, allocate(3 * points, sizeof(double))};
  for (int axis = 0; axis < 3; axis++)
    for (int64_t point = 0; point < points; point++) {
      double place = (double)point / (double)(points - 1);
      problem->factors[axis * points + point] =
          pow(kind->contrast, sin((7 + 4 * axis) * place + axis) / 6);
    }
}

void destroy_problem(struct problem *problem) {
  free(problem->factors);
  problem->factors = NULL;
}

static void locate(const struct problem *problem, int64_t row, int64_t cell[3]) {
  cell[0] = row % problem->side;
  cell[1] = row / problem->side % problem->side;
  cell[2] = row / problem->side / problem->side;
}

/* Both cells of a face multiply the same factors in the same order, so symmetry is exact. */
int problem_row(const struct problem *problem, int64_t row, int64_t *columns, double *values) {
  int64_t side = problem->side, cell[3], strides[3] = {1, side, side * side};
  locate(problem, row, cell);
  const double *at[3];
  for (int axis = 0; axis < 3; axis++)
    at[axis] = problem->factors + axis * (2 * side + 1) + 2 * cell[axis] + 1;
  int length = 0, middle = 0;
  double diagonal = 0;
  for (int face = -problem->dimensions; face <= problem->dimensions; face++) {
    if (face == 0) {
      middle = length++;
      continue;
    }
    int axis = abs(face) - 1, step = face < 0 ? -1 : 1;
    double flux = at[axis][step] * *at[(axis + 1) % 3] * *at[(axis + 2) % 3];
    if (step < 0 && problem->wind != 0) flux += problem->wind / (axis + 1); /* upwind */
    diagonal += flux;
    if (cell[axis] + step < 0 || cell[axis] + step == side) continue;
    columns[length] = row + step * strides[axis];
    values[length++] = -flux;
  }
  columns[middle] = row;
  values[middle] = diagonal;
  return length;
}

static void insert_problem(const struct problem *problem, int64_t first, int64_t rows, int threads,
                           spargo_matrix *matrix) {
  /* Before any is touched, so that a problem far too large fails at once. */
  int64_t most = rows * (2 * problem->dimensions + 1);
  bool is_narrow = problem->rows <= INT32_MAX;
  double *values = allocate(most, sizeof *values);
  void *columns = allocate(most, is_narrow ? sizeof(int32_t) : sizeof(int64_t));
  int64_t *offsets = allocate(rows + 1, sizeof *offsets);
#pragma omp parallel for num_threads(threads)
  for (int64_t row = 0; row < rows; row++) {
    int64_t cell[3], length = 1;
    locate(problem, first + row, cell);
    for (int axis = 0; axis < problem->dimensions; axis++)
      length += (cell[axis] > 0) + (cell[axis] < problem->side - 1);
    offsets[row + 1] = length;
  }
  for (int64_t row = 0; row < rows; row++) offsets[row + 1] += offsets[row];

#pragma omp parallel for num_threads(threads)
  for (int64_t row = 0; row < rows; row++) {
    int64_t wide[LONGEST_PROBLEM_ROW], start = offsets[row];
    int length = problem_row(problem, first + row, is_narrow ? wide : (int64_t *)columns + start,
                             values + start);
    for (int i = 0; is_narrow && i < length; i++)
      ((int32_t *)columns)[start + i] = (int32_t)wide[i];
  }
  check(
      spargo_matrix_insert_rows(matrix, spargo_host_array(offsets, SPARGO_INT64),
                                spargo_host_array(columns, is_narrow ? SPARGO_INT32 : SPARGO_INT64),
                                spargo_host_array(values, SPARGO_REAL64)));
  free(offsets);
  free(columns);
  free(values);
}

static spargo_type scalar_type(const spargo_report *settings) {
  static const char *const names[] = {[SPARGO_REAL32] = "real32",
                                      [SPARGO_REAL64] = "real64",
                                      [SPARGO_COMPLEX64] = "complex64",
                                      [SPARGO_COMPLEX128] = "complex128"};
  for (spargo_type type = SPARGO_REAL32; type <= SPARGO_COMPLEX128; type++)
    if (!strcmp(text_at(settings, "scalar").text, names[type])) return type;
  return SPARGO_REAL64;
}

spargo_matrix *assemble_problem(const struct command *command, const struct problem *problem,
                                const char *settings) {
  const spargo_report *defaults = spargo_context_settings(command->context);
  spargo_layout *layout;
  spargo_matrix *matrix;
  int64_t first, end;
  check(spargo_layout_create(command->context, problem->rows,
                             (int)integer_at(defaults, "block_size"), &layout));
  check(spargo_layout_get_range(layout, &first, &end));
  check(spargo_matrix_create(layout, layout, scalar_type(defaults), settings, &matrix));
  insert_problem(problem, first, end - first, thread_count(command), matrix);
  check(spargo_matrix_assemble(matrix));
  check(spargo_layout_destroy(&layout));
  return matrix;
}
