/* Smooths noisy samples of a sine. The first N rows ask x to match them, and the other N - 2 ask
 * for small second differences. Usage: mpirun -n RANKS least_squares [SETTINGS] */
#include <spargo.h>

#include <math.h>
#include <stdio.h>

enum { N = 1000 };
static const double STIFFNESS = 100, NOISE = 0.3;

static void check(spargo_status status) {
  if (status == SPARGO_SUCCESS) return;
  fprintf(stderr, "%s\n", spargo_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  static double data[2 * N], curve[N];
  spargo_context *context;
  spargo_layout *rows, *unknowns;
  spargo_matrix *a;
  spargo_vector *x, *b;
  spargo_solver *solver;
  int64_t first, end;
  MPI_Init(&argc, &argv);
  check(spargo_context_create(MPI_COMM_WORLD, argc > 1 ? argv[1] : "", &context));
  check(spargo_layout_create(context, 2 * N - 2, 1, &rows));
  check(spargo_layout_create(context, N, 1, &unknowns));
  check(spargo_matrix_create(rows, unknowns, SPARGO_REAL64, "", &a));
  check(spargo_layout_get_range(rows, &first, &end));
  for (int64_t row = first; row < end; row++) {
    int64_t columns[] = {row % N, row % N + 1, row % N + 2};
    double values[] = {row < N ? 1 : STIFFNESS, -2 * STIFFNESS, STIFFNESS};
    check(spargo_matrix_insert_blocks(
        a, 1, 1, row < N ? 1 : 3, spargo_host_array(&row, SPARGO_INT64),
        spargo_host_array(columns, SPARGO_INT64), spargo_host_array(values, SPARGO_REAL64)));
    data[row - first] = row < N ? sin(0.01 * (double)row) + (row % 2 ? NOISE : -NOISE) : 0;
  }
  check(spargo_matrix_assemble(a));
  check(spargo_matrix_create_vectors(a, &x, &b));
  check(spargo_vector_set_values(b, spargo_host_array(data, SPARGO_REAL64)));

  check(spargo_solver_create_least_squares(spargo_matrix_operator(a), 0, "", &solver));
  check(spargo_solver_solve(solver, b, x));

  double error = 0;
  check(spargo_vector_get_values(x, spargo_host_array(curve, SPARGO_REAL64)));
  check(spargo_layout_get_range(unknowns, &first, &end));
  for (int64_t i = first; i < end; i++)
    error = fmax(error, fabs(curve[i - first] - sin(0.01 * (double)i)));
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (first == 0) printf("The noise was %.2f, and the largest error is %.3f\n", NOISE, error);

  spargo_solver_destroy(&solver);
  spargo_vector_destroy(&x);
  spargo_vector_destroy(&b);
  spargo_matrix_destroy(&a);
  spargo_layout_destroy(&unknowns);
  spargo_layout_destroy(&rows);
  spargo_context_destroy(&context);
  return MPI_Finalize();
}
