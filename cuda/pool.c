/* One memory pool for each device, which its contexts share: a pool reserves twice the device's
 * memory in addresses, so a process has room for only some hundreds. */
#include "cuda/plugin.h"

#include <pthread.h>
#include <stdlib.h>

struct shared_pool {
  struct shared_pool *next;
  cudaMemPool_t pool;
  int device, users;
};

static struct shared_pool *pools;
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;

/* A pool of our own leaves the caller's alone. It keeps what is freed, and starts empty. */
static struct outcome create(int device, cudaMemPool_t *pool) {
  struct cudaMemPoolProps properties = {
      .allocType = cudaMemAllocationTypePinned,
      .location = {.type = cudaMemLocationTypeDevice, .id = device}};
  RETURN_IF_FAILED(cuda_outcome(cudaMemPoolCreate(pool, &properties)));
  uint64_t keep = UINT64_MAX;
  struct outcome outcome =
      cuda_outcome(cudaMemPoolSetAttribute(*pool, cudaMemPoolAttrReleaseThreshold, &keep));
  if (outcome.status) outcome_keep_first(&outcome, cuda_outcome(cudaMemPoolDestroy(*pool)));
  return outcome;
}

static struct outcome join(int device, cudaMemPool_t *pool) {
  struct shared_pool *shared = pools;
  while (shared && shared->device != device) shared = shared->next;
  if (!shared) {
    shared = calloc(1, sizeof *shared);
    if (!shared) return cuda_outcome(cudaErrorMemoryAllocation);
    *shared = (struct shared_pool){.next = pools, .device = device};
    pools = shared;
  }
  if (!shared->users) RETURN_IF_FAILED(create(device, &shared->pool));
  shared->users++;
  *pool = shared->pool;
  return cuda_outcome(cudaSuccess);
}

struct outcome cuda_pool_join(int device, cudaMemPool_t *pool) {
  int supported = 0;
  *pool = NULL;
  RETURN_IF_FAILED(
      cuda_outcome(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, device)));
  if (!supported) return cuda_outcome(cudaSuccess);
  pthread_mutex_lock(&pools_lock);
  struct outcome outcome = join(device, pool);
  pthread_mutex_unlock(&pools_lock);
  return outcome;
}

struct outcome cuda_pool_leave(cudaMemPool_t pool) {
  pthread_mutex_lock(&pools_lock);
  struct shared_pool *shared = pools;
  while (!shared->users || shared->pool != pool) shared = shared->next;
  cudaError_t code = --shared->users ? cudaMemPoolTrimTo(pool, 0) : cudaMemPoolDestroy(pool);
  pthread_mutex_unlock(&pools_lock);
  return cuda_outcome(code);
}
