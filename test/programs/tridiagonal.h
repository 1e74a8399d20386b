/* The system (-1, 2, -1) x = 1, whose solution is x[i] = (i + 1) (size - i) / 2. */
#ifndef SPARGO_TEST_TRIDIAGONAL_H
#define SPARGO_TEST_TRIDIAGONAL_H

#include "expect.h"

#include <math.h>

enum { SIZE = 100, VECTOR_BYTES = SIZE * sizeof(double) };

struct example {
  spargo_layout *layout;
  spargo_matrix *matrix;
  spargo_solver *solver;
  spargo_vector *x, *b;
  int64_t first, end;
};

static inline struct example create_example(spargo_context *context) {
  struct example example;
  SUCCEEDS(spargo_layout_create(context, SIZE, 1, &example.layout));
  SUCCEEDS(spargo_layout_get_range(example.layout, &example.first, &example.end));
  SUCCEEDS(
      spargo_matrix_create(example.layout, example.layout, SPARGO_REAL64, "", &example.matrix));
  for (int64_t i = example.first; i < example.end; i++) {
    int64_t rows[] = {i, i, i}, columns[] = {i - 1, i, i + 1 < SIZE ? i + 1 : -1};
    double values[] = {-1, 2, -1};
    SUCCEEDS(spargo_matrix_insert_triplets(example.matrix, 3, spargo_host_array(rows, SPARGO_INT64),
                                           spargo_host_array(columns, SPARGO_INT64),
                                           spargo_host_array(values, SPARGO_REAL64)));
  }
  SUCCEEDS(spargo_matrix_assemble(example.matrix));
  SUCCEEDS(spargo_matrix_create_vectors(example.matrix, &example.x, &example.b));
  SUCCEEDS(spargo_vector_fill(example.b, spargo_real(1)));
  SUCCEEDS(spargo_solver_create(spargo_matrix_operator(example.matrix), "method=cg rtol=1e-10",
                                &example.solver));
  return example;
}

/* `x` is this rank's part, for a b that is `scale` everywhere. */
static inline void expect_solution(const struct example *example, const double *x, double scale) {
  for (int64_t i = example->first; i < example->end; i++)
    EXPECT(fabs(x[i - example->first] / scale - 0.5 * (double)((i + 1) * (SIZE - i))) < 1e-5);
}

static inline void solve_and_check(const struct example *example) {
  double x[SIZE];
  SUCCEEDS(spargo_vector_fill(example->x, spargo_real(0)));
  SUCCEEDS(spargo_solver_solve(example->solver, example->b, example->x));
  SUCCEEDS(spargo_vector_get_values(example->x, spargo_host_array(x, SPARGO_REAL64)));
  expect_solution(example, x, 1);
}

/* Puts x and b in the caller's memory. */
static inline void wrap_vectors(struct example *example, void *x, void *b) {
  SUCCEEDS(spargo_vector_destroy(&example->x));
  SUCCEEDS(spargo_vector_destroy(&example->b));
  SUCCEEDS(spargo_vector_wrap(example->layout, spargo_device_array(x, SPARGO_REAL64), 1, 0,
                              &example->x));
  SUCCEEDS(spargo_vector_wrap(example->layout, spargo_device_array(b, SPARGO_REAL64), 1, 0,
                              &example->b));
}

static inline void destroy_example(struct example *example) {
  SUCCEEDS(spargo_layout_destroy(&example->layout));
  SUCCEEDS(spargo_matrix_destroy(&example->matrix));
  SUCCEEDS(spargo_solver_destroy(&example->solver));
  SUCCEEDS(spargo_vector_destroy(&example->x));
  SUCCEEDS(spargo_vector_destroy(&example->b));
}

#endif
