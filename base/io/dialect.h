/* Finds what divides the cells of plain columns, and what their decimal mark is. */
#ifndef SPARGO_BASE_IO_DIALECT_H
#define SPARGO_BASE_IO_DIALECT_H

#include "base/io/cells.h"

/* A rank's share of the lines, from the first that holds numbers. */
struct share {
  int64_t start, limit;
};

/* The share's next line that is not empty, without its comment. `begin` is null at the end. */
spargo_status next_row(struct input *input, int64_t limit, struct span *row);

/* Collective. Weighs every row. `ambiguous_comma`, a choice of that setting, decides if they do
 * not. */
spargo_status find_dialect(struct input *input, struct share share, int ambiguous_comma,
                           bool header_has_commas, struct dialect *dialect);

#endif
