#include "env/placement.h"

#include "env/communication.h"
#include "env/pool.h"

#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct place {
  char host[HOST_NAME_SIZE];
  cpu_set_t cores;
  int64_t launched_as; /* the launcher's rank on the host, or -1 */
};

/* The variables in which a launcher gives the rank on its host, and the number of ranks there. */
struct launcher {
  const char *rank, *size;
  const char *hosts; /* given if `size` counts the whole job's ranks */
};

/* Innermost first, since a launcher passes on the values of the one that it runs inside. */
static const struct launcher launchers[] = {
    {.rank = "OMPI_COMM_WORLD_LOCAL_RANK", .size = "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {.rank = "MPI_LOCALRANKID", .size = "MPI_LOCALNRANKS"},
    {.rank = "MV2_COMM_WORLD_LOCAL_RANK", .size = "MV2_COMM_WORLD_LOCAL_SIZE"},
    {.rank = "FLUX_TASK_LOCAL_ID", .size = "FLUX_JOB_SIZE", .hosts = "FLUX_JOB_NNODES"},
    {.rank = "JSM_NAMESPACE_LOCAL_RANK", .size = "JSM_NAMESPACE_LOCAL_SIZE"},
    {.rank = "PALS_LOCAL_RANKID", .size = "PALS_LOCAL_SIZE"},
    {.rank = "SLURM_LOCALID", .size = "SLURM_STEP_TASKS_PER_NODE"}};

static int64_t number_in(const char *variable) {
  const char *text = variable ? getenv(variable) : NULL;
  return text && *text >= '0' && *text <= '9' ? strtol(text, NULL, 10) : -1;
}

/* A context on part of a job cannot see its neighbours, but the launcher can. What is not known,
 * or not needed, is left as it is. */
static spargo_status ask_launcher(const spargo_context *context, int64_t *rank, int64_t *size) {
  int job_ranks = 0;
  if (context->communicator != MPI_COMM_NULL)
    TRY(mpi_check(MPI_Comm_size(MPI_COMM_WORLD, &job_ranks)));
  for (int i = 0; context->ranks != job_ranks && *rank < 0 && i < LENGTH_OF(launchers); i++) {
    *rank = number_in(launchers[i].rank);
    int64_t ranks = number_in(launchers[i].size), hosts = number_in(launchers[i].hosts);
    if (*rank >= 0 && ranks > 0) *size = hosts > 0 ? 1 + (ranks - 1) / hosts : ranks;
  }
  return SPARGO_SUCCESS;
}

static spargo_status find_place(const spargo_context *context, struct place *place) {
  char host[MPI_MAX_PROCESSOR_NAME] = "";
  int length;
  if (context->communicator == MPI_COMM_NULL)
    gethostname(host, sizeof host - 1);
  else
    TRY(mpi_check(MPI_Get_processor_name(host, &length)));
  snprintf(place->host, sizeof place->host, "%.*s", HOST_NAME_SIZE - 1, host);
  if (sched_getaffinity(0, sizeof place->cores, &place->cores))
    memset(&place->cores, 0xff, sizeof place->cores);
  return SPARGO_SUCCESS;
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

/* The context's ranks on this host choose in turn. Each takes the device of the launcher's rank, so
 * that disjoint contexts spread, or else the next that no rank has taken in this round. */
static spargo_status deal_devices(spargo_context *context, const struct place *places, int count,
                                  int *device) {
  SCRATCH(scratch, context);
  int64_t *users, turn = 0;
  TRY(HOST_ARRAY(&scratch, users, count));
  for (int rank = 0; rank <= context->rank; rank++) {
    if (strcmp(places[rank].host, context->host) != 0) continue;
    *device = (int)(MAXIMUM(places[rank].launched_as, 0) % count);
    while (users[*device] > turn / count) *device = (*device + 1) % count;
    users[*device]++;
    turn++;
  }
  return SPARGO_SUCCESS;
}

static spargo_status take_device(spargo_context *context, const struct place *places, int count) {
  const struct device_calls *calls = context->backend->device;
  int device = (int)context->settings.device;
  if (device == AUTOMATIC) TRY(deal_devices(context, places, count, &device));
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
static spargo_status find_sharers(spargo_context *context, const struct place *places) {
  SCRATCH(scratch, context);
  const char *ours = context->properties.uuid;
  char(*uuids)[sizeof context->properties.uuid];
  TRY(HOST_ARRAY(&scratch, uuids, context->ranks));
  TRY(ranks_gather(context, ours, sizeof *uuids, uuids));
  char *text = context->shared_with;
  for (int rank = 0, used = 0; *ours && rank < context->ranks; rank++)
    if (rank != context->rank && !strcmp(uuids[rank], ours) && used < SPARGO_TEXT_SIZE - 16)
      used += snprintf(text + used, 16, "%s%d", used ? "," : "", rank);
  int shares = *text != '\0', setting = context->settings.pool_ranks;
  TRY(ranks_reduce(context, &shares, 1, MPI_INT, MPI_MAX));
  context->shares_devices = shares;
  context->solves_on = context->rank;
  if (context->ranks == 1 || setting == POOL_NO || (setting == POOL_AUTO && !shares))
    return SPARGO_SUCCESS;
  context->solves_on = 0;
  while (strcmp(uuids[context->solves_on], ours) != 0 ||
         (!*ours && strcmp(places[context->solves_on].host, context->host) != 0))
    context->solves_on++;
  return pool_create(context, (int)context->solves_on);
}

spargo_status placement_decide(spargo_context *context, int device_count) {
  SCRATCH(scratch, context);
  struct place ours = {.launched_as = -1}, *places;
  int64_t launched_here = 0;
  TRY(find_place(context, &ours));
  TRY(ask_launcher(context, &ours.launched_as, &launched_here));
  memcpy(context->host, ours.host, sizeof ours.host);
  TRY(HOST_ARRAY(&scratch, places, context->ranks));
  TRY(ranks_gather(context, &ours, sizeof ours, places));

  int64_t on_host = 0, on_our_cores = 0;
  for (int rank = 0; rank < context->ranks; rank++) {
    if (strcmp(places[rank].host, ours.host) != 0) continue;
    cpu_set_t common;
    CPU_AND(&common, &places[rank].cores, &ours.cores);
    on_our_cores += CPU_COUNT(&common) > 0;
    on_host++;
  }
  context->ranks_on_host = MAXIMUM(launched_here, on_host);
  context->automatic_threads = share_of_cores(on_our_cores, context->ranks_on_host);
  TRY(take_device(context, places, device_count));
  return find_sharers(context, places);
}
