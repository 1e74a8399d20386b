#include "base/io/fortran.h"

#include "base/io/numbers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST = 120 };

/* Takes [kP[,]][n]Lw..., where L is I, E, ES, EN, D, F or G. */
static bool parse_format(struct span text, struct fortran_format *format) {
  char compact[32] = "", *cursor = compact;
  for (int length = 0; text.begin < text.end && length + 1 < LENGTH_OF(compact); text.begin++)
    if (!is_blank(*text.begin)) compact[length++] = (char)(*text.begin | ' ');
  char *scale = strchr(compact, 'p');
  if (scale) cursor = scale + 1 + (scale[1] == ',');
  long per_line = is_digit(*cursor) ? strtol(cursor, &cursor, 10) : 1;
  /* A scale factor changes the value of a number with no exponent, and of no other. */
  if (!*cursor || !strchr(scale ? "ed" : "iedfg", *cursor)) return false;
  cursor += cursor[1] == 's' || cursor[1] == 'n' ? 2 : 1;
  long width = strtol(cursor, &cursor, 10);
  *format = (struct fortran_format){(int)per_line, (int)width};
  return per_line >= 1 && per_line <= 10000 && width >= 1 && width <= WIDEST &&
         !cursor[strspn(cursor, ".e0123456789")];
}

spargo_status fortran_read_formats(struct input *input, struct span line, int room,
                                   struct fortran_format *formats, int *count) {
  for (*count = 0; *count < room; ++*count) {
    const char *open = memchr(line.begin, '(', (size_t)(line.end - line.begin));
    if (!open) break;
    const char *close = memchr(open, ')', (size_t)(line.end - open));
    REQUIRE_AT(close && parse_format((struct span){open + 1, close}, &formats[*count]), input,
               input_offset(input, open),
               "cannot use the Fortran format '%s'; it should be like (16I5) or (1P,4E20.12)",
               excerpt_of(open, close ? close + 1 : line.end).text);
    line.begin = close + 1;
  }
  return SPARGO_SUCCESS;
}

static spargo_status take_line(struct section *section) {
  struct input *input = section->input;
  do {
    TRY(input_line(input, &section->line));
    REQUIRE_AT(section->line.begin, input, input_position(input),
               "the file ends after %" PRId64 " of the %" PRId64 " %s that its header promises",
               section->position, section->total, section->name);
  } while (skip_blanks(section->line.begin) == section->line.end);
  return SPARGO_SUCCESS;
}

/* Numbers may touch, and then only the columns divide them. But some programs do not keep to the
 * widths that they declare, so blanks divide a line on which they give the right count. */
static spargo_status start_line(struct section *section) {
  TRY(take_line(section));
  struct span line = section->line;
  int64_t expected = MINIMUM(section->format.per_line, section->total - section->position);
  int words = 0;
  bool splits_number = false;
  for (const char *at = skip_blanks(line.begin); at < line.end; at = skip_blanks(skip_word(at))) {
    words++;
    splits_number |= is_exponent_letter(skip_word(at)[-1]);
  }
  section->is_separated = words == expected && !splits_number;
  return SPARGO_SUCCESS;
}

spargo_status section_read_real(struct section *section, double *value) {
  if (section->position % section->format.per_line == 0) TRY(start_line(section));
  struct span *line = &section->line;
  const char *begin = skip_blanks(line->begin);
  const char *end = section->is_separated
                        ? skip_word(begin)
                        : line->begin + MINIMUM(section->format.width, line->end - line->begin);
  line->begin = end;
  while (end > begin && is_blank(end[-1])) end--;
  section->offset = input_offset(section->input, begin);
  REQUIRE_AT(begin < end, section->input, section->offset,
             "the line is too short for number %" PRId64 " of the %" PRId64
             " %s that the header promises",
             section->position + 1, section->total, section->name);
  section->position++;

  /* Old compilers wrote a blank for an exponent's plus. */
  char number[WIDEST + 1 + NUMBER_PADDING] = "";
  int64_t length = MINIMUM(end - begin, WIDEST);
  for (int i = 0; i < length; i++)
    number[i] = (char)(i && begin[i] == ' ' && is_exponent_letter(begin[i - 1]) ? '+' : begin[i]);
  const char *parsed = parse_real(number, value);
  REQUIRE_AT(parsed && parsed - number == end - begin, section->input, section->offset,
             "'%s' among the %s is not a number", excerpt_of(begin, end).text, section->name);
  return SPARGO_SUCCESS;
}

spargo_status section_read_integer(struct section *section, int64_t least, int64_t most,
                                   int64_t *value) {
  double real;
  TRY(section_read_real(section, &real));
  REQUIRE_AT(real >= (double)least && real <= (double)most && real == floor(real), section->input,
             section->offset,
             "%.15g among the %s should be a whole number from %" PRId64 " to %" PRId64, real,
             section->name, least, most);
  *value = (int64_t)real;
  return SPARGO_SUCCESS;
}

spargo_status section_skip_to(struct section *section, int64_t position) {
  int per_line = section->format.per_line;
  while (section->position < position) {
    if (section->position % per_line == 0 && position - section->position >= per_line) {
      TRY(take_line(section));
      section->position += per_line;
    } else {
      double ignored;
      TRY(section_read_real(section, &ignored));
    }
  }
  return SPARGO_SUCCESS;
}
