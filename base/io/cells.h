/* One line of plain columns, as spreadsheets, NumPy and MATLAB save them: its cells, and the number
 * in each. Spans lie within a line of the input's window. */
#ifndef SPARGO_BASE_IO_CELLS_H
#define SPARGO_BASE_IO_CELLS_H

#include "base/io/input.h"

#include <string.h>

struct dialect {
  char separator;     /* ',' or ';', or ' ' for any run of blanks */
  char decimal_mark;  /* '.' or ','. The other may divide thousands */
  bool has_thousands; /* the settings say that it does, even in 1,234 */
};

static inline bool span_is_empty(struct span text) { return text.begin == text.end; }

static inline const char *span_find(struct span text, char letter) {
  return memchr(text.begin, letter, (size_t)(text.end - text.begin));
}

/* The line without its comment. It is empty if it has only blanks, separators and quotes. */
struct span without_comment(struct span line);

/* Takes the next cell from `rest`, without its quotes and outer blanks, or returns false. */
bool take_cell(struct span *rest, char separator, struct span *cell);

/* Takes the next cell that is not empty, or returns false. */
bool take_filled_cell(struct span *rest, char separator, struct span *cell);

/* Takes the next run of letters that are not blanks, quotes or among `dividers`, or returns false.
 */
bool take_token(struct span *rest, const char *dividers, struct span *token);

struct cell_value {
  double parts[2];
  bool has_imaginary;
  bool is_ambiguous; /* its only mark was taken to divide thousands, as in 1,234 */
};

/* Reads a real number, or a complex one such as 1+2i or (1+2j). Returns false for anything else. */
bool parse_cell(struct span cell, char decimal_mark, struct cell_value *value);
/* Reads a whole number, which may be written as a real. Returns false for anything else. */
bool parse_whole_cell(struct span cell, char decimal_mark, int64_t *value);

#endif
