/* Counts what the ranks send in set-up and in one iteration of CG, and prints JSON. The problem is
 * the 7-point Laplacian, with a cube of SIDE^3 points for each rank.
 * Usage: mpirun -n RANKS traffic SIDE [SETTINGS], where the settings are the solver's too. */
#include "bench/timing.h"

#include <string.h>

enum { MESSAGES, BYTES, REDUCTIONS, COUNTS };
static double counts[COUNTS];

static void count_message(int count, MPI_Datatype type) {
  int size;
  MPI_Type_size(type, &size);
  counts[MESSAGES]++;
  counts[BYTES] += (double)count * size;
}

/* MPI's profiling interface sends the library's calls through these three. */
int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int rank, int tag,
              MPI_Comm communicator, MPI_Request *request) {
  count_message(count, type);
  return PMPI_Isend(buffer, count, type, rank, tag, communicator, request);
}

int MPI_Issend(const void *buffer, int count, MPI_Datatype type, int rank, int tag,
               MPI_Comm communicator, MPI_Request *request) {
  count_message(count, type);
  return PMPI_Issend(buffer, count, type, rank, tag, communicator, request);
}

int MPI_Allreduce(const void *given, void *result, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm communicator) {
  counts[REDUCTIONS]++;
  return PMPI_Allreduce(given, result, count, type, operation, communicator);
}

/* Leaves the counts of the second iteration. */
static int watch(void *user, int column, int64_t iteration, double residual) {
  (void)column, (void)residual;
  double *kept = user;
  for (int i = 0; i < COUNTS && (iteration == 1 || iteration == 2); i++)
    kept[i] = counts[i] - kept[i];
  return 0;
}

/* Points are numbered box after box, with the first axis fastest in both. */
static int64_t number_of(const int64_t point[3], int64_t side, const int parts[3]) {
  int64_t box = 0, inside = 0;
  for (int axis = 2; axis >= 0; axis--) {
    if (point[axis] < 0 || point[axis] >= side * parts[axis]) return -1;
    box = box * parts[axis] + point[axis] / side;
    inside = inside * side + point[axis] % side;
  }
  return box * side * side * side + inside;
}

static void assemble(spargo_matrix *matrix, int rank, int64_t side, const int parts[3]) {
  const double values[] = {-1, -1, -1, -1, -1, -1, 6};
  for (int64_t i = 0; i < side * side * side; i++) {
    int64_t point[] = {rank % parts[0] * side + i % side,
                       rank / parts[0] % parts[1] * side + i / side % side,
                       rank / parts[0] / parts[1] * side + i / side / side};
    int64_t columns[7] = {[6] = number_of(point, side, parts)};
    for (int k = 0; k < 6; k++) {
      int step = k % 2 ? 1 : -1;
      point[k / 2] += step;
      columns[k] = number_of(point, side, parts);
      point[k / 2] -= step;
    }
    check(spargo_matrix_insert_blocks(matrix, 1, 1, 7, spargo_host_array(columns + 6, SPARGO_INT64),
                                      spargo_host_array(columns, SPARGO_INT64),
                                      spargo_host_array(values, SPARGO_REAL64)));
  }
  check(spargo_matrix_assemble(matrix));
}

/* Collective. Prints the most that any rank has counted, and the sum over the ranks. */
static void print_counts(const char *name, const double ours[COUNTS], int rank) {
  double most[COUNTS], all[COUNTS];
  MPI_Reduce(ours, most, COUNTS, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
  MPI_Reduce(ours, all, COUNTS, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank) return;
  printf(", \"%s\": {\"reductions\": %.0f, \"most_messages\": %.0f, \"most_bytes\": %.0f, "
         "\"messages\": %.0f, \"bytes\": %.0f}",
         name, most[REDUCTIONS], most[MESSAGES], most[BYTES], all[MESSAGES], all[BYTES]);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int64_t side = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
  if (side < 1 || side > 1000) {
    fprintf(stderr, "Usage: traffic SIDE [SETTINGS], with a side of 1 to 1000 points\n");
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
  int rank, ranks, parts[3] = {0};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Dims_create(ranks, 3, parts);

  spargo_context *context;
  spargo_layout *layout;
  spargo_matrix *matrix;
  spargo_vector *x, *b;
  spargo_solver *solver;
  double in_set_up[COUNTS], in_iteration[COUNTS] = {0};
  check(spargo_context_create(MPI_COMM_WORLD, argc > 2 ? argv[2] : "", &context));
  check(spargo_layout_create_from_count(context, side * side * side, 1, &layout));
  check(spargo_matrix_create(layout, layout, SPARGO_REAL64, "", &matrix));
  assemble(matrix, rank, side, parts);
  check(spargo_matrix_create_vectors(matrix, &x, &b));
  check(spargo_vector_fill(b, spargo_real(1)));
  check(spargo_solver_create(spargo_matrix_operator(matrix), "method=cg", &solver));
  check(spargo_solver_set_monitor(solver, watch, in_iteration));
  memset(counts, 0, sizeof counts);
  check(spargo_solver_set_up(solver));
  memcpy(in_set_up, counts, sizeof counts);
  check(spargo_solver_solve(solver, b, x));
  const spargo_report *report = spargo_solver_report(solver);
  if (rank == 0)
    printf("{\"ranks\": %d, \"levels\": %d, \"iterations\": %d", ranks,
           (int)integer_of(report, "levels"), (int)integer_of(report, "iterations"));
  print_counts("set_up", in_set_up, rank);
  print_counts("iteration", in_iteration, rank);
  if (rank == 0) puts("}");
  check(spargo_solver_destroy(&solver));
  check(spargo_vector_destroy(&x));
  check(spargo_vector_destroy(&b));
  check(spargo_matrix_destroy(&matrix));
  check(spargo_layout_destroy(&layout));
  check(spargo_context_destroy(&context));
  return MPI_Finalize();
}
