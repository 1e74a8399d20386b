#include "watch.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const double SECONDS_BETWEEN_LINES = 0.2;

static atomic_bool interrupted; /* a handler may run on any thread */

static void note_signal(int number) {
  (void)number;
  interrupted = true;
}

/* mpirun turns Ctrl-C into SIGTERM, and passes SIGUSR1 on. A second signal ends the program. */
static void catch_signals(void) {
  struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  sigaction(SIGUSR1, &action, NULL);
}

bool was_interrupted(void) { return combine_over_ranks(interrupted, MPI_MAX); }

/* At the rate so far, until the tolerance or the limit. */
static double seconds_left(const struct watch *watch, const struct course *course,
                           int64_t iteration, double now) {
  double to_tolerance = log(course->best / watch->rtol) / log(course->first / course->best);
  double to_limit = watch->max_iterations / (double)iteration - 1;
  return (now - course->start) * fmax(fmin(to_tolerance, to_limit), 0);
}

static void show_progress(struct watch *watch, struct point point) {
  double now = MPI_Wtime();
  struct course *course = &watch->courses[point.column % FOLLOWED_COLUMNS];
  if (!point.iteration) {
    *course = (struct course){now, point.residual, point.residual};
    return;
  }
  course->best = fmin(course->best, point.residual);
  if (now - watch->shown_at < SECONDS_BETWEEN_LINES) return;
  char column[32] = "";
  if (watch->columns > 1)
    snprintf(column, sizeof column, "column %d/%d, ", point.column + 1, watch->columns);
  fprintf(stderr, "\r%siteration %" PRId64 ", residual %.2e, about %.0f s left\033[K", column,
          point.iteration, point.residual, ceil(seconds_left(watch, course, point.iteration, now)));
  watch->shown_at = now;
  watch->has_line = true;
}

void erase_progress(struct watch *watch) {
  if (watch->has_line) fputs("\r\033[K", stderr);
  watch->has_line = false;
}

static int hear(void *user, int column, int64_t iteration, double residual) {
  struct watch *watch = user;
  struct point point = {column, iteration, residual};
  if (watch->keeps_history) add_point(&watch->history, point);
  if (watch->on_terminal) show_progress(watch, point);
  return interrupted;
}

void watch_solver(struct watch *watch, const struct command *command, spargo_solver *solver,
                  const spargo_vector *b) {
  const spargo_report *settings = spargo_solver_settings(solver);
  *watch = (struct watch){.history = {watch->history.points, 0, watch->history.capacity},
                          .keeps_history = !command->rank && (command->history || command->plot),
                          .on_terminal = !command->rank && isatty(STDERR_FILENO),
                          .rtol = real_at(settings, "rtol"),
                          .max_iterations = real_at(settings, "max_iterations"),
                          .shown_at = MPI_Wtime()};
  spargo_type type;
  spargo_vector_get_shape(b, NULL, &type, &watch->columns);
  if (watch->rtol < 0)
    watch->rtol = type == SPARGO_REAL32 || type == SPARGO_COMPLEX64 ? 1e-5 : 1e-8;
  spargo_solver_set_monitor(solver, hear, watch);
  catch_signals();
}

void warn_of_unused_settings(const struct command *command, const spargo_report *report,
                             const char *reader) {
  struct text unused = text_at(report, "unused_settings");
  if (unused.text[0] && command->rank == 0)
    fprintf(stderr, "spargo: warning: nothing in %s reads %s\n", reader, unused.text);
}
