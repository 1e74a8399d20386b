/* spargo least-squares */
#include "matrix.h"
#include "vectors.h"
#include "watch.h"

#include <stdio.h>
#include <stdlib.h>

static double parse_damping(const char *text) {
  char *end = "";
  double damping = text ? strtod(text, &end) : 0;
  if (*end) quit(EXIT_BAD_INPUT, "--damping cannot be '%s'; give a number", text);
  return damping;
}

void run_least_squares(struct command *command) {
  double damping = parse_damping(command->damping);
  spargo_vector *b = NULL, *x;
  spargo_matrix *a = load_matrix(command, command->rhs ? NULL : &b);
  const char *rhs = b ? command->input : command->rhs ? command->rhs : "ones";
  if (!b) b = make_vector(a, rhs);
  add_text(&command->results, "rhs", rhs);

  spargo_layout *unknowns;
  spargo_type type;
  spargo_solver *solver;
  struct watch watch = {.columns = 0};
  int columns;
  check(spargo_matrix_get_shape(a, NULL, &unknowns, &type));
  check(spargo_vector_get_shape(b, NULL, NULL, &columns));
  check(spargo_vector_create(unknowns, type, columns, &x));
  check(set_format(a, text_at(spargo_context_settings(command->context), "format").text));
  check(spargo_solver_create_least_squares(spargo_matrix_operator(a), damping, "", &solver));
  watch_solver(&watch, command, solver, b);
  spargo_status status = spargo_solver_solve(solver, b, x);
  erase_progress(&watch);
  if (status != SPARGO_NOT_CONVERGED) check(status);
  if (status && command->rank == 0) fprintf(stderr, "spargo: %s\n", spargo_last_error());
  if (status) command->exit_status = EXIT_NOT_CONVERGED;

  add_from_report(&command->results, spargo_solver_report(solver), NULL);
  warn_of_unused_settings(command, spargo_solver_report(solver), "least squares");
  if (command->output) check(spargo_vector_write(x, command->output));
  check(spargo_solver_destroy(&solver));
  check(spargo_vector_destroy(&x));
  check(spargo_vector_destroy(&b));
  check(spargo_matrix_destroy(&a));
}
