/* Contexts before, during and after MPI, on two ranks. Usage: context_life SETTINGS */
#include "tridiagonal.h"

static spargo_context *at_exit;
static spargo_stream *stream_at_exit;

/* Registered first, so it runs after CUDA's own handlers. Any status will do, but no signal. */
static void destroy_at_exit(void) {
  spargo_stream_destroy(&stream_at_exit);
  spargo_context_destroy(&at_exit);
  puts(at_exit || stream_at_exit ? "kept" : "passed");
}

static void bad_communicators(const char *settings, int rank) {
  spargo_context *context;
  MPI_Comm joined;
  REFUSED(spargo_context_create(MPI_COMM_NULL, settings, &context), "null");
  MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - rank, 0, &joined);
  REFUSED(spargo_context_create(joined, settings, &context), "intercommunicator");
  MPI_Comm_free(&joined);
}

static void one_rank_fails(const char *settings, int rank) {
  spargo_context *context = NULL;
  REFUSED(spargo_context_create(MPI_COMM_WORLD, settings, rank ? NULL : &context), "on rank 1");
  spargo_status status;
  int failing = 0;
  do {
    char text[SPARGO_TEXT_SIZE];
    snprintf(text, sizeof text, "%s fail_allocation=%d", settings, rank * ++failing);
    status = spargo_context_create(MPI_COMM_WORLD, text, &context);
    if (status) FAILS(status, SPARGO_OUT_OF_MEMORY, "on rank 1");
    EXPECT(!status == !!context);
  } while (status);
  EXPECT(failing > 3);
  SUCCEEDS(spargo_context_destroy(&context));
}

static void changes(spargo_context *context, int rank) {
  SUCCEEDS(spargo_context_configure(context, rank ? "threads=3" : "threads=2"));
  REFUSED(spargo_context_configure(context, "threads=1 device=5"), "cannot change");
  REFUSED(spargo_context_configure(context, rank ? "profile=yes" : "threads=1"), "on rank 1");
  EXPECT(reported(context, "threads") == 2 + rank);
  EXPECT(has_text(spargo_context_settings(context), "profile", "no"));
}

int main(int count, char **arguments) {
  EXPECT(count == 2 && !atexit(destroy_at_exit));
  const char *settings = arguments[1];
  spargo_context *context, *serial = serial_context(settings);
  REFUSED(spargo_context_create(MPI_COMM_WORLD, settings, &context), "MPI_Init");
  REFUSED(spargo_context_create_from_fortran(0, settings, &context), "MPI_Init");
  EXPECT(!context);

  MPI_Init(NULL, NULL);
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  bad_communicators(settings, rank);
  one_rank_fails(settings, rank);
  SUCCEEDS(spargo_context_create_from_fortran(MPI_Comm_c2f(MPI_COMM_WORLD), settings, &context));
  EXPECT(reported(context, "rank") == rank && reported(context, "ranks") == 2);
  changes(context, rank);

  SUCCEEDS(spargo_context_create(MPI_COMM_WORLD, settings, &at_exit));
  SUCCEEDS(spargo_stream_create(at_exit, 0, &stream_at_exit));
  void *handle;
  SUCCEEDS(spargo_stream_get_native(stream_at_exit, SPARGO_NATIVE_CUBLAS, &handle));
  SUCCEEDS(spargo_stream_get_native(stream_at_exit, SPARGO_NATIVE_CUSPARSE, &handle));
  backend_memory(at_exit, 8);
  pinned_memory(at_exit, 8);
  struct example example = create_example(context);
  MPI_Finalize();

  REFUSED(spargo_matrix_multiply(example.matrix, SPARGO_NO_TRANSPOSE, spargo_real(1), example.b,
                                 spargo_real(0), example.x),
          "MPI_Finalize");
  REFUSED(spargo_vector_dot(example.x, example.b, &(spargo_scalar){0, 0}), "MPI_Finalize");
  REFUSED(spargo_solver_solve(example.solver, example.b, example.x), "MPI_Finalize");
  destroy_example(&example);
  REFUSED(spargo_context_configure(context, "threads=1"), "MPI_Finalize");
  SUCCEEDS(spargo_context_destroy(&context));
  REFUSED(spargo_context_create(MPI_COMM_WORLD, settings, &context), "MPI_Finalize");
  SUCCEEDS(spargo_context_destroy(&serial));
}
