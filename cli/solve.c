/* spargo solve */
#include "hints.h"
#include "matrix.h"
#include "save.h"
#include "vectors.h"
#include "watch.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The SuiteSparse collection keeps the right-hand side of NAME.mtx in NAME_b.mtx. */
static void point_out_nearby_rhs(struct command *command) {
  const char *path = command->input, *slash = strrchr(path, '/');
  size_t stem = strlen(path);
  for (const char *dot = path + stem; dot > (slash ? slash + 1 : path); dot--) {
    if (*dot != '.' && *dot) continue;
    for (int compressed = 0; compressed < 2; compressed++) {
      char nearby[PATH_MAX];
      snprintf(nearby, sizeof nearby, "%.*s_b.mtx%s", (int)(dot - path), path,
               compressed ? ".gz" : "");
      if (access(nearby, F_OK)) continue;
      add_text(&command->results, "unused_rhs", nearby);
      return;
    }
  }
}

struct attempt {
  spargo_solver *solver;
  spargo_vector *x;
  double setup_seconds, solve_seconds;
};

static void end_attempt(struct attempt *attempt) {
  check(spargo_solver_destroy(&attempt->solver));
  check(spargo_vector_destroy(&attempt->x));
}

/* Starts from CSR, so that the time and the peak include the change of format. */
static struct attempt solve_once(const struct command *command, spargo_matrix *a,
                                 const spargo_vector *b, const struct hints *hints,
                                 struct watch *watch) {
  spargo_context *context = command->context;
  struct attempt attempt = {.x = make_start(a, b, command->guess)};
  check(set_format(a, "csr"));
  check(spargo_context_reset_peak(context));

  double start = start_clock(context);
  check(set_format(a, text_at(spargo_context_settings(context), "format").text));
  check(spargo_solver_create(spargo_matrix_operator(a), "", &attempt.solver));
  give_hints(attempt.solver, hints);
  check(spargo_solver_set_up(attempt.solver));
  attempt.setup_seconds = stop_clock(context, start);

  watch_solver(watch, command, attempt.solver, b);
  start = start_clock(context);
  spargo_status status = spargo_solver_solve(attempt.solver, b, attempt.x);
  erase_progress(watch);
  check(status == SPARGO_NOT_CONVERGED ? SPARGO_SUCCESS : status);
  attempt.solve_seconds = stop_clock(context, start);
  return attempt;
}

static void report_each(struct results *results, const char *list, const char *item,
                        const char *const *keys, const spargo_solver *solver,
                        const spargo_report *report_of(const spargo_solver *, int)) {
  begin_list(results, list);
  const spargo_report *report;
  for (int i = 0; (report = report_of(solver, i)); i++) {
    begin_item(results);
    if (item) add_integer(results, item, i);
    for (const char *const *key = keys; *key; key++) add_from_report(results, report, *key);
  }
  end_list(results);
}

static void report_lists(struct results *results, const spargo_solver *solver) {
  static const char *const of_column[] = {
      "converged",       "reason",         "iterations",     "relative_residual",
      "scaled_residual", "rounding_floor", "error_estimate", NULL};
  static const char *const of_level[] = {"rows", "entries", "format", "bytes", NULL};
  static const char *const of_part[] = {"path",     "kind",  "level",         "rows",
                                        "entries",  "bytes", "setup_seconds", "apply_seconds",
                                        "settings", NULL};
  report_each(results, "parts", NULL, of_part, solver, spargo_solver_part_report);
  if (spargo_solver_column_report(solver, 1))
    report_each(results, "columns", "column", of_column, solver, spargo_solver_column_report);
  if (spargo_solver_level_report(solver, 0))
    report_each(results, "hierarchy", "level", of_level, solver, spargo_solver_level_report);
}

static void report_attempt(struct command *command, const spargo_matrix *a,
                           const struct attempt *attempt) {
  struct results *results = &command->results;
  const spargo_report *report = spargo_solver_report(attempt->solver);
  int64_t peak = integer_at(spargo_context_report(command->context), "peak_bytes");
  add_from_report(results, spargo_matrix_report(a), "format");
  add_integer(results, "peak_bytes", combine_over_ranks(peak, MPI_SUM));
  add_real(results, "setup_seconds", attempt->setup_seconds);
  add_real(results, "solve_seconds", attempt->solve_seconds);
  add_from_report(results, report, NULL);
  report_lists(results, attempt->solver);
  warn_of_unused_settings(command, report, text_at(report, "chosen").text);
  if (integer_at(report, "converged") || !strcmp(text_at(report, "reason").text, "applied")) return;
  command->exit_status = EXIT_NOT_CONVERGED;
  struct text advice = text_at(report, "advice");
  if (command->rank == 0)
    fprintf(stderr, "spargo: not converged after %" PRId64 " iterations (%s)%s%s\n",
            integer_at(report, "iterations"), text_at(report, "reason").text,
            advice.text[0] ? "; " : "", advice.text);
}

void run_solve(struct command *command) {
  spargo_vector *b = NULL;
  spargo_matrix *a = load_matrix(command, command->rhs ? NULL : &b);
  int64_t rows = integer_at(spargo_matrix_report(a), "rows"),
          columns = integer_at(spargo_matrix_report(a), "cols");
  if (rows != columns)
    quit(EXIT_BAD_INPUT,
         "%s is %" PRId64 " by %" PRId64
         ", and only a square system can be solved; use `spargo least-squares`",
         command->input, rows, columns);

  const char *rhs = b ? command->input : command->rhs ? command->rhs : "ones";
  if (!b) b = make_vector(a, rhs);
  int rhs_columns;
  check(spargo_vector_get_shape(b, NULL, NULL, &rhs_columns));
  add_text(&command->results, "rhs", rhs);
  add_integer(&command->results, "rhs_columns", rhs_columns);
  if (command->input && !command->rhs) point_out_nearby_rhs(command);

  struct hints hints = read_hints(command, &a, &b);
  struct watch watch = {.columns = 0};
  struct attempt attempt = solve_once(command, a, b, &hints, &watch);
  for (int i = 1; i < command->repeat && !was_interrupted(); i++) {
    end_attempt(&attempt);
    check(spargo_profile_reset(command->context));
    attempt = solve_once(command, a, b, &hints, &watch);
  }
  report_attempt(command, a, &attempt);
  if (command->output) check(spargo_vector_write(attempt.x, command->output));
  sort_by_column(&watch.history);
  if (command->history) save_file(command, command->history, print_history, &watch.history);
  if (command->plot) save_file(command, command->plot, print_plot, &watch.history);
  free(watch.history.points);
  end_attempt(&attempt);
  destroy_hints(&hints);
  check(spargo_vector_destroy(&b));
  check(spargo_matrix_destroy(&a));
}
