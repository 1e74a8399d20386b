#include "base/distribution/metis.h"

#ifdef SPARGO_WITH_METIS
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

struct job {
  struct metis_graph graph;
  idx_t count; /* of parts; 0 for nested dissection */
  idx_t *result, *inverse;
};

static int call(struct job job) {
  struct metis_graph graph = job.graph;
  idx_t options[METIS_NOPTIONS], cut;
  METIS_SetDefaultOptions(options);
  options[METIS_OPTION_SEED] = 1;
  if (job.count)
    return METIS_PartGraphKway(&graph.nodes, &(idx_t){1}, graph.offsets, graph.neighbours, NULL,
                               NULL, NULL, &job.count, NULL, NULL, options, &cut, job.result);
  options[METIS_OPTION_PFACTOR] = 200; /* sets aside nodes of 20 times the mean degree */
  return METIS_NodeND(&graph.nodes, graph.offsets, graph.neighbours, NULL, options, job.result,
                      job.inverse);
}

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static void lock(void) { pthread_mutex_lock(&turn); }
static void unlock(void) { pthread_mutex_unlock(&turn); }

/* A child must not inherit a lock that nobody will release. */
__attribute__((constructor)) static void hold_forks_back(void) {
  pthread_atfork(lock, unlock, unlock);
}

/* METIS replaces two signal handlers and puts them back without their flags and masks. It also
 * seeds and draws on rand(), whose state is random()'s. All threads share both. */
static int call_in_turn(struct job job) {
  static int32_t generator[32];
  struct sigaction on_abort, on_termination;
  lock();
  sigaction(SIGABRT, NULL, &on_abort);
  sigaction(SIGTERM, NULL, &on_termination);
  char *callers_generator = initstate(1, (char *)generator, sizeof generator);
  int code = call(job);
  setstate(callers_generator);
  sigaction(SIGTERM, &on_termination, NULL);
  sigaction(SIGABRT, &on_abort, NULL);
  unlock();
  return code;
}

static spargo_status run(struct job job) {
  int code = call_in_turn(job);
  /* METIS takes a SIGTERM for an error of its own, and gives up. The signal was the program's. */
  if (code == METIS_ERROR) {
    raise(SIGTERM);
    code = call_in_turn(job);
  }
  if (code == METIS_ERROR_MEMORY) return FAIL(SPARGO_OUT_OF_MEMORY, "METIS ran out of memory");
  if (code != METIS_OK) return FAIL(SPARGO_SYSTEM_FAILURE, "METIS failed with the code %d", code);
  return SPARGO_SUCCESS;
}

spargo_status metis_partition(struct metis_graph graph, idx_t count, idx_t *parts) {
  return run((struct job){.graph = graph, .count = count, .result = parts});
}

spargo_status metis_dissect(struct metis_graph graph, idx_t *nodes, idx_t *places) {
  return run((struct job){.graph = graph, .result = nodes, .inverse = places});
}
#endif
