/* Modes and flags are kept apart, since fegetenv and fesetenv take five times as long on x86-64. */
#include "env/floating_point.h"

#include <fenv.h>

struct environment {
  femode_t modes;
  int flags, traps;
};

static _Thread_local enum floating_point current = FLOATING_POINT_CALLERS;
static _Thread_local struct environment callers;

static void set_aside(struct environment *environment) {
  fegetmode(&environment->modes);
  environment->flags = fetestexcept(FE_ALL_EXCEPT);
  environment->traps = fegetexcept();
  fesetmode(FE_DFL_MODE);
}

static void put_back(const struct environment *environment) {
  /* A flag that the caller had raised may now be in the x87 unit too, where its trap would fire. */
  if (fetestexcept(FE_ALL_EXCEPT) != environment->flags ||
      environment->flags & environment->traps) {
    feclearexcept(FE_ALL_EXCEPT);
    fesetexcept(environment->flags);
  }
  fesetmode(&environment->modes);
}

enum floating_point floating_point_switch(enum floating_point wanted) {
  enum floating_point previous = current;
  if (wanted == previous) return previous;
  current = wanted;
  if (wanted == FLOATING_POINT_DEFAULT)
    set_aside(&callers);
  else
    put_back(&callers);
  return previous;
}

bool floating_point_caller_traps(void) { return callers.traps > 0; }
