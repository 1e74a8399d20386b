/* Text files that rank 0 writes, whole or not at all. Collective; a failure ends every rank. */
#ifndef SPARGO_CLI_SAVE_H
#define SPARGO_CLI_SAVE_H

#include "command.h"

#include <stdio.h>

/* Refuses, before long work, another ending or a place that cannot be written. */
void check_savable(const struct command *command, const char *path, const char *ending);

void save_file(const struct command *command, const char *path,
               void (*print)(FILE *file, const void *contents), const void *contents);

#endif
