#include "base/io/cells.h"

#include "base/io/numbers.h"
#include "base/io/records.h"

static bool is_among(char letter, const char *letters) { return letter && strchr(letters, letter); }

static struct span trim(struct span text) {
  while (text.begin < text.end && is_blank(*text.begin)) text.begin++;
  while (text.begin < text.end && is_blank(text.end[-1])) text.end--;
  return text;
}

static bool is_spreadsheet_error(struct span text) {
  static const char *const errors[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                       "#NAME?", "#NUM!",   "#NULL!"};
  for (int i = 0; i < LENGTH_OF(errors); i++) {
    size_t length = strlen(errors[i]);
    if (length <= (size_t)(text.end - text.begin) && !memcmp(text.begin, errors[i], length))
      return true;
  }
  return false;
}

/* `sign` is a # or % in the line, which starts with no blank. */
static bool starts_comment(struct span line, const char *sign) {
  if (is_spreadsheet_error((struct span){sign, line.end})) return false;
  if (sign == line.begin) return true;
  if (!is_blank(sign[-1])) return starts_glued_comment(sign);
  const char *next = sign + 1 + strspn(sign + 1, " ");
  bool is_percentage = *sign == '%' && is_among(*next, "\r\n\t,;\"");
  return !is_percentage;
}

struct span without_comment(struct span line) {
  line = trim(line);
  const char *end = line.begin;
  bool has_content = false;
  for (; end < line.end && !((*end == '#' || *end == '%') && starts_comment(line, end)); end++)
    has_content = has_content || !is_among(*end, " \t,;\"");
  return trim((struct span){line.begin, has_content ? end : line.begin});
}

bool take_cell(struct span *rest, char separator, struct span *cell) {
  *rest = trim(*rest);
  if (span_is_empty(*rest)) return false;
  const char *end = rest->begin;
  for (bool quoted = false; end < rest->end; end++) {
    quoted ^= *end == '"';
    if (!quoted && (separator == ' ' ? is_blank(*end) : *end == separator)) break;
  }
  *cell = trim((struct span){rest->begin, end});
  rest->begin = end + (end < rest->end);
  if (cell->end - cell->begin >= 2 && *cell->begin == '"' && cell->end[-1] == '"')
    *cell = trim((struct span){cell->begin + 1, cell->end - 1});
  return true;
}

bool take_filled_cell(struct span *rest, char separator, struct span *cell) {
  while (take_cell(rest, separator, cell))
    if (!span_is_empty(*cell)) return true;
  return false;
}

static bool ends_token(char letter, const char *dividers) {
  return is_blank(letter) || letter == '"' || is_among(letter, dividers);
}

bool take_token(struct span *rest, const char *dividers, struct span *token) {
  while (rest->begin < rest->end && ends_token(*rest->begin, dividers)) rest->begin++;
  token->begin = rest->begin;
  while (rest->begin < rest->end && !ends_token(*rest->begin, dividers)) rest->begin++;
  token->end = rest->begin;
  return !span_is_empty(*token);
}

static bool is_sign(char letter) { return letter == '+' || letter == '-'; }

/* The end of a whole part such as 1,234,567, or `text` if there is none. */
static const char *skip_thousands(const char *text, char mark) {
  const char *digits = text + is_sign(*text), *end = digits + strspn(digits, "0123456789");
  if (end == digits || end - digits > 3 || *digits == '0' || *end != mark) return text;
  for (; *end == mark; end += 4)
    if (strspn(end + 1, "0123456789") != 3) return text;
  return is_exponent_letter(*end) ? text : end;
}

static bool parse_part(struct span text, char decimal_mark, double *part, bool *is_ambiguous) {
  char plain[MOST_DIGITS + 16 + NUMBER_PADDING], thousands_mark = decimal_mark == '.' ? ',' : '.';
  if (text.end - text.begin > MOST_DIGITS + 15) return false;
  const char *whole_end = skip_thousands(text.begin, thousands_mark);
  int length = 0, marks = 0;
  for (const char *at = text.begin; at < text.end; at++) {
    if (*at != thousands_mark)
      plain[length++] = (char)(*at == decimal_mark ? '.' : *at);
    else if (at < whole_end)
      marks++;
    else
      return false;
  }
  memset(plain + length, 0, NUMBER_PADDING + 1);
  *is_ambiguous |= marks == 1 && whole_end == text.end;
  return parse_real(plain, part) == plain + length;
}

bool parse_cell(struct span cell, char decimal_mark, struct cell_value *value) {
  *value = (struct cell_value){.parts = {0, 0}};
  if (span_is_empty(cell)) return false;
  if (decimal_mark == '.' && parse_real(cell.begin, &value->parts[0]) == cell.end) return true;
  value->has_imaginary = is_among(cell.end[-1], "ij)");
  if (!value->has_imaginary)
    return parse_part(cell, decimal_mark, &value->parts[0], &value->is_ambiguous);

  if (*cell.begin == '(' && cell.end[-1] == ')') cell = (struct span){cell.begin + 1, cell.end - 1};
  if (cell.end - cell.begin < 2 || !is_among(cell.end[-1], "ij")) return false;
  struct span imaginary = {cell.end - 1, cell.end - 1};
  while (imaginary.begin > cell.begin &&
         (!is_sign(*imaginary.begin) || is_exponent_letter(imaginary.begin[-1])))
    imaginary.begin--;
  struct span real = {cell.begin, imaginary.begin};
  value->parts[0] = 0;
  return (span_is_empty(real) ||
          parse_part(real, decimal_mark, &value->parts[0], &value->is_ambiguous)) &&
         parse_part(imaginary, decimal_mark, &value->parts[1], &value->is_ambiguous);
}

bool parse_whole_cell(struct span cell, char decimal_mark, int64_t *value) {
  struct cell_value real;
  return parse_cell(cell, decimal_mark, &real) && !real.has_imaginary &&
         convert_whole(real.parts[0], value);
}
