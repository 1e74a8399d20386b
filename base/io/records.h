/* Text with one record to a line, read by all ranks and threads at once. */
#ifndef SPARGO_BASE_IO_RECORDS_H
#define SPARGO_BASE_IO_RECORDS_H

#include "base/io/input.h"
#include "base/io/table.h"

struct record_form {
  int indices;      /* 2 for a row and a column, 1 for a row, 0 if the position says */
  int numbers;      /* after the indices; with none, the value is 1 */
  int64_t expected; /* records in the file */
};

/* Whether a line has nothing left but a comment. `text` is past any blanks. */
static inline bool at_record_end(const char *text) {
  return is_line_end(*text) || *text == '%' || *text == '#';
}

/* Whether a comment starts straight after a number. 1.5% is a percentage, and 1.#INF Windows' inf.
 */
static inline bool starts_glued_comment(const char *text) {
  return *text == '#' && text[-1] != '.';
}

/* Collective. Reads this rank's share of the rest of the file into the table. */
spargo_status read_records(struct input *input, const struct record_form *form,
                           struct table *table);

/* Says why a word, in the input's window, is not a number. */
spargo_status fail_on_word(struct input *input, struct span word, const char *wanted);

#endif
