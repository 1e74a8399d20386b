#include "base/io/numbers.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXACT_POWER = 27, MOST_POWER = 12 * EXACT_POWER };

/* True of x87's format and of IEEE's binary128. POWER's pair of doubles has the digits, but loses
 * them near underflow. */
enum { LONG_DOUBLE_IS_WIDE = LDBL_MANT_DIG >= 64 && LDBL_MAX_EXP > DBL_MAX_EXP };

/* Several times as fast as strtod. The estimate is within 20 units of a 64-bit significand's last
 * place: 10 for digits beyond the 19th, however wide a long double is, and a half for each product.
 * So where both ends of that interval round to one double, it is the right one. */
static bool scale_quickly(uint64_t digits, int power, double *value) {
  static const long double tens[EXACT_POWER + 1] = {
      1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,  1e7L,  1e8L,  1e9L,
      1e10L, 1e11L, 1e12L, 1e13L, 1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L,
      1e20L, 1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L};
  const long double margin = 20 * 0x1p-63L;
  if (abs(power) > MOST_POWER || !LONG_DOUBLE_IS_WIDE) return false;
  long double estimate = (long double)digits;
  for (; power < -EXACT_POWER; power += EXACT_POWER) estimate /= tens[EXACT_POWER];
  for (; power > EXACT_POWER; power -= EXACT_POWER) estimate *= tens[EXACT_POWER];
  estimate = power < 0 ? estimate / tens[-power] : estimate * tens[power];
  *value = (double)(estimate * (1 - margin));
  return *value == (double)(estimate * (1 + margin));
}

/* With the point taken out, the locale does not matter to strtod. */
static double scale_exactly(const char *begin, const char *end, int power) {
  char plain[MOST_DIGITS + 16];
  int length = 0;
  for (; begin < end; begin++) {
    if (*begin == '.')
      power -= (int)(end - begin - 1);
    else
      plain[length++] = *begin;
  }
  snprintf(plain + length, sizeof plain - (size_t)length, "e%d", power);
  return strtod(plain, NULL);
}

static const char *parse_word(const char *text, double *value) {
  static const char *const words[] = {"infinity", "inf", "nan"};
  for (int i = 0; i < LENGTH_OF(words); i++) {
    int length = 0;
    while (words[i][length] && (text[length] | ' ') == words[i][length]) length++;
    *value = words[i][0] == 'i' ? INFINITY : NAN;
    if (!words[i][length]) return text + length;
  }
  return NULL;
}

/* Fortran leaves the letter out before an exponent of three digits. */
static const char *parse_exponent(const char *text, bool has_point, int *power) {
  bool lettered = is_exponent_letter(*text);
  const char *sign = text + lettered, *digits = sign + (*sign == '+' || *sign == '-');
  const char *end = digits;
  int sum = 0;
  for (; is_digit(*end); end++) sum = MINIMUM(10 * sum + (*end - '0'), 99999);
  if (end == digits || (!lettered && !(has_point && end - digits == 3))) return text;
  *power = *sign == '-' ? -sum : sum;
  return end;
}

/* Appends a run of digits while there is room, which is for 19. Returns how many it kept. */
static inline int64_t append_digits(const char **cursor, uint64_t *digits) {
  static const uint64_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
  const char *start = *cursor, *end = start;
  while (is_digit(*end) && *digits < 100000000000) {
    uint64_t more;
    int length = take_digits(end, &more);
    *digits = *digits * tens[length] + more;
    end += length;
  }
  for (; is_digit(*end) && *digits < 1000000000000000000; end++)
    *digits = 10 * *digits + (uint64_t)(*end - '0');
  for (*cursor = end; is_digit(**cursor);) ++*cursor;
  return end - start;
}

static const char *parse_unsigned(const char *text, struct implied implied, double *value) {
  const char *end = text;
  uint64_t digits = 0;
  int64_t kept = append_digits(&end, &digits), shift = end - text - kept;
  bool has_point = *end == '.';
  end += has_point;
  shift -= append_digits(&end, &digits);
  if (end == text + has_point) return parse_word(text, value);
  if (end - text > MOST_DIGITS) return NULL;
  int power = 0;
  const char *after = parse_exponent(end, has_point, &power);
  if (!has_point) power -= implied.decimals;
  if (after == end) power -= implied.scale_factor;
  if (!scale_quickly(digits, power + (int)shift, value)) *value = scale_exactly(text, end, power);
  return isinf(*value) ? NULL : after;
}

const char *parse_fortran_real(const char *text, struct implied implied, double *value) {
  double size = 0;
  const char *end = parse_unsigned(text + (*text == '+' || *text == '-'), implied, &size);
  *value = copysign(size, *text == '-' ? -1 : 1);
  return end;
}

bool convert_whole(double real, int64_t *value) {
  if (!isfinite(real) || real != floor(real)) return false;
  *value = (int64_t)fmax(-0x1p62, fmin(real, 0x1p62));
  return true;
}

const char *parse_whole_real(const char *text, int64_t *value) {
  double real;
  const char *end = parse_real(text, &real);
  return end && convert_whole(real, value) ? end : NULL;
}
