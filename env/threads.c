#include "env/threads.h"

#include <pthread.h>

/* A forked child has none of the workers, and GCC's OpenMP would wait for them for ever. The team
 * belongs to the thread that forked: any that the child starts gets a new one. */
static _Thread_local bool team_is_lost;

static void lose_team(void) { team_is_lost = true; }

/* On loading, since the caller's own regions may have started the team. */
__attribute__((constructor)) static void watch_for_forks(void) {
  pthread_atfork(NULL, NULL, lose_team);
}

int threads_usable(int wanted) { return team_is_lost ? 1 : wanted; }
