/* Counts the reductions and the waits of products and of a solver's iterations, through MPI's
 * profiling interface. Usage: reductions SETTINGS */
#include "tridiagonal.h"

#include <string.h>

static int reductions, waits;

int MPI_Wait(MPI_Request *request, MPI_Status *status) {
  waits++;
  return PMPI_Wait(request, status);
}

int MPI_Allreduce(const void *source, void *target, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm communicator) {
  reductions++;
  return PMPI_Allreduce(source, target, count, type, operation, communicator);
}

static void multiply(const struct example *example) {
  SUCCEEDS(spargo_matrix_multiply(example->matrix, SPARGO_NO_TRANSPOSE, spargo_real(1), example->b,
                                  spargo_real(0), example->x));
}

static void products(const struct example *example, bool several_ranks) {
  spargo_triangular *triangular;
  SUCCEEDS(
      spargo_triangular_create(example->matrix, SPARGO_LOWER, SPARGO_STORED_DIAGONAL, &triangular));
  reductions = 0;
  SUCCEEDS(spargo_operator_apply(spargo_triangular_operator(triangular), example->b, example->x));
  EXPECT(reductions == 0);
  multiply(example);
  EXPECT(reductions == several_ranks);
  SUCCEEDS(spargo_operator_apply(spargo_matrix_operator(example->matrix), example->b, example->x));
  EXPECT(reductions == 2 * several_ranks);
  SUCCEEDS(spargo_triangular_destroy(&triangular));
}

static int reductions_of_solve(const struct example *example, const char *precond, int iterations) {
  char settings[SPARGO_TEXT_SIZE];
  snprintf(settings, sizeof settings, "precond=%s max_iterations=%d", precond, iterations);
  SUCCEEDS(spargo_solver_configure(example->solver, settings));
  SUCCEEDS(spargo_solver_set_up(example->solver));
  reductions = waits = 0;
  FAILS(spargo_solver_solve(example->solver, example->b, example->x), SPARGO_NOT_CONVERGED,
        "limit");
  return reductions;
}

/* The checking plugin runs nothing until the host waits, so a wait would show in x. */
static void products_do_not_wait(spargo_context *context, struct example *example) {
  double *x = (double *)pinned_memory(context, VECTOR_BYTES);
  double *b = (double *)pinned_memory(context, VECTOR_BYTES);
  wrap_vectors(example, x, b);
  b[0] = 1;
  multiply(example);
  multiply(example);
  EXPECT(x[0] == 0);
  SUCCEEDS(spargo_context_synchronize(context));
  EXPECT(x[0] == 2);
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  MPI_Init(NULL, NULL);
  spargo_context *context;
  SUCCEEDS(spargo_context_create(MPI_COMM_WORLD, arguments[1], &context));
  bool several_ranks = reported(context, "ranks") > 1;
  struct example example = create_example(context);
  products(&example, several_ranks);
  const char *preconds[] = {"jacobi", "chebyshev", "fsai"};
  for (size_t i = 0; i < sizeof preconds / sizeof *preconds; i++) {
    int shorter = reductions_of_solve(&example, preconds[i], 3), shorter_waits = waits;
    int more = reductions_of_solve(&example, preconds[i], 4) - shorter;
    /* An iteration of CG has two. Over NCCL the host sees neither them nor the halos. */
    bool is_on_host = several_ranks && !strstr(arguments[1], "nccl");
    EXPECT(more == 2 * is_on_host && (waits > shorter_waits) == is_on_host);
  }
  if (!several_ranks && on_checking_plugin(context)) products_do_not_wait(context, &example);
  destroy_example(&example);
  SUCCEEDS(spargo_context_destroy(&context));
  MPI_Finalize();
  puts("passed");
}
