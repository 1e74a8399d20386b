#include "env/placement.h"

#include "env/communication.h"

#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct place {
  char host[HOST_NAME_SIZE];
  cpu_set_t cores;
};

/* What Open MPI, MPICH, MVAPICH, Cray's launchers and Slurm say of the job's ranks on this host.
 * Slurm comes last, since a launcher that runs inside it passes its values on. */
static const char *const rank_variables[] = {
    "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
    "PALS_LOCAL_RANKID",          "SLURM_LOCALID",   NULL};
static const char *const size_variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                             "MV2_COMM_WORLD_LOCAL_SIZE",  "PALS_LOCAL_SIZE",
                                             "SLURM_STEP_TASKS_PER_NODE",  NULL};

/* A context on part of a job cannot see its neighbours, but the launcher can. */
static int64_t ask_launcher(const spargo_context *context, const char *const *variables,
                            int64_t seen) {
  int job_ranks = 0;
  if (context->communicator != MPI_COMM_NULL) MPI_Comm_size(MPI_COMM_WORLD, &job_ranks);
  for (; context->ranks != job_ranks && *variables; variables++) {
    const char *text = getenv(*variables);
    if (text && *text >= '0' && *text <= '9') return strtol(text, NULL, 10);
  }
  return seen;
}

static void find_place(const spargo_context *context, struct place *place) {
  char host[MPI_MAX_PROCESSOR_NAME] = "";
  int length;
  if (context->communicator == MPI_COMM_NULL)
    gethostname(host, sizeof host - 1);
  else
    MPI_Get_processor_name(host, &length);
  snprintf(place->host, sizeof place->host, "%.*s", HOST_NAME_SIZE - 1, host);
  if (sched_getaffinity(0, sizeof place->cores, &place->cores))
    memset(&place->cores, 0xff, sizeof place->cores);
}

/* A container may see every core, and be allowed the time of only a few. */
static int64_t cores_of_host(void) {
  int64_t cores = sysconf(_SC_NPROCESSORS_ONLN);
  FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
  if (!file) return cores;
  char line[64], *rest = NULL;
  int64_t quota = fgets(line, sizeof line, file) ? strtol(line, &rest, 10) : 0;
  int64_t period = quota > 0 ? strtol(rest, NULL, 10) : 0;
  fclose(file);
  return period > 0 ? MINIMUM(cores, DIVIDE_UP(quota, period)) : cores;
}

static int64_t share_of_cores(int64_t ranks_on_our_cores, int64_t ranks_on_host) {
  int64_t most = omp_get_max_threads();
  if (getenv("OMP_NUM_THREADS")) return most;
  int64_t of_ours = omp_get_num_procs() / MAXIMUM(ranks_on_our_cores, 1);
  int64_t of_host = cores_of_host() / MAXIMUM(ranks_on_host, 1);
  int64_t share = MINIMUM(of_ours, of_host);
  return share < 1 ? 1 : MINIMUM(share, most);
}

static spargo_status take_device(spargo_context *context, int count, int64_t rank_on_host) {
  const struct device_calls *calls = context->backend->device;
  int device = (int)context->settings.device;
  if (device == AUTOMATIC) device = (int)(rank_on_host % count);
  if (device == DEVICE_CURRENT)
    TRY(outcome_check(calls->get_current(&device), "find the current device"));
  REQUIRE(device < count, "there is no device %d: the %s backend has %d on %s, numbered from 0",
          device, context->backend->name, count, context->host);
  context->device = device;
  struct device_properties *properties = &context->properties;
  TRY(outcome_check(calls->describe(device, properties), "describe the device"));
  /* Two transfers to each tick of the clock. */
  context->peak_bandwidth_gb_s =
      2.0 * (double)properties->memory_clock_khz * (double)properties->memory_bus_bits / 8e6;
  return SPARGO_SUCCESS;
}

/* By UUID, since a scheduler may show each rank a different GPU as number 0. */
static spargo_status find_sharers(spargo_context *context) {
  SCRATCH(scratch, context);
  const char *ours = context->properties.uuid;
  char(*uuids)[sizeof context->properties.uuid];
  TRY(HOST_ARRAY(&scratch, uuids, context->ranks));
  TRY(ranks_gather(context, ours, sizeof *uuids, uuids));
  char *text = context->shared_with;
  for (int rank = 0, used = 0; *ours && rank < context->ranks; rank++)
    if (rank != context->rank && !strcmp(uuids[rank], ours) && used < SPARGO_TEXT_SIZE - 16)
      used += snprintf(text + used, 16, "%s%d", used ? "," : "", rank);
  return SPARGO_SUCCESS;
}

spargo_status placement_decide(spargo_context *context, int device_count) {
  SCRATCH(scratch, context);
  struct place ours = {.host = ""}, *places;
  find_place(context, &ours);
  memcpy(context->host, ours.host, sizeof ours.host);
  TRY(HOST_ARRAY(&scratch, places, context->ranks));
  TRY(ranks_gather(context, &ours, sizeof ours, places));

  int64_t before_us = 0, on_host = 0, on_our_cores = 0;
  for (int rank = 0; rank < context->ranks; rank++) {
    if (strcmp(places[rank].host, ours.host) != 0) continue;
    cpu_set_t common;
    CPU_AND(&common, &places[rank].cores, &ours.cores);
    before_us += rank < context->rank;
    on_our_cores += CPU_COUNT(&common) > 0;
    on_host++;
  }
  context->automatic_threads =
      share_of_cores(on_our_cores, ask_launcher(context, size_variables, on_host));
  TRY(take_device(context, device_count, ask_launcher(context, rank_variables, before_us)));
  return find_sharers(context);
}
