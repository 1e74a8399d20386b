#include "env/transport.h"

#include "env/communication.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What MPI does with a device pointer. Over all ranks, the first that applies counts. */
enum awareness {
  NOT_BUILT,
  DENIED,
  SWITCHED_OFF,
  SWITCHED_OFF_AT_CRAY,
  NO_CARRIER,
  UNKNOWN,
  AWARE
};

static const char *const reasons[] = {
    [NOT_BUILT] = "this MPI was built without CUDA support",
    [DENIED] = "this MPI says that it has no CUDA support in this run",
    [SWITCHED_OFF_AT_CRAY] =
        "this MPI's CUDA support is off; MPICH_GPU_SUPPORT_ENABLED=1 turns it on",
    [SWITCHED_OFF] =
        "this MPI's CUDA support is off; `mpirun --mca opal_cuda_support 1` turns it on",
    [NO_CARRIER] = "this MPI's shared-memory transport takes no device memory; add smcuda to its "
                   "btl list",
    [UNKNOWN] = "Spargo cannot tell whether this MPI takes device memory; if it does, set "
                "halo_transport=direct",
    [AWARE] = "this MPI's CUDA support is on, and a trial message arrived intact"};

/* Open MPI keeps only the components that it chose. */
static bool is_loaded(const char *component) {
  void *library = dlopen(component, RTLD_LAZY | RTLD_NOLOAD);
  return library && !dlclose(library);
}

/* Open MPI 4's query says only how it was built, and it and the switch speak only for the ob1
 * layer. Under that, vader crashes unless smcuda takes its place. */
static enum awareness ask_open_mpi_4(int (*built_aware)(void)) {
  if (built_aware && !built_aware()) return NOT_BUILT;
  if (!is_loaded("mca_pml_ob1.so")) return UNKNOWN;
  const bool *switched_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
  if (!built_aware || !switched_on) return UNKNOWN;
  if (!*switched_on) return SWITCHED_OFF;
  return is_loaded("mca_btl_vader.so") && !is_loaded("mca_btl_smcuda.so") ? NO_CARRIER : AWARE;
}

/* An MPI that cannot take a device pointer crashes on one, so no trial can come first. All is
 * looked up at run time, since a binary may meet any build. */
static enum awareness ask_mpi(void) {
  static const char open_mpi[] = "Open MPI v";
  int (*query)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
  MPI_Get_library_version(version, &(int){0});
  if (strstr(version, "CRAY MPICH")) {
    const char *enabled = getenv("MPICH_GPU_SUPPORT_ENABLED");
    return enabled && !strcmp(enabled, "1") ? AWARE : SWITCHED_OFF_AT_CRAY;
  }
  if (strstr(version, open_mpi) == version && strtol(version + strlen(open_mpi), NULL, 10) < 5)
    return ask_open_mpi_4(query);
  return !query ? UNKNOWN : query() ? AWARE : DENIED;
}

/* Large enough for the protocol that copies from GPU to GPU. */
enum { TRIAL_BYTES = 1 << 18 };

static int trial_byte(int rank) { return 1 + rank % 255; }

/* Each rank sends device memory to the next. */
static spargo_status try_message(spargo_context *context, int *intact) {
  SCRATCH(scratch, context);
  int rank = (int)context->rank, ranks = (int)context->ranks, previous = (rank + ranks - 1) % ranks;
  unsigned char *outgoing, *arrived;
  TRY(arena_allocate(&scratch, MEMORY_SENDABLE, 2, TRIAL_BYTES, &outgoing));
  TRY(HOST_ARRAY(&scratch, arrived, TRIAL_BYTES));
  unsigned char *incoming = outgoing + TRIAL_BYTES;
  context_set(context, outgoing, trial_byte(rank), TRIAL_BYTES);
  context_set(context, incoming, 0, TRIAL_BYTES);
  TRY(ranks_agree(context, context_wait(context)));
  *intact = MPI_Sendrecv(outgoing, TRIAL_BYTES, MPI_BYTE, (rank + 1) % ranks, ROUTE_TAG, incoming,
                         TRIAL_BYTES, MPI_BYTE, previous, ROUTE_TAG, context->communicator,
                         MPI_STATUS_IGNORE) == MPI_SUCCESS;
  TRY(context_transfer(context, arrived, incoming, TRIAL_BYTES));
  for (int i = 0; i < TRIAL_BYTES; i++) *intact &= arrived[i] == trial_byte(previous);
  return ranks_reduce(context, intact, 1, MPI_INT, MPI_MIN);
}

static spargo_status settle(spargo_context *context, bool direct, const char *reason) {
  context->direct_halos = direct;
  snprintf(context->halo_transport, sizeof context->halo_transport, "%s",
           direct ? "direct" : "host staging");
  snprintf(context->halo_transport_reason, sizeof context->halo_transport_reason, "%s", reason);
  return SPARGO_SUCCESS;
}

spargo_status transport_decide(spargo_context *context) {
  static const char asked[] = "the halo_transport setting asks for it";
  int setting = context->settings.halo_transport;
  bool forced = setting == TRANSPORT_DIRECT;
  if (setting == TRANSPORT_STAGING) return settle(context, false, asked);
  if (context->backend->uses_host_memory) return settle(context, true, "the data is on the host");
  if (context->ranks == 1) return settle(context, forced, forced ? asked : "there is one rank");

  int awareness = (int)ask_mpi(), intact;
  TRY(ranks_reduce(context, &awareness, 1, MPI_INT, MPI_MIN));
  if (forced && awareness < UNKNOWN)
    return FAIL(SPARGO_UNSUPPORTED, "halo_transport=direct would crash: %s", reasons[awareness]);
  if (!forced && awareness < AWARE) return settle(context, false, reasons[awareness]);
  TRY(try_message(context, &intact));
  if (intact) return settle(context, true, forced ? asked : reasons[AWARE]);
  static const char damaged[] = "a trial message from device memory did not arrive intact";
  return forced ? FAIL(SPARGO_UNSUPPORTED, "halo_transport=direct does not work: %s", damaged)
                : settle(context, false, damaged);
}
