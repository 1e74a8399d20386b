/* Finds what divides the cells of plain columns, and what their decimal mark is. */
#ifndef SPARGO_BASE_IO_DIALECT_H
#define SPARGO_BASE_IO_DIALECT_H

#include "base/io/cells.h"

/* A rank's share of the lines, from the first that holds numbers. */
struct share {
  int64_t start, limit;
};

/* Of the lines from `start` on. */
spargo_status find_share(struct input *input, int64_t start, struct share *share);

/* The share's next line that is not empty, without its comment. `begin` is null at the end. */
spargo_status next_row(struct input *input, int64_t limit, struct span *row);

/* Collective. Counts the rows from `start` on. */
spargo_status count_rows(struct input *input, int64_t start, int64_t *count);
/* Collective. Where the first `count` rows from `start` end, or INT64_MAX if there are fewer. */
spargo_status find_end_of_rows(struct input *input, int64_t start, int64_t count, int64_t *end);

/* Collective. Weighs every row. `ambiguous_comma`, a choice of that setting, decides if they do
 * not. */
spargo_status find_dialect(struct input *input, struct share share, int ambiguous_comma,
                           bool header_has_commas, struct dialect *dialect);

/* Collective. For rows of several cells, from `start` on. Leaves the separator zero, and weighs no
 * more, if the first rows have only blanks between their numbers. */
spargo_status find_record_dialect(struct input *input, int64_t start, int ambiguous_comma,
                                  struct dialect *dialect);

#endif
