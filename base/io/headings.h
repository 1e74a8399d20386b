/* What stands above the numbers in text with no banner: titles, headers, and lines of sizes. */
#ifndef SPARGO_BASE_IO_HEADINGS_H
#define SPARGO_BASE_IO_HEADINGS_H

#include "base/io/cells.h"

/* The lines above the first that holds only numbers. */
struct headings {
  int64_t end; /* where the first row starts, or -1 if there is none */
  /* Of the last line, which may be a header, or a row that is spoilt. */
  int64_t word; /* where its first word that is no number starts, or -1 if there is no line */
  int64_t word_length;
  bool has_commas;   /* as in x,y but not as in "Load, kN" */
  bool starts_empty; /* as above row numbers */
  /* Where the first line that starts with two numbers starts, as a spoilt entry does, or -1. */
  int64_t spoilt_entry;
};

spargo_status pass_headings(struct input *input, struct headings *headings);

/* One of the first rows, which may give sizes or ranges. */
struct leading_row {
  int64_t offset, end; /* `end` is where the next line starts */
  struct excerpt text;
  struct dialect dialect;
  int64_t count;      /* of cells that are not empty; 0 at the end of the file */
  bool is_whole;      /* it has 1 to 4 cells, and each is a whole number */
  int64_t numbers[4]; /* of the cells before the first that is not whole; if none, -1 first */
};

/* Reads the next row. A null `dialect` is taken from the row, as if its numbers were whole. */
spargo_status read_leading_row(struct input *input, const struct dialect *dialect,
                               struct leading_row *row);

#endif
