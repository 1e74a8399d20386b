/* The residual at each iteration, and the files that show it. */
#ifndef SPARGO_CLI_HISTORY_H
#define SPARGO_CLI_HISTORY_H

#include <stdint.h>
#include <stdio.h>

struct history {
  struct point {
    int column;
    int64_t iteration;
    double residual;
  } * points;
  int64_t count, capacity;
};

void add_point(struct history *history, struct point point);
/* The columns of a block are heard in turns. */
void sort_by_column(struct history *history);

/* Both take a history, for save_file. */
void print_history(FILE *file, const void *contents);
void print_plot(FILE *file, const void *contents);

#endif
