/* Preloaded, it makes Open MPI claim CUDA support. SPARGO_MOCK_MPI says how far that goes: "off"
 * leaves it switched off, "on" does not, and "lossy" also drops what MPI_Sendrecv is given. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *mode) {
  const char *chosen = getenv("SPARGO_MOCK_MPI");
  return chosen && !strcmp(chosen, mode);
}

__attribute__((visibility("default"))) int MPIX_Query_cuda_support(void) { return 1; }

int MPI_Init(int *count, char ***arguments) {
  int code = PMPI_Init(count, arguments);
  bool *switched_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
  if (switched_on) *switched_on = !is("off");
  return code;
}

int MPI_Sendrecv(const void *source, int sent, MPI_Datatype sent_type, int to, int sent_tag,
                 void *target, int received, MPI_Datatype received_type, int from, int received_tag,
                 MPI_Comm communicator, MPI_Status *status) {
  return PMPI_Sendrecv(source, is("lossy") ? 0 : sent, sent_type, to, sent_tag, target, received,
                       received_type, from, received_tag, communicator, status);
}
