/* Exchanges small and large halos and solves, then prints the transport and its reason.
 * Usage: halo_transport SETTINGS. Exits 3 if the context is refused. */
#include "tridiagonal.h"

/* Each rank's ghosts are the next rank's entries, backwards. */
static void exchange(spargo_context *context, int64_t size) {
  int64_t rank = reported(context, "rank"), next = (rank + 1) % reported(context, "ranks");
  int64_t bytes = size * (int64_t)sizeof(int64_t);
  int64_t *host = (int64_t *)pinned_memory(context, 2 * bytes);
  char *device = backend_memory(context, 2 * bytes);
  spargo_layout *layout, *ghosted;
  spargo_halo *halo;
  for (int64_t i = 0; i < size; i++) host[i] = (next + 1) * size - 1 - i;
  SUCCEEDS(spargo_layout_create_from_count(context, size, 1, &layout));
  SUCCEEDS(spargo_layout_create_with_ghosts(layout, size, spargo_host_array(host, SPARGO_INT64),
                                            &ghosted));
  SUCCEEDS(spargo_halo_create(ghosted, SPARGO_INT64, 1, &halo));

  /* With no wait between them, each pair doubles the entries. */
  for (int64_t i = 0; i < size; i++) host[i] = rank * size + i;
  SUCCEEDS(spargo_memory_copy(context, device, host, 2 * bytes));
  for (int turn = 0; turn < 20; turn++) {
    SUCCEEDS(spargo_halo_begin(halo, turn % 2 ? SPARGO_HALO_REVERSE : SPARGO_HALO_FORWARD,
                               spargo_device_array(device, SPARGO_INT64),
                               spargo_device_array(device + bytes, SPARGO_INT64)));
    SUCCEEDS(spargo_halo_end(halo));
  }
  SUCCEEDS(spargo_memory_copy(context, host, device, 2 * bytes));
  for (int64_t i = 0; i < size; i++) {
    EXPECT(host[i] == 1024 * (rank * size + i));
    EXPECT(host[size + i] == 512 * ((next + 1) * size - 1 - i));
  }
  SUCCEEDS(spargo_halo_destroy(&halo));
  SUCCEEDS(spargo_layout_destroy(&ghosted));
  SUCCEEDS(spargo_layout_destroy(&layout));
}

int main(int count, char **arguments) {
  EXPECT(count == 2);
  MPI_Init(NULL, NULL);
  spargo_context *context;
  if (spargo_context_create(MPI_COMM_WORLD, arguments[1], &context)) {
    puts(spargo_last_error());
    fflush(stdout);
    MPI_Finalize();
    return 3;
  }
  exchange(context, 3);
  exchange(context, 100000);
  struct example example = create_example(context);
  solve_and_check(&example);
  SUCCEEDS(spargo_context_configure(context, "free_halo_buffers=yes"));
  for (int round = 0; round < 2; round++) solve_and_check(&example);
  destroy_example(&example);

  char transport[SPARGO_TEXT_SIZE], reason[SPARGO_TEXT_SIZE];
  const spargo_report *report = spargo_context_report(context);
  SUCCEEDS(spargo_report_get_text(report, "halo_transport", sizeof transport, transport));
  SUCCEEDS(spargo_report_get_text(report, "halo_transport_reason", sizeof reason, reason));
  if (!reported(context, "rank")) printf("%s: %s\n", transport, reason);
  SUCCEEDS(spargo_context_destroy(&context));
  MPI_Finalize();
}
