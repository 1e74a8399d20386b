/* The files that the command writes. Collective; a failure ends every rank. */
#ifndef SPARGO_CLI_SAVE_H
#define SPARGO_CLI_SAVE_H

#include "command.h"

#include <stdio.h>

/* Refuses, before any work, an output that cannot be written or would replace another file that the
 * command names. */
void check_outputs(const struct command *command);

/* Writes what `print` gives on rank 0, whole or not at all. */
void save_file(const struct command *command, const char *path,
               void (*print)(FILE *file, const void *contents), const void *contents);

#endif
