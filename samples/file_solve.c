/* Solves the system in a file, and writes the solution. b is the file's own, or else all ones.
 *
 *   mpirun -n 2 file_solve MATRIX SOLUTION.mtx [SETTINGS] */
#include <spargo.h>

#include <stdio.h>
#include <stdlib.h>

static int rank;

/* Calls that create, read, write or solve give every rank the same status, so all can stop. */
static void check(spargo_status status) {
  if (status == SPARGO_SUCCESS) return;
  if (rank == 0) fprintf(stderr, "file_solve: %s\n", spargo_last_error());
  MPI_Finalize();
  exit(1);
}

int main(int argc, char **argv) {
  if (argc < 3) {
    fprintf(stderr, "usage: file_solve MATRIX SOLUTION.mtx [SETTINGS]\n");
    return 2;
  }
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  spargo_context *context;
  spargo_matrix *a;
  spargo_vector *x, *b;
  check(spargo_context_create(MPI_COMM_WORLD, argc > 3 ? argv[3] : "", &context));
  check(spargo_matrix_read_system(context, argv[1], "", &a, &b));
  if (!b) {
    check(spargo_matrix_create_vectors(a, NULL, &b));
    check(spargo_vector_fill(b, spargo_real(1)));
  }
  spargo_layout *layout;
  spargo_type type;
  int columns;
  check(spargo_vector_get_shape(b, &layout, &type, &columns));
  check(spargo_vector_create(layout, type, columns, &x));

  spargo_solver *solver;
  check(spargo_solver_create(spargo_matrix_operator(a), "", &solver));
  check(spargo_solver_solve(solver, b, x));
  check(spargo_vector_write(x, argv[2]));

  int64_t iterations;
  double residual;
  check(spargo_report_get_integer(spargo_solver_report(solver), "iterations", &iterations));
  check(spargo_report_get_real(spargo_solver_report(solver), "relative_residual", &residual));
  if (rank == 0)
    printf("%lld iterations, relative residual %.3g\n", (long long)iterations, residual);

  spargo_solver_destroy(&solver);
  spargo_vector_destroy(&x);
  spargo_vector_destroy(&b);
  spargo_matrix_destroy(&a);
  spargo_context_destroy(&context);
  return MPI_Finalize();
}
