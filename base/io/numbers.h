/* Numbers as C and Fortran programs write them, read the same in every locale. Each function
 * returns the end of the number, or null if there is none. */
#ifndef SPARGO_BASE_IO_NUMBERS_H
#define SPARGO_BASE_IO_NUMBERS_H

#include "common/types.h"

static inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/* Rounds correctly. Takes inf and nan, but not a finite number that overflows. */
const char *parse_real(const char *text, double *value);

/* Also takes whole numbers written as reals, such as 1.2e+01. Saturates. */
const char *parse_whole_real(const char *text, int64_t *value);

static inline const char *parse_integer(const char *text, int64_t *value) {
  const char *end = text;
  uint64_t sum = 0;
  for (; is_digit(*end); end++) sum = 10 * sum + (uint64_t)(*end - '0');
  if (end == text || end - text > 18 || *end > ' ') return parse_whole_real(text, value);
  *value = (int64_t)sum;
  return end;
}

#endif
