/* Solves -laplace(u) = f on the unit cube, with u = 0 on its faces, and compares with the exact
 * solution. Each rank assembles its own rows.
 *
 *   mpirun -n 2 pde3d [SIDE [SETTINGS]] */
#include <spargo.h>

#include <stdio.h>
#include <stdlib.h>

static void check(spargo_status status) {
  if (status == SPARGO_SUCCESS) return;
  fprintf(stderr, "pde3d: %s\n", spargo_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* u = p(x) p(y) p(z) with p(t) = t (1 - t), for which the 7-point stencil is exact. */
static void insert_row(int64_t row, int64_t side, spargo_matrix *a, double *f, double *u) {
  double h = 1.0 / (double)(side + 1), p[3], values[7] = {6 / (h * h)};
  int64_t rows[7] = {row, row, row, row, row, row, row}, columns[7] = {row};
  for (int64_t axis = 0, stride = 1; axis < 3; axis++, stride *= side) {
    int64_t i = row / stride % side;
    double t = (double)(i + 1) * h;
    p[axis] = t * (1 - t);
    columns[2 * axis + 1] = i > 0 ? row - stride : -1; /* a negative index is skipped */
    columns[2 * axis + 2] = i < side - 1 ? row + stride : -1;
    values[2 * axis + 1] = values[2 * axis + 2] = -1 / (h * h);
  }
  check(spargo_matrix_insert_triplets(a, 7, spargo_host_array(rows, SPARGO_INT64),
                                      spargo_host_array(columns, SPARGO_INT64),
                                      spargo_host_array(values, SPARGO_REAL64)));
  *f = 2 * (p[0] * p[1] + p[1] * p[2] + p[2] * p[0]);
  *u = p[0] * p[1] * p[2];
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int64_t side = argc > 1 ? strtol(argv[1], NULL, 10) : 32, first, end;
  spargo_context *context;
  spargo_layout *layout;
  spargo_matrix *a;
  check(spargo_context_create(MPI_COMM_WORLD, argc > 2 ? argv[2] : "", &context));
  check(spargo_layout_create(context, side * side * side, 1, &layout));
  check(spargo_layout_get_range(layout, &first, &end));
  check(spargo_matrix_create(layout, layout, SPARGO_REAL64, "", &a));

  int64_t count = end - first;
  double *f = malloc((size_t)(2 * count + 1) * sizeof *f);
  if (!f) return MPI_Abort(MPI_COMM_WORLD, 1);
  double *u = f + count;
  for (int64_t i = 0; i < count; i++) insert_row(first + i, side, a, &f[i], &u[i]);
  check(spargo_matrix_assemble(a));

  spargo_vector *x, *b;
  spargo_solver *solver;
  check(spargo_matrix_create_vectors(a, &x, &b));
  check(spargo_vector_set_values(b, spargo_host_array(f, SPARGO_REAL64)));
  check(spargo_solver_create(spargo_matrix_operator(a), "method=cg", &solver));
  check(spargo_solver_solve(solver, b, x));

  double error;
  int64_t iterations, rank;
  check(spargo_vector_set_values(b, spargo_host_array(u, SPARGO_REAL64)));
  check(spargo_vector_axpby(spargo_real(1), x, spargo_real(-1), b));
  check(spargo_vector_norm(b, SPARGO_VECTOR_NORM_MAXIMUM, &error));
  check(spargo_report_get_integer(spargo_solver_report(solver), "iterations", &iterations));
  check(spargo_report_get_integer(spargo_context_report(context), "rank", &rank));
  if (rank == 0) printf("%lld iterations, largest error %.3g\n", (long long)iterations, error);

  free(f);
  spargo_solver_destroy(&solver);
  spargo_vector_destroy(&x);
  spargo_vector_destroy(&b);
  spargo_matrix_destroy(&a);
  spargo_layout_destroy(&layout);
  spargo_context_destroy(&context);
  return MPI_Finalize();
}
