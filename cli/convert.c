/* spargo convert */
#include "matrix.h"

#include <fnmatch.h>

void run_convert(struct command *command) {
  if (!fnmatch("*.@(csv|txt)?(.gz)", command->output, FNM_EXTMATCH | FNM_CASEFOLD))
    quit(EXIT_BAD_INPUT, "cannot write a matrix to %s: end its name with .mtx, .petsc or .bin",
         command->output);
  spargo_vector *rhs;
  spargo_matrix *matrix = load_matrix(command, &rhs);
  if (command->rhs_output && !rhs)
    quit(EXIT_BAD_INPUT, "%s holds no right-hand side for --rhs-output",
         command->problem ? command->problem : command->input);

  check(spargo_matrix_write(matrix, command->output));
  add_text(&command->results, "output", command->output);
  if (command->rhs_output) {
    check(spargo_vector_write(rhs, command->rhs_output));
    add_text(&command->results, "rhs_output", command->rhs_output);
  } else if (rhs) {
    add_text(&command->results, "advice",
             "the file also holds a right-hand side, which --rhs-output FILE writes");
  }
  check(spargo_vector_destroy(&rhs));
  check(spargo_matrix_destroy(&matrix));
}
