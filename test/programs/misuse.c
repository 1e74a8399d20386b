/* Makes one mistake that a GPU might forgive, for the checking plugin to expose.
 * Usage: misuse MISTAKE */
#include "expect.h"

static void fill(spargo_context *context, void *data, int64_t entries, bool free_first) {
  spargo_layout *layout;
  spargo_vector *vector;
  SUCCEEDS(spargo_layout_create(context, entries, 1, &layout));
  SUCCEEDS(spargo_vector_wrap(layout, spargo_device_array(data, SPARGO_REAL64), 1, 0, &vector));
  if (free_first) SUCCEEDS(spargo_memory_free(context, data));
  SUCCEEDS(spargo_vector_fill(vector, spargo_real(1)));
  SUCCEEDS(spargo_memory_free(context, data));
  SUCCEEDS(spargo_context_synchronize(context));
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  const char *mistake = arguments[1];
  spargo_context *context = serial_context("backend=cuda");
  spargo_stream *stream;
  SUCCEEDS(spargo_stream_create(context, 0, &stream));
  char *data = backend_memory(context, 8);
  double *seen = (double *)pinned_memory(context, 8);

  if (!strcmp(mistake, "host_read")) *seen = *(volatile char *)data;
  if (!strcmp(mistake, "mpi")) {
    MPI_Init(NULL, NULL);
    MPI_Sendrecv(data, 1, MPI_DOUBLE, 0, 0, seen, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
    MPI_Finalize();
  }
  if (!strcmp(mistake, "uninitialized")) SUCCEEDS(spargo_memory_copy(context, seen, data, 8));
  if (!strcmp(mistake, "no_wait")) SUCCEEDS(spargo_memory_set_async(stream, seen, 0x40, 8));
  if (!strcmp(mistake, "no_event")) {
    SUCCEEDS(spargo_memory_set_async(stream, data, 0x40, 8));
    SUCCEEDS(spargo_memory_copy(context, seen, data, 8));
  }
  if (!strcmp(mistake, "freed")) {
    SUCCEEDS(spargo_memory_free(context, data));
    SUCCEEDS(spargo_memory_copy(context, seen, data, 8));
  }
  if (!strcmp(mistake, "overrun")) fill(context, data, 2, false);
  if (!strcmp(mistake, "kernel_on_freed")) fill(context, data, 1, true);
  printf("%g\n", *seen);
}
