/* Bends a clamped beam under its own weight, by Newton's method, on one GPU. The beam is a lattice
 * of bars that join each node to its 26 neighbours, with large displacements.
 *
 * The program's own kernel writes the tangent matrix and the forces, on the program's own stream.
 * Multigrid gets the rigid-body modes from the coordinates. No matrix is ever on the host.
 *
 *   elasticity_newton [SIDE] */
#include <spargo.h>

#include <cstdio>
#include <cstdlib>

constexpr int AXES = 3, NEIGHBOURS = 27, CENTRE = 13, WIDTH = NEIGHBOURS * AXES;
constexpr int SLENDERNESS = 6, THREADS = 128, MOST_STEPS = 20;

struct beam {
  int side, nodes;
  double weight;         /* of a node */
  int *rows, *columns;   /* a block of AXES x WIDTH for each node */
  double *values;        /* of those blocks */
  double *coordinates;   /* a column for each axis */
  double *moves, *force; /* AXES for each node */
};

static void check(spargo_status status) {
  if (status == SPARGO_SUCCESS) return;
  fprintf(stderr, "elasticity_newton: %s\n", spargo_last_error());
  exit(EXIT_FAILURE);
}

template <typename number>
static number *allocate(spargo_context *context, int64_t count) {
  void *memory;
  check(spargo_memory_allocate(context, count * (int64_t)sizeof(number), &memory));
  return (number *)memory;
}

enum { WALL = -1, AIR = -2 }; /* Spargo skips negative indices */

/* The node at the other end of a bar, and the bar at rest. */
__device__ int follow(const beam &b, int node, int neighbour, double bar[AXES]) {
  int dx = neighbour / 9 - 1, dy = neighbour / 3 % 3 - 1, dz = neighbour % 3 - 1;
  int x = node / (b.side * b.side) + dx, y = node / b.side % b.side + dy, z = node % b.side + dz;
  bar[0] = dx, bar[1] = dy, bar[2] = dz;
  if (y < 0 || z < 0 || y == b.side || z == b.side || x == SLENDERNESS * b.side) return AIR;
  return x < 0 ? WALL : (x * b.side + y) * b.side + z;
}

__global__ void number_nodes(beam b) {
  int64_t node = blockIdx.x * THREADS + threadIdx.x;
  if (node >= b.nodes) return;
  int64_t place[] = {node / (b.side * b.side), node / b.side % b.side, node % b.side};
  for (int p = 0; p < AXES; p++) {
    double bar[AXES];
    b.coordinates[p * b.nodes + node] = (double)place[p];
    b.moves[AXES * node + p] = 0;
    b.rows[AXES * node + p] = AXES * node + p;
    for (int k = 0; k < NEIGHBOURS; k++)
      b.columns[node * WIDTH + AXES * k + p] = AXES * follow(b, node, k, bar) + p;
  }
}

/* A bar's energy is half the square of its Green strain. */
__global__ void assemble(beam b) {
  int64_t node = blockIdx.x * THREADS + threadIdx.x;
  if (node >= b.nodes) return;
  double force[AXES] = {0, 0, -b.weight}, own[AXES][AXES] = {};
  double *block = b.values + node * AXES * WIDTH;
  for (int k = 0; k < NEIGHBOURS; k++) {
    double bar[AXES], rest = 0, stretch = 0;
    int other = follow(b, node, k, bar);
    if (other == AIR || k == CENTRE) continue;
    for (int p = 0; p < AXES; p++) {
      double change = (other == WALL ? 0 : b.moves[AXES * other + p]) - b.moves[AXES * node + p];
      rest += bar[p] * bar[p];
      stretch += change * (bar[p] + change / 2);
      bar[p] += change;
    }
    for (int p = 0; p < AXES; p++) {
      force[p] += stretch * bar[p] / (rest * rest);
      for (int q = 0; q < AXES; q++) {
        double stiffness = (bar[p] * bar[q] + (p == q ? stretch : 0)) / (rest * rest);
        block[p * WIDTH + AXES * k + q] = -stiffness;
        own[p][q] += stiffness;
      }
    }
  }
  for (int p = 0; p < AXES; p++) {
    b.force[AXES * node + p] = force[p];
    for (int q = 0; q < AXES; q++) block[p * WIDTH + AXES * CENTRE + q] = own[p][q];
  }
}

static bool find_balance(spargo_context *context, cudaStream_t stream, const beam &b) {
  spargo_layout *nodes, *unknowns;
  spargo_matrix *tangent;
  spargo_vector *coordinates, *moves, *force, *step;
  spargo_solver *solver;
  int blocks = (b.nodes + THREADS - 1) / THREADS;
  number_nodes<<<blocks, THREADS, 0, stream>>>(b);
  check(spargo_layout_create(context, b.nodes, 1, &nodes));
  check(spargo_layout_create(context, AXES * b.nodes, AXES, &unknowns));
  check(spargo_vector_wrap(nodes, spargo_device_array(b.coordinates, SPARGO_REAL64), AXES, b.nodes,
                           &coordinates));
  check(spargo_vector_wrap(unknowns, spargo_device_array(b.moves, SPARGO_REAL64), 1, 0, &moves));
  check(spargo_vector_wrap(unknowns, spargo_device_array(b.force, SPARGO_REAL64), 1, 0, &force));
  check(spargo_vector_create(unknowns, SPARGO_REAL64, 1, &step));

  check(spargo_matrix_create(unknowns, unknowns, SPARGO_REAL64, "updates=yes", &tangent));
  check(spargo_matrix_insert_blocks(
      tangent, b.nodes, AXES, WIDTH, spargo_device_array(b.rows, SPARGO_INT32),
      spargo_device_array(b.columns, SPARGO_INT32), spargo_device_array(NULL, SPARGO_REAL64)));
  check(spargo_matrix_assemble(tangent));
  check(spargo_solver_create(spargo_matrix_operator(tangent), "precond=amg rtol=1e-6", &solver));
  check(spargo_solver_set_coordinates(solver, coordinates));

  bool balanced = false;
  double first = 0, residual, largest;
  for (int newton = 0; newton < MOST_STEPS; newton++) {
    assemble<<<blocks, THREADS, 0, stream>>>(b);
    check(spargo_vector_norm(force, SPARGO_VECTOR_NORM_2, &residual));
    if (!newton) first = residual;
    if ((balanced = residual <= 1e-7 * first)) break;
    check(spargo_matrix_set_values(tangent, (int64_t)b.nodes * AXES * WIDTH,
                                   spargo_device_array(b.values, SPARGO_REAL64)));
    check(spargo_solver_solve(solver, force, step));
    check(spargo_vector_axpby(spargo_real(1), step, spargo_real(1), moves));
    int64_t iterations;
    check(spargo_report_get_integer(spargo_solver_report(solver), "iterations", &iterations));
    printf("step %d: residual %.1e, %d iterations\n", newton, residual / first, (int)iterations);
  }
  check(spargo_vector_norm(moves, SPARGO_VECTOR_NORM_MAXIMUM, &largest));
  printf("%s: the tip sinks by %.4f of the length\n", balanced ? "balanced" : "not balanced",
         largest / (SLENDERNESS * b.side));

  spargo_solver_destroy(&solver);
  spargo_matrix_destroy(&tangent);
  spargo_vector_destroy(&coordinates);
  spargo_vector_destroy(&moves);
  spargo_vector_destroy(&force);
  spargo_vector_destroy(&step);
  spargo_layout_destroy(&nodes);
  spargo_layout_destroy(&unknowns);
  return balanced;
}

int main(int argc, char **argv) {
  long side = argc > 1 ? strtol(argv[1], NULL, 10) : 16;
  if (side < 2 || side > 100) {
    fprintf(stderr, "Usage: elasticity_newton [SIDE], with a side of 2 to 100 nodes\n");
    return 2;
  }
  spargo_context *context;
  spargo_stream *adopted;
  cudaStream_t stream;
  check(spargo_context_create_serial("backend=cuda device=current", &context));
  if (cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking)) return EXIT_FAILURE;
  check(spargo_stream_adopt(context, stream, &adopted));
  check(spargo_context_set_stream(context, adopted));

  int64_t nodes = SLENDERNESS * side * side * side;
  beam b = {(int)side,
            (int)nodes,
            5e-4 / (double)side,
            allocate<int>(context, nodes * AXES),
            allocate<int>(context, nodes * WIDTH),
            allocate<double>(context, nodes * AXES * WIDTH),
            allocate<double>(context, nodes * AXES),
            allocate<double>(context, nodes * AXES),
            allocate<double>(context, nodes * AXES)};
  bool balanced = find_balance(context, stream, b);

  spargo_stream_destroy(&adopted);
  spargo_context_destroy(&context); /* and the memory with it */
  cudaStreamDestroy(stream);
  return balanced ? EXIT_SUCCESS : EXIT_FAILURE;
}
