/* A run of numbers that Fortran wrote with one format, such as (1P,5D16.9). */
#ifndef SPARGO_BASE_IO_FORTRAN_H
#define SPARGO_BASE_IO_FORTRAN_H

#include "base/io/input.h"
#include "base/io/numbers.h"

struct fortran_format {
  int per_line, width;
  char letter; /* in lower case */
  struct implied implied;
};

/* Reads the formats on a line of the input's window, at most `room`. */
spargo_status fortran_read_formats(struct input *input, struct span line, int room,
                                   struct fortran_format *formats, int *count);

/* Starts on the input's next line. */
struct section {
  struct input *input;
  const char *name; /* of its numbers, for messages */
  struct fortran_format format;
  int64_t total, position;
  struct span line;   /* what is left of it */
  bool is_separated;  /* whether blanks, and not columns, divide this line */
  bool keeps_columns; /* whether the first line has the declared widths */
  int64_t offset;     /* of the last number read */
};

spargo_status section_read_real(struct section *section, double *value);
spargo_status section_read_integer(struct section *section, int64_t least, int64_t most,
                                   int64_t *value);
/* Passes over numbers, a line at a time where it can. */
spargo_status section_skip_to(struct section *section, int64_t position);

#endif
