/* Follows a solve: keeps its history, shows its progress, and stops it on a signal. */
#ifndef SPARGO_CLI_WATCH_H
#define SPARGO_CLI_WATCH_H

#include "command.h"
#include "history.h"

enum { FOLLOWED_COLUMNS = 8 }; /* as many as a solver iterates on together */

struct watch {
  struct history history; /* on rank 0, if a file is to show it */
  bool keeps_history, on_terminal, has_line;
  int columns;
  double rtol, max_iterations;
  double shown_at;
  struct course {
    double start, first, best; /* a column's time, and two of its residuals */
  } courses[FOLLOWED_COLUMNS];
};

/* Local. Starts afresh, but keeps the history's memory, which the caller frees. */
void watch_solver(struct watch *watch, const struct command *command, spargo_solver *solver,
                  const spargo_vector *b);
void erase_progress(struct watch *watch);
/* After a solve. `reader` names what solved. */
void warn_of_unused_settings(const struct command *command, const spargo_report *report,
                             const char *reader);

/* Collective. Whether any rank has had a signal to stop. */
bool was_interrupted(void);

#endif
