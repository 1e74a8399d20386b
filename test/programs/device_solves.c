/* Solves on two ranks that lean on the accelerator layer. Usage: device_solves SETTINGS */
#include "tridiagonal.h"

#include <pthread.h>

static void different_methods(spargo_context *context, const struct example *example) {
  spargo_solver *solver;
  const char *method = reported(context, "rank") ? "method=gmres" : "method=cg";
  REFUSED(spargo_solver_create(spargo_matrix_operator(example->matrix), method, &solver),
          "is cg on rank 0 and gmres on rank 1");
}

static void halos(spargo_context *context, const struct example *example) {
  solve_and_check(example);
  EXPECT(has_text(spargo_context_report(context), "halo_transport",
                  on_cpu(context) ? "direct" : "host staging"));
  int64_t held = reported(context, "live_bytes") + reported(context, "host_bytes");
  SUCCEEDS(spargo_context_configure(context, "free_halo_buffers=yes"));
  for (int round = 0; round < 2; round++) {
    solve_and_check(example);
    EXPECT(reported(context, "live_bytes") + reported(context, "host_bytes") < held);
  }
  SUCCEEDS(spargo_context_configure(context, "free_halo_buffers=no"));
  solve_and_check(example);
  EXPECT(reported(context, "live_bytes") + reported(context, "host_bytes") == held);
}

static double phase_value(spargo_context *context, int index, const char *key) {
  const spargo_report *phase;
  double value;
  SUCCEEDS(spargo_profile_get_phase(context, index, &phase));
  SUCCEEDS(spargo_report_get_real(phase, key, &value));
  return value;
}

/* The sum of the phases' calls. */
static double collect_calls(spargo_context *context) {
  int count;
  double calls = 0;
  const spargo_report *phase;
  SUCCEEDS(spargo_profile_collect(context, &count));
  for (int i = 0; i < count; i++) {
    EXPECT(phase_value(context, i, "least_seconds") <= phase_value(context, i, "most_seconds"));
    EXPECT(phase_value(context, i, "least_gb_s") <= phase_value(context, i, "most_gb_s"));
    EXPECT(phase_value(context, i, "most_seconds") > 0);
    calls += phase_value(context, i, "calls");
  }
  REFUSED(spargo_profile_get_phase(context, count, &phase), "no phase number");
  return calls;
}

static void phases(spargo_context *context, const struct example *example) {
  EXPECT(collect_calls(context) == 0);
  SUCCEEDS(spargo_context_configure(context, "profile=yes"));
  solve_and_check(example);
  double calls = collect_calls(context);
  solve_and_check(example);
  EXPECT(calls > 0 && collect_calls(context) == 2 * calls);
  if (reported(context, "rank") == 0) SUCCEEDS(spargo_profile_reset(context));
  EXPECT(collect_calls(context) == 2 * calls && phase_value(context, 0, "least_seconds") == 0);
  SUCCEEDS(spargo_profile_reset(context));
  SUCCEEDS(spargo_context_configure(context, "profile=no"));
  solve_and_check(example);
  EXPECT(collect_calls(context) == 0);
  int count;
  REFUSED(spargo_profile_collect(context, reported(context, "rank") ? NULL : &count), "rank 1");
}

/* b is written, and x is read, by work on the caller's stream that nothing waits for. */
static void on_callers_stream(spargo_context *context, struct example *example) {
  char *x = backend_memory(context, VECTOR_BYTES), *b = backend_memory(context, VECTOR_BYTES);
  double *threes = (double *)pinned_memory(context, VECTOR_BYTES);
  double *found = (double *)pinned_memory(context, VECTOR_BYTES);
  for (int i = 0; i < SIZE; i++) threes[i] = 3;
  wrap_vectors(example, x, b);
  spargo_stream *callers, *adopted;
  void *native;
  SUCCEEDS(spargo_stream_create(context, 0, &callers));
  SUCCEEDS(spargo_stream_get_native(callers, SPARGO_NATIVE_STREAM, &native));
  SUCCEEDS(spargo_stream_adopt(context, native, &adopted));
  SUCCEEDS(spargo_context_set_stream(context, adopted));

  SUCCEEDS(spargo_memory_copy_async(callers, b, threes, VECTOR_BYTES));
  SUCCEEDS(spargo_solver_solve(example->solver, example->b, example->x));
  SUCCEEDS(spargo_memory_copy_async(callers, found, x, VECTOR_BYTES));
  SUCCEEDS(spargo_stream_synchronize(callers));
  expect_solution(example, found, 3);
  SUCCEEDS(spargo_stream_destroy(&adopted));
  SUCCEEDS(spargo_stream_destroy(&callers));
}

static void *solve_on_thread(void *example) {
  solve_and_check(example);
  EXPECT(callers_device() == 0);
  return NULL;
}

static void on_another_device(void) {
  spargo_context *callers = serial_context("device=0"), *ours = serial_context("device=1");
  SUCCEEDS(spargo_device_make_current(ours));
  EXPECT(callers_device() == 1);
  SUCCEEDS(spargo_device_make_current(callers));
  struct example example = create_example(ours);
  solve_and_check(&example);
  pthread_t thread;
  EXPECT(!pthread_create(&thread, NULL, solve_on_thread, &example) && !pthread_join(thread, NULL));

  spargo_array foreign = spargo_device_array(backend_memory(callers, VECTOR_BYTES), SPARGO_REAL64);
  const char *both = "is on device 0, and the context is on device 1";
  spargo_vector *vector;
  REFUSED(spargo_vector_wrap(example.layout, foreign, 1, 0, &vector), both);
  REFUSED(spargo_vector_set_values(example.b, foreign), both);
  spargo_stream *stream;
  void *native;
  SUCCEEDS(spargo_context_get_stream(callers, &stream));
  SUCCEEDS(spargo_stream_get_native(stream, SPARGO_NATIVE_STREAM, &native));
  REFUSED(spargo_stream_adopt(ours, native, &stream), "another device");

  destroy_example(&example);
  SUCCEEDS(spargo_context_destroy(&ours));
  EXPECT(callers_device() == 0);
  SUCCEEDS(spargo_context_destroy(&callers));
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  MPI_Init(NULL, NULL);
  spargo_context *context;
  char settings[SPARGO_TEXT_SIZE]; /* a pool of both ranks would have no halo */
  snprintf(settings, sizeof settings, "%s pool_ranks=no", arguments[1]);
  SUCCEEDS(spargo_context_create(MPI_COMM_WORLD, settings, &context));
  struct example example = create_example(context);
  different_methods(context, &example);
  halos(context, &example);
  phases(context, &example);
  on_callers_stream(context, &example);
  destroy_example(&example);

  int devices = 0;
  if (!on_cpu(context)) SUCCEEDS(spargo_device_count(&devices));
  if (devices > 1) on_another_device();
  SUCCEEDS(spargo_context_destroy(&context));
  MPI_Finalize();
  puts("passed");
}
