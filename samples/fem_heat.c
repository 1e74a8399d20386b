/* Solves du/dt - div(k grad u) = f on a mesh of irregular triangles, by linear elements and 100
 * backward Euler steps. The program has its own partition and local numbering, u is fixed on the
 * boundary, and k changes at every step.
 *
 * With k = 1 + s(t) x and f = 1 + x - s(t) (1 + t), the solution is u = t + x (1 + t), which these
 * elements hold exactly.
 *
 *   mpirun -n 2 fem_heat [SIDE [SETTINGS]] */
#include <spargo.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 100 };
static const double STEP_LENGTH = 0.01, PI = 3.14159265358979323846;

/* This rank's part. Local numbers run over the nodes that it owns, and then over its ghosts. */
struct mesh {
  int side, rank, ranks;
  int owned, nodes, triangles, fixed;
  int *globals, *corners, *boundary;
};

struct point {
  double x, y;
};

static void check(spargo_status status) {
  if (status == SPARGO_SUCCESS) return;
  fprintf(stderr, "fem_heat: %s\n", spargo_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void *allocate(size_t count, size_t size) {
  void *memory = calloc(count + 1, size);
  if (memory) return memory;
  fprintf(stderr, "fem_heat: out of memory\n");
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(EXIT_FAILURE);
}

/* Between -1 and 1, and the same on every rank. */
static double noise(int node, int draw) { return sin(1e3 * sin(node + 0.37 * draw)); }

static int is_on_boundary(const struct mesh *mesh, int node) {
  int i = node % mesh->side, j = node / mesh->side;
  return i == 0 || j == 0 || i == mesh->side - 1 || j == mesh->side - 1;
}

static struct point position(const struct mesh *mesh, int node) {
  int i = node % mesh->side, j = node / mesh->side;
  return (struct point){(i + 0.2 * noise(node, 0)) / (mesh->side - 1),
                        (j + 0.2 * noise(node, 1)) / (mesh->side - 1)};
}

/* The ranks share the square like a pie. */
static int is_ours(const struct mesh *mesh, int node) {
  struct point p = position(mesh, node);
  double turn = 0.5 + atan2(p.y - 0.5, p.x - 0.5) / (2 * PI);
  return (int)(turn * mesh->ranks) % mesh->ranks == mesh->rank;
}

/* Stands in for reading a partitioned mesh. A triangle goes with its cell's first node. */
static void make_mesh(struct mesh *mesh) {
  int side = mesh->side, total = side * side;
  int *numbers = allocate((size_t)total, sizeof *numbers); /* local ones plus 1 */
  mesh->globals = allocate((size_t)total, sizeof *mesh->globals);
  for (int node = 0; node < total; node++) {
    if (!is_ours(mesh, node)) continue;
    mesh->globals[mesh->nodes] = node;
    numbers[node] = ++mesh->nodes;
  }
  mesh->owned = mesh->nodes;
  mesh->boundary = allocate((size_t)mesh->owned, sizeof *mesh->boundary);
  mesh->corners = allocate(6 * (size_t)mesh->owned, sizeof *mesh->corners);
  for (int i = 0, *corner = mesh->corners; i < mesh->owned; i++) {
    int first = mesh->globals[i], cell[] = {first, first + 1, first + side + 1, first + side};
    if (is_on_boundary(mesh, first)) mesh->boundary[mesh->fixed++] = i;
    if (first % side == side - 1 || first / side == side - 1) continue;
    for (int k = 0, turn = noise(first, 2) > 0; k < 6; k++) {
      int node = cell[(turn + k - k / 3) % 4];
      if (!numbers[node]) {
        mesh->globals[mesh->nodes] = node;
        numbers[node] = ++mesh->nodes;
      }
      *corner++ = numbers[node] - 1;
    }
    mesh->triangles += 2;
  }
  free(numbers);
}

/* Each triangle's 3 x 3 block of mass M + stiffness K, with the conductivity k0 + k1 x. */
static void integrate(const struct mesh *mesh, double mass, double k0, double k1, double *values) {
  const int *corner = mesh->corners;
  for (int triangle = 0; triangle < mesh->triangles; triangle++) {
    struct point p[3], edges[3];
    for (int i = 0; i < 3; i++) p[i] = position(mesh, mesh->globals[*corner++]);
    for (int i = 0; i < 3; i++)
      edges[i] =
          (struct point){p[(i + 2) % 3].x - p[(i + 1) % 3].x, p[(i + 2) % 3].y - p[(i + 1) % 3].y};
    double area = fabs(edges[0].x * edges[1].y - edges[0].y * edges[1].x) / 2;
    double k = k0 + k1 * (p[0].x + p[1].x + p[2].x) / 3;
    for (int i = 0; i < 3; i++)
      for (int j = 0; j < 3; j++)
        *values++ = mass * area * (i == j ? 2 : 1) / 12 +
                    k * (edges[i].x * edges[j].x + edges[i].y * edges[j].y) / (4 * area);
  }
}

static spargo_matrix *assemble(const struct mesh *mesh, spargo_layout *layout, const char *settings,
                               const double *values) {
  spargo_matrix *matrix;
  spargo_array corners = spargo_host_array(mesh->corners, SPARGO_INT32);
  check(spargo_matrix_create(layout, layout, SPARGO_REAL64, settings, &matrix));
  check(spargo_matrix_set_indexing(matrix, SPARGO_INDICES_LOCAL, 0));
  check(spargo_matrix_insert_blocks(matrix, mesh->triangles, 3, 3, corners, corners,
                                    spargo_host_array(values, SPARGO_REAL64)));
  check(spargo_matrix_assemble(matrix));
  return matrix;
}

/* v = constant + slope x */
static void set_linear(spargo_vector *v, double constant, double slope, const spargo_vector *x) {
  check(spargo_vector_fill(v, spargo_real(constant)));
  check(spargo_vector_axpby(spargo_real(slope), x, spargo_real(1), v));
}

static void simulate(const struct mesh *mesh, spargo_layout *layout) {
  int64_t count = 9 * (int64_t)mesh->triangles, iterations = 0, taken;
  double *values = allocate((size_t)(count + mesh->owned), sizeof *values), error;
  spargo_array given = spargo_host_array(values, SPARGO_REAL64);
  integrate(mesh, 1, 0, 0, values);
  spargo_matrix *mass = assemble(mesh, layout, "", values);
  spargo_matrix *a = assemble(mesh, layout, "updates=yes", NULL); /* the pattern alone */
  check(spargo_matrix_constrain(a, SPARGO_CONSTRAIN_ROWS_AND_COLUMNS, mesh->fixed,
                                spargo_host_array(mesh->boundary, SPARGO_INT32)));

  spargo_vector *x, *u, *b, *work;
  spargo_solver *solver;
  check(spargo_matrix_create_vectors(a, &x, &u));
  check(spargo_matrix_create_vectors(a, &work, &b));
  for (int i = 0; i < mesh->owned; i++) values[i] = position(mesh, mesh->globals[i]).x;
  check(spargo_vector_set_values(x, given));
  check(spargo_vector_copy(x, u));
  check(spargo_solver_create(spargo_matrix_operator(a), "method=cg guess=given", &solver));

  for (int step = 1; step <= STEPS; step++) {
    double t = step * STEP_LENGTH, s = 0.5 * sin(10 * t);
    integrate(mesh, 1 / STEP_LENGTH, 1, s, values);
    check(spargo_matrix_set_values(a, count, given));
    /* b = M (f + u / dt), and then the boundary's values */
    set_linear(work, 1 - s * (1 + t), 1, x);
    check(spargo_vector_axpby(spargo_real(1 / STEP_LENGTH), u, spargo_real(1), work));
    check(
        spargo_matrix_multiply(mass, SPARGO_NO_TRANSPOSE, spargo_real(1), work, spargo_real(0), b));
    set_linear(work, t, 1 + t, x);
    check(spargo_matrix_correct_rhs(a, work, b));
    check(spargo_solver_solve(solver, b, u));
    check(spargo_report_get_integer(spargo_solver_report(solver), "iterations", &taken));
    iterations += taken;
  }

  check(spargo_vector_axpby(spargo_real(1), u, spargo_real(-1), work));
  check(spargo_vector_norm(work, SPARGO_VECTOR_NORM_MAXIMUM, &error));
  if (mesh->rank == 0)
    printf("%d steps, %lld iterations, largest error %.3g\n", STEPS, (long long)iterations, error);
  free(values);
  spargo_solver_destroy(&solver);
  spargo_vector_destroy(&x);
  spargo_vector_destroy(&u);
  spargo_vector_destroy(&b);
  spargo_vector_destroy(&work);
  spargo_matrix_destroy(&a);
  spargo_matrix_destroy(&mass);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  long side = argc > 1 ? strtol(argv[1], NULL, 10) : 64;
  if (side < 2 || side > 10000) {
    fprintf(stderr, "Usage: fem_heat [SIDE [SETTINGS]], with a side of 2 to 10000 nodes\n");
    return MPI_Abort(MPI_COMM_WORLD, 2);
  }
  struct mesh mesh = {.side = (int)side};
  MPI_Comm_rank(MPI_COMM_WORLD, &mesh.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &mesh.ranks);
  make_mesh(&mesh);

  spargo_context *context;
  spargo_layout *owned, *layout;
  check(spargo_context_create(MPI_COMM_WORLD, argc > 2 ? argv[2] : "", &context));
  check(spargo_layout_create_from_indices(
      context, mesh.owned, spargo_host_array(mesh.globals, SPARGO_INT32), 1, &owned));
  check(spargo_layout_create_with_ghosts(owned, mesh.nodes - mesh.owned,
                                         spargo_host_array(mesh.globals + mesh.owned, SPARGO_INT32),
                                         &layout));
  simulate(&mesh, layout);

  free(mesh.globals);
  free(mesh.corners);
  free(mesh.boundary);
  spargo_layout_destroy(&layout);
  spargo_layout_destroy(&owned);
  spargo_context_destroy(&context);
  return MPI_Finalize();
}
