/* Calls under every trap and upward rounding. usage: floating_point SETTINGS early|late SOLVE...
 *
 * The program's OpenMP workers start before its first call, or are left to start within one. Its
 * own arithmetic is exact, since an inexact result traps too. Each SOLVE is a solver's settings. */
#include "expect.h"

#include <fenv.h>
#include <math.h>
#include <omp.h>

enum { SIZE = 40000, THREADS = 2 };

struct environment {
  int traps, rounding, flags;
};

static const struct environment usual = {0, FE_TONEAREST, 0};
static const struct environment strict = {FE_ALL_EXCEPT, FE_UPWARD, 0};
static const struct environment of_workers = {FE_ALL_EXCEPT, FE_DOWNWARD, FE_DIVBYZERO};

static int supported_traps; /* most aarch64 processors have none */

static void take(struct environment environment) {
  fesetenv(FE_DFL_ENV);
  fesetexcept(environment.flags);
  fesetround(environment.rounding);
  feenableexcept(environment.traps);
}

static bool is_in(struct environment environment) {
  return fegetexcept() == (environment.traps & supported_traps) &&
         fegetround() == environment.rounding && fetestexcept(FE_ALL_EXCEPT) == environment.flags;
}

#define LEAVES_NO_TRACE(call) (SUCCEEDS(call), EXPECT(is_in(strict)))

/* Stands in for a BLAS that computes on OpenMP's threads. It only squares y. */
__attribute__((visibility("default"))) void cblas_dgemv(int order, int transpose, int m, int n,
                                                        double alpha, const double *a, int lda,
                                                        const double *x, int incx, double beta,
                                                        double *y, int incy) {
  (void)order, (void)transpose, (void)n, (void)alpha, (void)a, (void)lda, (void)x, (void)incx,
      (void)beta, (void)incy;
#pragma omp parallel for num_threads(THREADS)
  for (int i = 0; i < m; i++) y[i] *= y[i];
}

struct system {
  spargo_context *context;
  spargo_layout *layout;
  spargo_matrix *matrix;
  spargo_vector *x, *b;
  int64_t local_size;
  int calls;
};

static struct system create_system(MPI_Comm communicator, const char *settings) {
  struct system system = {.calls = 0};
  int64_t first, end;
  SUCCEEDS(spargo_context_create(communicator, settings, &system.context));
  SUCCEEDS(spargo_layout_create(system.context, SIZE, 1, &system.layout));
  SUCCEEDS(spargo_layout_get_range(system.layout, &first, &end));
  SUCCEEDS(spargo_matrix_create(system.layout, system.layout, SPARGO_REAL64, "", &system.matrix));
  for (int64_t i = first; i < end; i++) {
    int64_t rows[] = {i, i, i}, columns[] = {i - 1, i, i + 1 < SIZE ? i + 1 : -1};
    double values[] = {-0.1, 0.7, -0.1};
    SUCCEEDS(spargo_matrix_insert_triplets(system.matrix, 3, spargo_host_array(rows, SPARGO_INT64),
                                           spargo_host_array(columns, SPARGO_INT64),
                                           spargo_host_array(values, SPARGO_REAL64)));
  }
  SUCCEEDS(spargo_matrix_assemble(system.matrix));
  SUCCEEDS(spargo_matrix_create_vectors(system.matrix, &system.x, &system.b));
  SUCCEEDS(spargo_vector_fill(system.b, spargo_real(0.3)));
  system.local_size = end - first;
  return system;
}

static void destroy_system(struct system *system) {
  SUCCEEDS(spargo_vector_destroy(&system->x));
  SUCCEEDS(spargo_vector_destroy(&system->b));
  SUCCEEDS(spargo_matrix_destroy(&system->matrix));
  SUCCEEDS(spargo_layout_destroy(&system->layout));
  SUCCEEDS(spargo_context_destroy(&system->context));
}

/* Also reads the whole report. */
static spargo_status solve(struct system *system, const char *settings) {
  spargo_solver *solver;
  SUCCEEDS(spargo_solver_create(spargo_matrix_operator(system->matrix), "rtol=1e-9", &solver));
  SUCCEEDS(spargo_solver_configure(solver, settings));
  spargo_status status = spargo_solver_solve(solver, system->b, system->x);
  const spargo_report *report = spargo_solver_report(solver);
  int count;
  SUCCEEDS(spargo_report_count_keys(report, &count));
  for (int index = 0; index < count; index++) {
    const char *key;
    char text[SPARGO_TEXT_SIZE];
    SUCCEEDS(spargo_report_describe_key(report, index, &key, NULL, NULL));
    SUCCEEDS(spargo_report_get_text(report, key, sizeof text, text));
  }
  SUCCEEDS(spargo_solver_destroy(&solver));
  return status;
}

static void solves_give_the_usual_bits(struct system *system, const char *const *choices) {
  static uint64_t bits[2][SIZE];
  for (; *choices; choices++) {
    for (int is_strict = 0; is_strict < 2; is_strict++) {
      take(is_strict ? strict : usual);
      SUCCEEDS(solve(system, *choices));
      SUCCEEDS(
          spargo_vector_get_values(system->x, spargo_host_array(bits[is_strict], SPARGO_REAL64)));
      EXPECT(is_in(is_strict ? strict : usual));
    }
    EXPECT(!memcmp(bits[0], bits[1], sizeof *bits));
  }
}

static void files_and_settings_are_parsed(struct system *system) {
  spargo_matrix *read;
  double norm;
  LEAVES_NO_TRACE(spargo_matrix_write(system->matrix, "a.mtx"));
  LEAVES_NO_TRACE(spargo_matrix_read(system->context, "a.mtx", "scalar=real32", &read));
  LEAVES_NO_TRACE(spargo_matrix_norm(read, SPARGO_MATRIX_NORM_MAXIMUM, &norm));
  EXPECT(norm == 0.7f);
  LEAVES_NO_TRACE(spargo_matrix_destroy(&read));
  REFUSED(spargo_context_configure(system->context, "rtol=1e999"), "rtol");
  REFUSED(spargo_matrix_configure(system->matrix, "block_size=nan"), "block_size");
  LEAVES_NO_TRACE(spargo_context_configure(system->context, "atol=1e-300 profile=yes"));
  EXPECT(has_text(spargo_context_settings(system->context), "atol", "1e-300"));
  LEAVES_NO_TRACE(solve(system, ""));
  int phases;
  LEAVES_NO_TRACE(spargo_profile_collect(system->context, &phases));
}

static void dense_products_overflow(struct system *system) {
  spargo_stream *stream;
  double *a = (double *)pinned_memory(system->context, 3 * sizeof *a), *y = a + 1;
  a[0] = y[0] = y[1] = 1e300;
  spargo_array array = spargo_device_array(a, SPARGO_REAL64);
  spargo_array result = spargo_device_array(y, SPARGO_REAL64);
  spargo_scalar huge = spargo_real(1e300);
  SUCCEEDS(spargo_context_get_stream(system->context, &stream));
  if (on_cpu(system->context))
    LEAVES_NO_TRACE(spargo_blas_gemv(stream, SPARGO_NO_TRANSPOSE, 2, 1, huge, array, 2, array, 1,
                                     huge, result, 1));
  else
    LEAVES_NO_TRACE(spargo_blas_trmm(stream, SPARGO_LEFT, SPARGO_UPPER, SPARGO_NO_TRANSPOSE,
                                     SPARGO_STORED_DIAGONAL, 1, 2, huge, array, 1, result, 1));
  LEAVES_NO_TRACE(spargo_stream_synchronize(stream));
  EXPECT(y[0] == INFINITY && y[1] == INFINITY);
}

static int monitor(void *user, int column, int64_t iteration, double residual) {
  (void)column, (void)iteration, (void)residual;
  EXPECT(is_in(strict));
  ((struct system *)user)->calls++;
  return 0;
}

static int copy(void *user, const void *x, void *y, void *stream) {
  (void)stream;
  struct system *system = user;
  EXPECT(is_in(strict));
  LEAVES_NO_TRACE(spargo_memory_copy(system->context, y, x, system->local_size * sizeof(double)));
  system->calls++;
  return 0;
}

static int raise_overflow(void *user, int column, int64_t iteration, double residual) {
  (void)user, (void)column, (void)iteration, (void)residual;
  return fesetexcept(FE_OVERFLOW);
}

static void listen_to_calls(void *user, spargo_moment moment, const char *call, int device,
                            int queue) {
  (void)moment, (void)call, (void)device, (void)queue;
  EXPECT(is_in(strict));
  ((struct system *)user)->calls++;
}

static void callbacks_are_the_callers(struct system *system) {
  spargo_operator *identity;
  spargo_solver *solver;
  SUCCEEDS(spargo_operator_create(system->layout, system->layout, SPARGO_REAL64, copy, system,
                                  &identity));
  SUCCEEDS(spargo_solver_create(spargo_matrix_operator(system->matrix), "method=cg", &solver));
  SUCCEEDS(spargo_solver_set_monitor(solver, monitor, system));
  LEAVES_NO_TRACE(spargo_solver_solve(solver, system->b, system->x));
  EXPECT(system->calls > 1);

  system->calls = 0;
  SUCCEEDS(spargo_solver_set_monitor(solver, NULL, NULL));
  SUCCEEDS(spargo_solver_set_preconditioner(solver, identity));
  LEAVES_NO_TRACE(spargo_solver_solve(solver, system->b, system->x));
  EXPECT(system->calls > 1);

  system->calls = 0;
  SUCCEEDS(spargo_profile_set_callback(system->context, listen_to_calls, system));
  LEAVES_NO_TRACE(spargo_memory_trim(system->context));
  SUCCEEDS(spargo_profile_set_callback(system->context, NULL, NULL));
  EXPECT(system->calls == 2);

  SUCCEEDS(spargo_solver_set_preconditioner(solver, NULL));
  SUCCEEDS(spargo_solver_set_monitor(solver, raise_overflow, NULL));
  SUCCEEDS(spargo_solver_solve(solver, system->b, system->x));
  EXPECT(is_in((struct environment){strict.traps, strict.rounding, FE_OVERFLOW}));
  take(strict);
  SUCCEEDS(spargo_solver_destroy(&solver));
  SUCCEEDS(spargo_operator_destroy(&identity));
}

/* In the last rank's last entry, which a worker reads. */
static void a_nan_passes_through(struct system *system) {
  int64_t last = system->local_size - 1;
  double result = NAN;
  if (reported(system->context, "rank") == reported(system->context, "ranks") - 1)
    SUCCEEDS(spargo_vector_scatter(system->b, 1, spargo_host_array(&last, SPARGO_INT64),
                                   spargo_host_array(&result, SPARGO_REAL64)));
  EXPECT(solve(system, "") != SPARGO_SUCCESS);
  LEAVES_NO_TRACE(spargo_vector_maximum(system->b, &result));
  EXPECT(isnan(result));
  for (int norm = SPARGO_VECTOR_NORM_MAXIMUM; norm <= SPARGO_VECTOR_NORM_2; norm++) {
    LEAVES_NO_TRACE(spargo_vector_norm(system->b, norm, &result));
    EXPECT(isnan(result));
  }
  LEAVES_NO_TRACE(spargo_vector_fill(system->x, spargo_real(0)));
  LEAVES_NO_TRACE(spargo_vector_divide(system->b, system->x, system->x));
}

int main(int argc, char **argv) {
  EXPECT(argc > 3);
  bool is_early = !strcmp(argv[2], "early");
  MPI_Init(&argc, &argv);
  take(strict);
  supported_traps = fegetexcept();
  take(usual);
  if (is_early) {
#pragma omp parallel num_threads(THREADS)
    take(of_workers);
  }
  take(strict);
  struct system system = create_system(MPI_COMM_WORLD, argv[1]);
  EXPECT(is_in(strict));
  files_and_settings_are_parsed(&system);
  solves_give_the_usual_bits(&system, (const char *const *)argv + 3);
  dense_products_overflow(&system);
  callbacks_are_the_callers(&system);
  a_nan_passes_through(&system);
  destroy_system(&system);
#pragma omp parallel num_threads(THREADS)
  EXPECT(is_in(is_early && omp_get_thread_num() ? of_workers : strict));
  take(usual);
  puts("passed");
  return MPI_Finalize();
}
