/* Numbers as C and Fortran programs write them, read the same in every locale. Each function
 * returns the end of the number, or null if there is none. */
#ifndef SPARGO_BASE_IO_NUMBERS_H
#define SPARGO_BASE_IO_NUMBERS_H

#include "common/types.h"

#include <endian.h>
#include <string.h>

enum { MOST_DIGITS = 1100 };
enum { NUMBER_PADDING = 8 }; /* bytes after the text's end that may be loaded */

static inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

static inline bool is_exponent_letter(char letter) {
  return (letter | ' ') == 'e' || (letter | ' ') == 'd';
}

/* What a Fortran format such as 1P,F8.3 means for a number that leaves something out. */
struct implied {
  int decimals;     /* the digits after the point, if there is no point */
  int scale_factor; /* the power of ten to divide by, if there is no exponent */
};

/* Rounds correctly. Takes inf and nan, but not a finite number that overflows. */
const char *parse_fortran_real(const char *text, struct implied implied, double *value);

static inline const char *parse_real(const char *text, double *value) {
  return parse_fortran_real(text, (struct implied){0, 0}, value);
}

/* Returns false unless `real` is a whole number. Saturates. */
bool convert_whole(double real, int64_t *value);

/* Also takes whole numbers written as reals, such as 1.2e+01. Saturates. */
const char *parse_whole_real(const char *text, int64_t *value);

/* Converts the run of up to eight digits at `text` at once, and returns its length. */
static inline int take_digits(const char *text, uint64_t *value) {
  uint64_t word;
  memcpy(&word, text, sizeof word);
  word = le64toh(word) ^ 0x3030303030303030;
  uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
  int length = others ? __builtin_ctzll(others) / 8 : 8;
  word = length ? word << (64 - 8 * length) : 0;
  word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
  word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
  *value = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
  return length;
}

static inline const char *parse_integer(const char *text, int64_t *value) {
  uint64_t sum;
  const char *end = text + take_digits(text, &sum);
  for (; is_digit(*end); end++) sum = 10 * sum + (uint64_t)(*end - '0');
  if (end == text || end - text > 18 || *end > ' ') return parse_whole_real(text, value);
  *value = (int64_t)sum;
  return end;
}

#endif
