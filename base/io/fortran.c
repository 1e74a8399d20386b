#include "base/io/fortran.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST = 120 };

/* Takes [kP[,]][n]Lw[.d][Ee], where L is I, E, ES, EN, D, F or G. */
static bool parse_format(struct span text, struct fortran_format *format) {
  char compact[32] = "", *cursor = compact;
  for (int length = 0; text.begin < text.end && length + 1 < LENGTH_OF(compact); text.begin++)
    if (!is_blank(*text.begin)) compact[length++] = (char)(*text.begin | ' ');
  long scale_factor = 0;
  if (strchr(compact, 'p')) {
    scale_factor = strtol(cursor, &cursor, 10);
    if (*cursor != 'p' || scale_factor < -WIDEST || scale_factor > WIDEST) return false;
    cursor += 1 + (cursor[1] == ',');
  }
  long per_line = is_digit(*cursor) ? strtol(cursor, &cursor, 10) : 1;
  char letter = *cursor;
  if (!letter || !strchr("iedfg", letter)) return false;
  cursor += cursor[1] == 's' || cursor[1] == 'n' ? 2 : 1;
  long width = strtol(cursor, &cursor, 10);
  long decimals = *cursor == '.' ? strtol(cursor + 1, &cursor, 10) : 0;
  *format =
      (struct fortran_format){.per_line = (int)per_line, .width = (int)width, .letter = letter};
  if (letter != 'i') format->implied = (struct implied){(int)decimals, (int)scale_factor};
  return per_line >= 1 && per_line <= 10000 && width >= 1 && width <= WIDEST && decimals >= 0 &&
         decimals <= WIDEST && !cursor[strspn(cursor, "e0123456789")];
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
  bool splits_number = false, within_fields = true;
  for (const char *at = skip_blanks(line.begin); at < line.end; at = skip_blanks(skip_word(at))) {
    int64_t field = (int64_t)words++ * section->format.width;
    within_fields &=
        at - line.begin >= field && skip_word(at) - line.begin <= field + section->format.width;
    splits_number |= is_exponent_letter(skip_word(at)[-1]);
  }
  section->is_separated = words == expected && !splits_number;
  if (section->position == 0) section->keeps_columns = within_fields || !section->is_separated;
  return SPARGO_SUCCESS;
}

/* Fortran cannot read numbers that leave their columns, so those mean what they show. Only an F
 * format's scale factor stays, since no writer would declare it and not use it. */
static struct implied implied_in(const struct section *section) {
  const struct fortran_format *format = &section->format;
  if (section->keeps_columns) return format->implied;
  return (struct implied){.scale_factor = format->letter == 'f' ? format->implied.scale_factor : 0};
}

/* Under E20.12 Fortran reads 4 as 4e-12, but C's %20.12g writes it for 4. */
static bool is_ambiguous(const struct section *section, const char *number, double value) {
  const char *digits = number + (*number == '+' || *number == '-');
  size_t length = strspn(digits, "0123456789");
  return section->format.letter != 'f' && value != 0 && length && digits[length] != '.' &&
         (int)length < implied_in(section).decimals;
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
  const char *parsed = parse_fortran_real(number, implied_in(section), value);
  REQUIRE_AT(parsed && parsed - number == end - begin, section->input, section->offset,
             "'%s' among the %s is not a number", excerpt_of(begin, end).text, section->name);
  const struct fortran_format *format = &section->format;
  REQUIRE_AT(!is_ambiguous(section, number, *value), section->input, section->offset,
             "'%s' has no decimal point, so its format makes it %g; in the header write (%dF%d.0) "
             "to read it as it stands, or (%dF%d.%d) for the implied point",
             excerpt_of(begin, end).text, *value, format->per_line, format->width, format->per_line,
             format->width, format->implied.decimals);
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
    /* Every rank reads the first line, which shows whether the columns are kept. */
    if (section->position && section->position % per_line == 0 &&
        position - section->position >= per_line) {
      TRY(take_line(section));
      section->position += per_line;
    } else {
      double ignored;
      TRY(section_read_real(section, &ignored));
    }
  }
  return SPARGO_SUCCESS;
}
