/* Text with one record to a line, read by all ranks and threads at once. */
#ifndef SPARGO_BASE_IO_RECORDS_H
#define SPARGO_BASE_IO_RECORDS_H

#include "base/io/cells.h"
#include "base/io/table.h"

struct record_form {
  int indices;              /* 2 for a row and a column, 1 for a row, 0 if the position says */
  int numbers;              /* after the indices; with none, the value is 1 */
  int64_t expected;         /* records in the file, if that is known */
  int64_t bases[2];         /* the first row and column, as the file counts */
  struct dialect dialect;   /* with no separator, only blanks may divide the numbers */
  bool has_complex_comma;   /* between the parts of a value, as hypre writes it */
  bool doubts_indices;      /* refuses those that seem rounded, as 1.2346e+05 does */
  const char *range_advice; /* added to the refusal of an index; may be null */
};

/* A table's rows and columns until its entries have shown them. */
#define UNKNOWN_SIZE INT64_MAX

/* Whether a line has nothing left but a comment. `text` is past any blanks. */
static inline bool at_record_end(const char *text) {
  return is_line_end(*text) || *text == '%' || *text == '#';
}

/* Whether a comment starts straight after a number. 1.5% is a percentage, and 1.#INF Windows' inf.
 */
static inline bool starts_glued_comment(const char *text) {
  return *text == '#' && text[-1] != '.';
}

/* `end` is that of a number, or null if there was none. */
static inline bool ends_word(const char *end) {
  return end && (is_blank(*end) || is_line_end(*end) || starts_glued_comment(end));
}

/* Adds this rank's share of the lines from here to `end` to the table. INT64_MAX is the file's end.
 */
spargo_status read_records(struct input *input, int64_t end, const struct record_form *form,
                           struct table *table);
/* Adds all the lines that begin before `limit`. */
spargo_status append_records(struct input *input, int64_t limit, const struct record_form *form,
                             struct table *table);

/* Says why a word, in the input's window, is not a number. */
spargo_status fail_on_word(struct input *input, struct span word, const char *wanted);
/* Refuses a cell whose only mark may divide thousands. */
spargo_status fail_on_mark(struct input *input, struct span cell, const struct dialect *dialect);

#endif
