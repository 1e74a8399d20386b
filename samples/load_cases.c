/* Deflects a string under a point load at each of several places, in one solve.
 * Usage: mpirun -n RANKS load_cases [SETTINGS] */
#include <spargo.h>

#include <stdio.h>

enum { N = 999, CASES = 9 };

static void check(spargo_status status) {
  if (status == SPARGO_SUCCESS) return;
  fprintf(stderr, "%s\n", spargo_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  static double loads[N * CASES];
  spargo_context *context;
  spargo_layout *layout;
  spargo_matrix *a;
  spargo_vector *x, *b;
  spargo_solver *solver;
  int64_t first, end;
  MPI_Init(&argc, &argv);
  check(spargo_context_create(MPI_COMM_WORLD, argc > 1 ? argv[1] : "", &context));
  check(spargo_layout_create(context, N, 1, &layout));
  check(spargo_matrix_create(layout, layout, SPARGO_REAL64, "", &a));
  check(spargo_layout_get_range(layout, &first, &end));
  for (int64_t row = first; row < end; row++) {
    int64_t columns[] = {row - 1, row, row + 1 < N ? row + 1 : -1}; /* -1 is skipped */
    double values[] = {-1, 2, -1};
    check(spargo_matrix_insert_blocks(a, 1, 1, 3, spargo_host_array(&row, SPARGO_INT64),
                                      spargo_host_array(columns, SPARGO_INT64),
                                      spargo_host_array(values, SPARGO_REAL64)));
    for (int k = 0; k < CASES; k++) /* one column after another */
      loads[k * (end - first) + row - first] = row + 1 == (k + 1) * (N + 1) / (CASES + 1);
  }
  check(spargo_matrix_assemble(a));
  check(spargo_vector_create(layout, SPARGO_REAL64, CASES, &b));
  check(spargo_vector_create(layout, SPARGO_REAL64, CASES, &x));
  check(spargo_vector_set_values(b, spargo_host_array(loads, SPARGO_REAL64)));

  check(spargo_solver_create(spargo_matrix_operator(a), "", &solver));
  check(spargo_solver_solve(solver, b, x));

  spargo_scalar under_load[CASES];
  check(spargo_vector_dot(b, x, under_load));
  for (int k = 0; first == 0 && k < CASES; k++)
    printf("Case %d deflects by %.1f\n", k, under_load[k].re);

  spargo_solver_destroy(&solver);
  spargo_vector_destroy(&x);
  spargo_vector_destroy(&b);
  spargo_matrix_destroy(&a);
  spargo_layout_destroy(&layout);
  spargo_context_destroy(&context);
  return MPI_Finalize();
}
