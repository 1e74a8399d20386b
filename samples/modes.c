/* The lowest modes of a string that is fixed at both ends: K x = omega^2 M x on linear elements.
 * Their exact frequencies omega are the multiples of pi.
 *
 *   mpirun -n 2 modes [NODES [SETTINGS]] */
#include <spargo.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MODES = 4 };

static void check(spargo_status status) {
  if (status == SPARGO_SUCCESS) return;
  fprintf(stderr, "modes: %s\n", spargo_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static spargo_matrix *tridiagonal(spargo_layout *layout, double diagonal, double beside) {
  spargo_matrix *matrix;
  int64_t first, end, size;
  check(spargo_layout_get_range(layout, &first, &end));
  check(spargo_layout_get_sizes(layout, NULL, &size, NULL));
  check(spargo_matrix_create(layout, layout, SPARGO_REAL64, "", &matrix));
  for (int64_t i = first; i < end; i++) {
    int64_t rows[] = {i, i, i}, columns[] = {i - 1, i, i + 1 < size ? i + 1 : -1}; /* -1: none */
    double values[] = {beside, diagonal, beside};
    check(spargo_matrix_insert_triplets(matrix, 3, spargo_host_array(rows, SPARGO_INT64),
                                        spargo_host_array(columns, SPARGO_INT64),
                                        spargo_host_array(values, SPARGO_REAL64)));
  }
  check(spargo_matrix_assemble(matrix));
  return matrix;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  int64_t nodes = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
  double h = 1.0 / (double)(nodes + 1), values[MODES];
  spargo_context *context;
  spargo_layout *layout;
  check(spargo_context_create(MPI_COMM_WORLD, argc > 2 ? argv[2] : "", &context));
  check(spargo_layout_create(context, nodes, 1, &layout));
  spargo_matrix *stiffness = tridiagonal(layout, 2 / h, -1 / h);
  spargo_matrix *mass = tridiagonal(layout, 4 * h / 6, h / 6);

  spargo_solver *solver;
  spargo_eigensolver *eigensolver;
  spargo_vector *shapes;
  check(spargo_solver_create(spargo_matrix_operator(stiffness), "", &solver));
  check(spargo_eigensolver_create(solver, spargo_matrix_operator(mass), &eigensolver));
  check(spargo_vector_create(layout, SPARGO_REAL64, MODES, &shapes));
  check(spargo_eigensolver_solve(eigensolver, shapes));
  check(spargo_eigensolver_get_values(eigensolver, MODES, values));
  for (int i = 0; rank == 0 && i < MODES; i++) printf("omega = %.4f\n", sqrt(values[i]));

  spargo_vector_destroy(&shapes);
  spargo_eigensolver_destroy(&eigensolver);
  spargo_solver_destroy(&solver);
  spargo_matrix_destroy(&mass);
  spargo_matrix_destroy(&stiffness);
  spargo_layout_destroy(&layout);
  spargo_context_destroy(&context);
  return MPI_Finalize();
}
