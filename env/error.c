#include "env/error.h"

#include "env/plain_locale.h"

#include <stdarg.h>
#include <stdio.h>

struct error *error_of_thread(void) {
  static _Thread_local struct error error;
  return &error;
}

void error_format(const char *format, ...) {
  PLAIN_LOCALE;
  struct error error = {.agreed_in = NULL};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error.message, sizeof error.message, format, arguments);
  va_end(arguments);
  *error_of_thread() = error;
}

const char *spargo_last_error(void) { return error_of_thread()->message; }

const char *spargo_version(void) { return SPARGO_VERSION; }
