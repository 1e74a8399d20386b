/* Each rank takes a device of its host and says which. Try: mpirun -n 4 device_per_rank
 * An argument gives settings, such as "device=0" or "backend=cpu". */
#include <spargo.h>
#include <stdio.h>

static void check(spargo_status status) {
  if (!status) return;
  fprintf(stderr, "%s\n", spargo_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  spargo_context *context;
  check(spargo_context_create(MPI_COMM_WORLD, argc > 1 ? argv[1] : "", &context));

  const spargo_report *report = spargo_context_report(context);
  int64_t rank, device, free_bytes;
  char host[SPARGO_TEXT_SIZE], name[SPARGO_TEXT_SIZE], sharers[SPARGO_TEXT_SIZE];
  check(spargo_report_get_integer(report, "rank", &rank));
  check(spargo_report_get_integer(report, "device", &device));
  check(spargo_report_get_text(report, "host", sizeof host, host));
  check(spargo_report_get_text(report, "name", sizeof name, name));
  check(spargo_report_get_text(report, "shared_with", sizeof sharers, sharers));
  check(spargo_device_get_memory(context, &free_bytes, NULL));
  printf("rank %d on %s has device %d (%s, %.1f GB free)%s%s\n", (int)rank, host, (int)device, name,
         1e-9 * (double)free_bytes, *sharers ? ", shared with rank " : "", sharers);

  /* From here on, this thread's own kernels would run on that device too. */
  check(spargo_device_make_current(context));

  check(spargo_context_destroy(&context));
  MPI_Finalize();
  return 0;
}
