/* A file that appears whole or not at all. The ranks take turns to append to a temporary file
 * beside it, which then takes its name. */
#ifndef SPARGO_BASE_IO_OUTPUT_H
#define SPARGO_BASE_IO_OUTPUT_H

#include "env/communication.h"

#include <limits.h>
#include <zlib.h>

struct output {
  spargo_context *context;
  const char *path;
  bool compressed;
  char target[PATH_MAX];    /* the path, with links followed */
  char temporary[PATH_MAX]; /* empty unless it exists */
};

/* Writes this rank's share of one part of the file. Errors stay in the gzFile. */
typedef void write_function(gzFile file, const void *contents, int part);

/* All three are collective. */
spargo_status output_open(struct output *output);
spargo_status output_append(struct output *output, write_function *write, const void *contents,
                            int part);
spargo_status output_finish(struct output *output);

/* Removes the temporary file, if it is still there. Local. */
void output_discard(struct output *output);

#define OUTPUT(name, owner, given_path)                                                            \
  struct output name                                                                               \
      __attribute__((cleanup(output_discard))) = {.context = (owner), .path = (given_path)}

#endif
