/* The calling program's locale may have a decimal comma, or another lower case for I. */
#ifndef SPARGO_ENV_PLAIN_LOCALE_H
#define SPARGO_ENV_PLAIN_LOCALE_H

#include <locale.h>

static inline void restore_locale(const locale_t *callers) { freelocale(uselocale(*callers)); }

/* Gives this thread the C locale until the end of the scope. */
#define PLAIN_LOCALE                                                                               \
  locale_t callers_locale __attribute__((cleanup(restore_locale), unused)) =                       \
      uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0))

#endif
