/* Preloaded, it makes Open MPI claim CUDA support. SPARGO_MOCK_MPI says how far that goes: "off"
 * leaves it switched off, "on" does not, and "lossy" also drops what MPI_Sendrecv is given.
 * "denied" makes no claim. SPARGO_MOCK_MPI_VERSION makes it pose as another MPI. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is(const char *mode) {
  const char *chosen = getenv("SPARGO_MOCK_MPI");
  return chosen && !strcmp(chosen, mode);
}

__attribute__((visibility("default"))) int MPIX_Query_cuda_support(void) { return !is("denied"); }

/* Spargo first checks that it runs on the MPI that it was built with, so the claim starts only once
 * it has made its communicator. */
static bool has_context;

int MPI_Comm_dup(MPI_Comm communicator, MPI_Comm *copy) {
  has_context = true;
  return PMPI_Comm_dup(communicator, copy);
}

int MPI_Get_library_version(char *version, int *length) {
  const char *claimed = getenv("SPARGO_MOCK_MPI_VERSION");
  if (!claimed || !has_context) return PMPI_Get_library_version(version, length);
  *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", claimed);
  return MPI_SUCCESS;
}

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
