/* This thread's error message, and the macros that raise and pass on errors. */
#ifndef SPARGO_ENV_ERROR_H
#define SPARGO_ENV_ERROR_H

#include "common/types.h"

#include <inttypes.h>

enum { ERROR_SIZE = 2048 };

struct error {
  char message[ERROR_SIZE];
  const spargo_context *agreed_in; /* whose ranks all know of it already */
};

struct error *error_of_thread(void);

/* The arguments may include the previous message. */
void error_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define FAIL(status, ...) (error_format(__VA_ARGS__), (status))

#define TRY(call)                                                                                  \
  do {                                                                                             \
    spargo_status tried = (call);                                                                  \
    if (tried) return tried;                                                                       \
  } while (0)

#define REQUIRE(condition, ...)                                                                    \
  do {                                                                                             \
    if (!(condition)) return FAIL(SPARGO_BAD_INPUT, __VA_ARGS__);                                  \
  } while (0)

#define REQUIRE_GIVEN(argument) REQUIRE(argument, "%s: `%s` is null", __func__, #argument)

/* Turns a backend's outcome into an error. `doing` completes "cannot ...". */
static inline spargo_status outcome_check(struct outcome outcome, const char *doing) {
  return outcome.status ? FAIL(outcome.status, "cannot %s: %s", doing, outcome.text)
                        : SPARGO_SUCCESS;
}

#endif
