/* spargo eigen */
#include "hints.h"
#include "matrix.h"
#include "save.h"
#include "vectors.h"
#include "watch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static double parse_shift(const struct command *command) {
  if (!command->shift) return 0;
  if (command->highest) quit(EXIT_BAD_INPUT, "give --highest or --shift, and not both");
  char *end;
  double shift = strtod(command->shift, &end);
  if (*end || !isfinite(shift))
    quit(EXIT_BAD_INPUT, "--shift cannot be '%s'; give a real number", command->shift);
  return shift;
}

static void check_size(const struct command *command, const spargo_matrix *a) {
  int64_t rows = integer_at(spargo_matrix_report(a), "rows"),
          columns = integer_at(spargo_matrix_report(a), "cols");
  if (rows != columns)
    quit(EXIT_BAD_INPUT,
         "%s is %" PRId64 " by %" PRId64 ", and only a square matrix has eigenvalues",
         command->input, rows, columns);
  if (command->count > rows)
    quit(EXIT_BAD_INPUT, "--count is %d, but the matrix has only %" PRId64 " rows", command->count,
         rows);
}

/* In A's type and layout. */
static spargo_matrix *read_mass(struct command *command, const spargo_matrix *a) {
  spargo_matrix *read, *mass;
  spargo_layout *layout;
  char settings[SPARGO_TEXT_SIZE + 32];
  snprintf(settings, sizeof settings, "format=csr scalar=%s",
           text_at(spargo_matrix_report(a), "scalar").text);
  check(spargo_matrix_read(command->context, command->mass, settings, &read));
  int64_t size = integer_at(spargo_matrix_report(a), "rows"),
          rows = integer_at(spargo_matrix_report(read), "rows"),
          columns = integer_at(spargo_matrix_report(read), "cols");
  if (rows != size || columns != size)
    quit(EXIT_BAD_INPUT, "%s is %" PRId64 " by %" PRId64 ", but the matrix has %" PRId64 " rows",
         command->mass, rows, columns, size);
  check(spargo_matrix_get_shape(a, &layout, NULL, NULL));
  check(spargo_matrix_create_redistributed(read, layout, layout, &mass));
  check(spargo_matrix_destroy(&read));
  check(set_format(mass, "auto"));
  add_text(&command->results, "mass", command->mass);
  return mass;
}

/* A guess may have fewer columns than are wanted, as an earlier answer may. */
static spargo_vector *make_vectors(const struct command *command, const spargo_matrix *a) {
  spargo_layout *layout;
  spargo_type type;
  spargo_vector *vectors;
  check(spargo_matrix_get_shape(a, &layout, NULL, &type));
  check(spargo_vector_create(layout, type, command->count, &vectors));
  if (!command->guess) return vectors;
  spargo_vector *guess = read_vector(a, command->guess);
  int columns;
  check(spargo_vector_get_shape(guess, NULL, NULL, &columns));
  if (columns > command->count)
    quit(EXIT_BAD_INPUT, "the guess %s has %d columns, but --count is %d", command->guess, columns,
         command->count);
  struct rows rows = describe_rows(a);
  spargo_array values =
      host_values(allocate(rows.count * rows.parts * command->count, sizeof(double)), rows.parts);
  check(spargo_vector_get_values(guess, values));
  check(spargo_vector_set_values(vectors, values));
  check(spargo_vector_destroy(&guess));
  free(values.data);
  return vectors;
}

static void aim(const struct command *command, spargo_matrix *a, double shift,
                spargo_eigensolver *eigensolver) {
  spargo_eigen_target end = command->highest ? SPARGO_EIGEN_HIGHEST : SPARGO_EIGEN_LOWEST;
  check(spargo_eigensolver_set_target(eigensolver, command->shift ? SPARGO_EIGEN_NEAREST : end,
                                      shift));
  if (!command->constraints) return;
  spargo_vector *constraints = make_vector(a, command->constraints);
  check(spargo_eigensolver_set_constraints(eigensolver, constraints));
  check(spargo_vector_destroy(&constraints));
}

static void report_pairs(struct command *command, const spargo_eigensolver *eigensolver) {
  struct results *results = &command->results;
  const spargo_report *report = spargo_eigensolver_report(eigensolver);
  int64_t peak = integer_at(spargo_context_report(command->context), "peak_bytes");
  add_integer(results, "peak_bytes", combine_over_ranks(peak, MPI_SUM));
  add_from_report(results, report, NULL);
  begin_list(results, "pairs");
  for (int i = 0; i < command->count; i++) {
    static const char *const keys[] = {"value", "converged", "residual", "rounding_floor", NULL};
    begin_item(results);
    add_integer(results, "pair", i);
    for (const char *const *key = keys; *key; key++)
      add_from_report(results, spargo_eigensolver_pair_report(eigensolver, i), *key);
  }
  end_list(results);
}

static void print_values(FILE *file, const void *eigensolver) {
  const spargo_report *pair;
  fputs("value,residual,converged\n", file);
  for (int i = 0; (pair = spargo_eigensolver_pair_report(eigensolver, i)); i++)
    fprintf(file, "%.17g,%.3g,%" PRId64 "\n", real_at(pair, "value"), real_at(pair, "residual"),
            integer_at(pair, "converged"));
}

void run_eigen(struct command *command) {
  if (!command->count) quit(EXIT_BAD_INPUT, "give the number of eigenpairs, as --count K");
  double shift = parse_shift(command);
  spargo_matrix *a = load_matrix(command, NULL);
  check_size(command, a);
  spargo_vector *column = make_vector(a, "ones"); /* stands for b, to the hints and the watch */
  struct hints hints = read_hints(command, &a, &column);
  spargo_matrix *mass = command->mass ? read_mass(command, a) : NULL;
  spargo_vector *vectors = make_vectors(command, a);
  check(set_format(a, text_at(spargo_context_settings(command->context), "format").text));

  spargo_solver *solver;
  spargo_eigensolver *eigensolver;
  struct watch watch = {.columns = 0};
  check(spargo_solver_create(spargo_matrix_operator(a), "", &solver));
  give_hints(solver, &hints);
  check(spargo_eigensolver_create(solver, spargo_matrix_operator(mass), &eigensolver));
  aim(command, a, shift, eigensolver);
  watch_solver(&watch, command, solver, column);
  spargo_status status = spargo_eigensolver_solve(eigensolver, vectors);
  erase_progress(&watch);
  if (status == SPARGO_NOT_CONVERGED) {
    command->exit_status = EXIT_NOT_CONVERGED;
    if (command->rank == 0) fprintf(stderr, "spargo: %s\n", spargo_last_error());
  }
  check(status == SPARGO_NOT_CONVERGED ? SPARGO_SUCCESS : status);

  report_pairs(command, eigensolver);
  if (command->output) check(spargo_vector_write(vectors, command->output));
  if (command->values) save_file(command, command->values, print_values, eigensolver);
  if (command->history) save_file(command, command->history, print_history, &watch.history);
  if (command->plot) save_file(command, command->plot, print_plot, &watch.history);
  free(watch.history.points);
  check(spargo_eigensolver_destroy(&eigensolver));
  check(spargo_solver_destroy(&solver));
  destroy_hints(&hints);
  check(spargo_vector_destroy(&vectors));
  check(spargo_vector_destroy(&column));
  check(spargo_matrix_destroy(&mass));
  check(spargo_matrix_destroy(&a));
}
