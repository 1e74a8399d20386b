#ifndef SPARGO_CLI_SPY_H
#define SPARGO_CLI_SPY_H

#include "matrix.h"

/* Collective. Writes the pattern to command->spy as SVG. `report` is the matrix's. */
void draw_pattern(const struct command *command, const spargo_report *report,
                  const struct rows *rows);

#endif
