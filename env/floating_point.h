/* The library computes in the default floating-point environment: no traps, rounding to nearest and
 * gradual underflow. Each thread keeps the caller's environment aside meanwhile. */
#ifndef SPARGO_ENV_FLOATING_POINT_H
#define SPARGO_ENV_FLOATING_POINT_H

#include <stdbool.h>

enum floating_point { FLOATING_POINT_CALLERS, FLOATING_POINT_DEFAULT };

/* Puts this thread in that environment, and returns the one that it was in. */
enum floating_point floating_point_switch(enum floating_point wanted);

/* Whether the environment that this thread keeps aside traps any exception. */
bool floating_point_caller_traps(void);

static inline void floating_point_restore(const enum floating_point *previous) {
  floating_point_switch(*previous);
}

/* Until the end of the scope. ENTER includes it, so it is for calls that have no context at hand.
 */
#define DEFAULT_FLOATING_POINT                                                                     \
  enum floating_point previous_floating_point                                                      \
      __attribute__((cleanup(floating_point_restore), unused)) =                                   \
          floating_point_switch(FLOATING_POINT_DEFAULT)

#endif
