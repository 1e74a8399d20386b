/* Contexts on two threads. Usage: two_threads SETTINGS serial|single|funneled|serialized|multiple
 */
#include "tridiagonal.h"

#include <pthread.h>
#include <stdatomic.h>

static const char *settings;

static pthread_t start(void *(*work)(void *), void *argument) {
  pthread_t thread;
  EXPECT(!pthread_create(&thread, NULL, work, argument));
  return thread;
}

static void finish(pthread_t thread) { EXPECT(!pthread_join(thread, NULL)); }

static spargo_context *context_on(MPI_Comm communicator) {
  if (communicator == MPI_COMM_NULL) return serial_context(settings);
  spargo_context *context;
  SUCCEEDS(spargo_context_create(communicator, settings, &context));
  return context;
}

/* Each thread has its own right-hand side, so a value that strays from the other shows. */
struct job {
  MPI_Comm communicator;
  double scale;
  const char *solver;
  int rounds;
};

static pthread_barrier_t together;
static atomic_int solving;

static void solve_rounds(const struct job *job, pthread_barrier_t *barrier) {
  spargo_context *context = context_on(job->communicator);
  struct example example = create_example(context);
  SUCCEEDS(spargo_vector_fill(example.b, spargo_real(job->scale)));
  double first[SIZE], x[SIZE];
  size_t bytes = (size_t)(example.end - example.first) * sizeof *x;
  for (int round = 0; round < job->rounds; round++) {
    if (barrier) pthread_barrier_wait(barrier);
    /* A new solver records new graphs. */
    SUCCEEDS(spargo_solver_destroy(&example.solver));
    SUCCEEDS(
        spargo_solver_create(spargo_matrix_operator(example.matrix), job->solver, &example.solver));
    SUCCEEDS(spargo_solver_solve(example.solver, example.b, example.x));
    SUCCEEDS(spargo_vector_get_values(example.x, spargo_host_array(x, SPARGO_REAL64)));
    expect_solution(&example, x, job->scale);
    if (!round) memcpy(first, x, bytes);
    EXPECT(!memcmp(first, x, bytes));

    char wrong[32];
    snprintf(wrong, sizeof wrong, "wrong%g=1", job->scale);
    spargo_status status = spargo_context_configure(context, wrong);
    if (barrier) pthread_barrier_wait(barrier);
    *strchr(wrong, '=') = '\0';
    REFUSED(status, wrong);
  }
  destroy_example(&example);
  SUCCEEDS(spargo_context_destroy(&context));
}

static void *solve_in_step(void *job) {
  solve_rounds(job, &together);
  return NULL;
}

static void solve_at_once(MPI_Comm first, MPI_Comm second, int rounds) {
  struct job jobs[] = {{first, 3, "method=cg precond=amg rtol=1e-11", rounds},
                       {second, 5, "method=gmres precond=ilu rtol=1e-11", rounds}};
  EXPECT(!pthread_barrier_init(&together, NULL, 2));
  pthread_t threads[] = {start(solve_in_step, &jobs[0]), start(solve_in_step, &jobs[1])};
  finish(threads[0]);
  finish(threads[1]);
  pthread_barrier_destroy(&together);
}

/* Every call that waits for the whole device, which CUDA forbids while a graph is recorded. */
static void *wait_for_the_device(void *unused) {
  do {
    spargo_context *context = serial_context(settings);
    spargo_stream *stream;
    void *handle;
    SUCCEEDS(spargo_context_get_stream(context, &stream));
    SUCCEEDS(spargo_stream_get_native(stream, SPARGO_NATIVE_CUBLAS, &handle));
    SUCCEEDS(spargo_stream_get_native(stream, SPARGO_NATIVE_CUSPARSE, &handle));
    for (int i = 0; i < 20; i++) {
      SUCCEEDS(spargo_device_synchronize(context));
      SUCCEEDS(spargo_memory_free(context, backend_memory(context, 8)));
      SUCCEEDS(spargo_memory_free(context, pinned_memory(context, 8)));
    }
    pinned_memory(context, 8);
    SUCCEEDS(spargo_context_destroy(&context));
  } while (solving);
  return unused;
}

static void solve_beside_waits(void) {
  solving = true;
  pthread_t thread = start(wait_for_the_device, NULL);
  solve_rounds(&(struct job){MPI_COMM_NULL, 7, "method=cg precond=amg rtol=1e-11", 50}, NULL);
  solving = false;
  finish(thread);
}

static void *solve_alone(void *communicator) {
  solve_rounds(&(struct job){*(MPI_Comm *)communicator, 2, "method=cg rtol=1e-11", 1}, NULL);
  return NULL;
}

static void *solve_example(void *example) {
  solve_and_check(example);
  return NULL;
}

static _Thread_local bool barred_from_mpi;
static struct example *intruder; /* is used by a second thread during the next reduction */

static void *be_refused(void *argument) {
  struct example *example = argument;
  spargo_context *context;
  barred_from_mpi = true;
  REFUSED(spargo_context_create(MPI_COMM_WORLD, settings, &context), "MPI_THREAD_MULTIPLE");
  EXPECT(!context);
  REFUSED(spargo_solver_solve(example->solver, example->b, example->x), "MPI_THREAD_MULTIPLE");
  REFUSED(spargo_solver_set_up(example->solver), "MPI_THREAD_MULTIPLE");
  REFUSED(spargo_vector_write(example->x, "x.mtx"), "MPI_THREAD_MULTIPLE");
  REFUSED(spargo_matrix_multiply(example->matrix, SPARGO_NO_TRANSPOSE, spargo_real(1), example->b,
                                 spargo_real(0), example->x),
          "MPI_THREAD_MULTIPLE");
  REFUSED(spargo_vector_dot(example->x, example->b, &(spargo_scalar){0, 0}), "MPI_THREAD_MULTIPLE");
  return NULL;
}

static void *destroy_context(void *context) {
  barred_from_mpi = true;
  SUCCEEDS(spargo_context_destroy(context));
  return NULL;
}

/* These replace MPI's own, through its profiling interface. */
int MPI_Allreduce(const void *source, void *target, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm communicator) {
  EXPECT(!barred_from_mpi);
  if (intruder) {
    finish(start(be_refused, intruder));
    intruder = NULL;
  }
  return PMPI_Allreduce(source, target, count, type, operation, communicator);
}

int MPI_Comm_free(MPI_Comm *communicator) {
  EXPECT(!barred_from_mpi);
  return PMPI_Comm_free(communicator);
}

static void keep_to(int level) {
  spargo_context *context = context_on(MPI_COMM_WORLD), *other = context_on(MPI_COMM_WORLD);
  struct example example = create_example(context);
  solve_and_check(&example);
  if (level == MPI_THREAD_SERIALIZED) {
    finish(start(solve_example, &example));
    finish(start(solve_alone, &(MPI_Comm){MPI_COMM_WORLD}));
    intruder = &example;
    SUCCEEDS(spargo_context_configure(other, ""));
    EXPECT(!intruder);
    SUCCEEDS(spargo_context_destroy(&other));
  } else {
    finish(start(be_refused, &example));
    finish(start(destroy_context, &other));
  }
  pthread_t serial = start(solve_alone, &(MPI_Comm){MPI_COMM_NULL});
  solve_and_check(&example);
  finish(serial);
  destroy_example(&example);
  SUCCEEDS(spargo_context_destroy(&context));
}

static void with_mpi(int level) {
  int given;
  MPI_Init_thread(NULL, NULL, level, &given);
  EXPECT(given == level);
  if (level == MPI_THREAD_MULTIPLE) {
    MPI_Comm second;
    MPI_Comm_dup(MPI_COMM_WORLD, &second);
    solve_at_once(MPI_COMM_WORLD, second, 4);
    MPI_Comm_free(&second);
  } else {
    keep_to(level);
  }
  MPI_Finalize();
}

int main(int count, char **arguments) {
  EXPECT(count == 3);
  settings = arguments[1];
  const char *mode = arguments[2];
  if (!strcmp(mode, "serial")) {
    solve_at_once(MPI_COMM_NULL, MPI_COMM_NULL, 20);
    solve_beside_waits();
  } else {
    with_mpi(!strcmp(mode, "multiple")     ? MPI_THREAD_MULTIPLE
             : !strcmp(mode, "serialized") ? MPI_THREAD_SERIALIZED
             : !strcmp(mode, "funneled")   ? MPI_THREAD_FUNNELED
                                           : MPI_THREAD_SINGLE);
  }
  puts("passed");
}
