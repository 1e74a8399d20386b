/* Times the library's phases. Switched off, a phase costs one test of a flag. */
#ifndef SPARGO_ENV_PROFILE_H
#define SPARGO_ENV_PROFILE_H

#include "env/context.h"

struct phase {
  spargo_context *context; /* null when nothing watches */
  struct tally *tally;     /* null when it is not timed */
  int64_t bytes;
  double start;
};

spargo_status profile_create(spargo_context *context);

struct phase phase_begin(spargo_context *context, const char *name, int64_t bytes);
void phase_end(struct phase *phase);

static inline void phase_leave(struct phase *phase) {
  if (phase->context) phase_end(phase);
}

/* The rest of the scope is a phase, which moves `bytes` of backend memory (0 if unknown). `name`
 * must be static. Phases nest. */
#define PHASE(owner, name, bytes)                                                                  \
  struct phase phase __attribute__((cleanup(phase_leave), unused)) =                               \
      (owner)->watched ? phase_begin(owner, name, bytes) : (struct phase) {                        \
    .context = NULL                                                                                \
  }

#endif
