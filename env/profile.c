#include "env/profile.h"

#include <stdio.h>
#include <string.h>

enum { MOST_PHASES = 96, PHASE_NAME_SIZE = 40 };

struct tally {
  char name[PHASE_NAME_SIZE];
  int64_t calls, bytes;
  double seconds;
};

struct profile {
  struct tally tallies[MOST_PHASES]; /* in the order of first use; the rest have no name */
};

spargo_status profile_create(spargo_context *context) {
  return HOST_ARRAY(&context->arena, context->profile, 1);
}

/* Phases beyond the table's size are not timed. */
static struct tally *tally_of(struct profile *profile, const char *name) {
  for (struct tally *tally = profile->tallies; tally < profile->tallies + MOST_PHASES; tally++) {
    if (!*tally->name) snprintf(tally->name, sizeof tally->name, "%s", name);
    if (!strncmp(tally->name, name, sizeof tally->name - 1)) return tally;
  }
  return NULL;
}

static double seconds_when_idle(spargo_context *context) {
  ENTER(context);
  context->backend->stream->synchronize(context->stream);
  return seconds_now();
}

struct phase phase_begin(spargo_context *context, const char *name, int64_t bytes) {
  struct phase phase = {.context = context, .bytes = bytes};
  if (context->settings.profile && !context->recording) {
    phase.tally = tally_of(context->profile, name);
    phase.start = seconds_when_idle(context);
  }
  if (context->mark) context->mark->push(name);
  return phase;
}

void phase_end(struct phase *phase) {
  if (phase->tally) {
    phase->tally->seconds += seconds_when_idle(phase->context) - phase->start;
    phase->tally->bytes += phase->bytes;
    phase->tally->calls++;
  }
  if (phase->context->mark) phase->context->mark->pop();
}
