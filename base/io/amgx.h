/* AmgX's extension of Matrix Market. A line such as `%%AMGX 3 3 diagonal rhs solution` says which
 * lists of numbers trail the entries. */
#ifndef SPARGO_BASE_IO_AMGX_H
#define SPARGO_BASE_IO_AMGX_H

#include "base/io/reader.h"

struct amgx {
  int64_t offset; /* of the line */
  int64_t base;
  int64_t block_rows, block_columns;
  bool has_diagonal, has_rhs, has_solution;
};

static inline bool amgx_has_trailer(const struct amgx *amgx) {
  return amgx->has_diagonal || amgx->has_rhs || amgx->has_solution;
}

/* Looks among the comments at `start`. Square blocks that suit the matrix's rows and columns, in
 * `sizes`, become the reader's block size, unless it has one. */
spargo_status amgx_read_header(struct reader *reader, int64_t start, const int64_t sizes[2],
                               struct amgx *amgx);
/* Collective. Reads from `start`, after the entries. The solution is passed over. */
spargo_status amgx_read_trailer(struct reader *reader, const struct amgx *amgx, int64_t start);

#endif
